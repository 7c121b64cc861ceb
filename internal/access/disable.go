package access

import (
	"context"

	"entgo.io/ent/dialect/sql"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/apikey"
	"github.com/plinth/plinth/ent/application"
	"github.com/plinth/plinth/ent/member"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
)

// SetApplicationDisabled refuses all of an application's keys, or accepts them again.
func (s *Service) SetApplicationDisabled(ctx context.Context, name string, disabled bool) (app *ent.Application, err error) {
	err = s.change(ctx, Key, func(tx *store.Tx) error {
		if app, err = applicationToChange(ctx, tx, name); err != nil || app.Disabled == disabled {
			return err
		}
		switch {
		case app.Name == ConsoleApplication:
			return fault.New(fault.Invalid, "the application %s stands for the members, and cannot be disabled", app.Name)
		case app.ID == From(ctx).ApplicationID:
			return fault.New(fault.Invalid, "this key belongs to %s, and could not enable it again: use the console, or another application's key", app.Name)
		}
		if app, err = app.Update().SetDisabled(disabled).Save(ctx); err != nil {
			return err
		}
		action := "application.enable"
		if disabled {
			action = "application.disable"
		}
		return audit.Record(ctx, tx, action, "Application/"+app.Name, nil)
	})
	return app, err
}

// applicationToChange finds an application, and has every server load its keys again once tx commits.
func applicationToChange(ctx context.Context, tx *store.Tx, name string) (*ent.Application, error) {
	app, err := tx.Ent.Application.Query().Where(application.Name(jsonx.Clean(name))).Only(ctx)
	if ent.IsNotFound(err) {
		return nil, fault.New(fault.NotFound, "there is no application %.80q", name)
	}
	if err != nil {
		return nil, err
	}
	keys, err := tx.Ent.APIKey.Query().Where(apikey.ApplicationID(app.ID), apikey.RevokedAtIsNil()).Select(apikey.FieldHash).Strings(ctx)
	if err != nil {
		return nil, err
	}
	return app, forget(ctx, tx, keyTopic, keys)
}

// admit keeps all but operators out of a disabled tenant.
func admit(home *ent.Tenant, p *Principal) error {
	if home.Disabled && !p.Operator {
		return fault.New(fault.Unauthenticated, "the tenant %s is disabled: ask an operator", home.Name)
	}
	return nil
}

// enabledFirst orders memberships so that a disabled tenant keeps no one out of their others.
func enabledFirst(members *sql.Selector) {
	members.OrderExpr(sql.Expr(`(SELECT disabled FROM tenants WHERE tenants.id = ` + members.C(member.FieldTenantID) + `)`))
}

// InEnabledTenant is a predicate for rows that start work by themselves, which a disabled tenant's must not.
func InEnabledTenant(rows *sql.Selector) {
	rows.Where(sql.ExprP(rows.C("tenant_id") + ` NOT IN (SELECT id FROM tenants WHERE disabled)`))
}
