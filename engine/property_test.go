package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/plinth/plinth/ent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/spec"
)

// A random graph exists twice: as a definition for the engine, and as this
// plain description, which evaluate walks one node after another.
type randomGraph struct{ nodes []randomNode }

type randomNode struct {
	name      string
	needs     []int
	condition int // the node runs unless its start is a multiple of this; 0 is no condition
	continues bool
	items     int // the length of a forEach; -1 is none
	rounds    int // the max of a repeat; 0 is none
	onMaxLast bool
	steps     []randomStep
}

type randomStep struct {
	kind   string
	number int64
	callee *randomGraph
}

const modulus = 1009

func (g *randomGraph) evaluate(input int64) (total int64, report map[string]any, ok bool) {
	statuses, outputs := make([]string, len(g.nodes)), make([]int64, len(g.nodes))
	report = map[string]any{}
	tainted := make([]bool, len(g.nodes))
	for i, n := range g.nodes {
		start, live, failed := input, len(n.needs) == 0, false
		for _, need := range n.needs {
			start += outputs[need]
			live, failed = live || statuses[need] != "skipped", failed || statuses[need] == "failed" || tainted[need]
		}
		var output any
		if !live || n.condition == 0 && failed || n.condition != 0 && start%int64(n.condition) == 0 {
			statuses[i], tainted[i] = "skipped", failed && (!live || n.condition == 0)
		} else if output, outputs[i], ok = n.evaluate(start); ok {
			statuses[i] = "succeeded"
		} else if statuses[i], output, outputs[i] = "failed", nil, 0; !n.continues {
			return 0, nil, false
		}
		total, report[n.name] = total+outputs[i], []any{statuses[i], output}
	}
	return total, report, true
}

// evaluate returns the node's output, and the number that later nodes make of it.
func (n *randomNode) evaluate(start int64) (output any, number int64, ok bool) {
	if n.items >= 0 {
		list := []any{}
		for item := range int64(n.items) {
			if number, ok = n.round(start + 7*item + item); !ok {
				return nil, 0, false
			}
			list = append(list, number)
		}
		return list, number, true
	}
	for range n.rounds {
		if number, ok = n.round(start + number); !ok || number%3 == 0 {
			return number, number, ok
		}
	}
	if n.rounds > 0 {
		return number, number, n.onMaxLast
	}
	number, ok = n.round(start)
	return number, number, ok
}

func (n *randomNode) round(value int64) (_ int64, ok bool) {
	for _, s := range n.steps {
		switch s.kind {
		case "set", "slow":
			value = (value*3 + s.number) % modulus
		case "switch":
			value = map[bool]int64{true: value / 2, false: value + s.number}[value%2 == 0]
		case "check":
			if value%s.number == 0 {
				return 0, false
			}
		case "fail":
			return 0, false
		case "call":
			if value, _, ok = s.callee.evaluate(value); !ok {
				return 0, false
			}
		}
	}
	return value, true
}

type generator struct {
	*rand.Rand
	set *spec.Set
}

func (g *generator) graph(depth int) (*randomGraph, *spec.Flow) {
	plain, flow := &randomGraph{}, &spec.Flow{Nodes: map[string]*spec.Node{}}
	total, report := "0", map[string]any{}
	for i := range 1 + g.IntN(7-4*depth) {
		n, source := g.node(plain, depth)
		plain.nodes, flow.Nodes[n.name] = append(plain.nodes, n), source
		total += " + " + plain.number(i)
		report[n.name] = []any{"${{ nodes." + n.name + ".status }}", "${{ nodes." + n.name + ".output }}"}
	}
	if flow.Output = report; depth > 0 {
		flow.Output = "${{ " + total + " }}"
	}
	return plain, flow
}

// number is the expression for what later nodes make of a node's output.
func (g *randomGraph) number(i int) string {
	n := g.nodes[i]
	value := "nodes." + n.name + ".output"
	if n.items == 0 {
		return "0"
	} else if n.items > 0 {
		value += fmt.Sprintf("[%d]", n.items-1)
	}
	return fmt.Sprintf(`(nodes.%s.status == "succeeded" ? %s : 0)`, n.name, value)
}

func (g *generator) node(graph *randomGraph, depth int) (randomNode, *spec.Node) {
	// Random names keep the order of names apart from the order of the graph.
	n := randomNode{name: fmt.Sprintf("%c%d", 'a'+g.IntN(26), len(graph.nodes)), items: -1, continues: g.IntN(3) > 0}
	source, start, path := &spec.Node{}, "input.value", `input.path + "/`+n.name+`"`
	for i, earlier := range graph.nodes {
		if g.IntN(3) == 0 {
			n.needs, source.Needs, start = append(n.needs, i), append(source.Needs, earlier.name), start+" + "+graph.number(i)
		}
	}
	if g.IntN(3) == 0 {
		n.condition = 2 + g.IntN(3)
		source.If = fmt.Sprintf("(%s) %% %d != 0", start, n.condition)
	}
	if n.continues {
		source.OnError = "continue"
	}
	if g.IntN(6) == 0 {
		source.Retry = spec.Retry{Max: 1, Backoff: spec.Duration(time.Millisecond)}
	}
	switch g.IntN(6) {
	case 0:
		n.items, source.Concurrency = g.IntN(4), 1+g.IntN(3)
		source.ForEach = []any{int64(0), int64(7), int64(14)}[:n.items]
		start, path = start+" + item + index", path+" + string(index)"
	case 1:
		n.rounds, n.onMaxLast = 1+g.IntN(3), g.IntN(3) > 0
		source.Repeat = &spec.Repeat{Until: "output % 3 == 0", Max: n.rounds, OnMax: map[bool]string{true: "last", false: "fail"}[n.onMaxLast]}
		start, path = start+" + (previous == null ? 0 : previous)", path+" + string(index)"
	}
	for i := range 1 + g.IntN(3) {
		name := fmt.Sprintf("s%d", i)
		plain, step := g.step("("+start+")", path+` + ".`+name+`"`, depth)
		step.ID, start = name, "steps."+name+".output"
		n.steps, source.Steps = append(n.steps, plain), append(source.Steps, step)
	}
	return n, source
}

func (g *generator) step(value, path string, depth int) (randomStep, *spec.Step) {
	plain := randomStep{number: 3 + g.Int64N(8)}
	next := fmt.Sprintf("${{ (%s * 3 + %d) %% %d }}", value, plain.number, modulus)
	input := map[string]any{"value": "${{ " + value + " }}", "path": "${{ " + path + " }}"}
	switch roll := g.IntN(40); {
	case roll < 13:
		plain.kind, input["value"], input["delay"] = "slow", next, g.Int64N(3000)
		return plain, &spec.Step{Code: &spec.CodeStep{Go: "work", Input: input}}
	case roll < 19:
		plain.kind, input["divisor"] = "check", plain.number
		return plain, &spec.Step{Code: &spec.CodeStep{Go: "work", Input: input}}
	case roll < 20:
		plain.kind = "fail"
		return plain, &spec.Step{Fail: &spec.FailStep{Code: "BROKEN"}}
	case roll < 24 && depth == 0:
		var flow *spec.Flow
		plain.kind = "call"
		plain.callee, flow = g.graph(depth + 1)
		name := fmt.Sprintf("graph%d", len(g.set.Graphs))
		g.set.Graphs[name] = &spec.Graph{Flow: *flow}
		return plain, &spec.Step{Call: &spec.CallStep{Graph: name, Input: input}}
	case roll < 29:
		plain.kind = "switch"
		return plain, &spec.Step{Switch: &spec.SwitchStep{
			Cases:   []spec.SwitchCase{{If: value + " % 2 == 0", Value: "${{ " + value + " / 2 }}"}},
			Default: fmt.Sprintf("${{ %s + %d }}", value, plain.number),
		}}
	}
	plain.kind = "set"
	return plain, &spec.Step{Set: next}
}

func TestRandomGraphsAgreeWithASequentialEvaluatorAndSurviveCuts(t *testing.T) {
	t.Parallel()
	const graphs = 1000
	var ledger sync.Map
	h := newHarness(t, Config{Functions: map[string]Function{"work": func(ctx context.Context, input any) (any, error) {
		in := input.(map[string]any)
		ledger.Store(in["path"], true)
		if delay, slow := in["delay"].(int64); slow {
			return in["value"], clock.Sleep(ctx, time.Duration(delay)*time.Microsecond)
		}
		if in["value"].(int64)%in["divisor"].(int64) == 0 {
			return nil, fault.New("BROKEN", "a multiple")
		}
		return in["value"], nil
	}}})

	var (
		group  errgroup.Group
		mu     sync.Mutex
		counts = map[string]int{}
	)
	group.SetLimit(32)
	for seed := range uint64(graphs) {
		group.Go(func() error {
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), set: &spec.Set{Graphs: map[string]*spec.Graph{}}}
			plain, flow := g.graph(0)
			name, value := fmt.Sprintf("seed%d", seed), g.Int64N(100)
			g.set.Agents = map[string]*spec.Agent{name: {Meta: spec.Meta{Name: name}, Graph: spec.GraphRef{Inline: flow}}}
			h.releases.Store(name, &Release{Agent: name, Pins: json.RawMessage(`"` + name + `"`), Definitions: g.set})
			_, report, succeeds := plain.evaluate(value)
			agrees := func(row *ent.Run) error {
				failure, _ := Failure(row)
				if succeeds && string(row.Output) == jsonx.Text(report) ||
					!succeeds && row.Status == entrun.StatusFailed && (failure.Code == "BROKEN" || strings.Contains(failure.Message, "repeat.max")) {
					return nil
				}
				return fmt.Errorf("seed %d: want %s, got %s %s %s", seed, jsonx.Text(report), row.Status, row.Output, row.Failure)
			}
			input := func(path string) json.RawMessage { return fmt.Appendf(nil, `{"path":%q,"value":%d}`, path, value) }

			whole, err := h.Start(h.ctx, StartRunInput{Agent: name, Input: input(name), Wait: true})
			if err != nil {
				return err
			}
			if err := agrees(whole); err != nil {
				return err
			}
			rows, err := h.readJournal(h.ctx, whole.TenantID, whole.ID, 0, 0)
			if err != nil {
				return err
			}
			kept := rows[:g.IntN(len(rows))]
			recovered, err := h.recoverFrom(whole, input("again-"+name), kept)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			counts[string(whole.Status)]++
			for _, s := range fold(kept) {
				var recorded struct{ Input struct{ Path string } }
				if s.Type == "code" && s.Status == SpanSucceeded && json.Unmarshal(s.Input, &recorded) == nil {
					if _, repeated := ledger.Load("again-" + recorded.Input.Path); repeated {
						return fmt.Errorf("seed %d: the finished step %s ran again", seed, recorded.Input.Path)
					}
					counts["finished before the cut"]++
				}
			}
			return agrees(recovered)
		})
	}
	require.NoError(t, group.Wait())
	for _, kind := range []string{"SUCCEEDED", "FAILED", "finished before the cut"} {
		require.Greater(t, counts[kind], graphs/10, "too few cases of: %s", kind)
	}
}

// recoverFrom stores a run as a crash after the given rows would leave it, and lets the engine finish it.
func (h *harness) recoverFrom(source *ent.Run, input json.RawMessage, rows []*entry) (*ent.Run, error) {
	row := *source
	row.ID, row.Status, row.Input = id.New("run"), entrun.StatusQueued, input
	var encoded []string
	for _, kept := range rows {
		encoded = append(encoded, string(kept.encode()))
	}
	if _, err := h.startQueued(h.ctx, &row, func(tx *store.Tx) error { return seedJournal(h.ctx, tx, &row, encoded) }); err != nil {
		return nil, err
	}
	h.offer(row.ID)
	return h.await(h.ctx, row.ID, hasEnded)
}
