package release

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/review"
	"github.com/plinth/plinth/ent/reviewevent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
)

// RollbackRequest asks to take back a subject's latest release.
type RollbackRequest struct {
	Subject string
	// PromotionID or RolloutID, if given, must still be that release.
	PromotionID, RolloutID string
	// Confirm accepts what becomes of the later promotions that depend on it.
	Confirm       bool
	CancelWaiting bool
}

// PreviewRollback tells what Rollback would do, and changes nothing.
func (p *Pipeline) PreviewRollback(ctx context.Context, subject string) (*Rollback, error) {
	if err := mayRead(ctx); err != nil {
		return nil, err
	}
	stored, err := p.read(ctx)
	if err != nil {
		return nil, err
	}
	return p.planRollback(ctx, p.view(p.db.Ent, stored), subject)
}

// Rollback withdraws the subject's canary or, if it has none, undoes its whole last promotion, in one transaction.
// Runs under way keep their versions.
func (p *Pipeline) Rollback(ctx context.Context, request RollbackRequest) (plan *Rollback, err error) {
	if err := p.write(ctx, access.Release, func(tx *store.Tx, prod view) error {
		if plan, err = p.planRollback(ctx, prod, request.Subject); err != nil {
			return err
		}
		if !request.expects(plan) {
			return fault.New(fault.Conflict, "%s has moved since that preview, so nothing was rolled back", request.Subject)
		}
		if len(plan.Dependents) > 0 && !request.Confirm {
			reasons := each(plan.Dependents, func(d *Dependent) string { return "review " + d.Promotion.ReviewID + ": " + d.Reason })
			return fault.New(fault.Conflict, "later promotions depend on this one, so confirm the rollback:\n%s", strings.Join(reasons, "\n"))
		}
		return p.carryOut(ctx, tx, prod, plan)
	}); err != nil || !request.CancelWaiting {
		return plan, err
	}
	for _, runID := range plan.WaitingRunIDs {
		run, err := p.engine.Cancel(ctx, runID)
		if err != nil {
			p.log.Warn("cannot cancel a run after a rollback", "run", runID, "error", err) // the rollback stands, and its result shows the run as not canceled
		} else if run.Status == entrun.StatusCanceled || run.CancelRequested {
			plan.CanceledRunIDs = append(plan.CanceledRunIDs, runID)
		}
	}
	return plan, nil
}

func (r RollbackRequest) expects(plan *Rollback) bool {
	if plan.Promotion == nil {
		return r.PromotionID == "" && (r.RolloutID == "" || r.RolloutID == plan.Canaries[0].ID)
	}
	return r.RolloutID == "" && (r.PromotionID == "" || r.PromotionID == plan.Promotion.ID)
}

func (p *Pipeline) carryOut(ctx context.Context, tx *store.Tx, prod view, plan *Rollback) error {
	for key, earlier := range plan.to {
		versionID := ""
		if earlier != nil {
			versionID = earlier.ID
		}
		if err := point(ctx, tx, prod.stored[key].ID, Prod, versionID); err != nil {
			return err
		}
	}
	for i, seen := range plan.Canaries {
		r, err := p.rollouts.lock(ctx, tx, seen.ID)
		if err != nil {
			return err
		}
		if err := p.rollouts.withdraw(ctx, tx, r, RolloutEvent{AbortedBy: new(AbortRollback), Text: "Aborted by the rollback of " + plan.subject.String() + "."}); err != nil {
			return err
		}
		plan.Canaries[i] = r
	}
	if plan.Promotion == nil {
		return nil
	}
	undone, moves := []*Promotion{plan.Promotion}, describeMoves(plan.Moves)
	for _, dependent := range plan.Dependents {
		if dependent.Undone {
			undone = append(undone, dependent.Promotion)
		}
	}
	for _, row := range undone {
		row.RolledBackBy, row.RolledBackAt = callerName(ctx), new(time.Now())
		if err := tx.Ent.Promotion.UpdateOneID(row.ID).SetRolledBackBy(row.RolledBackBy).SetRolledBackAt(*row.RolledBackAt).Exec(ctx); err != nil {
			return err
		}
		if err := p.advance(ctx, tx, row.Edges.Review, review.StatusRolledBack, reviewevent.KindRolledBack, moves); err != nil {
			return err
		}
	}
	if err := p.dropApprovals(ctx, tx, plan.withdrawn); err != nil {
		return err
	}
	if err := audit.Record(ctx, tx, "definition.rollback", plan.subject.String(), fields{"promotion": plan.Promotion.ID, "moves": moves, "affectedAgents": plan.AffectedAgents}); err != nil {
		return err
	}
	return notifyChannels(ctx, tx)
}

// dropApprovals gates again the approved reviews that hold withdrawn content, since their reviewers did not know.
func (p *Pipeline) dropApprovals(ctx context.Context, tx *store.Tx, withdrawn []*ent.Version) error {
	approved, err := tx.Ent.Review.Query().Where(review.StatusEQ(review.StatusApproved)).All(ctx)
	if err != nil || len(approved) == 0 {
		return err
	}
	stored, err := readRecords(ctx, tx.Ent)
	if err != nil {
		return err
	}
	for _, row := range approved {
		versions, err := readVersions(ctx, tx.Ent, row.Versions)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(withdrawn, func(v *ent.Version) bool { return versions[keyOf(v)] != nil && versions[keyOf(v)].Hash == v.Hash }) {
			if err := p.restartGate(ctx, tx, p.view(tx.Ent, stored), row, "It holds content that was rolled back."); err != nil {
				return err
			}
		}
	}
	return nil
}
