package engine

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/plinth/plinth/ent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/expr"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/limits"
	"github.com/plinth/plinth/providers"
	"github.com/plinth/plinth/skills"
	"github.com/plinth/plinth/spec"
	"github.com/plinth/plinth/tools"
)

// Trial is how a release did on a case, or on a real run's input.
type Trial struct {
	// Run is the last turn's, and has ended. Cost and LatencyMs are those of all turns.
	Run             *ent.Run
	Cost, LatencyMs float64
	// Vars is what a case's expectations see.
	Vars expr.Map
	// Outage is set if a vendor's failure, not the release, may have decided the result.
	Outage *fault.Error
	// PassedOver has, by Model, the outage for which a route went on to a backup.
	PassedOver map[string]*fault.Error
	// ResponseModels has, by Model, the name that its vendor gave in its replies.
	ResponseModels map[string]string
}

func newTrial() *Trial {
	return &Trial{PassedOver: map[string]*fault.Error{}, ResponseModels: map[string]string{}}
}

// RunCase runs a case to its end with no real side effect. It checks no
// permission; ctx needs a principal, whose application the runs belong to.
func (e *Engine) RunCase(ctx context.Context, release *Release, c spec.Case) (*Trial, error) {
	trial := newTrial()
	script := &spec.Case{Approvals: c.Approvals, Answers: c.Answers, Tools: c.Tools, Calls: c.Calls}
	runTurn := func(input any, images []string) error {
		encoded, err := jsonx.Marshal(input)
		if err != nil {
			return err
		}
		request := StartRunInput{Input: encoded, User: c.User, Claims: []byte(jsonx.Text(c.Claims)), Interactive: true}
		request.Given = Given{Instructions: c.Instructions, Images: slices.Clone(images)}
		if err := e.attach(ctx, &request); err != nil {
			return err
		}
		spans, err := e.try(ctx, trial, release, request, replayPlan{Case: script}, nil)
		used := map[scriptEntry]bool{}
		useUp(used, spans)
		script.Approvals, script.Answers = unused(script.Approvals, "approvals", used), unused(script.Answers, "answers", used)
		script.Calls = unused(script.Calls, "calls", used)
		return err
	}
	for _, exchange := range c.Conversation {
		if exchange.Assistant == "" {
			if err := runTurn(fields{"message": exchange.User}, exchange.Images); err != nil || trial.Run.Status != entrun.StatusSucceeded {
				return trial, err
			}
			exchange.Assistant = jsonx.Text(trial.Vars["output"])
		}
		exchange.Images = slices.Clone(exchange.Images)
		if err := e.storeInline(ctx, c.User, exchange.Images); err != nil {
			return trial, err
		}
		script.Conversation = append(script.Conversation, exchange)
	}
	if c.Input == nil && trial.Run != nil {
		return trial, nil
	}
	return trial, runTurn(c.Input, c.Images)
}

func unused[T any](entries []T, list string, used map[scriptEntry]bool) (left []T) {
	for i, entry := range entries {
		if !used[scriptEntry{list, i}] {
			left = append(left, entry)
		}
	}
	return left
}

// Backtest runs a release on a real run's input and history, with that run's tool
// results, answers and decisions. Like RunCase, it checks no permission.
func (e *Engine) Backtest(ctx context.Context, release *Release, source *ent.Run) (*Trial, error) {
	var plan replayPlan
	if source.ConversationID != nil {
		plan.Conversation, plan.Before = *source.ConversationID, source.ID
	}
	trial := newTrial()
	_, err := e.try(ctx, trial, release, StartRunInput{Input: source.Input, Given: GivenTo(source), User: source.User, Claims: source.Claims, Interactive: source.Interactive}, plan, &source.ID)
	return trial, err
}

// try runs one turn of a trial, and adds it to the trial.
func (e *Engine) try(ctx context.Context, trial *Trial, release *Release, request StartRunInput, plan replayPlan, sourceID *string) ([]*entry, error) {
	row, input, err := newRow(access.From(ctx), release, request)
	if err != nil {
		return nil, err
	}
	row.Origin, row.ReplayOfID, row.Replay = entrun.OriginTest, sourceID, json.RawMessage(jsonx.Text(plan))
	if _, err := e.startQueued(ctx, row, nil); err != nil {
		return nil, err
	}
	e.offer(row.ID)
	if trial.Run, err = e.await(ctx, row.ID, hasEnded); err != nil {
		return nil, err
	}
	rows, err := e.readJournal(ctx, row.TenantID, row.ID, 0, 0)
	if err != nil {
		return nil, err
	}
	spans := fold(rows)
	trial.add(trial.Run)
	trial.noteBackups(spans)
	trial.noteVendors(spans)
	trial.Vars = expectationVars(trial.Run, input, spans)
	return spans, nil
}

// TrialOf shows a real run that has ended as a trial, to compare others with.
func TrialOf(row *ent.Run) *Trial {
	trial := &Trial{Run: row}
	trial.add(row)
	return trial
}

// add counts the time that a run worked, so that a real run's wait for a person is left out.
func (t *Trial) add(row *ent.Run) {
	t.Cost += row.Cost
	t.LatencyMs += float64(row.WorkedMs)
}

var vendorFailures = []string{
	providers.CodeAuth, providers.CodeNoCredit, providers.CodeRateLimited, providers.CodeTimeout,
	providers.CodeUnavailable, providers.CodeStreamCut, providers.CodeBreakerOpen, limits.CodeBudget,
}

// toolOutages are the failures of a readOnly tool's server, since no other tool is really called.
var toolOutages = []string{tools.CodeAuth, tools.CodeRateLimited, tools.CodeTimeout, tools.CodeUnavailable}

func (t *Trial) noteBackups(spans []*entry) {
	passOver := func(model string, failure *fault.Error) { t.PassedOver[model], t.Outage = failure, failure }
	attempts := map[place]*entry{}
	for _, s := range spans {
		var attributes modelAttributes
		if s.Kind != KindModel || jsonx.Unmarshal(s.Attributes, &attributes) != nil {
			continue
		}
		for _, model := range attributes.Skipped {
			passOver(model, fault.New(providers.CodeBreakerOpen, "%s was passed over after repeated failures", model))
		}
		at := place{s.Parent, s.Key}
		if before := attempts[at]; before != nil && before.Name != s.Name && before.Error != nil && slices.Contains(vendorFailures, before.Error.Code) {
			passOver(before.Name, before.Error)
		}
		attempts[at] = s
	}
}

func (t *Trial) noteVendors(spans []*entry) {
	failed := map[place]*fault.Error{}
	for _, s := range spans {
		var attributes modelAttributes
		if s.Kind == KindModel && jsonx.Unmarshal(s.Attributes, &attributes) == nil && attributes.ResponseModel != "" {
			t.ResponseModels[s.Name] = attributes.ResponseModel
		}
		// A later attempt at the same place makes up for a failure. A step can fail with no attempt, at an open breaker.
		if at := (place{s.Parent, s.Key}); s.Kind == KindModel || s.isStep() {
			if delete(failed, at); s.Error != nil && slices.Contains(vendorFailures, s.Error.Code) && (s.isStep() || s.Type == "embedding") {
				failed[at] = s.Error
			}
		}
		var call struct {
			Recorded bool `json:"recorded"`
		}
		if isToolCall(s) && s.Error != nil && slices.Contains(toolOutages, s.Error.Code) && (jsonx.Unmarshal(s.Attributes, &call) != nil || !call.Recorded) {
			t.Outage = s.Error
		}
	}
	for _, failure := range failed {
		t.Outage = failure
	}
}

func expectationVars(row *ent.Run, input any, spans []*entry) expr.Map {
	nodes, calls, active := fields{}, []any{}, []any{}
	for _, s := range spans {
		switch {
		case s.Type == typeNode && s.Parent == 1:
			nodes[s.Name] = fields{"status": strings.ToLower(string(s.Status)), "output": decoded(s.Output), "error": errorValue(s.Error)}
		case isToolCall(s):
			calls = append(calls, fields{"tool": s.Name, "args": decoded(s.Input), "result": decoded(s.Output), "error": errorValue(s.Error)})
		}
		var attributes struct {
			Skills []skills.Activation `json:"skills"`
		}
		_ = jsonx.Unmarshal(s.Attributes, &attributes) // most spans have none
		for _, activation := range attributes.Skills {
			if activation.Refused == "" && !slices.Contains(active, any(activation.Skill)) {
				active = append(active, activation.Skill)
			}
		}
	}
	failure, _ := Failure(row) // the engine wrote it
	return expr.Map{
		"input": input, "output": decoded(row.Output), "error": errorValue(failure), "nodes": nodes, "calls": calls, "skills": active,
		"run": fields{"id": row.ID, "agent": row.Agent, "user": row.User, "claims": decoded(row.Claims), "conversation": "", "images": imageValues(GivenTo(row).Images)},
	}
}

func isToolCall(s *entry) bool {
	return s.Kind == KindTool && !strings.HasPrefix(s.Name, spec.SkillNamespace+".")
}

// decoded reads a value that the engine stored. One that is absent is nil.
func decoded(raw json.RawMessage) any {
	value, _ := jsonx.Decode(raw)
	return value
}
