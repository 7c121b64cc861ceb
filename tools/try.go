package tools

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
)

const maxUserBytes = 256

// TryInput is a call that a person makes outside any run.
type TryInput struct {
	Name string
	// Arguments are read as a model's would be: flat or nested, and repaired.
	Arguments json.RawMessage
	// User and Claims stand in for a run's, in bind and in headers.
	User   string
	Claims json.RawMessage
}

// Attempt is how such a call went.
type Attempt struct {
	// ID is its ID in the call log.
	ID string
	// Arguments are those sent, if they were valid.
	Arguments  json.RawMessage
	Repairs    []string
	Output     json.RawMessage
	Error      *fault.Error
	DurationMs float64
}

// Try calls the newest version of a tool for real, and records that in the audit log and the call log.
func (r *Registry) Try(ctx context.Context, input TryInput) (*Attempt, error) {
	if err := access.Require(ctx, access.Tool, access.Write); err != nil {
		return nil, err
	}
	caller := access.From(ctx)
	scope, tool, err := r.prepareTry(ctx, caller.TenantID, input)
	if err != nil {
		return nil, err
	}
	defer r.EndRun(scope)

	attempt, started := &Attempt{ID: scope.RunID}, time.Now()
	outcome := "ok"
	if err := r.attempt(ctx, scope, tool, input, attempt); err != nil {
		if attempt.Error = fault.As(err); attempt.Error == nil {
			return nil, err
		}
		outcome = attempt.Error.Code
	}
	attempt.DurationMs = clock.Milliseconds(time.Since(started))
	return attempt, r.config.DB.Ent.Call.Create().
		SetID(attempt.ID).SetRunID("").SetAgent("").SetApplicationID(caller.ApplicationID).SetUser(input.User).
		SetKind("TOOL").SetName(tool.Name).SetOutcome(outcome).SetStartedAt(started).SetDurationMs(attempt.DurationMs).
		Exec(context.WithoutCancel(ctx))
}

func (r *Registry) prepareTry(ctx context.Context, tenantID string, input TryInput) (*Scope, *Tool, error) {
	if !strings.Contains(input.Name, ".") {
		return nil, nil, fault.New(fault.Invalid, "name one tool, as NAMESPACE.TOOL")
	}
	if len(input.User) > maxUserBytes || jsonx.Clean(input.User) != input.User {
		return nil, nil, fault.New(fault.Invalid, "a user is text of at most %d bytes, without NUL", maxUserBytes)
	}
	claims := map[string]any{}
	if len(input.Claims) > 0 && jsonx.Unmarshal(input.Claims, &claims) != nil {
		return nil, nil, fault.New(fault.Invalid, "claims must be a JSON object")
	}
	definitions, err := r.visible(ctx, tenantID)
	if err != nil {
		return nil, nil, err
	}
	scope := &Scope{Tenant: tenantID, RunID: id.New("try"), Definitions: definitions}
	scope.Run = map[string]any{"id": scope.RunID, "user": input.User, "claims": claims, "agent": "", "conversation": "", "tenant": tenantID}
	found, err := r.Lookup(ctx, scope, []string{input.Name})
	if err != nil {
		return nil, nil, err
	}
	return scope, found[0], nil
}

func (r *Registry) attempt(ctx context.Context, scope *Scope, tool *Tool, input TryInput, attempt *Attempt) error {
	args, repairs, err := tool.FromModel(ctx, scope, string(input.Arguments))
	if attempt.Repairs = repairs; err != nil {
		return err
	}
	if attempt.Arguments, err = jsonx.Marshal(args); err != nil {
		return err
	}
	// The entry commits first, so that no call is made unrecorded.
	namespace, _, _ := strings.Cut(tool.Name, ".")
	detail := map[string]any{"call": attempt.ID, "tool": tool.Name, "user": input.User,
		"arguments": r.config.Secrets.Scrubber(ctx, scope.Tenant).Text(string(attempt.Arguments))}
	if err := r.config.DB.Tx(ctx, func(tx *store.Tx) error { return audit.Record(ctx, tx, "tool.try", subjectOf(namespace), detail) }); err != nil {
		return err
	}
	output, err := tool.Call(ctx, scope, args, attempt.ID)
	if err == nil {
		attempt.Output, err = jsonx.Marshal(output)
	}
	return err
}
