package engine

import (
	"context"
	"encoding/json"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
)

// outlined is a Span without its run, input and output. The tags are the API's names for its fields.
type outlined struct {
	ID           string          `json:"id"`
	ParentID     *string         `json:"parentID,omitzero"`
	Kind         SpanKind        `json:"kind"`
	Type         string          `json:"type,omitzero"`
	Name         string          `json:"name,omitzero"`
	Status       SpanStatus      `json:"status"`
	Attempt      int             `json:"attempt"`
	StartedAt    time.Time       `json:"startedAt"`
	EndedAt      *time.Time      `json:"endedAt,omitzero"`
	Attributes   json.RawMessage `json:"attributes,omitempty"`
	Error        *fault.Error    `json:"error,omitzero"`
	InputTokens  int             `json:"inputTokens,omitzero"`
	OutputTokens int             `json:"outputTokens,omitzero"`
	Cost         float64         `json:"cost,omitzero"`
	Copied       bool            `json:"copied,omitzero"`
}

// SpanOutline is Spans as one JSON value. Resolving a long trace field by field costs far more than reading it.
func (e *Engine) SpanOutline(ctx context.Context, row *ent.Run, offset int, limit *int) (json.RawMessage, error) {
	spans, err := e.Spans(ctx, row, offset, limit)
	if err != nil {
		return nil, err
	}
	outline := make([]outlined, len(spans))
	for i, s := range spans {
		outline[i] = outlined{
			s.ID, s.ParentID, s.Kind, s.Type, s.Name, s.Status, s.Attempt, s.StartedAt, s.EndedAt,
			s.Attributes, s.Error, s.InputTokens, s.OutputTokens, s.Cost, s.Copied,
		}
	}
	return jsonx.Marshal(outline)
}
