package spec

import (
	"regexp"
	"slices"
	"strings"

	"github.com/plinth/plinth/internal/expr"
)

// canceledCode ends a run as canceled, past any onError.
const canceledCode = "CANCELED"

var placeholder = regexp.MustCompile(`\$\{\{\s*(input|nodes|steps|run|item|index|previous)\b`)

func (v *validator) step(at *place, step *Step, sc scope) {
	if step.ID != "" && !isPlainName(step.ID) {
		v.errorf(at.field("id"), plainNameRule)
	}
	switch at = at.field(step.Kind()); step.Kind() {
	case StepSet:
		v.template(at, step.Set, sc)
	case StepSwitch:
		for i, branch := range step.Switch.Cases {
			v.condition(at.field("cases").item(i).field("if"), branch.If, sc)
			v.template(at.field("cases").item(i).field("value"), branch.Value, sc)
		}
		v.template(at.field("default"), step.Switch.Default, sc)
	case StepLLM:
		v.llmStep(at, step.LLM, sc)
	case StepTool:
		v.toolStep(at, step.Tool, sc)
	case StepCode:
		v.exactlyOne(at, "js", step.Code.JS, "go", step.Code.Go)
		v.template(at.field("input"), step.Code.Input, sc)
		v.function(at.field("go"), step.Code.Go)
		v.script(at.field("js"), step.Code.JS)
		if placeholder.MatchString(step.Code.JS) {
			v.warnf(at.field("js"), "${{ }} is not filled in here; pass the value in the step's `input`, which the script sees")
		}
	case StepCall:
		v.callStep(at, step.Call, sc)
	case StepSkill:
		v.skillName(at.field("name"), step.Skill.Name)
		v.template(at.field("input"), step.Skill.Input, sc)
	case StepApproval:
		v.template(at.field("message"), step.Approval.Message, sc)
		v.webhook(at.field("notify"), step.Approval.Notify)
	case StepAsk:
		v.template(at.field("message"), step.Ask.Message, sc)
		v.webhook(at.field("notify"), step.Ask.Notify)
	case StepFail:
		v.template(at.field("message"), step.Fail.Message, sc)
		if step.Fail.Code == canceledCode {
			v.errorf(at.field("code"), "%s is kept for runs that were canceled; choose another code, such as ORDER_CANCELED", canceledCode)
		}
	}
}

func (v *validator) llmStep(at *place, step *LLMStep, sc scope) {
	v.template(at.field("prompt"), step.Prompt, sc)
	v.template(at.field("instructions"), step.Instructions, sc)
	v.typed(at.field("images"), step.Images, expr.List, sc)
	v.schema(at.field("schema"), step.Schema)
	if step.Model != "" {
		v.chatModel(at.field("model"), step.Model)
		v.capabilities(at, step, step.Model)
	}
	if step.Schema != nil && step.Choices != nil {
		v.errorf(at.field("schema"), "a step has choices or a schema, not both")
	}
	offered := map[string]bool{}
	for i, choice := range step.Choices {
		if choice == "" || offered[choice] {
			v.errorf(at.field("choices").item(i), "each choice must be different, and not empty")
		}
		offered[choice] = true
	}
	for i, name := range step.Tools {
		v.toolName(at.field("tools").item(i), name)
	}
}

func (v *validator) toolStep(at *place, step *ToolStep, sc scope) {
	v.typed(at.field("args"), step.Args, expr.Object, sc)
	switch namespace, _, single := strings.Cut(step.Name, "."); {
	case !single:
		v.errorf(at.field("name"), "expected one tool, like orders.search, got %.100q", step.Name)
	case namespace == AgentNamespace:
		v.errorf(at.field("name"), "only a model calls an agent as a tool; use a call step")
	case step.Name == askTool:
		v.errorf(at.field("name"), "only a model calls %s; use an ask step", askTool)
	default:
		v.toolName(at.field("name"), step.Name)
	}
}

func (v *validator) callStep(at *place, step *CallStep, sc scope) {
	v.exactlyOne(at, "graph", step.Graph, "agent", step.Agent)
	v.template(at.field("input"), step.Input, sc)
	if step.Graph != "" {
		v.refer(at.field("graph"), step.Graph, KindGraph)
	}
	if step.Agent != "" {
		v.refer(at.field("agent"), step.Agent, KindAgent)
	}
}

func (v *validator) exactlyOne(at *place, first, firstValue, second, secondValue string) {
	if (firstValue == "") == (secondValue == "") && !at.field(first).value.refused && !at.field(second).value.refused {
		v.errorf(at, "needs %s or %s, and not both", first, second)
	}
}

func (v *validator) function(at *place, name string) {
	if name != "" && v.Functions != nil && !slices.Contains(v.Functions, name) {
		v.unknown(at, "Go function", name, v.Functions)
	}
}

func (v *validator) webhook(at *place, webhook *Webhook) {
	if webhook != nil {
		v.url(at.field("url"), webhook.URL)
		v.secret(at.field("secret"), webhook.Secret)
	}
}
