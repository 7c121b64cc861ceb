package engine

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/providers"
	"github.com/plinth/plinth/spec"
)

// CaseOf turns a run into a case: its input and history, what its tools and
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
	c := &spec.Case{Input: decoded(row.Input), User: row.User}
	c.Name = head(strings.Join(strings.Fields(messageOf(c.Input)), " "), 60) + " (" + runID[len(runID)-6:] + ")"
	if claims, _ := decoded(row.Claims).(fields); len(claims) > 0 {
		c.Claims = claims
	}
	if row.ConversationID != nil {
		turns, err := e.readTurns(ctx, row.TenantID, *row.ConversationID, "", row.ID, defaultHistoryTokens)
		if err != nil {
			return nil, err
		}
		for _, t := range newest(turns, defaultHistoryTokens) {
			for pair := range slices.Chunk(t.messages, 2) {
				c.Conversation = append(c.Conversation, spec.Exchange{User: pair[0].Text, Assistant: pair[1].Text})
			}
		}
	}
	for _, t := range turnsOf(GivenTo(row).History) {
		if len(t.messages) > 1 && t.messages[0].Role == providers.User {
			c.Conversation = append(c.Conversation, spec.Exchange{User: t.messages[0].Text, Assistant: t.messages[len(t.messages)-1].Text})
		}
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
