package release

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/rollout"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/webhook"
	"github.com/plinth/plinth/release/canary"
)

// Rollout is an approved review's versions on a share of production's traffic.
type Rollout struct {
	*ent.Rollout
	rolloutState
	db *store.DB
}

// rolloutState is the row's state column.
type rolloutState struct {
	Analysis *canary.Analysis `json:"analysis"`
	// Uses has KIND/NAME of all that the review's gate ran, which must not move meanwhile.
	Uses      []string        `json:"uses"`
	Events    []*RolloutEvent `json:"events"`
	WorstRuns []*BadRun       `json:"worstRuns"`
}

// RolloutEvent is a step in a rollout's timeline.
type RolloutEvent struct {
	Kind RolloutEventKind `json:"kind"`
	At   time.Time        `json:"at"`
	By   string           `json:"by"`
	// Share is the canary's from then on.
	Share int    `json:"share"`
	Text  string `json:"text"`
	// Metric is set if that one had the canary rolled back.
	Metric *canary.Metric `json:"metric,omitzero"`
	// AbortedBy is set if a change elsewhere did.
	AbortedBy *RolloutAbort `json:"abortedBy,omitzero"`
	// ServedUnits and Evidence are where the canary stood.
	ServedUnits int     `json:"servedUnits"`
	Evidence    float64 `json:"evidence"`
}

// RolloutAbort is a change elsewhere that ends a rollout.
type RolloutAbort string

// The changes that do.
const (
	AbortLostApproval RolloutAbort = "LOST_APPROVAL"
	AbortRollback     RolloutAbort = "ROLLBACK"
)

// RolloutEventKind is what happened to a rollout.
type RolloutEventKind string

// The kinds of event.
const (
	RolloutStarted    RolloutEventKind = "STARTED"
	RolloutAdvanced   RolloutEventKind = "ADVANCED"
	RolloutPaused     RolloutEventKind = "PAUSED"
	RolloutResumed    RolloutEventKind = "RESUMED"
	RolloutPromoted   RolloutEventKind = "PROMOTED"
	RolloutRolledBack RolloutEventKind = "ROLLED_BACK"
)

// rolloutActions name the events in the audit log and to a webhook.
var rolloutActions = map[RolloutEventKind]string{
	RolloutStarted: "rollout.start", RolloutAdvanced: "rollout.advance", RolloutPaused: "rollout.pause",
	RolloutResumed: "rollout.resume", RolloutPromoted: "rollout.promote", RolloutRolledBack: "rollout.rollback",
}

// Policy is fixed when the rollout starts.
func (r *Rollout) Policy() *canary.Policy { return r.Analysis.Policy }

// Share is the percentage of traffic that the candidate gets now.
func (r *Rollout) Share() int {
	switch r.Status {
	case rollout.StatusPromoted:
		return 100
	case rollout.StatusRolledBack:
		return 0
	default:
		return r.Analysis.Share()
	}
}

// Progress tells how far the present stage is.
func (r *Rollout) Progress() *canary.Progress { return r.Analysis.Progress() }

// Comparison reads the running totals.
func (r *Rollout) Comparison() *canary.Comparison {
	if r.EndedAt != nil {
		return r.Analysis.Compare(*r.EndedAt)
	}
	return r.Analysis.Compare(time.Now())
}

// WaitingFor is nil unless the rollout is running, and has no decision due.
func (r *Rollout) WaitingFor() *canary.Step {
	step := r.Analysis.Judge(time.Now()).Step
	if r.Status != rollout.StatusRunning || !slices.Contains([]canary.Step{canary.AwaitTraffic, canary.AwaitUnits, canary.AwaitTime, canary.AwaitPerson}, step) {
		return nil
	}
	return &step
}

// Explanation says what the rollout waits for, or why it ended.
func (r *Rollout) Explanation() string {
	switch r.Status {
	case rollout.StatusRunning:
		return r.Analysis.Explain(r.Analysis.Judge(time.Now()))
	case rollout.StatusPaused:
		return "Paused: the share stays as it is, and a worse version is still rolled back. " + r.Analysis.Standing()
	default:
		return r.Events[len(r.Events)-1].Text
	}
}

func (r *Rollout) save(ctx context.Context, tx *store.Tx) error {
	state, err := json.Marshal(r.rolloutState)
	if err != nil {
		return err
	}
	r.Revision++
	return tx.Ent.Rollout.UpdateOneID(r.ID).SetStatus(r.Status).SetNillableEndedAt(r.EndedAt).SetState(state).SetRevision(r.Revision).Exec(ctx)
}

// record stores a change with its event, and tells the audit log, the webhook and every server.
func (r *Rollout) record(ctx context.Context, tx *store.Tx, event RolloutEvent) error {
	event.At, event.By, event.Share = time.Now(), callerName(ctx), r.Share()
	event.ServedUnits, event.Evidence = r.Analysis.Served, r.Analysis.StrongestEvidence()
	r.Events = append(r.Events, &event)
	if err := r.save(ctx, tx); err != nil {
		return err
	}
	action, detail := rolloutActions[event.Kind], fields{
		"id": r.ID, "review": r.ReviewID, "status": r.Status, "subjects": r.Subjects, "agents": r.Agents,
		"share": event.Share, "by": event.By, "text": event.Text, "evidence": r.Comparison().Evidence,
	}
	if err := audit.Record(ctx, tx, action, r.ID, detail); err != nil {
		return err
	}
	if to := r.Policy().Notify; to != nil {
		if err := webhook.Enqueue(ctx, tx, to.URL, to.Secret, action, detail); err != nil {
			return err
		}
	}
	return notifyChannels(ctx, tx)
}

// end closes the rollout with an event of the kind promoted or rolled back. It leaves the review and prod alone.
func (r *Rollout) end(ctx context.Context, tx *store.Tx, event RolloutEvent) error {
	r.Status, r.EndedAt = rollout.StatusRolledBack, new(time.Now())
	if event.Kind == RolloutPromoted {
		r.Status = rollout.StatusPromoted
	}
	if _, err := tx.SQL.ExecContext(ctx, `DELETE FROM rollout_units WHERE tenant_id = $1 AND rollout_id = $2`, r.TenantID, r.ID); err != nil {
		return err
	}
	return r.record(ctx, tx, event)
}
