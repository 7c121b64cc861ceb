package release

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/caseresult"
	"github.com/plinth/plinth/ent/review"
	"github.com/plinth/plinth/ent/suite"
	"github.com/plinth/plinth/internal/batch"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/spec"
)

// The ways in which a candidate's result compares with production's.
const (
	improved  = "IMPROVED"
	regressed = "REGRESSED"
	unchanged = "UNCHANGED"
)

// Suite is cases, or real inputs, run on a candidate beside production.
type Suite struct {
	*ent.Suite
	client *ent.Client

	once    sync.Once
	results []*CaseResult
	err     error
}

// Suite returns one of the caller's suites.
func (p *Pipeline) Suite(ctx context.Context, id string) (*Suite, error) {
	if err := mayRead(ctx); err != nil {
		return nil, err
	}
	row, err := byID(ctx, "suite", id, p.db.Ent.Suite.Get)
	return p.showSuite(row), err
}

// Suites lists suites. An empty subject or purpose matches all.
func (p *Pipeline) Suites(ctx context.Context, subject string, purpose suite.Purpose, page Page) ([]*Suite, error) {
	selection, err := page.selection(ctx)
	if err != nil {
		return nil, err
	}
	query := p.db.Ent.Suite.Query().Where(selection).Limit(page.First)
	if subject != "" {
		key, _, err := parseSubject(subject)
		if err != nil {
			return nil, err
		}
		query.Where(suite.Subject(jsonx.Clean(key.String())))
	}
	if purpose != "" {
		query.Where(suite.PurposeEQ(purpose))
	}
	rows, err := query.All(ctx)
	return each(rows, p.showSuite), err
}

func (p *Pipeline) showSuite(row *ent.Suite) *Suite {
	if row == nil {
		return nil
	}
	return &Suite{Suite: row, client: p.db.Ent}
}

// optionalSuite returns nil if there is no such suite.
func (p *Pipeline) optionalSuite(ctx context.Context, id string) (*Suite, error) {
	row, err := batch.Load(ctx, "suites", id, func(ctx context.Context, ids []string) (map[string]*ent.Suite, error) {
		rows, err := p.db.Ent.Suite.Query().Where(suite.IDIn(ids...)).All(ctx)
		return batch.Index(rows, func(row *ent.Suite) string { return row.ID }), err
	})
	return p.showSuite(row), err
}

// Results lists the suite's cases in their order.
func (s *Suite) Results(ctx context.Context) ([]*CaseResult, error) {
	s.once.Do(func() { s.results, s.err = readResults(ctx, s.client, s.Suite) })
	return s.results, s.err
}

// ReviewSubjects names the versions of the review that the suite is for.
func (s *Suite) ReviewSubjects(ctx context.Context) ([]string, error) {
	if s.ReviewID == nil {
		return nil, nil
	}
	row, err := batch.Load(ctx, "reviews of suites", *s.ReviewID, func(ctx context.Context, ids []string) (map[string]*ent.Review, error) {
		rows, err := s.client.Review.Query().Where(review.IDIn(ids...)).Select(review.FieldSubjects).All(ctx)
		return batch.Index(rows, func(row *ent.Review) string { return row.ID }), err
	})
	if row == nil {
		return nil, err
	}
	return row.Subjects, err
}

// Summary counts the results.
func (s *Suite) Summary(ctx context.Context) (*Summary, error) {
	results, err := s.Results(ctx)
	return summarize(results), err
}

// CaseResult is one case of a suite, on both sides.
type CaseResult struct {
	*ent.CaseResult
	outcomes
	ran      spec.Case
	backtest bool
}

// outcomes is what a case's job stores. Both are nil while it runs.
type outcomes struct {
	Candidate *Outcome `json:"candidate,omitzero"`
	Baseline  *Outcome `json:"baseline,omitzero"`
}

// Outcome is how one side did, over all the repeats of a case.
type Outcome struct {
	Status   string          `json:"status"`
	Passes   int             `json:"passes"`
	Repeats  int             `json:"repeats"`
	Failures []string        `json:"failures,omitzero"`
	Output   json.RawMessage `json:"output,omitzero"`
	// Cost and LatencyMs are the means of one run.
	Cost      float64  `json:"cost"`
	LatencyMs float64  `json:"latencyMs"`
	RunIDs    []string `json:"runIDs,omitzero"`
	// ResponseModels has, by a Model's name and ID, the name that its vendor's replies gave.
	ResponseModels map[string]string `json:"responseModels,omitzero"`
}

func readResults(ctx context.Context, client *ent.Client, of *ent.Suite) ([]*CaseResult, error) {
	rows, err := batch.Load(ctx, "case results", of.ID, func(ctx context.Context, suiteIDs []string) (map[string][]*ent.CaseResult, error) {
		rows, err := client.CaseResult.Query().Where(caseresult.SuiteIDIn(suiteIDs...)).Order(caseresult.ByPosition()).All(ctx)
		return batch.Group(rows, func(row *ent.CaseResult) string { return row.SuiteID }), err
	})
	if err != nil {
		return nil, err
	}
	results := make([]*CaseResult, len(rows))
	for i, row := range rows {
		if results[i], err = readResult(row, of); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func readResult(row *ent.CaseResult, of *ent.Suite) (*CaseResult, error) {
	result := &CaseResult{CaseResult: row, backtest: of.Purpose == suite.PurposeBacktest}
	if err := jsonx.Unmarshal(row.Content, &result.ran); err != nil || row.Outcomes == nil {
		return result, err
	}
	return result, jsonx.Unmarshal(row.Outcomes, &result.outcomes)
}

// Input is the case's, or nil if it has only a conversation.
func (r *CaseResult) Input() (json.RawMessage, error) { return jsonx.Marshal(r.ran.Input) }

// YAML gives the case that ran. A backtest has none.
func (r *CaseResult) YAML() (string, error) {
	if r.backtest {
		return "", nil
	}
	return spec.FormatCase(r.ran)
}

// PreviousYAML gives production's form of a case that changed.
func (r *CaseResult) PreviousYAML() (*string, error) {
	if r.PreviousContent == nil {
		return nil, nil
	}
	var previous spec.Case
	if err := jsonx.Unmarshal(r.PreviousContent, &previous); err != nil {
		return nil, err
	}
	text, err := spec.FormatCase(previous)
	return &text, err
}

// Comparison is nil unless both sides have a result.
func (r *CaseResult) Comparison() *string {
	switch {
	case r.Baseline == nil || r.Status == Error || r.Baseline.Status == Error:
		return nil
	case r.Status == r.Baseline.Status:
		return new(unchanged)
	case r.Status == Passed:
		return new(improved)
	}
	return new(regressed)
}

// Summary counts a suite's results. Passed, Failed and Errors leave out dropped cases.
type Summary struct {
	Total, Done, Passed, Failed, Errors int
	Improved, Regressed, Unchanged      int
	Dropped, Changed, Different         int
	// The costs are sums over the cases, and the latencies means.
	Cost, LatencyMs                 float64
	BaselineCost, BaselineLatencyMs *float64
}

func summarize(results []*CaseResult) *Summary {
	counts := map[string]int{}
	var candidates, baselines []*Outcome
	s := &Summary{Total: len(results)}
	for _, r := range results {
		if counts[string(r.Change)]++; r.Change != caseresult.ChangeDropped {
			counts[r.Status]++
		}
		if comparison := r.Comparison(); comparison != nil {
			if counts[*comparison]++; !slices.Equal(r.Candidate.Output, r.Baseline.Output) {
				s.Different++
			}
		}
		if r.Candidate != nil {
			candidates = append(candidates, r.Candidate)
		}
		if r.Baseline != nil {
			baselines = append(baselines, r.Baseline)
		}
	}
	s.Done, s.Passed, s.Failed, s.Errors = len(candidates), counts[Passed], counts[Failed], counts[Error]
	s.Improved, s.Regressed, s.Unchanged = counts[improved], counts[regressed], counts[unchanged]
	s.Dropped, s.Changed = counts[string(caseresult.ChangeDropped)], counts[string(caseresult.ChangeChanged)]
	if s.Cost, s.LatencyMs = totals(candidates); baselines != nil {
		cost, latency := totals(baselines)
		s.BaselineCost, s.BaselineLatencyMs = &cost, &latency
	}
	return s
}

func totals(side []*Outcome) (cost, meanLatency float64) {
	for _, outcome := range side {
		cost += outcome.Cost
		meanLatency += outcome.LatencyMs / float64(len(side))
	}
	return cost, meanLatency
}
