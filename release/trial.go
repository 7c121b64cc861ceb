package release

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/expr"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/spec"
)

// trial is a case on its way to a verdict.
type trial struct {
	*Pipeline
	spec.Case
	// owner is the release that the case is part of. Its judge grades both sides.
	owner *engine.Release
	// changedModels are those that production does not run yet, so a backup's answer says nothing of them.
	changedModels []string
}

// finding is the verdict on one run, with the reasons if that is not Passed.
type finding struct {
	status   string
	failures []string
}

func failing(status string, failure *fault.Error) finding {
	return finding{status, []string{failure.Code + ": " + failure.Message}}
}

// repeat runs the case as often as it asks for.
func (t trial) repeat(ctx context.Context, release *engine.Release) (*Outcome, error) {
	tally := newTally(max(t.Repeats, 1))
	for range tally.Repeats {
		ran, err := t.engine.RunCase(ctx, release, t.Case)
		found, err := t.examine(ctx, ran, err)
		if err != nil {
			return nil, err
		}
		if tally.add(found, ran); ran != nil {
			for name, answered := range ran.ResponseModels {
				if model := release.Definitions.Models[name]; model != nil {
					tally.ResponseModels[name+" "+model.ID] = answered
				}
			}
		}
	}
	return tally.conclude(cmp.Or(t.PassRate, 1)), nil
}

// examine judges one run, or the error with which it was refused.
func (t trial) examine(ctx context.Context, ran *engine.Trial, refusal error) (finding, error) {
	if known := fault.As(refusal); known != nil && known.Code == t.Fails {
		return finding{status: Passed}, nil
	} else if refusal != nil {
		return refused(refusal)
	}
	failure, err := engine.Failure(ran.Run)
	if err != nil {
		return finding{}, err
	}
	found := finding{status: Passed}
	switch {
	case failure != nil && failure.Code != t.Fails:
		found = failing(Failed, failure)
	case failure == nil && t.Fails != "":
		found = finding{Failed, []string{"the run succeeded, but must fail with " + t.Fails}}
	default:
		if unmet := t.unmet(ran.Vars); unmet != nil {
			found = finding{Failed, unmet}
		} else if t.Judge != nil {
			if found, err = t.judge(ctx, ran); err != nil {
				return found, err
			}
		}
	}
	if found.status == Failed && ran.Outage != nil {
		hidden := failing(Error, ran.Outage)
		if failure == nil {
			hidden.failures = append(hidden.failures, found.failures...)
		}
		return hidden, nil
	}
	for _, name := range t.changedModels {
		if outage := ran.PassedOver[name]; outage != nil {
			return finding{Error, []string{fmt.Sprintf("a backup answered in place of the changed Model %s: %s", name, outage.Message)}}, nil
		}
	}
	return found, nil
}

// refused turns an error from before a run into a finding. An internal one stays an error.
func refused(err error) (finding, error) {
	switch known := fault.As(err); {
	case known == nil:
		return finding{}, err
	case known.Code == fault.Invalid:
		return failing(Failed, known), nil
	default:
		return failing(Error, known), nil
	}
}

func (t trial) unmet(vars expr.Map) (failures []string) {
	for _, expectation := range t.Expect {
		program, err := expr.Compile(expectation)
		holds := false
		if err == nil {
			holds, err = program.Bool(vars)
		}
		if err != nil {
			failures = append(failures, fmt.Sprintf("cannot evaluate %s: %v", expectation, err))
		} else if !holds {
			failures = append(failures, "not true: "+expectation)
		}
	}
	return failures
}

// tally adds up the repeats of one side.
type tally struct {
	Outcome
	hidden int
	// bad are the runs that did not pass, and good the rest.
	bad, good []*ent.Run
}

func newTally(repeats int) *tally {
	return &tally{Outcome: Outcome{Repeats: repeats, ResponseModels: map[string]string{}}}
}

// add counts a finding, and its run if there was one.
func (t *tally) add(found finding, ran *engine.Trial) {
	runs := &t.bad
	switch found.status {
	case Passed:
		t.Passes, runs = t.Passes+1, &t.good
	case Error:
		t.hidden++
	}
	for _, failure := range found.failures {
		if !slices.Contains(t.Failures, failure) {
			t.Failures = append(t.Failures, failure)
		}
	}
	if ran != nil && ran.Run != nil && ran.Run.EndedAt != nil {
		*runs = append(*runs, ran.Run)
		t.Cost += ran.Cost / float64(t.Repeats)
		t.LatencyMs += ran.LatencyMs / float64(t.Repeats)
	}
}

// conclude gives Error only where the repeats that an outage hid could have made the difference.
func (t *tally) conclude(passRate float64) *Outcome {
	const roundingError = 1e-9
	switch needed := int(math.Ceil(passRate*float64(t.Repeats) - roundingError)); {
	case t.Passes >= needed:
		t.Status = Passed
	case t.Passes+t.hidden >= needed:
		t.Status = Error
	default:
		t.Status = Failed
	}
	if runs := slices.Concat(t.bad, t.good); len(runs) > 0 {
		t.RunIDs, t.Output = each(runs, func(run *ent.Run) string { return run.ID }), runs[0].Output
	}
	return &t.Outcome
}
