package engine

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/conversation"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/providers"
	"github.com/plinth/plinth/spec"
)

const (
	historyPage = 64
	// summaryReach bounds, in budgets, the history that one turn folds into the summary.
	summaryReach = 8

	summaryInstructions = "You keep the memory of a long conversation. Merge the summary so far and the new turns into one short summary. " +
		"Keep names, numbers, identifiers, decisions and open requests. Write in the conversation's language, and give the summary alone."
)

// history is a run's conversation, read when a step first needs it.
type history struct {
	conversation *ent.Conversation
	// before is the run that the history leads up to.
	before string

	mu sync.Mutex
	// budget is the largest that memory was read for.
	budget int
	memory memory
}

type memory struct {
	summary string
	// turns are oldest first.
	turns []turn
}

// turn is an earlier run: its input, what it asked and was told, and its output.
type turn struct {
	runID    string
	messages []providers.Message
	tokens   int
}

func tokensOf(turns []turn) (total int) {
	for _, t := range turns {
		total += t.tokens
	}
	return total
}

// newest returns the latest turns that fit in room.
func newest(turns []turn, room int) []turn {
	first := len(turns)
	for ; first > 0 && turns[first-1].tokens <= room; first-- {
		room -= turns[first-1].tokens
	}
	return turns[first:]
}

// give sets a history that no conversation holds.
func (h *history) give(exchanges []spec.Turn) {
	for _, exchange := range exchanges {
		messages := []providers.Message{{Role: providers.User, Text: exchange.User, Images: exchange.Images}, {Role: providers.Assistant, Text: exchange.Assistant}}
		h.memory.turns = append(h.memory.turns, turn{messages: messages, tokens: providers.CountTokens(messages, nil)})
	}
}

// recall returns about budget tokens of the conversation.
func (r *run) recall(ctx context.Context, c *chat, budget int) (memory, error) {
	h := &r.history
	if h.conversation == nil {
		return memory{turns: newest(h.memory.turns, budget)}, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	summarizes := c.agent.Context.Strategy == "summary"
	if h.budget == 0 || budget > h.budget && !summarizes {
		after, reach := "", budget
		// A replay of an older turn must not see a summary of what came after it.
		if summarizes && h.conversation.SummaryThrough < h.before {
			h.memory.summary, after, reach = h.conversation.Summary, h.conversation.SummaryThrough, budget*summaryReach
		}
		turns, err := r.engine.readTurns(ctx, r.TenantID, h.conversation.ID, after, h.before, reach)
		if err != nil {
			return memory{}, err
		}
		h.memory.turns, h.budget = turns, budget
		if summarizes && r.replay == nil {
			if err := r.summarize(ctx, c, budget); err != nil {
				return memory{}, err
			}
		}
	}
	return memory{h.memory.summary, newest(h.memory.turns, budget)}, nil
}

// readTurns reads the turns between two runs, backwards, until it has reach tokens. It sits out a database outage.
func (e *Engine) readTurns(ctx context.Context, tenantID, conversationID, after, before string, reach int) (turns []turn, err error) {
	for total := 0; total < reach; {
		rows, _ := e.DB.Pool.Query(ctx, `
			SELECT id, status, input, output, given,
				(SELECT json_agg(json_build_array(message, answer) ORDER BY created_at) FROM waits WHERE run_id = runs.id AND kind = 'ASK' AND status = 'ANSWERED')
			FROM runs WHERE conversation_id = $1 AND tenant_id = $2 AND id < $3 AND id > $4 ORDER BY id DESC LIMIT $5`,
			conversationID, tenantID, before, after, historyPage)
		page, err := pgx.CollectRows(rows, scanTurn)
		if err != nil {
			e.Log.Debug("trying a conversation's history again", "conversation", conversationID, "error", err)
			if err := clock.Sleep(ctx, outagePause); err != nil {
				return nil, err
			}
			continue
		}
		if turns, total = append(turns, page...), total+tokensOf(page); len(page) < historyPage {
			break
		}
		before = page[len(page)-1].runID
	}
	slices.Reverse(turns)
	return turns, nil
}

// unanswered stands in for the output of a run that has none, so that user and assistant still alternate.
var unanswered = map[entrun.Status]string{
	entrun.StatusFailed:   "(This request failed, and got no answer.)",
	entrun.StatusCanceled: "(This request was canceled.)",
}

func scanTurn(row pgx.CollectableRow) (t turn, err error) {
	var (
		status               entrun.Status
		input, output, given []byte
		asked                [][2]string
	)
	if err := row.Scan(&t.runID, &status, &input, &output, &given, &asked); err != nil {
		return t, err
	}
	say := func(role providers.Role, text string) {
		t.messages = append(t.messages, providers.Message{Role: role, Text: text})
	}
	value, _ := jsonx.Decode(input) // the engine wrote both
	say(providers.User, messageOf(value))
	if status == entrun.StatusSucceeded { // an image that made a turn fail must not fail all that follow
		t.messages[0].Images = decodeGiven(given).Images
	}
	for _, exchange := range asked {
		say(providers.Assistant, exchange[0])
		say(providers.User, exchange[1])
	}
	switch value, _ = jsonx.Decode(output); {
	case !hasEnded(status):
		say(providers.Assistant, "(This request is waiting for a person.)")
	case status != entrun.StatusSucceeded:
		say(providers.Assistant, unanswered[status])
	case value == nil || value == "":
		say(providers.Assistant, "(Done.)")
	default:
		say(providers.Assistant, jsonx.Text(value))
	}
	t.tokens = providers.CountTokens(t.messages, nil)
	return t, nil
}

// summarize folds the oldest turns into the summary once the history fills most of
// the budget. If the model fails, the window applies and the next turn tries again.
func (r *run) summarize(ctx context.Context, c *chat, budget int) error {
	m := &r.history.memory
	if tokensOf(m.turns) <= budget*2/3 {
		return nil
	}
	for kept := len(newest(m.turns, budget/3)); len(m.turns) > kept; {
		var transcript strings.Builder
		count := 0
		for size := 0; count < len(m.turns)-kept && (count == 0 || size+m.turns[count].tokens <= budget*2/3); count++ {
			size += m.turns[count].tokens
			for _, message := range m.turns[count].messages {
				transcript.WriteString(string(message.Role) + ": " + message.Text + "\n")
			}
		}
		through, room := m.turns[count-1].runID, math.MaxInt
		if count == 1 {
			room = budget * 2 // one turn may be of any size, and a token is at least two bytes
		}
		messages := []providers.Message{
			{Role: providers.System, Text: summaryInstructions},
			{Role: providers.User, Text: "Summary so far:\n" + m.summary + "\n\nNew turns:\n" + cut(transcript.String(), room)},
		}
		answered, err := r.callModel(ctx, c.span, shape{Key: "summary " + through, Type: "summary"}, modelInput{Messages: messages},
			providers.Call{Request: providers.Request{Messages: messages}, Model: c.model})
		if err != nil {
			return context.Cause(ctx)
		}
		answer, err := answered.message()
		if err != nil || answer.Text == "" {
			return err
		}
		m.summary, m.turns = cut(answer.Text, budget), m.turns[count:]
		r.engine.report("store a conversation's summary", r.engine.DB.Ent.Conversation.Update().
			Where(conversation.ID(r.history.conversation.ID), conversation.SummaryThroughLT(through)).
			SetSummary(m.summary).SetSummaryThrough(through).Exec(ctx))
	}
	return nil
}
