package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/schema"
)

// The values of nodes.NAME.status.
const (
	nodeSucceeded = "succeeded"
	nodeFailed    = "failed"
	nodeSkipped   = "skipped"
)

type nodeResult struct {
	status string
	output any
	err    *fault.Error
	// heldBack marks a node that a failure upstream, and not its own `if`, made skip.
	heldBack bool
}

// graphRun is one pass over a flow.
type graphRun struct {
	*frame
	flow  *flow
	span  *span
	input any
	// results are each written once, before any node that may read them starts.
	results []nodeResult
}

func (f *frame) callAgent(ctx context.Context, parent *span, key string, callee *agent, input any, keep keepFailure) (any, error) {
	inner := &frame{run: f.run, agent: callee, agentInput: input, depth: f.depth + 1, called: true}
	return f.run.within(ctx, parent, shape{Key: key, Type: typeAgent, Name: callee.Name}, keep, func(own *span) (any, error) {
		if err := f.run.setInput(own, input); err != nil {
			return nil, err
		}
		return inner.runFlow(ctx, own, callee.flow, input)
	})
}

func (f *frame) runFlow(ctx context.Context, own *span, graph *flow, input any) (any, error) {
	if limit := f.run.program.limits.Depth; f.depth > limit {
		return nil, exceeded("the depth of calls", limit, "depth")
	}
	if err := conform(graph.inputSchema, input, "the input of "+own.Name); err != nil {
		return nil, err
	}
	g := &graphRun{frame: f, flow: graph, span: own, input: input, results: make([]nodeResult, len(graph.nodes))}
	if err := g.runNodes(ctx); err != nil {
		return nil, err
	}
	output, err := g.output()
	if err != nil {
		return nil, in("output", err)
	}
	return output, conform(graph.outputSchema, output, "the output of "+own.Name)
}

// runNodes starts each node as soon as all that it needs has settled.
func (g *graphRun) runNodes(ctx context.Context) error {
	nodes := g.flow.nodes
	settledNeeds := make([]int, len(nodes))
	t := &tasks{ready: slices.Clone(g.flow.roots), quick: func(i int) bool { return nodes[i].quick }, work: g.runNode}
	t.settle = func(i int, output any, err error) error {
		switch {
		case err == nil:
			g.results[i] = nodeResult{status: nodeSucceeded, output: output}
		case errors.Is(err, errSkipped):
			g.results[i] = nodeResult{status: nodeSkipped, heldBack: g.heldBack(nodes[i])}
		case unfinished(err) || fault.Is(err, CodeCanceled):
			return err
		case nodes[i].continues():
			g.results[i] = nodeResult{status: nodeFailed, err: fault.As(err)}
		default:
			return in("node "+nodes[i].name, err)
		}
		for _, dependent := range nodes[i].dependents {
			if settledNeeds[dependent]++; settledNeeds[dependent] == len(nodes[dependent].needs) {
				t.ready = append(t.ready, dependent)
			}
		}
		return nil
	}
	return g.run.parallel(ctx, t)
}

func (n *node) continues() bool { return n.OnError == "continue" }

func (g *graphRun) runNode(ctx context.Context, i int) (any, error) {
	n := g.flow.nodes[i]
	var keep keepFailure
	if n.continues() {
		keep = unlessCanceled
	}
	return g.run.within(ctx, g.span, shape{Key: n.name, Type: typeNode, Name: n.name}, keep, func(own *span) (any, error) {
		sc := g.scope(n.reads)
		if err := g.admit(n, sc); err != nil {
			return nil, err
		}
		return n.run(ctx, own, sc)
	})
}

// admit returns errSkipped for a node that must not run.
func (g *graphRun) admit(n *node, sc *scope) error {
	if g.allSkipped(n) || g.heldBack(n) {
		return errSkipped
	}
	if n.condition == nil {
		return nil
	}
	holds, err := n.condition.Bool(sc)
	if err == nil && !holds {
		return errSkipped
	}
	return in("if", err)
}

func (g *graphRun) allSkipped(n *node) bool {
	return len(n.needs) > 0 && !slices.ContainsFunc(n.needs, func(need int) bool { return g.results[need].status != nodeSkipped })
}

// heldBack carries a failure down the graph, until an `if` gets to decide.
func (g *graphRun) heldBack(n *node) bool {
	failed := func(need int) bool { return g.results[need].status == nodeFailed || g.results[need].heldBack }
	return slices.ContainsFunc(n.needs, failed) && (n.condition == nil || g.allSkipped(n))
}

func (g *graphRun) scope(reads []int) *scope {
	sc := &scope{frame: g.frame, input: g.input}
	if len(reads) > 0 {
		sc.nodes = make(map[string]any, len(reads))
	}
	for _, i := range reads {
		result := g.results[i]
		sc.nodes[g.flow.nodes[i].name] = map[string]any{"status": result.status, "output": result.output, "error": errorValue(result.err)}
	}
	return sc
}

func (g *graphRun) output() (any, error) {
	if g.flow.output != nil {
		return g.flow.output.Eval(g.scope(g.flow.outputReads))
	}
	if len(g.flow.sinks) == 1 {
		return g.results[g.flow.sinks[0]].output, nil
	}
	outputs := make(map[string]any, len(g.flow.sinks))
	for _, i := range g.flow.sinks {
		outputs[g.flow.nodes[i].name] = g.results[i].output
	}
	return outputs, nil
}

func conform(declared *schema.Schema, value any, what string) error {
	if declared == nil {
		return nil
	}
	if err := declared.Validate(value); err != nil {
		return fault.New(CodeSchema, "%s does not match its schema: %v", what, err)
	}
	return nil
}
