package limits

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/application"
	"github.com/plinth/plinth/ent/definition"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
	"github.com/plinth/plinth/internal/usage"
)

const maxAmount = 1e15

var errLocked = fault.New(fault.Forbidden, "an operator set this limit, and only an operator may change it")

// SetLimitInput names a limit by all but its Amount.
type SetLimitInput struct {
	Kind               Kind
	Application, Model string
	Period             *Period
	Amount             float64
}

// List gives the limits of the named tenant, or with "" the caller's, each with its use.
func (s *Service) List(ctx context.Context, tenant string) ([]*Limit, error) {
	ctx, tenantID, err := access.Enter(ctx, s.db.Ent, tenant, access.Limit, access.Read)
	if err != nil {
		return nil, err
	}
	return s.list(ctx, tenantID)
}

func (s *Service) list(ctx context.Context, tenantID string) ([]*Limit, error) {
	tenant, err := s.of(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	used, err := s.pool.used(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	var listed []*Limit
	for _, limit := range slices.Backward(tenant.limits) {
		shown := *limit
		shown.Used = used[limit.ID]
		switch {
		case limit.Kind.isBudget():
			shown.ResetsAt = new(limit.quota(tenant.zone).Until)
		case limit.Kind == StorageBytes:
			if err := s.db.Pool.QueryRow(ctx, storedSQL, tenantID).Scan(&shown.Used); err != nil {
				return nil, err
			}
		}
		listed = append(listed, &shown)
	}
	return listed, nil
}

// Set adds a limit, or changes its amount and keeps its use.
func (s *Service) Set(ctx context.Context, tenant string, input SetLimitInput) (*Limit, error) {
	ctx, tenantID, err := access.Enter(ctx, s.db.Ent, tenant, access.Limit, access.Write)
	if err != nil {
		return nil, err
	}
	limit, err := s.draft(ctx, tenantID, input)
	if err != nil {
		return nil, err
	}
	present, err := s.of(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	err = s.change(ctx, "limit.set", func(tx *store.Tx) (string, map[string]any, error) {
		fresh := id.New("lim")
		err := tx.SQL.QueryRowContext(ctx, `
			INSERT INTO limits (id, tenant_id, kind, application_id, model, period, amount, locked)
			VALUES ($1, $2, $3, nullif($4, ''), $5, coalesce($6, ''), $7, $8)
			ON CONFLICT (tenant_id, kind, coalesce(application_id, ''), model, period)
			DO UPDATE SET amount = $7, locked = $8 WHERE $8 OR NOT limits.locked RETURNING id`,
			fresh, tenantID, limit.Kind, limit.ApplicationID, limit.Model, limit.Period, limit.Amount, limit.Locked).Scan(&limit.ID)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			err = errLocked
		case err == nil && limit.ID == fresh && limit.Kind.isBudget():
			err = countEarlierUse(ctx, tx, limit, present.zone)
		}
		return "Limit/" + limit.ID, map[string]any{"limit": limit.String()}, err
	})
	if err != nil {
		return nil, err
	}
	listed, err := s.list(ctx, tenantID)
	if at := slices.IndexFunc(listed, func(other *Limit) bool { return other.ID == limit.ID }); at >= 0 {
		limit = listed[at]
	}
	return limit, err
}

func (s *Service) draft(ctx context.Context, tenantID string, input SetLimitInput) (*Limit, error) {
	limit := &Limit{
		TenantID: tenantID, Kind: input.Kind, Application: input.Application, Model: input.Model,
		Amount: input.Amount, Locked: access.From(ctx).Operator,
	}
	switch {
	case input.Amount <= 0 || input.Amount > maxAmount || input.Kind != Cost && input.Amount != math.Trunc(input.Amount):
		return nil, fault.New(fault.Invalid, "a limit is above 0, at most %g, and a whole number unless it is of cost", maxAmount)
	case input.Kind.isBudget():
		limit.Period = cmp.Or(input.Period, new(Month))
	case input.Period != nil || input.Model != "":
		return nil, fault.New(fault.Invalid, "only budgets of tokens or cost take a period or a model; a Model's own rates are in its definition")
	case input.Kind == StorageBytes && input.Application != "":
		return nil, fault.New(fault.Invalid, "storage is limited for the whole tenant, not for an application")
	}
	if input.Application != "" {
		found, err := s.db.Ent.Application.Query().Where(application.Name(input.Application)).Only(ctx)
		if ent.IsNotFound(err) {
			return nil, fault.New(fault.NotFound, "there is no application %.100q", input.Application)
		}
		if err != nil {
			return nil, err
		}
		limit.ApplicationID = found.ID
	}
	if input.Model == "" {
		return limit, nil
	}
	defined, err := s.db.Ent.Definition.Query().Where(definition.Kind("Model"), definition.Name(input.Model)).Exist(ctx)
	if err == nil && !defined {
		err = fault.New(fault.NotFound, "there is no Model %.100q", input.Model)
	}
	return limit, err
}

// countEarlierUse starts a new budget with what runs have used in the period so far.
func countEarlierUse(ctx context.Context, tx *store.Tx, limit *Limit, zone *time.Location) error {
	start, end := limit.Period.around(time.Now().In(zone))
	used, cost, err := usage.Spent(ctx, tx, limit.TenantID, limit.ApplicationID, limit.Model, start)
	if err != nil {
		return err
	}
	if limit.Kind == Cost {
		used = cost
	}
	_, err = tx.SQL.ExecContext(ctx, `INSERT INTO allowances (tenant_id, name, part, amount, used, expires_at) VALUES ($1, $2, $3, $4, $4, $5)`,
		limit.TenantID, limit.ID, partAt(end), used, end)
	return err
}

// Remove lifts a limit of the named tenant, or with "" the caller's.
func (s *Service) Remove(ctx context.Context, tenant, limitID string) error {
	ctx, tenantID, err := access.Enter(ctx, s.db.Ent, tenant, access.Limit, access.Write)
	if err != nil {
		return err
	}
	present, err := s.of(ctx, tenantID)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(present.limits, func(limit *Limit) bool { return limit.ID == limitID })
	if at < 0 {
		return fault.New(fault.NotFound, "there is no limit %.100q", limitID)
	}
	return s.change(ctx, "limit.remove", func(tx *store.Tx) (string, map[string]any, error) {
		err := tx.SQL.QueryRowContext(ctx, `DELETE FROM limits WHERE tenant_id = $1 AND id = $2 AND ($3 OR NOT locked) RETURNING id`,
			tenantID, limitID, access.From(ctx).Operator).Scan(&limitID)
		if errors.Is(err, sql.ErrNoRows) {
			err = errLocked
		}
		return "Limit/" + limitID, map[string]any{"limit": present.limits[at].String()}, err
	})
}

// change writes, records and announces a change to the tenant of ctx.
func (s *Service) change(ctx context.Context, action string, write func(*store.Tx) (subject string, detail map[string]any, err error)) error {
	tenantID, _ := tenancy.From(ctx)
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		subject, detail, err := write(tx)
		if err != nil {
			return err
		}
		if err := audit.Record(ctx, tx, action, subject, detail); err != nil {
			return err
		}
		return tx.Notify(ctx, topic, tenantID)
	})
}
