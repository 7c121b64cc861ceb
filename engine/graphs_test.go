package engine_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/scripted"
)

func TestAJoinRunsOnceIfEitherConditionHolds(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.agent("join", `
graph:
  nodes:
    left: {if: input.left, steps: [{tool: {name: shop.look}}]}
    right: {if: input.right, steps: [{set: r}]}
    join: {needs: [left, right], steps: [{set: joined}]}
  output: ${{ nodes.join.status }}`)
	for input, want := range map[string]string{
		`{"left":true,"right":true}`: "succeeded", `{"left":true,"right":false}`: "succeeded",
		`{"left":false,"right":true}`: "succeeded", `{"left":false,"right":false}`: "skipped",
	} {
		r := w.run("join", input)
		require.JSONEq(t, `"`+want+`"`, string(r.Output), input)
		require.Len(t, r.named("join", "node"), 1)
	}
}

func TestASlowBranchHoldsBackNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	release := w.hold("look")
	w.agent("uneven", `
graph:
  nodes:
    a: {steps: [{tool: {name: shop.look}}]}
    b1: {steps: [{set: 1}]}
    b2: {needs: [b1], steps: [{code: {js: "return input + 1", input: "${{ nodes.b1.output }}"}}]}
    b3: {needs: [b2], steps: [{set: "${{ nodes.b2.output + 1 }}"}]}
    join: {needs: [a, b3], steps: [{set: "${{ nodes.b3.output }}"}]}`)
	id := w.start(start{"agent": "uneven@dev"}).ID
	w.until(id, func(r result) bool { b3 := r.named("b3", "node"); return len(b3) == 1 && b3[0].Status == "SUCCEEDED" })
	require.Empty(t, w.get(id).named("join", "node"))
	release()
	require.JSONEq(t, `3`, string(w.ended(id).Output))
}

func TestLoops(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// Each item waits for the one after it, so they finish in reverse order.
	done := []chan struct{}{make(chan struct{}), make(chan struct{}), make(chan struct{}), make(chan struct{})}
	close(done[3])
	w.handle("look", func(_ context.Context, args map[string]any) (any, error) {
		index := int(args["index"].(float64))
		<-done[index+1]
		defer close(done[index])
		return map[string]any{"double": args["item"].(float64) * 2}, nil
	})
	w.agent("double", `
graph:
  nodes:
    each:
      forEach: ${{ input.items }}
      concurrency: 3
      steps:
        - {id: got, tool: {name: shop.look, args: {item: "${{ item }}", index: "${{ index }}"}}}
        - set: ${{ steps.got.output.double }}`)
	require.JSONEq(t, `[6,2,4]`, string(w.run("double", `{"items":[3,1,2]}`).Output))
	require.JSONEq(t, `[]`, string(w.run("double", `{"items":[]}`).Output))
	require.Contains(t, w.run("double", `{"items":"abc"}`).Error.Message, "forEach needs a list")

	w.apply(`
kind: Graph
name: parity
nodes:
  odd: {if: input % 2 == 1, steps: [{set: "O${{ input }}"}]}
  even: {if: input % 2 == 0, steps: [{set: "E${{ input }}"}]}
output: '${{ nodes.odd.status == "succeeded" ? nodes.odd.output : nodes.even.output }}'`)
	w.agent("fresh", `
graph:
  nodes:
    each: {forEach: [1, 2, 3], steps: [{call: {graph: parity, input: "${{ item }}"}}]}`)
	require.JSONEq(t, `["O1","E2","O3"]`, string(w.run("fresh", `{}`).Output))

	w.agent("count", `
graph:
  nodes:
    up:
      repeat: {until: steps.next.output >= input.to, max: 4}
      steps: [{id: next, set: "${{ previous == null ? 1 : previous + 1 }}"}]`)
	require.JSONEq(t, `3`, string(w.run("count", `{"to":3}`).Output))
	require.Equal(t, "LIMIT_EXCEEDED", w.run("count", `{"to":9}`).Error.Code)
}

func TestAFailedCheckLetsNoActionThrough(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.agent("guarded", `
graph:
  nodes:
    check: {onError: continue, steps: [{fail: {code: FRAUD, message: "no ${{ run.user }}"}}]}
    act: {needs: [check], steps: [{tool: {name: shop.charge}}]}
    explain: {needs: [check], if: nodes.check.status == "failed", steps: [{set: "${{ nodes.check.error.code }}: ${{ nodes.check.error.message }}"}]}`)
	r := w.start(start{"agent": "guarded@dev", "user": "u1", "wait": true})
	require.JSONEq(t, `{"act":null,"explain":"FRAUD: no u1"}`, string(r.Output))
	require.Zero(t, w.calls("charge"))
}

func TestASkipThatAFailureCausedHoldsBackAJoin(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.agent("joined", `
graph:
  nodes:
    check: {onError: continue, steps: [{fail: {code: FRAUD, message: "no"}}]}
    quote: {needs: [check], steps: [{set: 1}]}
    round: {needs: [quote], if: "true", steps: [{set: 1}]}
    lookup: {steps: [{approval: {message: ok}}]}
    act: {needs: [round, lookup], steps: [{tool: {name: shop.charge}}]}
    anyway: {needs: [round, lookup], if: "true", steps: [{set: ran}]}
    passed: {needs: [check], if: nodes.check.status == "succeeded", steps: [{set: 1}]}
    decided: {needs: [passed, lookup], steps: [{set: ran}]}`)
	id := w.run("joined", `{}`).ID
	require.NoError(t, w.decide("approve", id), "the run goes on from its record")
	require.JSONEq(t, `{"act":null,"anyway":"ran","decided":"ran"}`, string(w.ended(id).Output))
	require.Zero(t, w.calls("charge"))
}

func TestRetryResumesAtTheFailedStep(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var tries atomic.Int32
	w.handle("look", func(context.Context, map[string]any) (any, error) {
		if tries.Add(1)%3 != 0 {
			return nil, fmt.Errorf("not yet")
		}
		return "found", nil
	})
	const steps = `[{tool: {name: shop.charge}}, {tool: {name: shop.look}}]`
	w.apply("kind: Graph\nname: inner\nnodes: {work: {steps: " + steps + "}}")
	w.agent("flat", "graph: {nodes: {work: {retry: {max: 2, backoff: 1ms}, steps: "+steps+"}}}")
	w.agent("nested", "graph: {nodes: {work: {retry: {max: 2, backoff: 1ms}, steps: [{call: {graph: inner}}]}}}")
	w.agent("short", "graph: {nodes: {work: {retry: {max: 1, backoff: 1ms}, steps: "+steps+"}}}")
	for i, agent := range []string{"flat", "nested"} {
		r := w.run(agent, `{}`)
		require.JSONEq(t, `"found"`, string(r.Output), agent)
		require.Equal(t, i+1, w.calls("charge"), agent)
		require.Equal(t, 3, r.named("shop.look", "call")[2].Attempt)
	}
	require.Equal(t, "TOOL_ERROR", w.run("short", `{}`).Error.Code)
}

func TestATimeoutRepeatsOnlyWhatIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, tool := range []string{"charge", "save"} {
		w.hold(tool)
		w.agent(tool, "graph: {nodes: {work: {timeout: 500ms, retry: {max: 1, backoff: 1ms}, steps: [{tool: {name: shop."+tool+"}}]}}}")
		r := w.run(tool, `{}`)
		require.Equal(t, "TIMEOUT", r.Error.Code)
		require.True(t, r.Error.OutcomeUnknown)
	}
	require.Equal(t, 1, w.calls("charge"))
	keys := w.idempotencyKeys("save")
	require.Len(t, keys, 2)
	require.NotEmpty(t, keys[0])
	require.Equal(t, keys[0], keys[1])
}

func TestSchemas(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.agent("typed", `
graph:
  inputSchema: {type: object, required: [value]}
  nodes:
    pass: {outputSchema: {type: integer}, steps: [{set: "${{ input.value }}"}]}`)
	require.JSONEq(t, `1`, string(w.run("typed", `{"value":1}`).Output))
	require.Equal(t, "SCHEMA_VIOLATION", w.run("typed", `{"value":"one"}`).Error.Code)
	_, err := w.try(start{"agent": "typed@dev"})
	require.ErrorContains(t, err, "value")
}

func TestDataIsNeverEvaluatedTwiceAndKeepsItsDigits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.agent("echo", `
graph:
  nodes:
    pass:
      steps:
        - {id: js, code: {js: return input}}
        - {id: tool, tool: {name: shop.echo, args: "${{ steps.js.output }}"}}
        - set: {value: "${{ steps.tool.output }}", text: "${{ steps.tool.output.big }}/${{ steps.tool.output.round }}"}`)
	const input = `{"big":9007199254740993,"nul":"a\u0000b","round":21000000,"template":"${{ run.user }}"}`
	want := `{"text":"9007199254740993/21000000","value":` + strings.Replace(input, `\u0000`, "\uFFFD", 1) + `}`
	r := w.run("echo", input)
	require.Equal(t, want, string(r.Output))
	require.Equal(t, want, string(w.get(r.ID).Output))
	require.Equal(t, want, string(w.replay(start{"runID": r.ID}).Output))
	require.Equal(t, 1, w.calls("echo"))
}

func TestLimitsNameTheirField(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hold("look")
	w.model(func(scripted.Request) scripted.Reply { return scripted.Call("shop.echo", `{}`) })
	w.apply("kind: Graph\nname: two\nnodes: {only: {steps: [{set: 1}]}}\n---\nkind: Graph\nname: one\nnodes: {only: {steps: [{call: {graph: two}}]}}")
	for field, definition := range map[string]string{
		"limits.steps":        "limits: {steps: 2}\ngraph: {nodes: {a: {forEach: [1, 2, 3], steps: [{set: 1}]}}}",
		"limits.loopItems":    "limits: {loopItems: 2}\ngraph: {nodes: {a: {forEach: [1, 2, 3], steps: [{set: 1}]}}}",
		"limits.depth":        "limits: {depth: 1}\ngraph: {nodes: {a: {steps: [{call: {graph: one}}]}}}",
		"limits.payloadBytes": "limits: {payloadBytes: 2000}\ngraph: {nodes: {a: {steps: [{code: {js: 'return \"x\".repeat(3000)'}}]}}}",
		"limits.time":         "limits: {time: 100ms}\ngraph: {nodes: {a: {steps: [{tool: {name: shop.look}}]}}}",
		"limits.tokens":       "limits: {tokens: 10}",
		"maxRounds":           "graph: {nodes: {a: {steps: [{llm: {prompt: go, tools: [shop], maxRounds: 2}}]}}}",
	} {
		w.agent("limited", definition)
		r := w.run("limited", `{}`)
		require.NotNil(t, r.Error, field)
		require.Equal(t, "LIMIT_EXCEEDED", r.Error.Code, field)
		require.Contains(t, r.Error.Message, field)
	}
}

func TestBadCodeFailsItsStepAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.agent("code", `
graph:
  nodes:
    spin: {timeout: 300ms, onError: continue, steps: [{code: {js: "for (;;) {}"}}]}
    panic: {onError: continue, steps: [{code: {go: panic}}]}
    fine: {steps: [{code: {js: return 1}}]}
  output: ["${{ nodes.spin.error.code }}", "${{ nodes.panic.error.code }}", "${{ nodes.fine.output }}"]`)
	require.JSONEq(t, `["TIMEOUT","INTERNAL",1]`, string(w.run("code", `{}`).Output))
}

func TestCalledAgentsShareTheTraceAndItsCost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.model(func(r scripted.Request) scripted.Reply {
		reply := scripted.Reply{Text: "expert on " + r.LastUser()}
		if results := r.ToolResults(); len(results) > 0 {
			reply = scripted.Reply{Text: "heard " + results[0]}
		} else if _, offered := r.Tool("agent.expert"); offered {
			reply = scripted.Call("agent.expert", `{"message":"tides"}`)
		} else if _, asks := r.Tool("user.ask"); asks {
			reply = scripted.Reply{Text: "a called agent was offered user.ask"}
		}
		reply.Usage = scripted.Usage{Input: 100, Output: 10}
		return reply
	})
	w.agent("expert", "")
	w.apply("kind: Agent\nname: boss\nmodel: small\ntools: [agent.expert]")
	r := w.run("boss", `{"message":"hi"}`)
	require.JSONEq(t, `"heard expert on tides"`, string(r.Output))
	require.Len(t, r.named("expert", "agent"), 1)
	require.Equal(t, 300, r.InputTokens)
	require.InDelta(t, 3*(100*1+10*2)/1e6, r.Cost, 1e-12)
	require.Equal(t, "heard expert on tides", replyOf(w.events(r.ID, 0)))
}

func TestInvalidAnswersAreAskedForAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.model(func(r scripted.Request) scripted.Reply {
		first := r.Messages[1].Text
		if len(r.Messages) == 2 || first == "never" {
			return scripted.Reply{Text: "I am not sure."}
		}
		return scripted.Reply{Text: first}
	})
	w.agent("choose", `graph: {nodes: {a: {steps: [{llm: {prompt: "${{ input.say }}", choices: [refund, question]}}]}}}`)
	w.agent("list", `graph: {nodes: {a: {steps: [{llm: {prompt: "${{ input.say }}", schema: {type: array, items: {type: integer}}}}]}}}`)
	for _, c := range [][3]string{
		{"choose", `{"choice":"refund"}`, `"refund"`}, {"choose", "Question.", `"question"`},
		{"list", `{"value":[1,2]}`, `[1,2]`}, {"list", "```json\n[3]\n```", `[3]`},
	} {
		r := w.start(start{"agent": c[0] + "@dev", "input": map[string]any{"say": c[1]}, "wait": true})
		require.JSONEq(t, c[2], string(r.Output), c[1])
	}
	r := w.run("choose", `{"say":"never"}`)
	require.Equal(t, "INVALID_OUTPUT", r.Error.Code)
	require.Len(t, r.named("small", "chat"), 3)
}

func TestARetryGetsAnewWhatFailedTheStep(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	retrying := func(name, step string) result {
		w.agent(name, `graph: {nodes: {a: {retry: {max: 1, backoff: 1ms}, outputSchema: {pattern: "^[0-9]+$"}, steps: [`+step+`]}}}`)
		return w.start(turn(name, "hi").with("conversation", name))
	}
	retrying("number", `{ask: {message: "Which number?"}}`)
	require.Equal(t, "WAITING", w.start(turn("number", "seven").with("conversation", "number")).Status)
	require.JSONEq(t, `"7"`, string(w.start(turn("number", "7").with("conversation", "number")).Output))

	late := w.ended(retrying("late", `{approval: {message: ok, timeout: 50ms}}`).ID)
	require.Len(t, late.named("approval", "approval"), 4, "two tries of the step, each with its own wait")

	for tool, calls := range map[string]int{"look": 2, "charge": 1} {
		require.Equal(t, "SCHEMA_VIOLATION", retrying(tool, `{tool: {name: shop.`+tool+`}}`).Error.Code)
		require.Equal(t, calls, w.calls(tool), tool)
	}
}
