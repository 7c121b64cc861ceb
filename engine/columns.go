package engine

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/clock"
)

// endingColumns are a run's ID, and then what changes when it ends.
var endingColumns = []column[*ent.Run]{
	columnOf("id", "text", func(r *ent.Run) string { return r.ID }),
	columnOf("status", "text", func(r *ent.Run) string { return string(r.Status) }),
	jsonColumn("output", func(r *ent.Run) json.RawMessage { return r.Output }),
	jsonColumn("failure", func(r *ent.Run) json.RawMessage { return r.Failure }),
	columnOf("ended_at", "timestamptz", func(r *ent.Run) *time.Time { return r.EndedAt }),
	columnOf("input_tokens", "int8", func(r *ent.Run) int { return r.InputTokens }),
	columnOf("output_tokens", "int8", func(r *ent.Run) int { return r.OutputTokens }),
	columnOf("cost", "float8", func(r *ent.Run) float64 { return r.Cost }),
	columnOf("worked_ms", "int8", func(r *ent.Run) int64 { return r.WorkedMs }),
}

var newRunColumns = slices.Concat(endingColumns, []column[*ent.Run]{
	columnOf("tenant_id", "text", func(r *ent.Run) string { return r.TenantID }),
	columnOf("application_id", "text", func(r *ent.Run) string { return r.ApplicationID }),
	columnOf("agent", "text", func(r *ent.Run) string { return r.Agent }),
	columnOf("version_id", "text", func(r *ent.Run) string { return r.VersionID }),
	columnOf("channel", "text", func(r *ent.Run) string { return r.Channel }),
	jsonColumn("pins", func(r *ent.Run) json.RawMessage { return r.Pins }),
	columnOf("end_user", "text", func(r *ent.Run) string { return r.User }),
	jsonColumn("claims", func(r *ent.Run) json.RawMessage { return r.Claims }),
	columnOf("idempotency_key", "text", func(r *ent.Run) *string { return r.IdempotencyKey }),
	columnOf("interactive", "bool", func(r *ent.Run) bool { return r.Interactive }),
	columnOf("origin", "text", func(r *ent.Run) string { return string(r.Origin) }),
	jsonColumn("input", func(r *ent.Run) json.RawMessage { return r.Input }),
	jsonColumn("given", func(r *ent.Run) json.RawMessage { return r.Given }),
	columnOf("created_at", "timestamptz", func(r *ent.Run) time.Time { return r.CreatedAt }),
	columnOf("owner", "text", func(r *ent.Run) *string { return r.Owner }),
	columnOf("rollout_id", "text", func(r *ent.Run) *string { return r.RolloutID }),
	columnOf("arm", "text", func(r *ent.Run) *string { return (*string)(r.Arm) }),
	columnOf("share", "int4", func(r *ent.Run) *int { return r.Share }),
	columnOf("unit", "int8", func(r *ent.Run) *int64 { return r.Unit }),
})

var heldColumns = []column[*run]{
	columnOf("id", "text", func(r *run) string { return r.ID }),
	columnOf("epoch", "int8", func(r *run) int { return r.Epoch }),
}

type journalRow struct {
	run   *ent.Run
	seq   int
	entry json.RawMessage
}

var journalColumns = []column[journalRow]{
	columnOf("run_id", "text", func(j journalRow) string { return j.run.ID }),
	columnOf("tenant_id", "text", func(j journalRow) string { return j.run.TenantID }),
	columnOf("seq", "int4", func(j journalRow) int32 { return int32(j.seq) }),
	jsonColumn("entry", func(j journalRow) json.RawMessage { return j.entry }),
}

type callRow struct {
	run *ent.Run
	*call
}

var callColumns = []column[callRow]{
	columnOf("run_id", "text", func(c callRow) string { return c.run.ID }),
	columnOf("id", "text", func(c callRow) string { return spanID(c.run.ID, c.N) }),
	columnOf("tenant_id", "text", func(c callRow) string { return c.run.TenantID }),
	columnOf("application_id", "text", func(c callRow) string { return c.run.ApplicationID }),
	columnOf("agent", "text", func(c callRow) string { return c.run.Agent }),
	columnOf("end_user", "text", func(c callRow) string { return c.run.User }),
	columnOf("kind", "text", func(c callRow) string { return string(c.Kind) }),
	columnOf("name", "text", func(c callRow) string { return c.Name }),
	columnOf("outcome", "text", callRow.outcome),
	columnOf("started_at", "timestamptz", func(c callRow) time.Time { return time.UnixMicro(c.Start) }),
	columnOf("duration_ms", "float8", func(c callRow) float64 { return float64(c.End-c.Start) / 1000 }),
	columnOf("first_token_ms", "float8", func(c callRow) float64 { return clock.Milliseconds(c.firstToken) }),
	columnOf("input_tokens", "int8", func(c callRow) int { return c.InputTokens }),
	columnOf("output_tokens", "int8", func(c callRow) int { return c.OutputTokens }),
	columnOf("cost", "float8", func(c callRow) float64 { return c.Cost }),
}

func (c callRow) outcome() string {
	if c.Error != nil {
		return c.Error.Code
	}
	return "ok"
}
