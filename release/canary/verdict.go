package canary

import (
	"fmt"
	"slices"
	"time"
)

// Step is what a rollout should do next.
type Step string

// The steps. The first four are ways to wait.
const (
	AwaitTraffic Step = "TRAFFIC"
	AwaitUnits   Step = "UNITS"
	AwaitTime    Step = "TIME"
	AwaitPerson  Step = "PERSON"
	Advance      Step = "ADVANCE"
	Promote      Step = "PROMOTE"
	RollBack     Step = "ROLL_BACK"
)

// fewUnits is the number of canary units below which only a gross difference can show.
const fewUnits = 30

// Verdict is a step, and for RollBack the metric that calls for it.
type Verdict struct {
	Step   Step
	Metric Metric
	// plain says that the pairs of runs decided, and not the sequential test.
	plain bool
}

// Judge may be called as often as one likes.
func (a *Analysis) Judge(now time.Time) Verdict {
	for _, metric := range a.Policy.Guard {
		if a.Tests[metric.Index()].evidence() >= a.Policy.Threshold() {
			return Verdict{Step: RollBack, Metric: metric}
		}
	}
	switch {
	case a.plainlyFails():
		return Verdict{Step: RollBack, Metric: Failures, plain: true}
	case a.Canary.Runs == 0 || a.Baseline.Runs == 0:
		return Verdict{Step: AwaitTraffic}
	case a.Served < a.goal():
		return Verdict{Step: AwaitUnits}
	case now.Before(a.stageEnds()):
		return Verdict{Step: AwaitTime}
	case !a.InLastStage():
		return Verdict{Step: Advance}
	case a.Policy.Manual:
		return Verdict{Step: AwaitPerson}
	}
	return Verdict{Step: Promote}
}

// plainlyFails needs most of the canary's units to be failing, so that one busy
// user whose requests fail on any version cannot decide alone while there are others.
func (a *Analysis) plainlyFails() bool {
	canary, baseline := a.Pairs.failures()
	return canary-baseline >= plainMargin && 2*a.Failing > a.Canary.Units && slices.Contains(a.Policy.Guard, Failures)
}

// InLastStage reports that promotion comes next.
func (a *Analysis) InLastStage() bool { return a.Stage == len(a.Policy.Stages)-1 }

// goal is how many units the canary must have served, in all, for the stage to end.
func (a *Analysis) goal() int {
	if a.InLastStage() {
		return max(a.ServedBefore+min(a.Policy.StageUnits, a.Policy.PromoteUnits), a.Policy.PromoteUnits)
	}
	return a.ServedBefore + a.Policy.StageUnits
}

// stageEnds is the earliest time at which the stage may end.
func (a *Analysis) stageEnds() time.Time {
	return a.StageBegan.Add(time.Duration(a.Policy.StageSeconds) * time.Second)
}

// NextStage raises the share. The evidence so far stands.
func (a *Analysis) NextStage(now time.Time) {
	a.Stage, a.StageBegan, a.ServedBefore = a.Stage+1, now, a.Served
}

// tooFewUnits reports that nothing but a version that plainly fails could be told apart yet.
func (a *Analysis) tooFewUnits() bool { return a.Canary.Units < fewUnits }

// Progress is how far a stage is.
type Progress struct {
	Stage, ServedUnits, GoalUnits int
	EndsAt                        time.Time
	TooFewUnits                   bool
}

// Progress is that of the present stage.
func (a *Analysis) Progress() *Progress {
	return &Progress{a.Stage, a.Served, a.goal(), a.stageEnds(), a.tooFewUnits()}
}

var badOutcomes = map[Metric]string{
	Failures: "a failed run", ToolErrors: "a tool error", BadRatings: "a bad rating",
	SlowRuns: "a slow run", CostlyRuns: "a costly run", ValidatorFailures: "an answer that a validator refused",
}

// Explain puts a verdict and its evidence into words.
func (a *Analysis) Explain(v Verdict) string {
	switch v.Step {
	case RollBack:
		return a.explainRollBack(v)
	case AwaitTraffic:
		return "Waiting for traffic: both versions need runs before they can be compared."
	case AwaitUnits:
		text := fmt.Sprintf("Waiting for a larger sample: the canary has served %d of %d units.", a.Served, a.goal())
		if a.tooFewUnits() {
			text += " These are too few to judge anything but a version that plainly fails."
		}
		return text
	case AwaitTime:
		return fmt.Sprintf("The stage has its sample, and lasts until %s.", a.stageEnds().UTC().Format(time.RFC3339))
	case AwaitPerson:
		return a.Standing() + " It waits for a person to promote it."
	default:
		return a.Standing()
	}
}

// StrongestEvidence is that of the guarded metric that is nearest to rolling the canary back.
func (a *Analysis) StrongestEvidence() (strongest float64) {
	for _, metric := range a.Policy.Guard {
		strongest = max(strongest, a.Tests[metric.Index()].evidence())
	}
	return strongest
}

// Standing says how far the canary has got, and how near it is to being rolled back.
func (a *Analysis) Standing() string {
	return fmt.Sprintf("The canary has served %d units. The strongest evidence against it is %.1f, where %.0f rolls it back.",
		a.Served, a.StrongestEvidence(), a.Policy.Threshold())
}

func (a *Analysis) explainRollBack(v Verdict) string {
	if v.plain {
		canary, baseline := a.Pairs.failures()
		return fmt.Sprintf("The canary plainly fails: %d of its last %d runs failed, against %d of the production runs next to them, and it is failing for %d of its %d units.",
			canary, a.Pairs.Count, baseline, a.Failing, a.Canary.Units)
	}
	t := &a.Tests[v.Metric.Index()]
	return fmt.Sprintf("Of the %d units that had %s, %d met the canary, where an equal version would account for about %.1f. The evidence is %.0f, and the threshold %.0f.",
		t.Canary+t.Baseline, badOutcomes[v.Metric], t.Canary, t.Expected, t.evidence(), a.Policy.Threshold())
}

// Evidence is where the test of one guarded metric stands.
type Evidence struct {
	Metric Metric  `json:"metric"`
	Value  float64 `json:"value"`
	// BaselineUnits and CanaryUnits had a bad outcome. An equal canary would have had ExpectedUnits.
	BaselineUnits int     `json:"baselineUnits"`
	CanaryUnits   int     `json:"canaryUnits"`
	ExpectedUnits float64 `json:"expectedUnits"`
	// Cutoff is what a slow or costly run is above, once that is known.
	Cutoff *float64 `json:"cutoff"`
}

// Comparison is both versions side by side at one moment.
type Comparison struct {
	At       time.Time  `json:"at"`
	Baseline Arm        `json:"baseline"`
	Canary   Arm        `json:"canary"`
	Evidence []Evidence `json:"evidence"`
}

// Compare reads the running totals.
func (a *Analysis) Compare(at time.Time) *Comparison {
	compared := &Comparison{At: at, Baseline: a.Baseline.arm(), Canary: a.Canary.arm()}
	cutoffs := map[Metric]float64{SlowRuns: a.SlowMs, CostlyRuns: a.CostlyAbove}
	for _, metric := range a.Policy.Guard {
		t := &a.Tests[metric.Index()]
		evidence := Evidence{Metric: metric, Value: t.evidence(), BaselineUnits: t.Baseline, CanaryUnits: t.Canary, ExpectedUnits: t.Expected}
		if cutoff := cutoffs[metric]; cutoff > 0 {
			evidence.Cutoff = &cutoff
		}
		compared.Evidence = append(compared.Evidence, evidence)
	}
	return compared
}
