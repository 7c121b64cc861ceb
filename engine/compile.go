package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/plinth/plinth/internal/expr"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/schema"
	"github.com/plinth/plinth/skills"
	"github.com/plinth/plinth/spec"
)

// program is a release made ready to run. It never changes, so runs share it.
type program struct {
	root   *agent
	limits spec.RunLimits
	// mayAsk is false where no step can put a question to the user.
	mayAsk bool
	agents map[string]*agent
	graphs map[string]*flow
	// skills are by reference.
	skills     map[string]*skills.Skill
	skillParts map[*skills.Skill]*skillParts
	// usualRows is about how many rows of the journal its runs have written lately.
	usualRows atomic.Int64
}

type agent struct {
	*spec.Agent
	instructions *expr.Program
	flow         *flow
	skills       []skills.Bound
}

type flow struct {
	source *spec.Flow
	// nodes are in topological order, and named elsewhere by their index.
	nodes        []*node
	index        map[string]int
	roots, sinks []int
	inputSchema  *schema.Schema
	outputSchema *schema.Schema
	output       *expr.Program
	outputReads  []int
}

type node struct {
	*spec.Node
	name              string
	needs, dependents []int
	// reads are the nodes whose results its expressions use.
	reads                            []int
	condition, input, forEach, until *expr.Program
	inputSchema, outputSchema        *schema.Schema
	steps                            []*step
	// quick nodes cannot block, so they need no goroutine.
	quick bool
}

// compiler gathers errors, so that the code that builds a program reads straight through.
type compiler struct {
	*program
	set *spec.Set
	err error
	// expressions are those of the node being compiled.
	expressions []*expr.Program
}

func compile(release *Release) (*program, error) {
	c := &compiler{set: release.Definitions, program: &program{
		agents: map[string]*agent{}, graphs: map[string]*flow{},
		skills: map[string]*skills.Skill{}, skillParts: map[*skills.Skill]*skillParts{},
	}}
	if release.Skill {
		c.root = c.build(&agent{Agent: c.set.Skills[release.Agent].Tester(), flow: &flow{}})
	} else {
		c.root = c.agent(release.Agent)
	}
	if c.err != nil {
		return nil, fault.New(fault.Invalid, "%s cannot run with these versions: %v", release.Agent, c.err)
	}
	c.limits = withDefaults(c.root.Limits)
	return c.program, nil
}

func (c *compiler) check(err error) { c.err = errors.Join(c.err, err) }

func (c *compiler) agent(name string) *agent {
	if known := c.agents[name]; known != nil {
		return known
	}
	a := &agent{Agent: c.set.Agents[name], flow: &flow{source: &spec.Flow{}}}
	if a.Agent == nil {
		c.check(fmt.Errorf("there is no Agent %s", name))
		a.Agent = &spec.Agent{}
		return a
	}
	c.agents[name] = a
	return c.build(a)
}

func (c *compiler) build(a *agent) *agent {
	for _, bound := range a.Skills {
		a.skills = append(a.skills, skills.Bound{Skill: c.skill(bound.Name), Required: bound.Required})
	}
	if a.Graph.Name != "" {
		a.flow = c.graph(a.Graph.Name)
	} else {
		c.flow(a.flow, a.Flow(c.set))
	}
	outer := c.expressions
	a.instructions, c.expressions = c.value(a.Instructions), outer
	return a
}

func (c *compiler) graph(name string) *flow {
	if known := c.graphs[name]; known != nil {
		return known
	}
	f := &flow{source: &spec.Flow{}}
	c.graphs[name] = f
	if graph := c.set.Graphs[name]; graph != nil {
		c.flow(f, &graph.Flow)
	} else {
		c.check(fmt.Errorf("there is no Graph %s", name))
	}
	return f
}

// flow fills in f, which callers may already point at.
func (c *compiler) flow(f *flow, source *spec.Flow) {
	outer := c.expressions
	defer func() { c.expressions = outer }()

	f.source, f.inputSchema, f.outputSchema = source, c.schema(source.InputSchema), c.schema(source.OutputSchema)
	index := map[string]int{}
	f.index = index
	for i, name := range source.Order() {
		c.expressions = nil
		n := c.node(name, source.Nodes[name])
		for _, need := range n.Needs {
			n.needs = append(n.needs, index[need])
			f.nodes[index[need]].dependents = append(f.nodes[index[need]].dependents, i)
		}
		if len(n.needs) == 0 {
			f.roots = append(f.roots, i)
		}
		n.reads = c.reads(f, n.needs)
		f.nodes, index[name] = append(f.nodes, n), i
	}
	for i, n := range f.nodes {
		if len(n.dependents) == 0 {
			f.sinks = append(f.sinks, i)
		}
	}
	c.expressions = nil
	f.output = c.optional(source.Output)
	f.outputReads = c.reads(f, f.sinks)
}

func (c *compiler) node(name string, source *spec.Node) *node {
	n := &node{
		Node: source, name: name,
		condition: c.condition(source.If), input: c.optional(source.Input), forEach: c.optional(source.ForEach),
		inputSchema: c.schema(source.InputSchema), outputSchema: c.schema(source.OutputSchema),
		quick: source.ForEach == nil && source.Repeat == nil && source.Retry.Max == 0,
	}
	if source.Repeat != nil {
		n.until = c.condition(source.Repeat.Until)
	}
	for i, stepSource := range source.Steps {
		s := c.step(i, stepSource)
		n.steps, n.quick = append(n.steps, s), n.quick && s.pure
	}
	return n
}

// reads finds the nodes that the current expressions use, so that a node's
// scope does not grow with the graph. Where they use `nodes` whole, that is all
// from needs upstream.
func (c *compiler) reads(f *flow, needs []int) []int {
	used := map[int]bool{}
	for _, expression := range c.expressions {
		names, whole := expression.Selects("nodes")
		if whole {
			return f.reach(needs, func(n *node) []int { return n.needs })
		}
		for _, name := range names {
			if i, known := f.index[name]; known {
				used[i] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(used))
}

// reach returns the given nodes and all that edges lead to from them.
func (f *flow) reach(from []int, edges func(*node) []int) []int {
	seen := map[int]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if i := queue[0]; !seen[i] {
			seen[i] = true
			queue = append(queue, edges(f.nodes[i])...)
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

func (c *compiler) keep(expression *expr.Program, err error) *expr.Program {
	if c.check(err); err == nil {
		c.expressions = append(c.expressions, expression)
	}
	return expression
}

func (c *compiler) value(source any) *expr.Program { return c.keep(expr.CompileValue(source)) }

func (c *compiler) optional(source any) *expr.Program {
	if source == nil || source == "" {
		return nil
	}
	return c.value(source)
}

func (c *compiler) condition(source string) *expr.Program {
	if source == "" {
		return nil
	}
	return c.keep(expr.Compile(source))
}

func (c *compiler) schema(source spec.Schema) *schema.Schema {
	if source == nil {
		return nil
	}
	compiled, err := schema.FromMap(source)
	c.check(err)
	return compiled
}
