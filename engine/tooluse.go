package engine

import (
	"context"
	"encoding/json"
	"strconv"

	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/ent/wait"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/skills"
	"github.com/plinth/plinth/tools"
)

// toolUse is one call of a tool, through all its attempts. It keeps the rule on
// side effects: a call that may have taken effect is made again only if the tool
// is declared safe to repeat, or a person says so.
type toolUse struct {
	run       *run
	agent     *agent
	parent    *span
	key, name string
	tool      *tools.Tool
	args      map[string]any
	// chosen says that a model, not the graph, asked for the call.
	chosen     bool
	attributes toolAttributes
}

type toolAttributes struct {
	RawArguments string              `json:"rawArguments,omitzero"`
	Repairs      []string            `json:"repairs,omitzero"`
	ReadOnly     bool                `json:"readOnly,omitzero"`
	Idempotent   bool                `json:"idempotent,omitzero"`
	Skills       []skills.Activation `json:"skills,omitzero"`
	// Recorded marks an answer from a replay's source, and Settled one from a person.
	Recorded bool        `json:"recorded,omitzero"`
	Script   scriptEntry `json:"script,omitzero"`
	Settled  bool        `json:"settled,omitzero"`
}

func (u *toolUse) repeatable() bool { return u.tool.ReadOnly || u.tool.Idempotent }

// answer records a call that the engine refuses or answers itself.
func (u *toolUse) answer(ctx context.Context, value any, refusal error) (any, error) {
	if last := u.run.find(u.parent, u.key); last != nil && (last.parent == u.parent || u.chosen) {
		return last.result()
	}
	return u.attempt(ctx, func(*span) (any, error) { return value, refusal })
}

func (u *toolUse) perform(ctx context.Context) (any, error) {
	u.attributes.ReadOnly, u.attributes.Idempotent = u.tool.ReadOnly, u.tool.Idempotent
	last := u.run.find(u.parent, u.key)
	if last != nil && u.stands(last) {
		return last.result()
	}
	if last != nil && last.Error != nil && last.Error.OutcomeUnknown && !u.run.replay.dry() {
		// The same call again, even if a word such as "today" would now be read otherwise.
		if err := jsonx.Unmarshal(last.Input, u.freshArgs()); err != nil {
			return nil, err
		}
		if !u.repeatable() {
			return u.settle(ctx, last)
		}
	} else if err := u.approve(ctx); unfinished(err) {
		return nil, err
	} else if err != nil {
		return u.attempt(ctx, func(*span) (any, error) { return nil, err })
	}
	if u.run.replay.dry() {
		return u.rehearse(ctx)
	}
	return u.call(ctx)
}

// rehearse answers from the record. Only a readOnly tool is really called: always
// in a replay, and in a test where nothing is recorded for these arguments.
func (u *toolUse) rehearse(ctx context.Context) (any, error) {
	r := u.run
	var recorded *recording
	if !u.tool.ReadOnly || r.Origin == entrun.OriginTest {
		recorded = r.replay.recorded(u.name, json.RawMessage(jsonx.Text(u.args)), u.parent.path()+"/"+u.key, u.tool.ReadOnly)
	}
	if recorded == nil && u.tool.ReadOnly {
		return u.call(ctx)
	}
	if u.attributes.Recorded = recorded != nil; recorded != nil {
		u.attributes.Script = recorded.entry
	}
	return u.attempt(ctx, func(*span) (any, error) {
		if recorded == nil {
			return nil, r.unrecorded("no result of %s is recorded for the arguments %s, and only a readOnly tool is really called", u.name, cut(jsonx.Text(u.args), 300))
		}
		return recorded.value, recorded.err
	})
}

func (u *toolUse) freshArgs() *map[string]any {
	u.args = nil
	return &u.args
}

// stands reports whether an earlier attempt's result is this call's.
func (u *toolUse) stands(last *span) bool {
	switch {
	case last.Error == nil:
		return !u.repeatable() || !last.failedItsStep()
	case last.Error.Code == CodeInterrupted:
		return false
	case last.parent == u.parent, last.Error.OutcomeUnknown && !u.repeatable():
		return true
	}
	return u.chosen && keptForModel(last)
}

// approve returns nil once a call that a model chose may go ahead.
func (u *toolUse) approve(ctx context.Context) error {
	r, key := u.run, u.key+" approval"
	r.mu.Lock()
	inDoubt := r.inDoubt[u.name]
	r.mu.Unlock()
	// A replay that calls nothing has nothing to approve; a case scripts its approvals.
	if !u.chosen || r.replay.dry() && r.replay.Case == nil || !u.tool.Approval && !inDoubt && r.find(u.parent, key) == nil {
		return nil
	}
	message := "The agent " + r.Agent + " wants to call " + u.name + "."
	if inDoubt {
		message += " Its last call of this tool may have taken effect."
	}
	decision, err := r.consult(ctx, u.parent, key, question{kind: wait.KindApproval, message: message, detail: u.detail(), timeout: defaultApprovalTimeout})
	if err != nil {
		return err
	}
	if err := rejection(decision); err != nil {
		return err
	}
	// The call is made with the very arguments that the person saw.
	var shown struct {
		Detail struct {
			Arguments *map[string]any `json:"arguments"`
		} `json:"detail"`
	}
	shown.Detail.Arguments = u.freshArgs()
	return jsonx.Unmarshal(r.find(u.parent, key).Input, &shown)
}

func (u *toolUse) detail() fields { return fields{"tool": u.name, "arguments": u.args} }

// settle asks a person what became of a call whose result a crash lost.
func (u *toolUse) settle(ctx context.Context, lost *span) (any, error) {
	answer, err := u.run.consult(ctx, u.parent, u.key+" outcome "+strconv.Itoa(lost.N), question{
		kind: wait.KindOutcome, detail: u.detail(),
		message: "A server stopped while it called " + u.name + ", which is not safe to repeat. Did the call take effect?",
	})
	if err != nil {
		return nil, err
	}
	said, _ := answer.(map[string]any)
	if said["outcome"] == string(OutcomeRetry) {
		return u.call(ctx)
	}
	u.attributes.Settled = true
	return u.attempt(ctx, func(*span) (any, error) {
		if said["outcome"] == string(OutcomeHappened) {
			return said["result"], nil
		}
		return nil, &fault.Error{Code: CodeFailed, Message: "the result of " + u.name + " was lost, and a person chose to fail the call", OutcomeUnknown: true}
	})
}

// call commits the intent, and then calls the tool.
func (u *toolUse) call(ctx context.Context) (any, error) {
	r := u.run
	if !u.repeatable() {
		r.engine.effects.RLock()
		defer r.engine.effects.RUnlock()
		// A draining server waits for this, so that it does not hand over a call in doubt.
		defer func() { _ = r.commit(ctx) }() // the next span sees whatever stopped the run
	}
	return u.attempt(ctx, func(own *span) (any, error) {
		if err := r.commit(ctx); err != nil {
			return nil, err
		}
		if err := r.engine.lease.confirm(ctx, *r.Owner); err != nil {
			if unfinished(err) {
				r.drop(errDropped)
			}
			return nil, err
		}
		first := own
		for first.prior != nil {
			first = first.prior
		}
		return u.tool.Call(r.traced(ctx, own), u.scope(ctx, own), u.args, spanID(r.ID, first.N))
	})
}

func (u *toolUse) attempt(ctx context.Context, work func(*span) (any, error)) (any, error) {
	own, err := u.run.begin(ctx, u.parent, shape{
		Key: u.key, Kind: KindTool, Type: "call", Name: u.name,
		Attributes: []byte(jsonx.Text(&u.attributes)), Once: u.tool != nil && !u.repeatable(),
	})
	if err != nil {
		return nil, err
	}
	return u.run.perform(ctx, own, func(*span) (any, error) {
		if u.args != nil {
			if err := u.run.setInput(own, u.args); err != nil {
				return nil, err
			}
		}
		return work(own)
	})
}
