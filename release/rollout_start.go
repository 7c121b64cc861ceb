package release

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/rollout"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/release/canary"
	"github.com/plinth/plinth/spec"
)

// Start sends the first stage's share of traffic to an approved review's versions.
func (rs *Rollouts) Start(ctx context.Context, reviewID string, request canary.Request) (started *Rollout, err error) {
	if err := access.Require(ctx, access.Release, access.Write); err != nil {
		return nil, err
	}
	policy, err := request.Policy()
	if err != nil {
		return nil, err
	}
	if to := policy.Notify; to != nil {
		if access.Require(ctx, access.Endpoint, access.Write) != nil {
			return nil, fault.New(fault.Forbidden, "only an admin may give a rollout a webhook")
		}
		if err := rs.pipeline.checkWebhook(ctx, to.URL, to.Secret); err != nil {
			return nil, err
		}
	}
	err = rs.pipeline.WithApproved(ctx, reviewID, func(tx *store.Tx, approved *ent.Review) error {
		needs, err := rs.claim(ctx, tx, approved)
		if err != nil {
			return err
		}
		if len(needs.agents) == 0 {
			return fault.New(fault.Conflict, "review %s changes no agent that is in production, so a canary has nothing to compare; promote it without one", approved.ID)
		}
		row, err := tx.Ent.Rollout.Create().SetReviewID(approved.ID).SetStatus(rollout.StatusRunning).SetState(json.RawMessage("{}")).
			SetSubjects(approved.Subjects).SetVersions(approved.Versions).SetAgents(needs.agents).SetStartedBy(callerName(ctx)).Save(ctx)
		if err != nil {
			return err
		}
		started = &Rollout{row, rolloutState{Analysis: canary.Begin(policy, time.Now()), Uses: needs.uses}, rs.db}
		text := fmt.Sprintf("The canary gets %d%% of the traffic of %s.", started.Share(), strings.Join(needs.agents, ", "))
		return started.record(ctx, tx, RolloutEvent{Kind: RolloutStarted, Text: text})
	})
	return started, err
}

// footprint is the production agents that a review changes, and KIND/NAME of all that it rests on.
type footprint struct{ agents, uses []string }

func (rs *Rollouts) footprintOf(ctx context.Context, tx *store.Tx, row *ent.Review) (f footprint, err error) {
	stored, err := readRecords(ctx, tx.Ent)
	if err != nil {
		return f, err
	}
	over, err := readVersions(ctx, tx.Ent, row.Versions)
	if err != nil {
		return f, err
	}
	prod, roots := rs.pipeline.view(tx.Ent, stored), over.keys()
	for _, agent := range row.AffectedAgents {
		key := spec.Key{Kind: spec.KindAgent, Name: agent}
		if roots = append(roots, key); prod.get(key) != nil {
			f.agents = append(f.agents, agent)
		}
	}
	for _, side := range []view{prod, prod.with(over)} {
		for _, root := range roots {
			versions, err := side.running(ctx, root)
			if err != nil {
				return f, err
			}
			f.uses = append(f.uses, each(versions, func(v pinned) string { return v.key.String() })...)
		}
	}
	slices.Sort(f.uses)
	f.uses = slices.Compact(f.uses)
	return f, nil
}

// claim refuses a review that would change either side of an open rollout, or rests on what one is about to move.
func (rs *Rollouts) claim(ctx context.Context, tx *store.Tx, row *ent.Review) (footprint, error) {
	needs, err := rs.footprintOf(ctx, tx, row)
	if err != nil {
		return needs, err
	}
	open, err := rs.readOpen(ctx, tx.Ent)
	for _, r := range open {
		if r.dependsOn(row.Subjects, row.AffectedAgents) || intersect(r.Subjects, needs.uses) {
			return needs, fault.New(fault.Conflict, "%s is in a canary (%s); end that first, with `plinth rollout promote %[2]s` or `plinth rollout abort %[2]s`",
				strings.Join(r.Subjects, ", "), r.ID)
		}
	}
	return needs, err
}

// changes reports whether the candidate has another version of a definition, or is tried on that agent's traffic.
func (r *Rollout) changes(key spec.Key) bool {
	return slices.Contains(r.Subjects, key.String()) || key.Kind == spec.KindAgent && slices.Contains(r.Agents, key.Name)
}

func (r *Rollout) dependsOn(subjects, agents []string) bool {
	return intersect(r.Uses, subjects) || intersect(r.Agents, agents)
}

func intersect(some, others []string) bool {
	return slices.ContainsFunc(some, func(one string) bool { return slices.Contains(others, one) })
}

// keepClear refuses a promotion that an open rollout stands in the way of.
func (rs *Rollouts) keepClear(ctx context.Context, tx *store.Tx, row *ent.Review) error {
	anyOpen, err := tx.Ent.Rollout.Query().Where(rollout.EndedAtIsNil()).Exist(ctx)
	if anyOpen {
		_, err = rs.claim(ctx, tx, row)
	}
	return err
}
