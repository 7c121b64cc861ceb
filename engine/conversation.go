package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/ent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/ent/wait"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/batch"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/jsonx"
)

// startTurn adds a message to a conversation. It answers a run that asked the
// user something; otherwise it is a new run, which waits for those before it.
func (e *Engine) startTurn(ctx context.Context, row *ent.Run, key string, input any) (*ent.Run, error) {
	row.ConversationID = new(string)
	var asked *string
	// The update makes the statement return a row that exists already.
	err := e.DB.Pool.QueryRow(ctx, `
		INSERT INTO conversations AS c (id, tenant_id, application_id, end_user, key, summary, summary_through, created_at)
		VALUES ($1, $2, $3, $4, $5, '', '', now())
		ON CONFLICT (tenant_id, application_id, end_user, key) DO UPDATE SET key = c.key
		RETURNING c.id, (
			SELECT w.id FROM runs r JOIN waits w ON w.run_id = r.id
			WHERE r.conversation_id = c.id AND r.agent = $6 AND w.kind = 'ASK'
				AND (w.start_key = $7 OR w.status = 'PENDING' AND NOT EXISTS (SELECT FROM runs WHERE application_id = $3 AND idempotency_key = $7))
			ORDER BY w.status = 'PENDING', w.created_at LIMIT 1)`,
		id.New("cnv"), row.TenantID, row.ApplicationID, row.User, key, row.Agent, row.IdempotencyKey).Scan(row.ConversationID, &asked)
	if err != nil {
		return nil, err
	}
	if len(access.From(ctx).Agents) > 0 { // the history would show what other agents were told
		if _, err := e.DB.Ent.Conversation.Get(ctx, *row.ConversationID); ent.IsNotFound(err) {
			return nil, fault.New(fault.Forbidden, "the conversation %q has turns of an agent that this key may not use", key)
		} else if err != nil {
			return nil, err
		}
	}
	if asked != nil {
		if answered, err := e.answerWithTurn(ctx, *asked, row, input); answered != nil || err != nil {
			return answered, err
		}
	}
	row, err = e.startQueued(ctx, row, nil)
	if err == nil {
		e.offer(row.ID)
	}
	return row, err
}

// answerWithTurn returns the run that took the message as its answer, or nil if another answer came first.
func (e *Engine) answerWithTurn(ctx context.Context, waitID string, turn *ent.Run, input any) (*ent.Run, error) {
	if GivenTo(turn).Images != nil {
		return nil, errAnswerWithImages
	}
	decision := Answer(messageOf(input))
	if turn.IdempotencyKey != nil {
		decision.startKey = *turn.IdempotencyKey
	}
	w, err := e.Decide(ctx, waitID, decision, false)
	if fault.Is(err, fault.Conflict) {
		if w, err = e.DB.Ent.Wait.Get(ctx, waitID); err == nil && (decision.startKey == "" || w.StartKey != decision.startKey) {
			return nil, nil
		}
	}
	if err != nil {
		return nil, err
	}
	return e.Run(ctx, w.RunID)
}

// messageOf is what a run's input says to a model: its message, or else all of it.
func messageOf(input any) string {
	if object, ok := input.(map[string]any); ok && object["message"] != nil {
		input = object["message"]
	}
	return jsonx.Text(input)
}

// startNextTurn offers the conversation's oldest queued run. The sweeper covers a crash before it.
func (e *Engine) startNextTurn(conversationID string) {
	var next string
	err := e.DB.Pool.QueryRow(e.alive, `SELECT id FROM runs WHERE conversation_id = $1 AND status = 'QUEUED' ORDER BY id LIMIT 1`, conversationID).Scan(&next)
	if err == nil {
		e.offer(next)
	} else if !errors.Is(err, pgx.ErrNoRows) {
		e.report("find a conversation's next turn", err)
	}
}

// LaterRuns are the turns that the user added to the conversation after the one that waits.
func (e *Engine) LaterRuns(ctx context.Context, w *ent.Wait) ([]*ent.Run, error) {
	return batch.Load(ctx, batch.OfField(ctx, "later runs"), w.RunID, func(ctx context.Context, runIDs []string) (map[string][]*ent.Run, error) {
		const shown = 50
		rows, _ := e.DB.Pool.Query(ctx, `
			SELECT waiting.id, later.id FROM runs waiting,
				LATERAL (SELECT id FROM runs WHERE conversation_id = waiting.conversation_id AND id > waiting.id ORDER BY id LIMIT $3) later
			WHERE waiting.id = ANY($1) AND waiting.tenant_id = $2`, runIDs, w.TenantID, shown)
		var waiting, later string
		follows := map[string][]string{}
		if _, err := pgx.ForEachRow(rows, []any{&waiting, &later}, func() error {
			follows[later] = append(follows[later], waiting)
			return nil
		}); err != nil || len(follows) == 0 {
			return nil, err
		}
		query, err := e.DB.Ent.Run.Query().Where(entrun.IDIn(slices.Collect(maps.Keys(follows))...)).Order(entrun.ByID()).CollectFields(ctx)
		if err != nil {
			return nil, err
		}
		turns, err := query.All(ctx)
		after := map[string][]*ent.Run{}
		for _, turn := range turns {
			for _, waiting := range follows[turn.ID] {
				after[waiting] = append(after[waiting], turn)
			}
		}
		return after, err
	})
}

// WaitingFor returns the run's pending waits.
func (e *Engine) WaitingFor(ctx context.Context, row *ent.Run) ([]*ent.Wait, error) {
	if hasEnded(row.Status) {
		return nil, nil
	}
	return batch.Load(ctx, batch.OfField(ctx, "pending waits"), row.ID, func(ctx context.Context, runIDs []string) (map[string][]*ent.Wait, error) {
		query, err := e.DB.Ent.Wait.Query().Where(wait.RunIDIn(runIDs...), wait.StatusEQ(wait.StatusPending)).Order(wait.ByCreatedAt()).
			Select(wait.Columns...).CollectFields(ctx)
		if err != nil {
			return nil, err
		}
		pending, err := query.All(ctx)
		return batch.Group(pending, func(w *ent.Wait) string { return w.RunID }), err
	})
}
