package release

import (
	"context"
	"strings"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/review"
	"github.com/plinth/plinth/ent/reviewevent"
	"github.com/plinth/plinth/ent/rollout"
	"github.com/plinth/plinth/ent/version"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
)

// Pause holds the share where it is. A worse version is still rolled back.
func (rs *Rollouts) Pause(ctx context.Context, id string) (*Rollout, error) {
	return rs.setStatus(ctx, id, rollout.StatusPaused, RolloutPaused)
}

// Resume lets a paused rollout go on.
func (rs *Rollouts) Resume(ctx context.Context, id string) (*Rollout, error) {
	return rs.setStatus(ctx, id, rollout.StatusRunning, RolloutResumed)
}

func (rs *Rollouts) setStatus(ctx context.Context, id string, status rollout.Status, kind RolloutEventKind) (*Rollout, error) {
	return rs.steer(ctx, id, func(tx *store.Tx, r *Rollout) error {
		if r.Status == status {
			return nil
		}
		r.Status = status
		return r.record(ctx, tx, RolloutEvent{Kind: kind, Text: r.Analysis.Standing()})
	})
}

// Advance begins the next stage at once, as an agent with few users needs.
func (rs *Rollouts) Advance(ctx context.Context, id string) (*Rollout, error) {
	return rs.steer(ctx, id, func(tx *store.Tx, r *Rollout) error {
		if r.Analysis.InLastStage() {
			return fault.New(fault.Conflict, "rollout %s is in its last stage; promote it to go further", r.ID)
		}
		return r.advance(ctx, tx)
	})
}

// Abort withdraws the candidate. Runs under way keep their versions.
func (rs *Rollouts) Abort(ctx context.Context, id string) (*Rollout, error) {
	return rs.steer(ctx, id, func(tx *store.Tx, r *Rollout) error {
		return rs.withdraw(ctx, tx, r, RolloutEvent{Text: "Aborted by hand. " + r.Analysis.Standing()})
	})
}

// Promote moves prod to the candidate, whatever the stage.
func (rs *Rollouts) Promote(ctx context.Context, id string) (*Rollout, error) {
	if err := access.Require(ctx, access.Release, access.Write); err != nil {
		return nil, err
	}
	r, err := rs.read(ctx, rs.db.Ent, id)
	if err != nil {
		return nil, err
	}
	if err := r.checkOpen(); err != nil {
		return nil, err
	}
	return rs.promote(ctx, r, "Promoted by hand. ", (*Rollout).checkOpen)
}

// steer is a person's change to an open rollout.
func (rs *Rollouts) steer(ctx context.Context, id string, do func(*store.Tx, *Rollout) error) (r *Rollout, err error) {
	err = rs.pipeline.write(ctx, access.Release, func(tx *store.Tx, _ view) error {
		if r, err = rs.lock(ctx, tx, id); err != nil {
			return err
		}
		if err := r.checkOpen(); err != nil {
			return err
		}
		return do(tx, r)
	})
	return r, err
}

func (r *Rollout) checkOpen() error {
	if r.EndedAt == nil {
		return nil
	}
	return fault.New(fault.Conflict, "rollout %s is %s already: %s", r.ID, strings.ToLower(strings.ReplaceAll(string(r.Status), "_", " ")), r.Explanation())
}

func (r *Rollout) advance(ctx context.Context, tx *store.Tx) error {
	r.Analysis.NextStage(time.Now())
	return r.record(ctx, tx, RolloutEvent{Kind: RolloutAdvanced, Text: r.Analysis.Standing()})
}

// withdraw needs the tenant's lock. The versions then count as rolled back, and need a fresh approval.
func (rs *Rollouts) withdraw(ctx context.Context, tx *store.Tx, r *Rollout, event RolloutEvent) error {
	event.Kind = RolloutRolledBack
	if err := r.end(ctx, tx, event); err != nil {
		return err
	}
	row, err := tx.Ent.Review.Get(ctx, r.ReviewID)
	if err != nil {
		return err
	}
	if err := rs.pipeline.advance(ctx, tx, row, review.StatusRolledBack, reviewevent.KindRolledBack, event.Text); err != nil {
		return err
	}
	withdrawn, err := tx.Ent.Version.Query().Where(version.IDIn(r.Versions...)).WithDefinition().All(ctx)
	if err != nil {
		return err
	}
	return rs.pipeline.dropApprovals(ctx, tx, withdrawn)
}

// loseApproval ends the rollout of a review that is rejected, superseded or gated again.
func (rs *Rollouts) loseApproval(ctx context.Context, tx *store.Tx, reviewID string) error {
	id, err := tx.Ent.Rollout.Query().Where(rollout.ReviewID(reviewID), rollout.EndedAtIsNil()).FirstID(ctx)
	if err != nil {
		return ent.MaskNotFound(err)
	}
	r, err := rs.lock(ctx, tx, id)
	if err != nil {
		return err
	}
	return r.end(ctx, tx, RolloutEvent{Kind: RolloutRolledBack, AbortedBy: new(AbortLostApproval), Text: "Aborted, because its review is no longer approved."})
}

// promote goes ahead if check passes the rollout as it is under lock.
func (rs *Rollouts) promote(ctx context.Context, seen *Rollout, why string, check func(*Rollout) error) (r *Rollout, err error) {
	err = rs.pipeline.WithApproved(ctx, seen.ReviewID, func(tx *store.Tx, approved *ent.Review) error {
		if r, err = rs.lock(ctx, tx, seen.ID); err != nil {
			return err
		}
		if err := check(r); err != nil {
			return err
		}
		if err := r.end(ctx, tx, RolloutEvent{Kind: RolloutPromoted, Text: why + r.Analysis.Standing()}); err != nil {
			return err
		}
		return rs.pipeline.MoveProd(ctx, tx, approved)
	})
	return r, err
}
