package engine_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/scripted"
)

func TestExactlyOneDecisionWins(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	other := w.secondServer()
	w.agent("gates", `
graph:
  nodes:
    pay:
      steps:
        - tool: {name: shop.charge}
        - approval: {message: first}
        - tool: {name: shop.charge}
        - approval: {message: second}`)
	r := w.run("gates", `{}`)
	require.Equal(t, "WAITING", r.Status)
	first := r.WaitingFor[0].ID

	errs := make([]error, 20)
	var all sync.WaitGroup
	for i := range errs {
		all.Go(func() { errs[i] = []*world{w, other}[i%2].decide("approve", first) })
	}
	all.Wait()
	conflicts := 0
	for _, err := range errs {
		if err != nil {
			require.True(t, fault.Is(err, fault.Conflict), err)
			conflicts++
		}
	}
	require.Equal(t, 19, conflicts)
	require.True(t, fault.Is(w.decide("approve", first), fault.Conflict))

	r = w.get(r.ID)
	require.Equal(t, "WAITING", r.Status)
	require.Equal(t, "second", r.WaitingFor[0].Message)
	require.Equal(t, 2, w.calls("charge"))
	require.NoError(t, other.decide("reject", r.ID))
	require.Equal(t, "REJECTED", w.get(r.ID).Error.Code)
}

func TestADecisionReachesARunThatIsBusy(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	other, release := w.secondServer(), w.hold("look")
	w.agent("both", `
graph:
  nodes:
    a: {steps: [{approval: {message: a}}, {tool: {name: shop.look}}]}
    b: {steps: [{approval: {message: b}}, {tool: {name: shop.charge}}]}`)
	r := w.run("both", `{}`)
	require.Len(t, r.WaitingFor, 2)
	require.ErrorContains(t, w.decide("approve", r.ID), "several")
	waits := map[string]string{}
	for _, wait := range r.WaitingFor {
		waits[wait.Message] = wait.ID
	}
	const approve = `mutation($id: ID!) { approve(id: $id) { id } }`
	require.NoError(t, w.Do(approve, start{"id": waits["a"]}, nil))
	eventually(t, func() bool { return w.calls("look") == 1 })
	require.NoError(t, other.Do(approve, start{"id": waits["b"]}, nil))
	eventually(t, func() bool { return w.calls("charge") == 1 })
	release()
	require.Equal(t, "SUCCEEDED", w.ended(r.ID).Status)
}

func TestOnlyTheNamedRolesDecide(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.agent("default", `graph: {nodes: {a: {steps: [{approval: {message: ok}}]}}}`)
	w.agent("named", `graph: {nodes: {a: {steps: [{approval: {message: ok, roles: [developer]}}]}}}`)
	app := w.as("APP")
	id := app.start(start{"agent": "default@dev", "wait": true}).ID
	for _, caller := range []*world{app, w.as("VIEWER"), w.as("DEVELOPER")} {
		require.True(t, fault.Is(caller.decide("approve", id), fault.Forbidden))
	}
	require.NoError(t, w.as("REVIEWER").decide("approve", id))
	require.JSONEq(t, `{"approved":true,"by":"reviewer","comment":""}`, string(w.get(id).Output))

	id = w.run("named", `{}`).ID
	require.True(t, fault.Is(w.decide("approve", id), fault.Forbidden))
	require.NoError(t, w.as("DEVELOPER").decide("approve", id))
}

func TestWaitsTimeOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.agent("late", `
graph:
  nodes:
    lenient: {steps: [{approval: {message: ok, timeout: 50ms, onReject: continue}}]}
    strict: {onError: continue, steps: [{approval: {message: ok, timeout: 50ms}}]}
    question: {onError: continue, steps: [{ask: {message: who, timeout: 50ms}}]}
  output: ["${{ nodes.lenient.output.approved }}", "${{ nodes.strict.error.code }}", "${{ nodes.question.error.code }}"]`)
	r := w.ended(w.run("late", `{}`).ID)
	require.JSONEq(t, `[false,"TIMEOUT","TIMEOUT"]`, string(r.Output))
	var waits []string
	for _, s := range r.Spans {
		if strings.Contains(string(s.Attributes), "waitID") {
			waits = append(waits, s.Status)
		}
	}
	require.Equal(t, []string{"FAILED", "FAILED", "FAILED"}, waits)
}

func TestAFailureWithdrawsTheWaitsBesideIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.agent("pair", `
graph:
  nodes:
    a: {steps: [{approval: {message: a}}]}
    b: {steps: [{approval: {message: b}}]}`)
	r := w.run("pair", `{}`)
	require.NoError(t, w.decide("reject", r.WaitingFor[0].ID))
	require.True(t, fault.Is(w.decide("approve", r.WaitingFor[1].ID), fault.Conflict))
	for _, s := range w.ended(r.ID).Spans {
		require.Contains(t, []string{"SUCCEEDED", "FAILED", "CANCELED"}, s.Status, s.Name)
	}
}

func TestAWaitNotifiesASignedWebhook(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	bodies := make(chan string, 1)
	verifier, err := standardwebhooks.NewWebhookRaw([]byte("the-signing-key"))
	require.NoError(t, err)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := verifier.Verify(body, r.Header); err != nil {
			body = []byte(err.Error())
		}
		bodies <- string(body)
	}))
	t.Cleanup(receiver.Close)
	require.NoError(t, w.Do(`mutation { setSecret(name: "hook", value: "the-signing-key") { id } }`, nil, nil))
	w.agent("notify", `graph: {nodes: {a: {steps: [{approval: {message: please, notify: {url: "`+receiver.URL+`", secret: hook}}}]}}}`)
	r := w.run("notify", `{}`)
	require.Contains(t, <-bodies, `"waitID":"`+r.WaitingFor[0].ID+`"`)
}

func TestAModelsCallWaitsForApprovalAndForAnswers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.model(func(r scripted.Request) scripted.Reply {
		_, mayAsk := r.Tool("user.ask")
		switch results := r.ToolResults(); {
		case !mayAsk:
			return scripted.Reply{Text: "no one to ask"}
		case len(results) == 0:
			return scripted.Call("user.ask", `{"question":"Which order?"}`)
		case len(results) == 1:
			return scripted.Call("shop.refund", `{"order":"`+results[0]+`"}`)
		default:
			return scripted.Reply{Text: results[1]}
		}
	})
	w.agent("clerk", "")
	for decision, want := range map[string]string{"approve": "done", "reject": "Error (REJECTED)"} {
		r := w.run("clerk", `{"message":"refund"}`)
		require.Equal(t, "Which order?", r.WaitingFor[0].Message)
		require.NoError(t, w.Do(`mutation($id: ID!) { answer(id: $id, text: "A1", wait: true) { id } }`, start{"id": r.ID}, nil))
		require.JSONEq(t, `{"tool":"shop.refund","arguments":{"order":"A1"}}`, string(w.get(r.ID).WaitingFor[0].Detail))
		require.NoError(t, w.decide(decision, r.ID))
		require.Contains(t, string(w.get(r.ID).Output), want)
	}
	require.Equal(t, 1, w.calls("refund"))
	require.JSONEq(t, `"no one to ask"`, string(w.start(start{"agent": "clerk@dev", "interactive": false, "wait": true}).Output))
}

func TestACallAfterAnUnknownOutcomeWaitsForAPerson(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "policy: {timeout: 500ms}")
	release := w.hold("charge")
	w.model(func(r scripted.Request) scripted.Reply {
		if results := r.ToolResults(); len(results) == 2 {
			return scripted.Reply{Text: strings.Join(results, "|")}
		}
		return scripted.Call("shop.charge", `{}`)
	})
	w.agent("eager", "")
	r := w.run("eager", `{"message":"pay"}`)
	require.Contains(t, r.WaitingFor[0].Message, "may have taken effect")
	require.Equal(t, 1, w.calls("charge"))
	release()
	require.NoError(t, w.decide("approve", r.ID))
	require.Regexp(t, `may have taken effect.*\|done`, string(w.get(r.ID).Output))
}
