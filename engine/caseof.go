package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/providers"
	"github.com/plinth/plinth/spec"
)

// CaseOf turns a run into a case: its input, images and history, what its tools and
// people answered, and expectations of the path that it took.
func (e *Engine) CaseOf(ctx context.Context, runID string) (*spec.Case, error) {
	row, err := e.Run(ctx, runID)
	if err != nil {
		return nil, err
	}
	spans, err := e.trace(ctx, row)
	if err != nil {
		return nil, err
	}
	if !hasEnded(row.Status) {
		return nil, fault.New(fault.Conflict, "run %s is %s; only one that has ended can become a case", runID, row.Status)
	}
	given := GivenTo(row)
	c := &spec.Case{Input: decoded(row.Input), Images: given.Images, Instructions: given.Instructions, User: row.User}
	c.Name = strings.TrimSpace(head(strings.Join(strings.Fields(messageOf(c.Input)), " "), 60) + " (" + runID[len(runID)-6:] + ")")
	if claims, _ := decoded(row.Claims).(fields); len(claims) > 0 {
		c.Claims = claims
	}
	if row.ConversationID != nil {
		turns, err := e.readTurns(ctx, row.TenantID, *row.ConversationID, "", row.ID, defaultHistoryTokens)
		if err != nil {
			return nil, err
		}
		for _, t := range newest(turns, defaultHistoryTokens) {
			given.History = append(given.History, t.messages...)
		}
	}
	c.Conversation = caseTurns(given.History)
	if err := e.embedImages(ctx, c); err != nil {
		return nil, err
	}
	calls := map[string]int{}
	for _, s := range spans {
		record(c, s)
		if isToolCall(s) {
			calls[s.Name]++
		}
	}
	// A model may word its arguments otherwise next time, so they are kept only to tell calls apart.
	for i := range c.Calls {
		if calls[c.Calls[i].Tool] == 1 {
			c.Calls[i].Args = nil
		}
	}
	return c, nil
}

// caseTurns gives every turn a reply, since a case would really run one that has none.
func caseTurns(history []providers.Message) (turns []spec.Turn) {
	for _, t := range turnsOf(history) {
		var turn spec.Turn
		for _, message := range t.messages {
			if message.Role == providers.User {
				turn.User, turn.Images = message.Text, message.Images
			} else {
				turn.Assistant = strings.TrimSpace(turn.Assistant + "\n\n" + message.Text)
			}
		}
		turn.Assistant = cmp.Or(turn.Assistant, "(No answer.)")
		turns = append(turns, turn)
	}
	return turns
}

// maxCaseImageBytes leaves room for a few such cases in one definition.
const maxCaseImageBytes = 512 << 10

// embedImages writes attachments into a case, which outlives them and travels to other installations.
func (e *Engine) embedImages(ctx context.Context, c *spec.Case) error {
	lists, size := [][]string{c.Images}, 0
	for _, turn := range c.Conversation {
		lists = append(lists, turn.Images)
	}
	for _, urls := range lists {
		for i, url := range urls {
			if !isAttachment(url) {
				continue
			}
			mediaType, data, err := e.readAttachment(ctx, url)
			if errors.Is(err, pgx.ErrNoRows) {
				return fault.New(fault.NotFound, "the run's image %s is no longer stored, so a case would not be the same run", url)
			} else if err != nil {
				return err
			}
			if size += len(data); size > maxCaseImageBytes {
				return fault.New(fault.LimitExceeded, "the run's images take more than the %d KiB that a case made from it may hold; "+
					"run it again with smaller ones, or write the case with https URLs in `images`", maxCaseImageBytes>>10)
			}
			urls[i] = dataURL(mediaType, data)
		}
	}
	return nil
}

func record(c *spec.Case, s *entry) {
	expect := func(expectation string) {
		if !slices.Contains(c.Expect, expectation) {
			c.Expect = append(c.Expect, expectation)
		}
	}
	args, _ := decoded(s.Input).(fields)
	switch output := decoded(s.Output); {
	case s.Type == typeNode && s.Parent == 1 && s.Error == nil:
		expect("nodes[" + strconv.Quote(s.Name) + "].status == " + strconv.Quote(strings.ToLower(string(s.Status))))
	case isToolCall(s) && s.Error == nil:
		c.Calls = append(c.Calls, spec.RecordedCall{Tool: s.Name, Args: args, Result: output})
		expect("calls.exists(c, c.tool == " + strconv.Quote(s.Name) + ")")
	case isToolCall(s) && strings.HasPrefix(s.Error.Code, "TOOL_"):
		c.Calls = append(c.Calls, spec.RecordedCall{Tool: s.Name, Args: args, Error: s.Error.Message})
	case s.Kind == KindHuman && s.Error == nil && s.Type == "ask":
		c.Answers = append(c.Answers, jsonx.Text(output))
	case s.Kind == KindHuman && s.Type == "approval" && (s.Error == nil || s.Error.Code == fault.Timeout):
		c.Approvals = append(c.Approvals, map[bool]string{true: "approve", false: "reject"}[rejection(output) == nil])
	}
}
