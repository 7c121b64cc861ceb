package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/providers"
)

// Given is what a caller hands to a run besides its input. It is stored with the run.
type Given struct {
	// Instructions follow the agent's own, in steps that reply.
	Instructions string `json:"instructions,omitzero"`
	// History stands in for a conversation that the caller keeps itself.
	History []providers.Message `json:"history,omitzero"`
	// Images go with the input. Start turns data URLs into attachments.
	Images []string `json:"images,omitzero"`
	// TraceParent is the W3C header that the caller sent.
	TraceParent string `json:"traceParent,omitzero"`
}

// encode gives nil for the usual run, which is given nothing.
func (g *Given) encode() json.RawMessage {
	if g.Instructions == "" && g.TraceParent == "" && len(g.History)+len(g.Images) == 0 {
		return nil
	}
	return json.RawMessage(jsonx.Text(g))
}

// GivenTo reads what a run was given.
func GivenTo(row *ent.Run) Given { return decodeGiven(row.Given) }

// givenAlike leaves the trace out, since a request that is sent again has a new one.
func givenAlike(a, b *ent.Run) bool {
	first, second := GivenTo(a), GivenTo(b)
	first.TraceParent = second.TraceParent
	return bytes.Equal(first.encode(), second.encode())
}

func decodeGiven(stored []byte) (given Given) {
	if stored != nil {
		_ = jsonx.Unmarshal(stored, &given) // the engine wrote it
	}
	return given
}

// receive makes what the run was given its history, and its variable `run.images`.
func (r *run) receive() {
	r.given = GivenTo(r.Run)
	r.tools.Run["images"] = imageValues(r.given.Images)
	r.history.memory.turns = append(r.history.memory.turns, turnsOf(r.given.History)...)
}

// imageValues gives the images as expressions see them.
func imageValues(urls []string) []any {
	images := make([]any, len(urls))
	for i, url := range urls {
		images[i] = url
	}
	return images
}

// turnsOf begins a turn at each of the user's messages.
func turnsOf(messages []providers.Message) (turns []turn) {
	for i, message := range messages {
		if i == 0 || message.Role == providers.User {
			turns = append(turns, turn{})
		}
		last := &turns[len(turns)-1]
		last.messages = append(last.messages, message)
		last.tokens += providers.CountTokens(messages[i:i+1], nil)
	}
	return turns
}

// answerInHistory lets a caller that keeps its own history answer a question: if that
// history is all that a waiting run was told, and ends in the run's question, the new
// message is the answer. It returns that run, or nil if there is none.
func (e *Engine) answerInHistory(ctx context.Context, release *Release, turn *ent.Run, given Given, input any) (*ent.Run, error) {
	last := len(given.History) - 1
	if last < 1 || !release.compiled.mayAsk || given.History[last].Role != providers.Assistant || len(given.Images) > 0 {
		return nil, nil
	}
	const newest = 200
	rows, _ := e.DB.Pool.Query(ctx, `
		SELECT w.id, r.input, r.given,
			(SELECT json_agg(answer ORDER BY created_at) FROM waits WHERE run_id = r.id AND kind = 'ASK' AND status = 'ANSWERED' AND id <> w.id)
		FROM waits w JOIN runs r ON r.id = w.run_id
		WHERE w.tenant_id = $1 AND w.kind = 'ASK'
			AND (w.status = 'PENDING' OR w.status = 'ANSWERED' AND w.start_key = $7 AND $7 <> '')
			AND r.application_id = $2 AND r.agent = $3 AND r.end_user = $4 AND r.claims::text = $5 AND r.conversation_id IS NULL
			AND r.origin = 'API' AND r.channel = $9 AND right($6, length(btrim(w.message, E' \r\n\t'))) = btrim(w.message, E' \r\n\t')
		ORDER BY w.status = 'PENDING', w.id DESC LIMIT $8`,
		turn.TenantID, turn.ApplicationID, turn.Agent, turn.User, string(turn.Claims),
		strings.TrimSpace(jsonx.Clean(given.History[last].Text)), turn.IdempotencyKey, newest, turn.Channel)
	candidates, err := pgx.CollectRows(rows, pgx.RowToStructByPos[asker])
	if err != nil {
		return nil, err
	}
	for _, candidate := range candidates {
		if candidate.heard(given) {
			if answered, err := e.answerWithTurn(ctx, candidate.WaitID, turn, input); answered != nil || err != nil {
				return answered, err
			}
		}
	}
	return nil, nil
}

// asker is a run that has put a question, with the answers to its earlier ones.
type asker struct {
	WaitID       string
	Input, Given []byte
	Answers      []string
}

// heard reports whether the run was told just what the caller has: the same start, and then the same messages of the user's.
func (a asker) heard(now Given) bool {
	given := decodeGiven(a.Given)
	same := func(a, b providers.Message) bool {
		return a.Role == b.Role && a.Text == b.Text && slices.Equal(a.Images, b.Images)
	}
	start := min(len(given.History), len(now.History))
	if given.Instructions != now.Instructions || !slices.EqualFunc(given.History, now.History[:start], same) {
		return false
	}
	told := []providers.Message{{Role: providers.User, Text: messageOf(decoded(a.Input)), Images: given.Images}}
	for _, answer := range a.Answers {
		told = append(told, providers.Message{Role: providers.User, Text: answer})
	}
	since := slices.DeleteFunc(slices.Clone(now.History[start:]), func(m providers.Message) bool { return m.Role != providers.User })
	return slices.EqualFunc(told, since, same)
}

var errAnswerWithImages = fault.New(fault.Invalid, "the conversation waits for the answer to a question, which takes text only; answer it, and then send the image")
