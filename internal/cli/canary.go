package cli

import (
	"context"
	"maps"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plinth/plinth/internal/fault"
)

// canaryFlags are those of `promote` that make it a rollout.
type canaryFlags struct {
	*pflag.FlagSet
	stages                   []int
	guard                    []string
	stickyBy                 string
	slow, stageTime, wait    time.Duration
	costlyAbove              float64
	stageUnits, promoteUnits int
	manual, watch            bool
	webhook, webhookSecret   string
}

// withCanary lets a `promote` command start a rollout instead.
func (a *app) withCanary(promote *cobra.Command) *cobra.Command {
	f := &canaryFlags{FlagSet: pflag.NewFlagSet("canary", pflag.ContinueOnError)}
	f.IntSliceVar(&f.stages, "canary", nil, "first try it on these `percentages` of the traffic, such as 10,50")
	f.StringVar(&f.stickyBy, "sticky-by", "conversation", "the `unit` that keeps its version: conversation, user or run")
	f.StringSliceVar(&f.guard, "guard", nil, "the `metrics` that roll it back (default failures,tool-errors,bad-ratings,slow-runs,costly-runs; also validator-failures)")
	f.DurationVar(&f.slow, "slow", 0, "a run that works for longer is slow (default: learned from production)")
	f.Float64Var(&f.costlyAbove, "costly-above", 0, "a run of a higher `cost` is costly (default: learned from production)")
	f.IntVar(&f.stageUnits, "stage-units", 0, "the canary units that each stage needs (default 200)")
	f.DurationVar(&f.stageTime, "stage-time", 0, "the least length of a stage (default 10m)")
	f.IntVar(&f.promoteUnits, "promote-units", 0, "the canary units that promotion needs in all (default 1000)")
	f.DurationVar(&f.wait, "score-wait", 0, "how long an unfinished run keeps later ones from being scored (default 1m)")
	f.BoolVar(&f.manual, "manual", false, "promote the canary only on a person's word")
	f.StringVar(&f.webhook, "webhook", "", "send the rollout's events to this `URL`")
	f.StringVar(&f.webhookSecret, "webhook-secret", "", "the `name` of the secret that signs them")
	f.BoolVar(&f.watch, "watch", false, watchUsage)
	promote.Flags().AddFlagSet(f.FlagSet)
	promote.MarkFlagsRequiredTogether("webhook", "webhook-secret")

	atOnce := promote.RunE
	promote.RunE = func(command *cobra.Command, args []string) (err error) {
		if f.Changed("canary") {
			return a.startRollout(command.Context(), args[0], f)
		}
		// Ignoring such a flag would give everyone a version that was meant for a few.
		f.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = fault.New(fault.Invalid, "--%s needs --canary, so nothing was promoted", flag.Name)
			}
		})
		if err != nil {
			return err
		}
		return atOnce(command, args)
	}
	return promote
}

// policy leaves to the server the defaults of what was not given.
func (f *canaryFlags) policy() (_ vars, err error) {
	guard := make([]string, len(f.guard))
	for i, metric := range f.guard {
		if guard[i], err = choice("--guard", metric, "failures", "tool-errors", "bad-ratings", "slow-runs", "costly-runs", "validator-failures"); err != nil {
			return nil, err
		}
	}
	stickyBy, err := choice("--sticky-by", f.stickyBy, "conversation", "user", "run")
	if err != nil {
		return nil, err
	}
	policy := vars{"stages": f.stages, "guard": guard, "slowMs": f.slow.Milliseconds(), "costlyAbove": f.costlyAbove, "manual": f.manual}
	for flag, given := range map[string]vars{
		"sticky-by":     {"stickyBy": stickyBy},
		"stage-units":   {"stageUnits": f.stageUnits},
		"stage-time":    {"stageSeconds": int(f.stageTime.Seconds())},
		"promote-units": {"promoteUnits": f.promoteUnits},
		"score-wait":    {"waitSeconds": int(f.wait.Seconds())},
		"webhook":       {"notify": vars{"url": f.webhook, "secret": f.webhookSecret}},
	} {
		if f.Changed(flag) {
			maps.Copy(policy, given)
		}
	}
	return policy, nil
}

func (a *app) startRollout(ctx context.Context, reviewID string, f *canaryFlags) error {
	policy, err := f.policy()
	if err != nil {
		return err
	}
	var data struct{ Rollout rollout }
	err = a.query(ctx, `mutation($id: ID!, $policy: RolloutPolicyInput!) { rollout: startRollout(reviewID: $id, policy: $policy) `+rolloutFields+` }`,
		vars{"id": reviewID, "policy": policy}, &data)
	if err != nil {
		return err
	}
	if f.watch {
		return a.watchRollout(ctx, data.Rollout.ID)
	}
	return a.print(data.Rollout, func() {
		a.printRolloutHead(data.Rollout)
		a.notef("Follow it with `plinth rollout show %s --watch`.\n", data.Rollout.Subjects[0])
	})
}
