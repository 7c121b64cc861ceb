package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/plinth/plinth/ent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/limits"
	"github.com/plinth/plinth/internal/store"
)

// StartRunInput asks for a run.
type StartRunInput struct {
	// Agent is NAME, which means production, or NAME@dev, @test, @prod or @N.
	Agent          string
	Input, Claims  json.RawMessage
	User           string
	Conversation   string
	IdempotencyKey string
	Interactive    bool
	Playground     bool
	// Attachments are the IDs of uploads, which join Given's images.
	Attachments []string
	Given       Given
	// Wait returns when the run has ended or waits for a person.
	Wait bool
}

// Start accepts a run. Once it has returned one, that run is never lost.
func (e *Engine) Start(ctx context.Context, request StartRunInput) (*ent.Run, error) {
	if err := e.confineGuest(ctx, &request); err != nil {
		return nil, err
	}
	release, err := e.Runnable(ctx, request.Agent)
	if err != nil {
		return nil, err
	}
	if err := e.Limits.PaceRun(ctx, access.From(ctx).TenantID, release.usualRows()); err != nil {
		return nil, err
	}
	if err := e.attach(ctx, &request); err != nil {
		return nil, err
	}
	request.Given.TraceParent, _ = ctx.Value(traceParentKey{}).(string)
	row, input, err := newRow(access.From(ctx), release, request)
	if err != nil {
		return nil, err
	}
	if release, err = e.split(ctx, row, release, request.Conversation); err != nil {
		return nil, err
	}
	for _, hook := range e.BeforeRun {
		if err := hook(ctx, row); err != nil {
			return nil, err
		}
	}
	places, err := e.Limits.StartRun(ctx, row.TenantID, row.ApplicationID)
	if err != nil {
		return nil, err
	}
	answered, err := e.answerInHistory(ctx, release, row, request.Given, input)
	switch {
	case answered != nil || err != nil:
		places.Release()
		row = answered
	case request.Conversation != "":
		places.Release() // a queued run takes them again when it is claimed
		row, err = e.startTurn(ctx, row, request.Conversation, input)
	case e.reserve(nil):
		row, err = e.startHere(ctx, row, release, input, places, request.Wait)
	default:
		places.Release()
		row, err = e.startQueued(ctx, row, func(tx *store.Tx) error { return enqueue(ctx, tx, row.ID) })
	}
	if err != nil || !request.Wait || hasSettled(row.Status) {
		return row, err
	}
	return e.await(ctx, row.ID, hasSettled)
}

// newRow checks a request, and returns its row and its decoded input.
func newRow(caller *access.Principal, release *Release, request StartRunInput) (*ent.Run, any, error) {
	compiled, err := release.program()
	if err != nil {
		return nil, nil, err
	}
	for _, name := range [...][2]string{{"user", request.User}, {"conversation", request.Conversation}, {"idempotencyKey", request.IdempotencyKey}} {
		if err := checkName(name[0], name[1]); err != nil {
			return nil, nil, err
		}
	}
	given := request.Given.encode()
	if size, limit := len(request.Input)+len(request.Claims)+len(given), compiled.limits.PayloadBytes; size > limit {
		return nil, nil, exceeded("the input", limit, "payloadBytes")
	}
	row := &ent.Run{
		ID: id.New("run"), TenantID: caller.TenantID, ApplicationID: caller.ApplicationID,
		Agent: release.Agent, VersionID: release.VersionID, Channel: release.Channel, Pins: release.Pins,
		User: request.User, Given: given, Interactive: request.Interactive, Origin: entrun.OriginAPI,
		Status: entrun.StatusQueued, CreatedAt: time.Now().Truncate(time.Microsecond),
	}
	if request.Playground {
		row.Origin = entrun.OriginPlayground
	}
	if request.IdempotencyKey != "" {
		row.IdempotencyKey = &request.IdempotencyKey
	}
	var input, claims any
	if input, row.Input, err = canonical(request.Input, "input"); err != nil {
		return nil, nil, err
	}
	if claims, row.Claims, err = canonical(request.Claims, "claims"); err != nil {
		return nil, nil, err
	}
	if _, isObject := claims.(map[string]any); !isObject {
		return nil, nil, fault.New(fault.Invalid, "claims must be an object")
	}
	if declared := compiled.root.flow.inputSchema; declared != nil {
		if err := declared.Validate(input); err != nil {
			return nil, nil, fault.New(fault.Invalid, "the input does not match the schema of %s: %v", release.Agent, err)
		}
	}
	return row, input, nil
}

func checkName(field, name string) error {
	if len(name) > maxNameBytes || jsonx.Clean(name) != name {
		return fault.New(fault.Invalid, "%s must be text of at most %d bytes, with no NUL", field, maxNameBytes)
	}
	return nil
}

// canonical decodes JSON and writes it again with sorted keys. Nothing counts as an empty object.
func canonical(raw json.RawMessage, name string) (any, json.RawMessage, error) {
	if len(raw) == 0 || string(raw) == "null" {
		return map[string]any{}, json.RawMessage("{}"), nil
	}
	value, err := jsonx.Decode(raw)
	if err != nil {
		return nil, nil, fault.New(fault.Invalid, "%s is not usable JSON: %v", name, err)
	}
	encoded, err := jsonx.Marshal(value)
	return value, encoded, err
}

// startHere runs at once, in a slot that the caller reserved. The run's row rides
// with its first commit, which comes before any call to the outside; so a run
// of pure steps takes one commit in all.
func (e *Engine) startHere(ctx context.Context, row *ent.Run, release *Release, input any, places limits.Holds, wait bool) (*ent.Run, error) {
	row.Status, row.Owner = entrun.StatusRunning, new(e.lease.id())
	accepted := *row
	r := e.newRun(row)
	r.input, r.places = input, places
	if err := r.bind(release, ""); err != nil {
		places.Release()
		e.release()
		return nil, err
	}
	e.launch(r, r.execute, e.release)

	ready := r.gone
	if !wait {
		ready = r.flush().done
	}
	select {
	case <-ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	switch {
	case wait && r.result != nil:
		return e.DB.Ent.Run.Adopt(new(*r.result)), nil
	case !wait && !r.dropped.Load():
		return e.DB.Ent.Run.Adopt(&accepted), nil
	}
	return e.stored(ctx, &accepted)
}

// startQueued stores a run that has no owner yet; `also`, if any, joins the transaction.
func (e *Engine) startQueued(ctx context.Context, row *ent.Run, also func(*store.Tx) error) (*ent.Run, error) {
	err := e.DB.Tx(ctx, func(tx *store.Tx) error {
		create := tx.Ent.Run.Create().SetID(row.ID).SetApplicationID(row.ApplicationID).
			SetAgent(row.Agent).SetVersionID(row.VersionID).SetChannel(row.Channel).SetPins(row.Pins).
			SetUser(row.User).SetClaims(row.Claims).SetInput(row.Input).SetInteractive(row.Interactive).
			SetNillableConversationID(row.ConversationID).SetNillableIdempotencyKey(row.IdempotencyKey).
			SetNillableRolloutID(row.RolloutID).SetNillableArm(row.Arm).SetNillableShare(row.Share).SetNillableUnit(row.Unit).
			SetOrigin(row.Origin).SetNillableReplayOfID(row.ReplayOfID).SetStatus(row.Status).SetCreatedAt(row.CreatedAt)
		if row.Replay != nil {
			create.SetReplay(row.Replay)
		}
		if row.Given != nil {
			create.SetGiven(row.Given)
		}
		if err := create.Exec(ctx); err != nil || also == nil {
			return err
		}
		return also(tx)
	})
	if ent.IsConstraintError(err) && row.IdempotencyKey != nil {
		return e.stored(ctx, row)
	}
	return e.DB.Ent.Run.Adopt(row), err
}

// stored finds a run that was not stored as planned: it went to another server,
// or an earlier one has its idempotency key.
func (e *Engine) stored(ctx context.Context, wanted *ent.Run) (*ent.Run, error) {
	match := entrun.ID(wanted.ID)
	if wanted.IdempotencyKey != nil {
		match = entrun.And(entrun.ApplicationID(wanted.ApplicationID), entrun.IdempotencyKey(*wanted.IdempotencyKey))
	}
	found, err := e.DB.Ent.Run.Query().Where(match).Only(ctx)
	switch {
	case ent.IsNotFound(err):
		return nil, fault.New(fault.Unavailable, "the run could not be stored, and nothing was called; try again")
	case err == nil && (found.Agent != wanted.Agent || found.User != wanted.User || !sameConversation(found, wanted) ||
		!bytes.Equal(found.Input, wanted.Input) || !givenAlike(found, wanted)):
		return nil, fault.New(fault.Conflict, "this idempotency key started %s, with another agent, user, conversation or input", found.ID)
	}
	return found, err
}

func sameConversation(a, b *ent.Run) bool {
	if a.ConversationID == nil || b.ConversationID == nil {
		return a.ConversationID == b.ConversationID
	}
	return *a.ConversationID == *b.ConversationID
}

func hasEnded(status entrun.Status) bool {
	return status == entrun.StatusSucceeded || status == entrun.StatusFailed || status == entrun.StatusCanceled
}

func hasSettled(status entrun.Status) bool { return hasEnded(status) || status == entrun.StatusWaiting }

// await returns the run once its status satisfies reached.
func (e *Engine) await(ctx context.Context, runID string, reached func(entrun.Status) bool) (*ent.Run, error) {
	w := e.feed.watch(runID)
	defer w.close()
	for {
		row, err := e.Run(ctx, runID)
		if err != nil || reached(row.Status) {
			return row, err
		}
		for moved := false; !moved; {
			if moved, err = w.next(ctx); err != nil {
				return nil, err
			}
			// A local run's status changes only as it leaves, which wakes its watchers.
			moved = moved && e.local(runID) == nil
		}
	}
}
