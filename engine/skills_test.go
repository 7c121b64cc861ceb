package engine_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/scripted"
)

var skillHeading = regexp.MustCompile(`# Skill: (\S+)`)

// nameSkills answers with the skills whose bodies are in the prompt.
func nameSkills(r scripted.Request) scripted.Reply {
	names := []string{"active:"}
	for _, match := range skillHeading.FindAllStringSubmatch(r.System(), -1) {
		names = append(names, match[1])
	}
	return scripted.Reply{Text: strings.Join(names, " ")}
}

func (w *world) skill(name, rest string) {
	w.t.Helper()
	w.Apply("kind: Skill\nname: " + name + "\ndescription: About " + name + ".\n" + rest)
}

func (w *world) say(agent, message string) result {
	w.t.Helper()
	input, err := json.Marshal(start{"message": message})
	require.NoError(w.t, err)
	return w.run(agent, string(input))
}

func TestKeywordsPrioritiesConflictsAndTheCap(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.model(nameSkills)
	w.skill("late", "instructions: x\ntriggers: {keywords: [late, not arrived, 没发货]}")
	w.skill("refund", "instructions: x\npriority: 5\nconflicts: [late]\ntriggers: {keywords: [refund]}")
	w.skill("gift", "instructions: x\npriority: 1\ntriggers: {keywords: [gift]}")
	w.skill("wrap", "instructions: x\ntriggers: {keywords: [wrap]}")
	w.skill("tone", "instructions: x\nconflicts: [wrap]")
	w.agent("shop", "maxSkills: 2\nskills: [late, wrap, gift, refund]")
	w.agent("polite", "maxSkills: 1\nskills: [wrap, gift, {name: tone, required: true}]")
	for _, c := range [][3]string{
		{"shop", "a template, lately", ""}, {"shop", "It is LATE!", " late"}, {"shop", "NOT\n arrived", " late"},
		{"shop", "订单还没发货呢", " late"}, {"shop", "订单ｌａｔｅ了", " late"},
		{"shop", "late, so refund", " refund"}, {"shop", "wrap the gift or refund", " refund gift"},
		{"polite", "hello", " tone"}, {"polite", "wrap", " tone"}, {"polite", "gift", " tone gift"},
	} {
		require.JSONEq(t, `"active:`+c[2]+`"`, string(w.say(c[0], c[1]).Output), c[1])
	}
	require.JSONEq(t, `{"skills":[
		{"skill":"refund","version":1,"reason":"keyword","detail":"refund"},
		{"skill":"late","version":1,"reason":"keyword","detail":"late","refused":"it conflicts with refund"}]}`,
		string(w.say("shop", "late refund").named("skills", "activation")[0].Attributes))

	w.agent("reader", `
skills: [late]
graph: {nodes: {a: {steps: [{id: found, set: late}, {llm: {prompt: "${{ steps.found.output }}", reply: true}}]}}}`)
	require.JSONEq(t, `"active:"`, string(w.say("reader", "hello").Output), "only the user's message triggers a skill")
}

func TestSemanticTriggers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.model(nameSkills)
	var embedded atomic.Int32
	vendor := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.Input[0] == "outage" {
			http.Error(out, `{"error":{"message":"no"}}`, http.StatusUnauthorized)
			return
		}
		var data []start
		for i, text := range request.Input {
			embedded.Add(1)
			data = append(data, start{"index": i, "embedding": []float32{float32(strings.Count(text, "parcel")), 0.3}})
		}
		_ = json.NewEncoder(out).Encode(start{"data": data})
	}))
	t.Cleanup(vendor.Close)
	w.apply("{kind: Provider, name: vectors, protocol: openai, baseURL: '%s'}\n---\n{kind: Model, name: embed, provider: vectors, id: e, type: embedding}", vendor.URL)
	w.skill("late", "instructions: x\ntriggers: {semantic: [where is my parcel]}")
	w.agent("shop", "embedding: embed\nskills: [late]")
	require.JSONEq(t, `"active: late"`, string(w.say("shop", "no parcel yet").Output))
	require.JSONEq(t, `"active:"`, string(w.say("shop", "hello").Output))
	require.EqualValues(t, 3, embedded.Load(), "samples are embedded once")
	r := w.say("shop", "outage")
	require.JSONEq(t, `"active:"`, string(r.Output))
	require.Contains(t, string(r.named("skills", "activation")[0].Attributes), "semanticTriggersSkipped")
}

func TestAModelLoadsASkillAndGainsItsToolsAndReferences(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.model(func(r scripted.Request) scripted.Reply {
		switch results := r.ToolResults(); len(results) {
		case 0:
			if strings.Contains(r.System(), "the secret body") || !strings.Contains(r.System(), "- pay: About pay.") {
				return scripted.Reply{Text: "the wrong prompt"}
			}
			return scripted.Call("shop.refund", `{}`)
		case 1:
			return scripted.Call("skill.use", `{"name":"pay"}`)
		case 2:
			return scripted.Call("skill.read", `{"skill":"pay","path":"rates.md"}`)
		case 3:
			return scripted.Call("shop.refund", `{}`)
		default:
			return scripted.Reply{Text: strings.Join([]string{results[0][:20], results[2], results[3], nameSkills(r).Text}, "|")}
		}
	})
	w.skill("pay", "instructions: the secret body\ntools: [shop.refund]\nreferences: {rates.md: five percent}")
	w.Apply("kind: Agent\nname: clerk\nmodel: small\nskills: [pay]")
	id := w.say("clerk", "hello").ID
	require.NoError(t, w.decide("approve", id), "the skill is still active when the run resumes")
	r := w.get(id)
	require.JSONEq(t, `"Error (UNKNOWN_TOOL)|five percent|done|active: pay"`, string(r.Output))
	require.Contains(t, string(r.named("skill.use", "call")[0].Attributes), `"reason":"model"`)
	require.Equal(t, 1, w.calls("refund"))
}

func TestValidatorsSendFailuresBackAndHoldTextBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.model(func(r scripted.Request) scripted.Reply {
		if strings.Contains(r.LastUser(), "Name the order.") && r.Messages[1].Text != "stubborn" {
			return scripted.Reply{Text: "A1024 is on its way"}
		}
		return scripted.Reply{Text: "it is on its way"}
	})
	for _, validator := range []string{
		`{expr: 'output.matches("A[0-9]{4}")', message: Name the order.}`,
		`{js: 'return /A\d{4}/.test(output) || "Name the order."'}`,
		`{go: namesOrder, message: Name the order.}`,
	} {
		w.skill("late", "instructions: x\nvalidators: ["+validator+"]")
		w.agent("shop", "skills: [{name: late, required: true}]")
		var seen []event
		for e := range w.subscribe(w.start(start{"agent": "shop@dev"}).ID, 0) {
			seen = append(seen, e)
			require.NotContains(t, e.Text, "it ")
		}
		require.Equal(t, "A1024 is on its way", replyOf(seen), validator)

		r := w.say("shop", "stubborn")
		require.Equal(t, "VALIDATION_FAILED", r.Error.Code)
		require.Len(t, r.named("late", "validation"), 3)
		require.Empty(t, replyOf(w.events(r.ID, 0)))
	}
}

func TestASequenceRunsInOrderAndItsParentValidatesTheEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.model(func(r scripted.Request) scripted.Reply {
		switch system := r.System(); {
		case strings.Contains(system, "Find A1"):
			return scripted.Reply{Text: "found"}
		case !strings.Contains(system, "Report found on A1"):
			return scripted.Reply{Text: system}
		case strings.Contains(r.LastUser(), "not valid"):
			return scripted.Reply{Text: `{"days": 2}`}
		}
		return scripted.Reply{Text: `{"days": -1}`}
	})
	w.skill("find", "instructions: Find ${{ input.message }}")
	w.skill("report", "instructions: Report ${{ previous }} on ${{ input.message }}")
	w.skill("both", "sequence: [find, report]\ntriggers: {keywords: [A1]}\nvalidators: [{schema: {type: object, required: [days]}}, {expr: output.days > 0}]")
	w.agent("stepped", "graph: {nodes: {a: {steps: [{skill: {name: both}}]}}}")
	w.agent("triggered", "skills: [both]")
	for _, agent := range []string{"stepped", "triggered"} {
		r := w.say(agent, "A1")
		require.JSONEq(t, `{"days":2}`, string(r.Output), agent)
		require.Len(t, r.named("find", "subskill"), 1)
		require.Len(t, r.named("report", "activation"), 1)
	}
}

func TestAModelsToolLimitKeepsAskingAndSkills(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.model(func(r scripted.Request) scripted.Reply {
		var names []string
		for _, name := range []string{"shop.look", "shop.charge", "skill.use", "user.ask"} {
			if _, offered := r.Tool(name); offered {
				names = append(names, name)
			}
		}
		return scripted.Reply{Text: strings.Join(names, " ")}
	})
	w.skill("late", "instructions: x")
	for limit, offered := range map[int]string{1: "shop.look", 3: "shop.look skill.use user.ask"} {
		w.apply(`[{kind: Model, name: small, provider: local, id: small, capabilities: [tools], maxTools: %d},
			{kind: Agent, name: few, model: small, skills: [late], tools: [shop.look, shop.charge]}]`, limit)
		require.JSONEq(t, `"`+offered+`"`, string(w.say("few", "hi").Output))
	}
}
