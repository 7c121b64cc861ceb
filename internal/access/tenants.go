package access

import (
	"cmp"
	"context"
	"net/netip"
	"time"
	_ "time/tzdata" // zones must not depend on what the host has installed

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/member"
	"github.com/plinth/plinth/ent/tenant"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
)

// adminApplication holds the key that a new tenant starts with.
const adminApplication = "admin"

// NewTenant is a tenant with the key of its admin.
type NewTenant struct {
	Tenant *ent.Tenant
	Key    string
}

// UpdateTenantInput leaves what is nil unchanged.
type UpdateTenantInput struct {
	TimeZone      *string
	PrivateRanges []string
	Disabled      *bool
}

// Tenant returns a tenant from memory. It is shared, and must not be changed.
func (s *Service) Tenant(ctx context.Context, tenantID string) (*ent.Tenant, error) {
	return s.tenants.Get(ctx, tenantID)
}

// Tenants lists every tenant, for an operator.
func (s *Service) Tenants(ctx context.Context) ([]*ent.Tenant, error) {
	if err := RequireOperator(ctx); err != nil {
		return nil, err
	}
	return s.db.Ent.Tenant.Query().Order(tenant.ByName()).All(ctx)
}

// TenantsOf lists the tenants that p can act in.
func (s *Service) TenantsOf(ctx context.Context, p *Principal) ([]*ent.Tenant, error) {
	ids := []string{p.TenantID}
	if p.AccountID != "" {
		var err error
		if ids, err = s.db.Ent.Member.Query().Where(member.AccountID(p.AccountID)).Select(member.FieldTenantID).Strings(tenancy.All(ctx)); err != nil {
			return nil, err
		}
	}
	tenants := s.db.Ent.Tenant.Query().Where(tenant.IDIn(ids...))
	if !p.Operator {
		tenants.Where(tenant.Disabled(false))
	}
	return tenants.Order(tenant.ByName()).All(ctx)
}

// CreateTenant is for operators.
func (s *Service) CreateTenant(ctx context.Context, name string) (*NewTenant, error) {
	if err := RequireOperator(ctx); err != nil {
		return nil, err
	}
	created := &NewTenant{Key: keyPrefix + newToken()}
	return created, s.exclusively(ctx, func(tx *store.Tx) (err error) {
		if created.Tenant, err = createTenant(ctx, tx, name); err != nil {
			return err
		}
		if _, err := createKey(tenancy.With(ctx, created.Tenant.ID), tx, KeyRequest{Application: adminApplication, Role: Admin}, created.Key, nil); err != nil {
			return err
		}
		// The operator's own log shows it too.
		return audit.Record(ctx, tx, "tenant.create", "Tenant/"+name, nil)
	})
}

// UpdateTenant changes the named tenant, or with "" the caller's.
func (s *Service) UpdateTenant(ctx context.Context, reference string, input UpdateTenantInput) (updated *ent.Tenant, err error) {
	if err := RequireOperator(ctx); err != nil {
		if input.PrivateRanges != nil || input.Disabled != nil {
			return nil, err
		}
		if err := Require(ctx, Member, Write); err != nil {
			return nil, err
		}
	}
	err = s.exclusively(ctx, func(tx *store.Tx) error {
		target, err := findTenant(ctx, tx, reference)
		if err != nil {
			return err
		}
		if target.Name == DefaultTenant && input.Disabled != nil && *input.Disabled {
			return fault.New(fault.Invalid, "the tenant %s is the operators' own, and cannot be disabled", DefaultTenant)
		}
		if input.TimeZone != nil && *input.TimeZone != target.TimeZone {
			if err := cmp.Or(checkZone(ctx, tx, *input.TimeZone), mayMoveMidnight(ctx, tx, target.ID)); err != nil {
				return err
			}
		}
		update := target.Update().SetNillableDisabled(input.Disabled)
		if err := input.applyTo(update); err != nil {
			return err
		}
		if updated, err = update.Save(ctx); err != nil {
			return err
		}
		if err := tx.Notify(ctx, TenantTopic, target.ID); err != nil {
			return err
		}
		return audit.Record(tenancy.With(ctx, target.ID), tx, "tenant.update", "Tenant/"+target.Name,
			map[string]any{"timeZone": updated.TimeZone, "privateRanges": updated.PrivateRanges, "disabled": updated.Disabled})
	})
	return updated, err
}

// checkZone asks the database too, which sums usage by day and may lack older names such as US/Pacific.
func checkZone(ctx context.Context, tx *store.Tx, zone string) error {
	var known bool
	if err := tx.SQL.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM pg_timezone_names WHERE name = $1)`, jsonx.Clean(zone)).Scan(&known); err != nil {
		return err
	}
	if _, err := time.LoadLocation(zone); err != nil || !known {
		return fault.New(fault.Invalid, "%q is not a time zone: use a current IANA name such as Asia/Shanghai", zone)
	}
	return nil
}

// mayMoveMidnight keeps an admin from renewing an operator's budget every hour, by moving to the zone whose day ends next.
func mayMoveMidnight(ctx context.Context, tx *store.Tx, tenantID string) error {
	var budgeted bool
	err := tx.SQL.QueryRowContext(ctx, `SELECT EXISTS (SELECT FROM limits WHERE tenant_id = $1 AND locked AND period <> '')`, tenantID).Scan(&budgeted)
	if err == nil && budgeted && !From(ctx).Operator {
		return fault.New(fault.Forbidden, "an operator has set a budget by this tenant's days, so only an operator may change its time zone")
	}
	return err
}

func (input UpdateTenantInput) applyTo(update *ent.TenantUpdateOne) error {
	update.SetNillableTimeZone(input.TimeZone)
	if input.PrivateRanges != nil {
		ranges := make([]string, len(input.PrivateRanges))
		for i, text := range input.PrivateRanges {
			prefix, err := netip.ParsePrefix(text)
			if err != nil {
				return fault.New(fault.Invalid, "%q is not a CIDR range, such as 10.1.0.0/16", text)
			}
			ranges[i] = prefix.Masked().String()
		}
		update.SetPrivateRanges(ranges)
	}
	return nil
}

func createTenant(ctx context.Context, tx *store.Tx, name string) (*ent.Tenant, error) {
	if err := checkName("a tenant", name); err != nil {
		return nil, err
	}
	created, err := tx.Ent.Tenant.Create().SetName(name).Save(ctx)
	if ent.IsConstraintError(err) {
		return nil, fault.New(fault.Conflict, "there is already a tenant %q", name)
	}
	if err != nil {
		return nil, err
	}
	ctx = tenancy.With(ctx, created.ID)
	if err := tx.Ent.Application.Create().SetName(ConsoleApplication).Exec(ctx); err != nil {
		return nil, err
	}
	return created, audit.Record(ctx, tx, "tenant.create", "Tenant/"+name, nil)
}

// findTenant finds a tenant by name or ID, and the caller's own by "". To all
// but operators, another tenant is an unknown one.
func findTenant(ctx context.Context, tx *store.Tx, reference string) (*ent.Tenant, error) {
	caller := From(ctx)
	reference = cmp.Or(reference, caller.TenantID)
	found, err := tx.Ent.Tenant.Query().Where(tenant.Or(tenant.ID(reference), tenant.Name(reference))).Order(tenant.ByID()).First(ctx)
	if ent.IsNotFound(err) || (err == nil && found.ID != caller.TenantID && !caller.Operator) {
		return nil, errUnknownTenant(reference)
	}
	return found, err
}

func errUnknownTenant(reference string) error {
	return fault.New(fault.NotFound, "there is no tenant %q", reference)
}
