package release

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/schedule"
	"github.com/plinth/plinth/ent/suite"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
	"github.com/plinth/plinth/spec"
)

const shortestInterval = time.Minute

// ScheduleInput sets how often production's cases run: those of one Agent or Skill or, with no subject, all.
type ScheduleInput struct {
	Subject, Every string
	// WebhookURL gets each alert, signed with the secret that WebhookSecret names.
	WebhookURL, WebhookSecret string
}

// Schedule runs production's cases again and again.
type Schedule struct {
	*ent.Schedule
	pipeline *Pipeline
}

// LastSuite is the schedule's latest run, or nil.
func (s *Schedule) LastSuite(ctx context.Context) (*Suite, error) {
	return s.pipeline.optionalSuite(ctx, s.LastSuiteID)
}

// Schedules lists the caller's schedules.
func (p *Pipeline) Schedules(ctx context.Context) ([]*Schedule, error) {
	if err := mayRead(ctx); err != nil {
		return nil, err
	}
	rows, err := p.db.Ent.Schedule.Query().Order(schedule.BySubject()).All(ctx)
	return each(rows, func(row *ent.Schedule) *Schedule { return &Schedule{row, p} }), err
}

// SetSchedule creates or replaces the schedule of a subject, and runs it at once.
func (p *Pipeline) SetSchedule(ctx context.Context, input ScheduleInput) (*Schedule, error) {
	if err := access.Require(ctx, access.Release, access.Write); err != nil {
		return nil, err
	}
	if err := p.checkSchedule(ctx, input); err != nil {
		return nil, err
	}
	var row *ent.Schedule
	err := p.locked(ctx, func(tx *store.Tx, prod view) (err error) {
		if input.Subject != "" {
			key, err := prod.stored.find(input.Subject)
			if err != nil {
				return err
			}
			if input.Subject = key.String(); !hasCases(key.Kind) || prod.get(key) == nil {
				return fault.New(fault.Invalid, "%s is no Agent or Skill in production, so it has no cases to run there", key)
			}
		}
		if row, err = saveSchedule(ctx, tx, input); err != nil {
			return err
		}
		if row, err = runSchedule(ctx, tx, prod, row); err != nil {
			return err
		}
		return audit.Record(ctx, tx, "schedule.set", "Schedule/"+row.ID, fields{"subject": row.Subject, "every": row.Every, "webhook": row.WebhookURL != ""})
	})
	return &Schedule{row, p}, err
}

func (p *Pipeline) checkSchedule(ctx context.Context, input ScheduleInput) error {
	if every, err := time.ParseDuration(input.Every); err != nil || every < shortestInterval {
		return fault.New(fault.Invalid, "every is a duration of at least 1m, such as 24h")
	}
	if input.WebhookURL == "" && input.WebhookSecret == "" {
		return nil
	}
	return p.checkWebhook(ctx, input.WebhookURL, input.WebhookSecret)
}

func (p *Pipeline) checkWebhook(ctx context.Context, address, secret string) error {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return fault.New(fault.Invalid, "the webhook needs an http or https URL")
	}
	exists, err := p.secrets.Exists(ctx, access.From(ctx).TenantID, secret)
	if err == nil && !exists {
		return fault.New(fault.Invalid, "a webhook is signed with a secret, and there is none named %.100q; make one with `plinth secret set`", secret)
	}
	return err
}

func saveSchedule(ctx context.Context, tx *store.Tx, input ScheduleInput) (*ent.Schedule, error) {
	row, err := tx.Ent.Schedule.Query().Where(schedule.Subject(input.Subject)).Only(ctx)
	if ent.IsNotFound(err) {
		row, err = tx.Ent.Schedule.Create().SetSubject(input.Subject).SetEvery(input.Every).SetWebhookURL("").SetWebhookSecret("").SetNextAt(time.Now()).Save(ctx)
	}
	if err != nil {
		return nil, err
	}
	if row.WebhookURL != input.WebhookURL || row.WebhookSecret != input.WebhookSecret {
		if err := mayChangeWebhook(ctx); err != nil {
			return nil, err
		}
	}
	return row.Update().SetEvery(input.Every).SetWebhookURL(jsonx.Clean(input.WebhookURL)).SetWebhookSecret(input.WebhookSecret).Save(ctx)
}

func mayChangeWebhook(ctx context.Context) error {
	if access.Require(ctx, access.Endpoint, access.Write) != nil {
		return fault.New(fault.Forbidden, "only an admin may add, change or remove a schedule's webhook")
	}
	return nil
}

// DeleteSchedule ends a schedule. Its alerts stay.
func (p *Pipeline) DeleteSchedule(ctx context.Context, id string) error {
	return p.write(ctx, access.Release, func(tx *store.Tx, _ view) error {
		row, err := byID(ctx, "schedule", id, tx.Ent.Schedule.Get)
		if err == nil && row.WebhookURL != "" {
			err = mayChangeWebhook(ctx)
		}
		if err != nil {
			return err
		}
		if err := tx.Ent.Schedule.DeleteOne(row).Exec(ctx); err != nil {
			return err
		}
		return audit.Record(ctx, tx, "schedule.delete", "Schedule/"+row.ID, fields{"subject": row.Subject})
	})
}

func (p *Pipeline) runDueSchedules(ctx context.Context) error {
	due, err := p.db.Ent.Schedule.Query().Where(schedule.NextAtLTE(time.Now()), access.InEnabledTenant).All(tenancy.All(ctx))
	for _, found := range due {
		ctx := tenancy.With(ctx, found.TenantID)
		err = errors.Join(err, p.locked(ctx, func(tx *store.Tx, prod view) error {
			row, err := tx.Ent.Schedule.Query().Where(schedule.ID(found.ID), schedule.NextAtLTE(time.Now())).Only(ctx)
			if err == nil {
				_, err = runSchedule(ctx, tx, prod, row)
			}
			return ent.MaskNotFound(err) // another server was first
		}))
	}
	return err
}

// runSchedule starts a suite, unless the last one is still running, and sets the next time.
func runSchedule(ctx context.Context, tx *store.Tx, prod view, row *ent.Schedule) (*ent.Schedule, error) {
	every, err := time.ParseDuration(row.Every)
	if err != nil {
		return nil, err
	}
	update := row.Update().SetNextAt(time.Now().Add(every))
	if busy, err := tx.Ent.Suite.Query().Where(suite.ID(row.LastSuiteID), suite.Status(Running)).Exist(ctx); err != nil {
		return nil, err
	} else if busy {
		return update.Save(ctx)
	}
	var targets []target
	for _, key := range slices.Concat(prod.keys(spec.KindSkill), prod.keys(spec.KindAgent)) {
		if row.Subject != key.String() && (row.Subject != "" || prod.stored[key].Archived) {
			continue
		}
		versions, err := prod.running(ctx, key)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target{candidate: versions, released: true})
	}
	started, err := startSuite(ctx, tx, tx.Ent.Suite.Create().SetPurpose(suite.PurposeSchedule).SetSubject(row.Subject), plannedCases(tx, targets))
	if err != nil {
		return nil, err
	}
	return update.SetLastSuiteID(started.ID).Save(ctx)
}
