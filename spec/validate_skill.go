package spec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/plinth/plinth/internal/tokens"
)

// Every reply pays for each description, and for the instructions of each active skill.
const (
	longDescription  = 100
	longInstructions = 5000
	maxRepeats       = 100
)

var pinnedVersion = regexp.MustCompile(`^[1-9][0-9]{0,8}$`)

func (v *validator) skill(at *place, skill *Skill) {
	if strings.TrimSpace(skill.Description) == "" {
		v.errorf(at.field("description"), "is required: one sentence, by which a model chooses the skill")
	}
	if skill.Instructions == "" && skill.Sequence == nil {
		v.errorf(at.field("instructions"), "is required, unless the skill is a sequence")
	}
	if count := tokens.Estimate(skill.Description); count > longDescription {
		v.warnf(at.field("description"), "has about %d tokens, and is in every prompt; keep it under %d", count, longDescription)
	}
	if count := tokens.Estimate(skill.Instructions); count > longInstructions {
		v.warnf(at.field("instructions"), "has about %d tokens; keep it under %d, and move detail to references", count, longInstructions)
	}
	v.template(at.field("instructions"), skill.Instructions, scope{variables: []string{"input", "run", "previous"}})
	v.triggers(at.field("triggers"), skill.Triggers)
	for i, name := range skill.Tools {
		v.toolName(at.field("tools").item(i), name)
	}
	for i, name := range skill.Conflicts {
		v.refer(at.field("conflicts").item(i), name, KindSkill)
	}
	for i, reference := range skill.Sequence {
		v.skillName(at.field("sequence").item(i), reference)
	}
	for i, validator := range skill.Validators {
		v.outputValidator(at.field("validators").item(i), validator)
	}
	for name := range skill.References {
		if !safeReference(name) {
			v.errorf(at.field("references").field(name), "must be a path within the skill's folder, like references/rates.md")
		}
	}
	if skill.Model != "" {
		v.chatModel(at.field("model"), skill.Model)
		v.skillRunsOn(at.field("model"), skill.Name, skill.Model, map[string]bool{})
	} else if skill.Cases != nil {
		v.errorf(at.field("model"), "is required, to run the skill's cases")
	}
	for i, c := range skill.Cases {
		if c.Images != nil || c.Instructions != "" {
			v.errorf(at.field("cases").item(i), "a skill that runs alone gets no images or caller's instructions; give this case to an agent")
		}
	}
	v.cases(at.field("cases"), skill.Cases, skill.Tester())
}

func (v *validator) triggers(at *place, triggers Triggers) {
	for field, texts := range map[string][]string{"keywords": triggers.Keywords, "semantic": triggers.Semantic} {
		if i := slices.IndexFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" }); i >= 0 {
			v.errorf(at.field(field).item(i), "must not be empty")
		}
	}
	if triggers.Threshold > 1 {
		v.errorf(at.field("threshold"), "must be between 0 and 1")
	}
}

func (v *validator) outputValidator(at *place, validator Validator) {
	given := slices.DeleteFunc([]bool{validator.Schema != nil, validator.Expr != "", validator.JS != "", validator.Go != ""}, func(is bool) bool { return !is })
	if len(given) != 1 {
		v.errorf(at, "needs exactly one of schema, expr, js and go")
	}
	v.schema(at.field("schema"), validator.Schema)
	v.function(at.field("go"), validator.Go)
	v.script(at.field("js"), validator.JS)
	v.condition(at.field("expr"), validator.Expr, scope{variables: []string{"output", "input", "run"}})
}

func (v *validator) skillName(at *place, reference string) {
	name, version, pinned := strings.Cut(reference, "@")
	if v.refer(at, name, KindSkill); pinned && !pinnedVersion.MatchString(version) {
		v.errorf(at, "after @ comes a version's number, like %s@3", name)
	}
}

// skillRunsOn checks that the model can do what a skill and its sequence need.
func (v *validator) skillRunsOn(at *place, reference, model string, seen map[string]bool) {
	skill := v.set.Skills[SkillName(reference)]
	if skill == nil || seen[skill.Name] {
		return
	}
	seen[skill.Name] = true
	for _, candidate := range ModelsOf(v.set, model) {
		if len(skill.Tools) > 0 && !slices.Contains(candidate.Capabilities, "tools") {
			v.errorf(at, "%s lacks the capability tools, which skill %s needs", describeModel(candidate, model), skill.Name)
		}
	}
	for _, next := range skill.Sequence {
		v.skillRunsOn(at, next, model, seen)
	}
}

func (v *validator) agentSkills(at *place, agent *Agent) {
	if agent.Embedding != "" {
		if v.refer(at.field("embedding"), agent.Embedding, KindModel); v.set.Models[agent.Embedding] != nil && v.set.Models[agent.Embedding].Type != "embedding" {
			v.errorf(at.field("embedding"), "model %s is not of type embedding", agent.Embedding)
		}
	}
	bound := map[string]bool{}
	for i, reference := range agent.Skills {
		at, name := at.field("skills").item(i), SkillName(reference.Name)
		if v.skillName(at, reference.Name); bound[name] {
			v.errorf(at, "skill %s is bound twice", name)
		}
		bound[name] = true
		if skill := v.set.Skills[name]; skill != nil && skill.Triggers.Semantic != nil && agent.Embedding == "" {
			v.warnf(at, "the semantic triggers of %s do nothing until the agent names an `embedding` model", name)
		}
	}
	if flow := agent.Flow(v.set); flow != nil {
		for _, node := range flow.Nodes {
			for _, step := range node.Steps {
				for i, reference := range agent.Skills {
					if step.LLM != nil && step.LLM.Reply {
						v.skillRunsOn(at.field("skills").item(i), reference.Name, cmp.Or(step.LLM.Model, agent.Model), map[string]bool{})
					}
				}
			}
		}
	}
}

// cases checks the cases that an agent, or a skill's tester, runs.
func (v *validator) cases(at *place, cases []Case, agent *Agent) {
	afterRun := scope{variables: []string{"input", "run", "nodes", "output", "calls", "skills", "error"}, flow: agent.Flow(v.set)}
	named := map[string]bool{}
	for i, c := range cases {
		at := at.item(i)
		if named[c.Name] {
			v.errorf(at.field("name"), "an earlier case has this name")
		}
		named[c.Name] = true
		for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
			v.toolName(at.field("tools").field(name), name)
		}
		for j, call := range c.Calls {
			v.toolName(at.field("calls").item(j).field("tool"), call.Tool)
		}
		for j, expectation := range c.Expect {
			v.condition(at.field("expect").item(j), expectation, afterRun)
		}
		v.images(at.field("images"), c.Images)
		for j, turn := range c.Conversation {
			v.images(at.field("conversation").item(j).field("images"), turn.Images)
			if turn.User+turn.Assistant == "" && turn.Images == nil {
				v.errorf(at.field("conversation").item(j).field("user"), "is required")
			}
		}
		if c.Images != nil && c.Input == nil && c.Conversation != nil {
			v.errorf(at.field("images"), "go with the input, and there is none; put them in a turn of the conversation")
		}
		if last := len(c.Conversation) - 1; c.Input == nil && last >= 0 && c.Conversation[last].Assistant != "" {
			v.errorf(at.field("conversation").item(last), "leaves nothing to run; end with a user's message, or give an input")
		}
		if c.Repeats > maxRepeats || c.PassRate > 1 {
			v.errorf(at, "repeats is at most %d, and passRate between 0 and 1", maxRepeats)
		}
		if c.Judge != nil && cmp.Or(c.Judge.Model, agent.Model) == "" {
			v.errorf(at.field("judge").field("model"), "is required, since the agent has no model")
		} else if c.Judge != nil && c.Judge.Model != "" {
			v.chatModel(at.field("judge").field("model"), c.Judge.Model)
		}
	}
}

var imageURL = regexp.MustCompile(`^(https?://|data:image/[a-z]+;base64,)`)

func (v *validator) images(at *place, urls []string) {
	for i, url := range urls {
		if !imageURL.MatchString(url) {
			v.errorf(at.item(i), "an image is an http or https URL, or a data URL in base64, not %.60q", url)
		}
	}
}
