package release

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/sync/errgroup"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/application"
	"github.com/plinth/plinth/ent/caseresult"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
	"github.com/plinth/plinth/providers"
)

// maxAttempts covers lost servers and database errors. Whatever a case itself does is a result.
const maxAttempts = 5

type caseJob struct{ Tenant, Result string }

func (caseJob) Kind() string                 { return "run_case" }
func (caseJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: caseQueue} }

type caseWorker struct {
	river.WorkerDefaults[caseJob]
	*Pipeline
}

// Timeout is none, since each run has its own.
func (*caseWorker) Timeout(*river.Job[caseJob]) time.Duration { return -1 }

func (*caseWorker) NextRetry(job *river.Job[caseJob]) time.Time {
	return time.Now().Add(time.Duration(job.Attempt) * time.Second)
}

func (w *caseWorker) Work(ctx context.Context, job *river.Job[caseJob]) error {
	err := w.settle(tenancy.With(ctx, job.Args.Tenant), job.Args.Result, job.Attempt > maxAttempts)
	if err != nil && ctx.Err() != nil { // the server is stopping, which must not use up an attempt
		return river.JobSnooze(0)
	}
	if err != nil {
		w.log.Warn("cannot run a case", "result", job.Args.Result, "error", err)
	}
	return err
}

// settle gives a case its result, unless it has one, and ends its suite if it was the last.
func (p *Pipeline) settle(ctx context.Context, resultID string, giveUp bool) error {
	row, err := p.db.Ent.CaseResult.Get(ctx, resultID)
	if err != nil {
		return ent.MaskNotFound(err)
	}
	if row.Status != Running {
		return p.finishSuite(ctx, row.SuiteID)
	}
	found := outcomes{Candidate: &Outcome{Status: Error, Failures: []string{"the case was cut short several times; the server's log has the cause"}}}
	if !giveUp {
		if found, err = p.runSides(ctx, row); err != nil {
			return err
		}
	}
	if err := p.db.Tx(ctx, func(tx *store.Tx) error {
		if err := tx.Ent.CaseResult.Update().Where(caseresult.ID(row.ID), caseresult.Status(Running)).
			SetStatus(found.Candidate.Status).SetOutcomes(encode(found)).Exec(ctx); err != nil {
			return err
		}
		return tx.Notify(ctx, suiteTopic, row.SuiteID)
	}); err != nil {
		return err
	}
	return p.finishSuite(ctx, row.SuiteID)
}

func (p *Pipeline) runSides(ctx context.Context, row *ent.CaseResult) (found outcomes, err error) {
	of, err := p.db.Ent.Suite.Get(ctx, row.SuiteID)
	if err != nil {
		return found, err
	}
	result, err := readResult(row, of)
	if err != nil {
		return found, err
	}
	// The runs of cases belong to the members' application, so no calling application sees them.
	console, err := p.db.Ent.Application.Query().Where(application.Name(access.ConsoleApplication)).OnlyID(ctx)
	if err != nil {
		return found, err
	}
	ctx = access.With(ctx, &access.Principal{TenantID: row.TenantID, ApplicationID: console, Name: of.StartedBy, Role: access.Viewer})
	candidate, err := p.Pinned(ctx, row.TenantID, row.Pins)
	if err != nil {
		return found, err
	}
	if result.backtest {
		return p.backtest(ctx, candidate, row.Name)
	}
	t := trial{Pipeline: p, Case: result.ran, owner: candidate}
	if row.BaselinePins == nil {
		found.Candidate, err = t.repeat(ctx, candidate)
		return found, err
	}
	baseline, err := p.Pinned(ctx, row.TenantID, row.BaselinePins)
	if err != nil {
		return found, err
	}
	if row.Change == caseresult.ChangeDropped {
		t.owner = baseline
	}
	group, both := errgroup.WithContext(ctx)
	changed := t
	for name, model := range candidate.Definitions.Models {
		if !reflect.DeepEqual(model, baseline.Definitions.Models[name]) {
			changed.changedModels = append(changed.changedModels, name)
		}
	}
	group.Go(func() (err error) { found.Candidate, err = changed.repeat(both, candidate); return err })
	group.Go(func() (err error) { found.Baseline, err = t.repeat(both, baseline); return err })
	if err := group.Wait(); err != nil || found.Candidate.Status != Passed {
		return found, err
	}
	return found, changed.tryUncalledModels(ctx, row, found.Candidate)
}

// tryUncalledModels gives one small call to each changed model that a subject's first case did not reach,
// such as a route's backup. Otherwise an outage of the primary would be the first to try it.
func (t trial) tryUncalledModels(ctx context.Context, row *ent.CaseResult, outcome *Outcome) error {
	set := t.owner.Definitions
	uncalled := slices.DeleteFunc(slices.Sorted(slices.Values(t.changedModels)), func(name string) bool {
		return row.Change == caseresult.ChangeDropped || outcome.ResponseModels[name+" "+set.Models[name].ID] != ""
	})
	if len(uncalled) == 0 {
		return nil
	}
	earlier := caseresult.And(caseresult.SuiteID(row.SuiteID), caseresult.Subject(row.Subject), caseresult.PositionLT(row.Position))
	if later, err := t.db.Ent.CaseResult.Query().Where(earlier).Exist(ctx); later || err != nil {
		return err
	}
	for _, name := range uncalled {
		result, err := t.models.CheckIn(ctx, row.TenantID, set, name)
		failure := cmp.Or(result.Err, fault.As(err))
		if failure == nil && err != nil {
			return err
		}
		if outcome.Cost += result.Cost; failure != nil {
			outcome.Failures = append(outcome.Failures, "the changed Model "+name+" fails a test call: "+failure.Message)
			if outcome.Status = Error; failure.Code == providers.CodeBadRequest {
				outcome.Status = Failed
			}
			return nil
		}
	}
	return nil
}
