package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
)

// Tenant owns everything but accounts and their sign-ins.
type Tenant struct{ ent.Schema }

func (Tenant) Fields() []ent.Field {
	return []ent.Field{
		idField("ten"),
		field.String("name").Immutable(),
		field.String("time_zone").Default("UTC").Comment("An IANA name, such as Asia/Shanghai."),
		field.Strings("private_ranges").Default([]string{}).Comment("The loopback and private CIDR ranges that an operator opened to this tenant."),
		field.Bool("disabled").Default(false).Comment("Its keys and members are refused, other than operators."),
		createdAt(),
	}
}

func (Tenant) Annotations() []schema.Annotation {
	return []schema.Annotation{noFilter}
}

// Account is a person, who may be a member of several tenants.
type Account struct{ ent.Schema }

func (Account) Fields() []ent.Field {
	return []ent.Field{
		idField("acct"),
		field.String("email").Immutable(),
		field.String("password_hash").Default("").Sensitive(),
		field.Bool("operator").Default(false).Comment("Operators stand above tenants."),
		field.String("subject").Optional().Annotations(hidden).Comment("Who the account is to the identity provider."),
		field.Strings("groups").Default([]string{}).Annotations(hidden).Comment("Its groups at its last single sign-on."),
		createdAt(hidden),
	}
}

func (Account) Annotations() []schema.Annotation {
	return []schema.Annotation{noFilter}
}

// SignIn is a browser's session, or a one-time link that leads to one.
type SignIn struct{ ent.Schema }

func (SignIn) Fields() []ent.Field {
	return []ent.Field{
		idField("sgn"),
		field.Enum("kind").NamedValues("Session", "SESSION", "Link", "LINK", "PasswordLink", "PASSWORD_LINK").Immutable(),
		field.String("token_hash").Immutable().Sensitive(),
		field.String("account_id").Immutable(),
		field.String("tenant_id").Comment("The tenant that the account acts in."),
		field.Time("expires_at").Immutable(),
	}
}

func (SignIn) Annotations() []schema.Annotation {
	return []schema.Annotation{hidden}
}

// Member gives an account a role in a tenant.
type Member struct{ ent.Schema }

func (Member) Mixin() []ent.Mixin { return []ent.Mixin{tenantOwned{}} }

func (Member) Fields() []ent.Field {
	return []ent.Field{
		idField("mem"),
		field.String("account_id").Immutable().Annotations(hidden),
		roleField(),
		field.Bool("from_groups").Default(false).Comment("The membership and its role follow the identity provider's groups."),
		field.Time("invited_until").Optional().Nillable().Comment("When the invitation runs out. Null once it is accepted."),
		field.Time("signed_in_at").Optional().Nillable().Comment("The latest sign-in to this tenant."),
		createdAt(),
	}
}

func (Member) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("account", Account.Type).Field("account_id").Unique().Required().Immutable(),
	}
}

func (Member) Annotations() []schema.Annotation {
	return append(listed("The people of this tenant."), noFilter)
}

// GroupRole gives a group of the identity provider a role in a tenant.
type GroupRole struct{ ent.Schema }

func (GroupRole) Mixin() []ent.Mixin { return []ent.Mixin{tenantOwned{}} }

func (GroupRole) Fields() []ent.Field {
	return []ent.Field{idField("grp"), field.String("name").Immutable(), roleField()}
}

func (GroupRole) Annotations() []schema.Annotation {
	return []schema.Annotation{hidden}
}

// Application is a program that calls Plinth. Runs belong to it, not to its keys.
type Application struct{ ent.Schema }

func (Application) Mixin() []ent.Mixin {
	return []ent.Mixin{tenantOwned{ofApplication: byColumn("id")}}
}

func (Application) Fields() []ent.Field {
	return []ent.Field{
		idField("app"),
		field.String("name").Immutable(),
		textList("channels", "The channels besides prod that its keys with the app role may run."),
		field.Bool("disabled").Default(false).Annotations(noFilter).Comment("Its keys and their browser tokens are refused."),
		createdAt(noFilter),
	}
}

func (Application) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("keys", APIKey.Type).Annotations(noFilter),
	}
}

func (Application) Annotations() []schema.Annotation {
	return listed("The programs that call this tenant's agents.")
}

// APIKey is an application's credential. Only its hash is kept.
type APIKey struct{ ent.Schema }

func (APIKey) Mixin() []ent.Mixin { return []ent.Mixin{tenantOwned{}} }

func (APIKey) Fields() []ent.Field {
	return []ent.Field{
		idField("key"),
		field.String("application_id").Immutable(),
		field.String("account_id").Optional().Immutable().Annotations(hidden).Comment("Set where the key acts as a person."),
		field.String("hash").Immutable().Sensitive(),
		field.String("hint").Immutable().Comment("The key's last characters, to tell keys apart."),
		roleField(),
		field.Strings("agents").Default([]string{}).Immutable().Comment("The only agents that it may run and see the runs of. Empty means all."),
		createdAt(),
		field.Time("expires_at").Optional().Nillable().Immutable().Comment("Null for a key that lasts until it is revoked."),
		field.Time("revoked_at").Optional().Nillable(),
	}
}

func (APIKey) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("application", Application.Type).Ref("keys").Field("application_id").Unique().Required().Immutable(),
	}
}

func (APIKey) Annotations() []schema.Annotation {
	return []schema.Annotation{entgql.RelayConnection(), entgql.QueryField("keys").Description("The API keys of this tenant."), noFilter}
}

// Secret is an encrypted value that the API never returns.
type Secret struct{ ent.Schema }

func (Secret) Mixin() []ent.Mixin { return []ent.Mixin{tenantOwned{}} }

func (Secret) Fields() []ent.Field {
	return []ent.Field{
		idField("sec"),
		field.String("name").Immutable(),
		field.Bytes("sealed").Sensitive().Annotations(hidden),
		field.Strings("destinations").Default([]string{}).Comment("Where the value may be sent: URL origins, or stdio:COMMAND."),
		field.Int("version").Default(1).Comment("How many values it has had."),
		field.Time("rotated_at").Optional().Nillable().Comment("When its value was last replaced."),
		createdAt(),
		updatedAt(),
	}
}

func (Secret) Annotations() []schema.Annotation {
	return append(listed("The secrets of this tenant, without their values."), noFilter)
}

// AuditEntry records one change. A trigger refuses updates and deletes.
type AuditEntry struct{ ent.Schema }

func (AuditEntry) Mixin() []ent.Mixin { return []ent.Mixin{tenantOwned{}} }

func (AuditEntry) Fields() []ent.Field {
	return []ent.Field{
		idField("aud", byID),
		field.String("actor").Immutable().Comment("An email address, an application's name, or `system`."),
		field.String("actor_id").Default("").Immutable().Comment("The ID of the key or account that acted."),
		field.String("action").Immutable().Comment("Such as secret.set."),
		field.String("subject").Immutable().Comment("Such as Agent/support."),
		optionalJSON("detail"),
		createdAt(),
	}
}

func (AuditEntry) Annotations() []schema.Annotation {
	return listed("The audit log, newest first.")
}
