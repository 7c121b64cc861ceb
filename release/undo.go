package release

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/promotion"
	"github.com/plinth/plinth/ent/review"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/ent/wait"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/spec"
)

// Rollback is what taking back a subject's latest release would do, or did.
type Rollback struct {
	// Promotion is nil where that release is still a canary, and prod stays as it is.
	Promotion *Promotion
	// Canaries are the open rollouts that are withdrawn.
	Canaries []*Rollout
	// Moves include those of the dependents that are undone too.
	Moves          []*Move
	AffectedAgents []string
	// StillPinnedBy are the agents that go on using a withdrawn version, as NAME@N.
	StillPinnedBy                 []string
	Dependents                    []*Dependent
	WaitingRunIDs, CanceledRunIDs []string

	subject spec.Key
	shift
	// withdrawn are the versions that the undone promotions and the canaries brought.
	withdrawn []*ent.Version
}

// Dependent is a later promotion that builds on the one to undo.
type Dependent struct {
	Promotion *Promotion
	Reason    string
	// Undone says that it cannot stand alone. Otherwise it stays, on versions that it was not tested with.
	Undone bool
}

func (p *Pipeline) planRollback(ctx context.Context, prod view, subject string) (*Rollback, error) {
	key, err := prod.stored.find(subject)
	if err != nil {
		return nil, err
	}
	// Skill/a@1 could mean "back to 1" or "take 1 back", and neither may be guessed.
	if _, selector, selected := strings.Cut(subject, "@"); selected && selector != Prod {
		return nil, fault.New(fault.Invalid, "a rollback takes no version: it undoes the last promotion of %s; to go back to a version, submit %[1]s@N for review", key)
	}
	open, err := p.rollouts.readOpen(ctx, prod.client)
	if err != nil {
		return nil, err
	}
	plan := &Rollback{subject: key, shift: shift{versionSet{}, versionSet{}}}
	if i := slices.IndexFunc(open, func(r *Rollout) bool { return r.changes(key) }); i >= 0 {
		plan.Canaries, plan.AffectedAgents = open[i:i+1], open[i].Agents
	} else {
		if err := p.planUndo(ctx, prod, plan); err != nil {
			return nil, err
		}
		moved := each(plan.to.keys(), spec.Key.String)
		plan.Canaries = slices.DeleteFunc(open, func(r *Rollout) bool { return !r.dependsOn(moved, plan.AffectedAgents) })
	}
	if err := plan.findCandidates(ctx, prod.client); err != nil {
		return nil, err
	}
	return plan, plan.findWaitingRuns(ctx, prod.client)
}

// planUndo adds the promotion that last moved the subject, and those that fall with it.
func (p *Pipeline) planUndo(ctx context.Context, prod view, plan *Rollback) error {
	first, err := lastToMove(ctx, prod, plan.subject)
	if err != nil {
		return err
	}
	plan.Promotion = p.showPromotion(first)
	standing, err := prod.client.Promotion.Query().Where(promotion.IDGTE(first.ID), promotion.RolledBackAtIsNil()).Order(promotion.ByID()).WithReview().All(ctx)
	if err != nil {
		return err
	}
	for _, row := range standing {
		moved, err := shiftOf(ctx, prod.client, row.Edges.Review)
		if err != nil {
			return err
		}
		if row.ID != first.ID {
			dependent, err := plan.dependence(ctx, prod, moved.to)
			if err != nil {
				return err
			}
			if dependent == nil {
				continue
			}
			dependent.Promotion = p.showPromotion(row)
			if plan.Dependents = append(plan.Dependents, dependent); !dependent.Undone {
				continue
			}
		}
		plan.undo(prod, moved)
	}
	plan.Moves = plan.moves()
	return plan.findAgents(ctx, prod)
}

func lastToMove(ctx context.Context, prod view, key spec.Key) (*ent.Promotion, error) {
	if current := prod.get(key); current != nil {
		rows, err := prod.client.Promotion.Query().Where(promotion.RolledBackAtIsNil(), promotion.HasReviewWith(listing(review.FieldVersions, current.ID))).
			Order(ent.Desc(promotion.FieldID)).WithReview().All(ctx)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(rows, func(row *ent.Promotion) bool { return row.Edges.Review.Replaced[current.ID] != current.ID }); i >= 0 {
			return rows[i], nil
		}
	}
	return nil, fault.New(fault.Conflict, "%s has no promotion to undo", key)
}

// undo takes promotions oldest first, so a definition goes back to where the oldest found it.
func (r *Rollback) undo(prod view, moved shift) {
	for key, brought := range moved.to {
		if _, isUndone := r.to[key]; !isUndone {
			r.from[key], r.to[key] = prod.get(key), moved.from[key]
		}
		r.withdrawn = append(r.withdrawn, brought)
	}
}

// dependence tells how a later promotion's versions rely on what is undone so far, or returns nil.
func (r *Rollback) dependence(ctx context.Context, prod view, brought versionSet) (found *Dependent, err error) {
	for _, key := range brought.keys() {
		if _, isUndone := r.to[key]; isUndone {
			return &Dependent{Undone: true, Reason: fmt.Sprintf("it moved %s again", key)}, nil
		}
		if current := prod.get(key); current == nil || current.ID != brought[key].ID {
			continue
		}
		versions, err := prod.with(r.to).reach(ctx, key, brought[key])
		if fault.Is(err, fault.Conflict) {
			return &Dependent{Undone: true, Reason: "without it, " + err.Error()}, nil
		} else if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(versions, func(used pinned) bool { return r.to[used.key] != nil }); i >= 0 {
			found = &Dependent{Reason: fmt.Sprintf("%s was tested with the newer %s", key, versions[i].key)}
		}
	}
	return found, nil
}

// findAgents refuses a rollback that would leave an agent in production unable to run.
func (r *Rollback) findAgents(ctx context.Context, prod view) error {
	after := prod.with(r.to)
	changed, err := prod.changedAgents(ctx, after)
	if err != nil {
		return err
	}
	r.AffectedAgents = namesOf(changed)
	for _, key := range after.keys(spec.KindAgent) {
		versions, err := after.reach(ctx, key, after.get(key))
		if fault.Is(err, fault.Conflict) && slices.Contains(changed, key) {
			return fault.New(fault.Conflict, "%s could not run after this rollback: %v; release that first, or ship a fix", key, err)
		} else if err != nil && !fault.Is(err, fault.Conflict) {
			return err
		}
		if slices.ContainsFunc(versions, func(used pinned) bool { return pinnedNumber(used.key) > 0 && r.withdraws(used.ID) }) {
			r.StillPinnedBy = append(r.StillPinnedBy, key.Name)
		}
	}
	return nil
}

// findCandidates counts the canaries' versions as withdrawn.
func (r *Rollback) findCandidates(ctx context.Context, client *ent.Client) error {
	for _, canary := range r.Canaries {
		row, err := client.Review.Get(ctx, canary.ReviewID)
		if err != nil {
			return err
		}
		tried, err := shiftOf(ctx, client, row)
		if err != nil {
			return err
		}
		r.withdrawn = slices.AppendSeq(r.withdrawn, maps.Values(tried.to))
	}
	return nil
}

func (r *Rollback) withdraws(versionID string) bool {
	return slices.ContainsFunc(r.withdrawn, func(v *ent.Version) bool { return v.ID == versionID })
}

func (r *Rollback) findWaitingRuns(ctx context.Context, client *ent.Client) error {
	runs, err := client.Run.Query().Where(entrun.StatusEQ(entrun.StatusWaiting), entrun.Channel(Prod), entrun.HasWaitsWith(wait.StatusEQ(wait.StatusPending))).
		Order(entrun.ByID()).Select(entrun.FieldPins).All(ctx)
	for _, run := range runs {
		var pins []string
		if err := jsonx.Unmarshal(run.Pins, &pins); err != nil {
			return err
		}
		if slices.ContainsFunc(pins, r.withdraws) {
			r.WaitingRunIDs = append(r.WaitingRunIDs, run.ID)
		}
	}
	return err
}
