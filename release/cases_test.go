package release_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/gqlclient"
	"github.com/plinth/plinth/internal/scripted"
)

// withOrders gives the team the tools orders.find, which is readOnly, and orders.refund, whose real calls it counts.
func (m team) withOrders() (*orders, *atomic.Int64) {
	server, refunds := newOrders(m.t, "find"), &atomic.Int64{}
	server.AddTool(mcp.NewTool("refund", mcp.WithString("id")), func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		refunds.Add(1)
		return mcp.NewToolResultText("refunded " + request.GetString("id", "")), nil
	})
	m.release(fmt.Sprintf("{kind: ToolServer, name: orders, url: %q, tools: {find: {readOnly: true}}}", server.url))
	return server, refunds
}

const refunder = `
kind: Agent
name: clerk
tools: [orders]
graph:
  inputSchema: {type: object, required: [message]}
  nodes:
    work:
      steps:
        - {id: found, tool: {name: orders.find}}
        - {id: reason, ask: {message: Why?}}
        - approval: {message: Pay?}
        - {id: first, tool: {name: orders.refund, args: {id: "${{ input.message }}"}}}
        - {id: second, tool: {name: orders.refund, args: {id: fee}}}
        - set: "%s${{ steps.found.output }}, ${{ steps.reason.output }}, ${{ steps.first.output }}, ${{ steps.second.output }}"
cases:
  - {name: by order, input: {message: A1}, answers: [broken], approvals: [approve], tools: {orders.find: stub},
     calls: [{tool: orders.refund, result: one}, {tool: orders.refund, result: two}], expect: ['output.endsWith("stub, broken, one, two")', 'size(calls) == 3']}
`

func verdicts(s *suite) map[string]string {
	found := map[string]string{}
	for _, r := range s.Results {
		found[r.Name] = strings.TrimSpace(r.Status + " " + strings.Join(r.Candidate.Failures, "; "))
	}
	return found
}

func TestCasesFollowTheirScriptAndCauseNoSideEffect(t *testing.T) {
	m := newTeam(t)
	server, refunds := m.withOrders()
	const scripted = `input: {message: A1}, answers: [broken], approvals: [approve]`
	m.Apply(fmt.Sprintf(refunder, "") + strings.ReplaceAll(`
  - {name: by arguments, SCRIPT, calls: [{tool: orders.refund, args: {id: fee}, result: 2}, {tool: orders.refund, args: {id: A1}, result: 1}], expect: ['output == "ok, broken, 1, 2"']}
  - {name: recorded error, SCRIPT, calls: [{tool: orders.refund, error: no funds}], fails: TOOL_ERROR, expect: ['error.message.contains("no funds")']}
  - {name: rejected, input: {message: A1}, answers: [broken], approvals: [reject], fails: REJECTED}
  - {name: refused input, input: text, fails: INVALID_INPUT}
  - {name: unrecorded call, SCRIPT}
  - {name: unscripted wait, input: {message: A1}}
  - {name: should fail, SCRIPT, tools: {orders.refund: x}, fails: REJECTED}
  - {name: bad expectation, SCRIPT, tools: {orders.refund: x}, expect: ['output.total == 1']}`, "SCRIPT", scripted))

	tested := m.test("Agent/clerk")
	found := verdicts(tested)
	for name, want := range map[string]string{
		"by order": "^PASSED$", "by arguments": "^PASSED$", "recorded error": "^PASSED$", "rejected": "^PASSED$", "refused input": "^PASSED$",
		"unrecorded call": "^FAILED NOT_RECORDED.*orders.refund", "unscripted wait": "^FAILED NOT_RECORDED",
		"should fail": "^FAILED .*must fail with REJECTED", "bad expectation": "^FAILED cannot evaluate output.total",
	} {
		require.Regexp(t, want, found[name], name)
	}
	require.Equal(t, "FAILED", tested.Status)
	require.Zero(t, refunds.Load())
	require.Zero(t, ask[struct{ TotalCount int }](m, `{ waits { totalCount } }`).TotalCount)

	server.down.Store(true)
	found = verdicts(m.test("Agent/clerk"))
	require.Equal(t, "PASSED", found["by order"])
	require.Regexp(t, "^ERROR", found["by arguments"])
}

func TestConversationsRepeatsValidatorsAndAJudge(t *testing.T) {
	m := newTeam(t)
	var flips atomic.Int64
	m.script(func(r scripted.Request) scripted.Reply {
		switch message := r.LastUser(); {
		case strings.HasPrefix(r.System(), "You grade") && strings.Contains(message, "vague"):
			return scripted.Reply{Text: "Hard to say."}
		case strings.HasPrefix(r.System(), "You grade") && strings.Contains(message, `"output":"thanks"`):
			return scripted.Reply{Text: "**PASS** It is polite."}
		case strings.HasPrefix(r.System(), "You grade"):
			return scripted.Reply{Text: "FAIL: it is rude."}
		case message == "flip":
			return scripted.Reply{Text: fmt.Sprint(flips.Add(1)%4 > 0)}
		}
		var said []string
		for _, message := range r.Messages {
			if message.Role != "system" {
				said = append(said, message.Text)
			}
		}
		return scripted.Reply{Text: strings.Join(said, "|")}
	})
	m.Apply(`
- kind: Agent
  name: echo
  model: chat
  cases:
    - {name: history, conversation: [{user: a, assistant: b}, {user: c}, {user: d}], expect: ['output == "a|b|c|a|b|c|d"']}
    - {name: flaky, input: {message: flip}, repeats: 4, passRate: 0.75, expect: ['output == "true"']}
    - {name: polite, input: {message: thanks}, judge: {criteria: It is polite.}}
    - {name: rude, input: {message: scram}, judge: {criteria: It is polite.}}
    - {name: vague, input: {message: vague}, judge: {criteria: It is polite.}}
- {kind: Skill, name: digits, description: Counts., instructions: Count., model: chat, validators: [{expr: 'output.matches("^[0-9]+$")'}],
   cases: [{name: number, input: {message: "42"}}, {name: words, input: {message: many}}]}`)

	tested := m.test("Agent/echo")
	require.Equal(t, map[string]string{
		"history": "PASSED", "flaky": `PASSED not true: output == "true"`, "polite": "PASSED", "rude": "FAILED the judge failed it: it is rude.",
		"vague": `ERROR the judge said neither PASS nor FAIL: "Hard to say."`,
	}, verdicts(tested))
	flaky := tested.Results[1].Candidate
	require.Equal(t, []int{3, 4}, []int{flaky.Passes, len(flaky.RunIDs)}, "a cached answer must not stand in for a repeat")
	require.JSONEq(t, `"false"`, string(flaky.Output))
	require.Positive(t, tested.Summary.Cost)

	found := verdicts(m.test("Skill/digits"))
	require.Equal(t, "PASSED", found["number"])
	require.Regexp(t, "^FAILED VALIDATION_FAILED", found["words"])
}

func TestASuiteShowsProgressAndTheCasesThatChanged(t *testing.T) {
	m := newTeam(t)
	m.release(greeting("hello"))
	m.Apply(strings.ReplaceAll(greeting("howdy"), "contains(\"hello\")", "contains(\"howdy\")"))
	hold := make(chan struct{})
	m.script(func(r scripted.Request) scripted.Reply {
		return scripted.Reply{Hold: hold, Rest: toldToSay.FindStringSubmatch(r.System())[1]}
	})
	started := ask[suite](m, `mutation { startTests(subject: "Skill/greet") { id } }`)
	var states []suite
	for data, err := range gqlclient.Subscribe[struct{ SuiteProgress suite }](t.Context(), m.Client,
		`subscription($id: ID!) { suiteProgress(id: $id) { `+suiteFields+` } }`, vars{"id": started.ID}) {
		require.NoError(t, err)
		if states = append(states, data.SuiteProgress); len(states) == 1 {
			close(hold)
		}
	}
	require.Equal(t, []string{"Skill/greet says hello: RUNNING CHANGED"}, states[0].lines())
	last := states[len(states)-1]
	require.Equal(t, []string{"Skill/greet says hello: PASSED CHANGED IMPROVED"}, last.lines())
	require.Contains(t, last.Results[0].PreviousYAML, `contains("hello")`)
	require.Contains(t, last.Results[0].YAML, `contains("howdy")`)
	require.Positive(t, *last.Summary.BaselineCost)
}

func TestARealRunBecomesACaseAndABacktest(t *testing.T) {
	m := newTeam(t)
	server, refunds := m.withOrders()
	m.release(fmt.Sprintf(refunder, ""))
	const backtest = `mutation { startBacktest(subject: "Agent/clerk", last: 5, wait: true) { ` + suiteFields + ` } }`
	m.refuses(fault.NotFound, "no finished runs of clerk", backtest)
	source := m.run("clerk", "A7")
	m.refuses(fault.Conflict, "has ended", `{ runAsCase(id: %q) { yaml } }`, source.ID)
	ask[any](m, `mutation { answer(id: %q, text: "too big", wait: true) { id } }`, source.ID)
	ask[any](m, `mutation { approve(id: %q, wait: true) { id } }`, source.ID)
	require.EqualValues(t, 2, refunds.Load())

	m.Apply(fmt.Sprintf(refunder, "Done: "))
	server.down.Store(true)
	compared := ask[suite](m, backtest)
	require.Equal(t, []string{"Agent/clerk " + source.ID + ": PASSED KEPT UNCHANGED"}, compared.lines())
	require.JSONEq(t, `"ok, too big, refunded A7, refunded fee"`, string(compared.Results[0].Baseline.Output))
	require.JSONEq(t, `"Done: ok, too big, refunded A7, refunded fee"`, string(compared.Results[0].Candidate.Output))
	require.Equal(t, 1, compared.Summary.Different)

	const add = `mutation { addCase(runID: %q, name: "from life") { version } }`
	require.Equal(t, 3, ask[struct{ Version int }](m, add, source.ID).Version)
	m.refuses(fault.Conflict, "already", add, source.ID)
	added := m.test("Agent/clerk").Results[1]
	require.Equal(t, []string{"PASSED", "ADDED"}, []string{added.Status, added.Change})
	require.Equal(t, compared.Results[0].Candidate.Output, added.Candidate.Output)

	m.Apply("{kind: Agent, name: clerk, graph: {nodes: {a: {steps: [{fail: {code: BROKEN, message: oops}}]}}}}")
	require.Equal(t, "FAILED", ask[suite](m, backtest).Status)
	require.EqualValues(t, 2, refunds.Load())

	// The real run's text must not outlive it in a backtest.
	ask[any](m, `mutation { setTenantPolicy(input: {retentionDays: 30}) { retentionDays } }`)
	ask[any](m, `mutation { applyRetention }`)
	require.Len(t, ask[[]any](m, `{ suites(purpose: BACKTEST) { id } }`), 2)
	_, err := dbtest.Open(t, m.DatabaseURL).Pool.Exec(t.Context(), `DELETE FROM runs WHERE id = $1`, source.ID)
	require.NoError(t, err)
	ask[any](m, `mutation { applyRetention }`)
	require.Equal(t, []vars{{"purpose": "TEST"}, {"purpose": "GATE"}}, ask[[]vars](m, `{ suites(first: 2) { purpose } }`))
}

func TestCasesAddedAtOnceDoNotOverwriteEachOther(t *testing.T) {
	m := newTeam(t)
	m.Apply("{kind: Agent, name: desk, model: chat}")
	source := m.run("desk@dev", "hi")
	failures := make([]error, 6)
	var adding sync.WaitGroup
	for i := range failures {
		adding.Go(func() {
			failures[i] = m.Do(fmt.Sprintf(`mutation { addCase(runID: %q, name: "case %d") { version } }`, source.ID, i), nil, nil)
		})
	}
	adding.Wait()
	kept := verdicts(m.test("Agent/desk"))
	for i, err := range failures {
		require.True(t, err == nil || fault.Is(err, fault.Conflict), err)
		require.Equal(t, err == nil, kept[fmt.Sprint("case ", i)] != "", "case %d", i)
	}
}

func TestAJudgeCountsInTheCost(t *testing.T) {
	m := newTeam(t)
	m.script(func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "PASS"} })
	m.Apply("{kind: Agent, name: fixed, model: chat, graph: {nodes: {a: {steps: [{set: hello}]}}}, cases: [{name: plain}, {name: judged, judge: {criteria: It greets.}}]}")
	results := m.test("Agent/fixed").Results
	require.Zero(t, results[0].Candidate.Cost)
	require.Positive(t, results[1].Candidate.Cost)
	used := ask[[]struct{ Cost float64 }](m, `{ usage(input: {from: "2020-01-01T00:00:00Z", agent: "fixed", groupBy: [MODEL]}) { cost } }`)
	require.Len(t, used, 1)
	require.InDelta(t, results[1].Candidate.Cost, used[0].Cost, 1e-12)
}

func TestApplyRefusesAScriptThatDoesNotParse(t *testing.T) {
	m := newTeam(t)
	problems := func(yaml string) []struct{ Message string } {
		return ask[struct{ Problems []struct{ Message string } }](m, `mutation { apply(input: {files: [{path: "a.yaml", content: %q}]}) { problems { message } } }`, yaml).Problems
	}
	const step = `{kind: Graph, name: g, nodes: {a: {steps: [{code: {js: %q}}]}}}`
	require.Regexp(t, `SyntaxError.*\(line 2\)`, problems(fmt.Sprintf(step, "const a = 1\nreturn a +* 2"))[0].Message)
	require.Contains(t, problems(`{kind: Skill, name: s, description: d, instructions: i, validators: [{js: "return (1"}]}`)[0].Message, "SyntaxError")
	require.Empty(t, problems(fmt.Sprintf(step, "throw new Error('only when it runs') // the end")))
}
