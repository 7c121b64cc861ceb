package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/plinth/plinth/ent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/ent/wait"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/webhook"
	"github.com/plinth/plinth/spec"
)

var (
	defaultDeciders = []string{"admin", "reviewer"}
	humanTypes      = map[wait.Kind]string{wait.KindApproval: "approval", wait.KindAsk: "ask", wait.KindOutcome: "outcome"}
)

// question is what a run needs from a person.
type question struct {
	kind    wait.Kind
	message string
	detail  any
	roles   []string
	// timeout of zero waits for good.
	timeout time.Duration
	notify  *spec.Webhook
}

func (c *compiler) approvalStep(s *step, source *spec.ApprovalStep) {
	s.prepare = field("message", c.value(source.Message))
	s.perform = func(ctx context.Context, sc *scope, own *span, input fields) (any, error) {
		decision, err := sc.run.consult(ctx, own, "approval", question{
			kind: wait.KindApproval, message: jsonx.Text(input["message"]), roles: source.Roles,
			timeout: source.Timeout.Or(defaultApprovalTimeout), notify: source.Notify,
		})
		switch lenient := source.OnReject == "continue"; {
		case lenient && fault.Is(err, fault.Timeout) && ctx.Err() == nil:
			return fields{"approved": false, "by": "", "comment": ""}, nil
		case lenient || err != nil:
			return decision, err
		}
		return decision, rejection(decision)
	}
}

// rejection is nil for an approval that was given.
func rejection(decision any) error {
	fields, _ := decision.(map[string]any)
	switch {
	case fields["approved"] == true:
		return nil
	case fields["comment"] == "":
		return fault.New(CodeRejected, "rejected by %v", fields["by"])
	}
	return fault.New(CodeRejected, "rejected by %v: %v", fields["by"], fields["comment"])
}

func (c *compiler) askStep(s *step, source *spec.AskStep) {
	c.mayAsk = true
	s.prepare = field("message", c.value(source.Message))
	s.perform = func(ctx context.Context, sc *scope, own *span, input fields) (any, error) {
		return sc.run.ask(ctx, own, "ask", jsonx.Text(input["message"]), source)
	}
}

func (r *run) ask(ctx context.Context, parent *span, key, message string, source *spec.AskStep) (any, error) {
	if !r.Interactive {
		return nil, fault.New(CodeNotInteractive, "the run needs an answer, and was started with interactive: false. The question: %s", message)
	}
	return r.consult(ctx, parent, key, question{kind: wait.KindAsk, message: message, timeout: source.Timeout.Or(defaultAskTimeout), notify: source.Notify})
}

// consult gives a person's word on a question, or errWaiting until there is one.
func (r *run) consult(ctx context.Context, parent *span, key string, q question) (any, error) {
	name := humanTypes[q.kind]
	return r.within(ctx, parent, shape{Key: key, Kind: KindHuman, Type: name, Name: name}, nil, func(own *span) (any, error) {
		input := fields{"message": q.message}
		if q.detail != nil {
			input["detail"] = q.detail
		}
		if err := r.setInput(own, input); err != nil {
			return nil, err
		}
		if recorded := r.replay.recorded(name, own.Input, own.path(), false); recorded != nil {
			r.annotate(own, fields{"recorded": true, "script": recorded.entry})
			return recorded.value, recorded.err
		}
		if r.Origin == entrun.OriginTest {
			return nil, r.unrecorded("nothing answers this %s: %s", name, q.message)
		}
		w := r.inbox.get(spanID(r.ID, own.N))
		if w == nil {
			return nil, cmp.Or(r.pose(ctx, own, q), errWaiting)
		}
		return verdict(w)
	})
}

// verdict is the output of a HUMAN span.
func verdict(w *ent.Wait) (any, error) {
	switch {
	case w.Status == wait.StatusPending:
		return nil, errWaiting
	case w.Status == wait.StatusCanceled:
		return nil, fault.New(CodeCanceled, "the request was withdrawn")
	case w.Kind == wait.KindApproval && w.Status == wait.StatusTimedOut:
		return nil, fault.New(fault.Timeout, "no one decided the approval in time")
	case w.Kind == wait.KindApproval:
		return map[string]any{"approved": w.Status == wait.StatusApproved, "by": w.DecidedBy, "comment": w.Comment}, nil
	case w.Status == wait.StatusTimedOut:
		return nil, fault.New(fault.Timeout, "no one answered in time")
	}
	return jsonx.Decode(w.Answer)
}

// pose stores a wait, where people can find it.
func (r *run) pose(ctx context.Context, own *span, q question) error {
	id := waitID(r.ID, own.N)
	r.annotate(own, fields{"waitID": id})
	r.mu.Lock()
	r.restate(own)
	r.mu.Unlock()
	if err := r.commit(ctx); err != nil {
		return err
	}
	return r.transact(func(ctx context.Context, tx *store.Tx, _ bool) error {
		if stored, err := tx.Ent.Wait.Query().Where(wait.ID(id)).Exist(ctx); stored || err != nil {
			return err
		}
		create := tx.Ent.Wait.Create().SetID(id).SetRunID(r.ID).SetSpanID(spanID(r.ID, own.N)).SetKind(q.kind).
			SetStatus(wait.StatusPending).SetMessage(jsonx.Clean(q.message)).SetRoles(q.deciders())
		if q.detail != nil {
			create.SetDetail(json.RawMessage(jsonx.Text(q.detail)))
		}
		if q.timeout > 0 {
			create.SetExpiresAt(time.Now().Add(q.timeout))
		}
		w, err := create.Save(ctx)
		if err != nil || q.notify == nil {
			return err
		}
		return webhook.Enqueue(ctx, tx, q.notify.URL, q.notify.Secret, "run.waiting", fields{
			"runID": r.ID, "agent": r.Agent, "user": r.User, "waitID": w.ID, "kind": w.Kind, "message": w.Message, "expiresAt": w.ExpiresAt,
		})
	})
}

func (q question) deciders() []string {
	switch {
	case q.kind == wait.KindAsk:
		return []string{}
	case len(q.roles) == 0:
		return defaultDeciders
	}
	return q.roles
}

// waitID follows from the span, so posing a question twice makes one wait.
func waitID(runID string, n int) string { return "wait" + spanID(runID, n)[len("spn"):] }

// withdraw cancels the waits of spans that are ending.
func (r *run) withdraw(spanIDs []string) {
	if len(spanIDs) == 0 {
		return
	}
	_ = r.transact(func(ctx context.Context, tx *store.Tx, _ bool) error { // it fails only by dropping the run
		return cancelWaits(ctx, tx, r.ID, spanIDs...)
	})
}

// cancelWaits cancels the pending waits of the given spans, or of the whole run.
func cancelWaits(ctx context.Context, tx *store.Tx, runID string, spanIDs ...string) error {
	update := tx.Ent.Wait.Update().Where(wait.RunID(runID), wait.StatusEQ(wait.StatusPending))
	if len(spanIDs) > 0 {
		update.Where(wait.SpanIDIn(spanIDs...))
	}
	return update.SetStatus(wait.StatusCanceled).SetDecidedAt(time.Now()).Exec(ctx)
}
