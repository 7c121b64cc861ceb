package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/providers"
	"github.com/plinth/plinth/spec"
	"github.com/plinth/plinth/tools"
)

const (
	askToolName = "user.ask"
	agentPrefix = "agent."
	// maxCallsAtOnce bounds the tool calls of one round that run side by side.
	maxCallsAtOnce = 16

	uncertaintyProtocol = "Never guess a tool's arguments. If the request is unclear, or a value that a tool needs is missing or vague, " +
		"call the tool that asks the user, and go on with the answer."
)

var askTool = sync.OnceValues(func() (*tools.Tool, error) {
	return tools.Plain(askToolName, "Ask the user one short question, and wait for the answer.",
		[]byte(`{"type":"object","required":["question"],"properties":{"question":{"type":"string","minLength":1}}}`))
})

// toolNames are the tools that a step names, by who runs them.
type toolNames struct {
	registry []string
	agents   map[string]*agent
	asTools  func() ([]*tools.Tool, error)
	ask      bool
}

func (c *compiler) toolNames(names []string) toolNames {
	t := toolNames{agents: map[string]*agent{}}
	c.mayAsk = c.mayAsk || len(names) > 0
	for _, name := range names {
		if callee, isAgent := strings.CutPrefix(name, agentPrefix); isAgent {
			t.agents[name] = c.agent(callee)
		} else if name == askToolName || name == "user" {
			t.ask = true
		} else {
			t.registry = append(t.registry, name)
		}
	}
	t.asTools = sync.OnceValues(func() (offered []*tools.Tool, err error) {
		for _, name := range slices.Sorted(maps.Keys(t.agents)) {
			tool, err := t.agents[name].asTool(name)
			if err != nil {
				return nil, err
			}
			offered = append(offered, tool)
		}
		return offered, nil
	})
	return t
}

func (a *agent) asTool(name string) (*tools.Tool, error) {
	input := a.flow.source.InputSchema
	if input == nil {
		input = spec.Schema{"type": "object", "required": []string{"message"}, "properties": spec.Schema{
			"message": spec.Schema{"type": "string", "description": "The whole request. The agent sees nothing else."},
		}}
	}
	return tools.Plain(name, cmp.Or(a.Description, "Hand a request to the agent "+a.Name+"."), []byte(jsonx.Text(input)))
}

// toolbox is all that a model may call in one step.
type toolbox struct {
	*chat
	tools []*tools.Tool
	// ofSkills go first when a model takes fewer tools than there are.
	ofSkills []*tools.Tool
	agents   map[string]*agent
	namesAsk bool
	// own are the engine's tools in this round: those for asking the user, and for skills.
	own []*tools.Tool
}

func (b *toolbox) add(ctx context.Context, names *toolNames, ofSkill bool) (err error) {
	var added []*tools.Tool
	if len(names.registry) > 0 {
		if added, err = b.run.engine.Tools.Lookup(ctx, b.run.tools, names.registry); err != nil {
			return err
		}
	}
	if len(names.agents) > 0 {
		agents, err := names.asTools()
		if err != nil {
			return err
		}
		if added = slices.Concat(added, agents); b.agents == nil {
			b.agents = map[string]*agent{}
		}
		maps.Copy(b.agents, names.agents)
	}
	earlier := b.tools
	for _, tool := range added {
		if named(earlier, tool.Name) == nil {
			b.tools = append(b.tools, tool)
		}
	}
	if b.namesAsk = b.namesAsk || names.ask; ofSkill {
		b.ofSkills = append(b.ofSkills, added...)
	}
	return nil
}

func named(among []*tools.Tool, name string) *tools.Tool {
	if i := slices.IndexFunc(among, func(tool *tools.Tool) bool { return tool.Name == name }); i >= 0 {
		return among[i]
	}
	return nil
}

// offer lists the tools that can be called in this round, with notes for the system prompt.
func (b *toolbox) offer(ctx context.Context) (offered []providers.Tool, notes []string, err error) {
	var menu string
	if b.own, menu, err = b.skillTools(); err != nil {
		return nil, nil, err
	} else if menu != "" {
		notes = append(notes, menu)
	}
	whenUnsure := len(b.tools) > 0 && (b.agent.AskWhenUnsure == nil || *b.agent.AskWhenUnsure)
	if (b.namesAsk || whenUnsure) && b.run.Interactive && !b.called {
		ask, err := askTool()
		if err != nil {
			return nil, nil, err
		}
		b.own, notes = append(b.own, ask), append(notes, uncertaintyProtocol)
	}
	var unavailable []string
	for _, tool := range slices.Concat(b.tools, b.own) {
		// What answers from a record does not depend on its server's health.
		if !b.run.replay.dry() && !tool.Available(ctx, b.run.tools) {
			unavailable = append(unavailable, tool.Name)
			continue
		}
		keep := slices.Contains(b.ofSkills, tool) || tool.Name == readSkillName || slices.ContainsFunc(b.messages, func(m providers.Message) bool { return m.ToolName == tool.Name })
		offered = append(offered, providers.Tool{
			Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters,
			Keep: keep, Essential: tool.Name == askToolName || tool.Name == useSkillName,
		})
	}
	if unavailable != nil {
		notes = append(notes, "These tools are unavailable for now: "+strings.Join(unavailable, ", ")+". Go on without them, and tell the user what could not be done.")
	}
	return offered, notes, nil
}

// callAll runs a round's calls side by side. A call's failure is a result for the
// model to read; mistake is set if the model got every one of the calls wrong.
func (b *toolbox) callAll(ctx context.Context, round int, calls []providers.ToolCall) (results []providers.Message, mistake, err error) {
	results, mistakes := make([]providers.Message, len(calls)), make([]error, len(calls))
	width := maxCallsAtOnce
	if slices.ContainsFunc(calls, func(call providers.ToolCall) bool { return call.Name == useSkillName }) {
		width = 1 // which skills are admitted depends on the order
	}
	_, err = b.run.each(ctx, len(calls), width, func(ctx context.Context, i int) (any, error) {
		value, err := b.call(ctx, b.span, "tool"+strconv.Itoa(round)+"."+strconv.Itoa(i), calls[i])
		results[i] = providers.Message{Role: providers.ToolRole, ToolCallID: calls[i].ID, ToolName: calls[i].Name, IsError: err != nil}
		failure := fault.As(err)
		switch {
		case err == nil:
			results[i].Text = cut(jsonx.Text(value), maxResultBytes)
			return nil, nil
		// A question with no answer means that the user has left.
		case failure == nil || ctx.Err() != nil || failure.Code == fault.Timeout && calls[i].Name == askToolName:
			return nil, err
		case failure.Code == CodeBadArguments || failure.Code == CodeUnknownTool:
			mistakes[i] = err
		}
		if results[i].Text = "Error (" + failure.Code + "): " + cut(failure.Message, maxResultBytes); failure.OutcomeUnknown {
			results[i].Text += "\nThe call may have taken effect all the same."
		}
		return nil, nil
	})
	if !slices.Contains(mistakes, nil) {
		mistake = mistakes[0]
	}
	return results, mistake, err
}

func (b *toolbox) call(ctx context.Context, parent *span, key string, call providers.ToolCall) (any, error) {
	use := &toolUse{run: b.run, agent: b.agent, parent: parent, key: key, name: head(jsonx.Clean(call.Name), maxNameBytes), chosen: true}
	use.attributes.RawArguments = call.Arguments
	if use.tool = cmp.Or(named(b.tools, call.Name), named(b.own, call.Name)); use.tool == nil {
		return use.answer(ctx, nil, fault.New(CodeUnknownTool, "there is no tool %s; call only the tools that you were given", use.name))
	}
	var err error
	if use.args, use.attributes.Repairs, err = use.tool.FromModel(ctx, b.run.tools, call.Arguments); err != nil {
		return use.answer(ctx, nil, err)
	}
	if callee := b.agents[call.Name]; callee != nil {
		return b.callAgent(ctx, parent, key, callee, use.args, keptForModel)
	}
	if call.Name == useSkillName || call.Name == readSkillName {
		return b.useSkill(ctx, use)
	}
	if call.Name == askToolName {
		return b.run.ask(ctx, parent, key, jsonx.Text(use.args["question"]), &spec.AskStep{})
	}
	return use.perform(ctx)
}

// keptForModel holds of a failure that a model may have read and acted on.
func keptForModel(s *span) bool { return s.Status != SpanCanceled && s.Error.Code != fault.Timeout }

func (c *compiler) toolStep(s *step, source *spec.ToolStep) {
	names := []string{source.Name}
	s.prepare = field("args", c.value(source.Args))
	s.perform = func(ctx context.Context, sc *scope, own *span, input fields) (any, error) {
		args, isObject := input["args"].(map[string]any)
		if input["args"] == nil {
			args = map[string]any{}
		} else if !isObject {
			return nil, fault.New(CodeBadArguments, "the args of %s must be an object, not %s", source.Name, cut(jsonx.Text(input["args"]), 100))
		}
		found, err := sc.run.engine.Tools.Lookup(ctx, sc.run.tools, names)
		if err != nil {
			return nil, err
		}
		use := &toolUse{run: sc.run, agent: sc.agent, parent: own, key: "tool", name: source.Name, tool: found[0]}
		if use.args, err = use.tool.FromStep(ctx, sc.run.tools, args); err != nil {
			return use.answer(ctx, nil, err)
		}
		return use.perform(ctx)
	}
}
