package plinth_test

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth"
	"github.com/plinth/plinth/client"
	"github.com/plinth/plinth/internal/servertest"
	"github.com/plinth/plinth/plinthtest"
	"github.com/plinth/plinth/providers"
	"github.com/plinth/plinth/spec"
)

func extended(t *testing.T, definitions string, extensions ...plinth.Extension) (*servertest.Server, *client.Client) {
	t.Helper()
	server := servertest.Start(t, func(config *plinth.Config) { config.Extensions = extensions })
	server.Apply(definitions)
	api, err := client.New(server.URL, server.Key)
	require.NoError(t, err)
	return server, api
}

func TestATeamsProtocolAndStrategiesShapeAModelCall(t *testing.T) {
	t.Parallel()
	echo := providers.Protocol{Chat: func(_ context.Context, target *providers.Target, request providers.Request, stream providers.Stream) (providers.Reply, error) {
		stream.Text(target.Model.ID + ":")
		for _, message := range request.Messages {
			stream.Text(" " + strings.Fields(message.Text)[0])
		}
		return providers.Reply{Finish: providers.FinishStop, Usage: providers.Usage{Input: 3, Output: 4}}, nil
	}}
	ended := make(chan string, 10)
	server, api := extended(t, `
- {kind: Provider, name: own, go: echo, baseURL: "http://127.0.0.1"}
- {kind: Model, name: a, provider: own, id: a}
- {kind: Model, name: b, provider: own, id: b}
- {kind: ModelRoute, name: route, go: last, rules: [{models: [a, b]}]}
- {kind: Agent, name: talk, model: route, context: {go: first}}`,
		plinth.Protocol("echo", echo),
		plinth.Routing("last", func(_ context.Context, call providers.Call, models []string) ([]string, error) {
			if call.Input.(map[string]any)["message"] == "stray" {
				return []string{"c"}, nil
			}
			slices.Reverse(models)
			return models, nil
		}),
		plinth.Context("first", func(_ context.Context, history []providers.Message, _ string) ([]providers.Message, error) {
			return history[:min(2, len(history))], nil
		}),
		plinth.AfterRun(func(context.Context, plinth.Run, plinth.Result) { panic("on purpose") }),
		plinth.AfterRun(func(_ context.Context, run plinth.Run, result plinth.Result) {
			ended <- fmt.Sprint(run.User, " ", result.Status, " ", result.OutputTokens, " ", result.Err != nil)
		}),
	)
	say := func(message string) *client.Run {
		run, err := api.Run(t.Context(), client.Request{Agent: "talk@dev", Input: client.Message(message), User: "ada", Conversation: "c"})
		require.NoError(t, err)
		return run
	}
	for _, turn := range [][2]string{{"one", "b: one"}, {"two", "b: one b: two"}, {"three", "b: one b: three"}} {
		require.Equal(t, turn[1], say(turn[0]).Text())
		require.Equal(t, "ada SUCCEEDED 4 false", <-ended)
	}
	require.Contains(t, say("stray").Error.Message, "must choose among [a b]")
	require.Equal(t, "ada FAILED 0 true", <-ended)

	var out struct {
		Diff struct{ Problems spec.Problems }
	}
	server.Must(`query($files: [DefinitionFile!]!) { diff(input: {files: $files}) { problems { message } } }`, map[string]any{"files": []spec.File{{Content: `
- {kind: Provider, name: p, go: eccho, baseURL: "http://127.0.0.1"}
- {kind: ModelRoute, name: r, go: lasst, rules: [{models: [a]}]}
- {kind: Agent, name: x, model: a, context: {go: firsst}}`}}}, &out)
	require.Regexp(t, `(?s)Go protocol.*echo.*Go routing strategy.*last.*Go context strategy.*first`, out.Diff.Problems.String())
}

type payment struct {
	Cents int64    `json:"cents" jsonschema:"minimum=1"`
	Fault string   `json:"fault,omitzero"`
	Next  *payment `json:"next,omitzero"`
}

func TestAGoToolKeepsTheRuleOnSideEffects(t *testing.T) {
	t.Parallel()
	var (
		mu   sync.Mutex
		keys []string
	)
	pay := func(ctx context.Context, p payment) (payment, error) {
		mu.Lock()
		keys = append(keys, plinth.RunOf(ctx).IdempotencyKey)
		mu.Unlock()
		switch p.Fault {
		case "declined":
			return p, errors.New("declined")
		case "lost":
			return p, fmt.Errorf("no answer: %w", plinth.ErrOutcomeUnknown)
		case "hangs":
			<-ctx.Done()
			return p, ctx.Err()
		case "panics":
			panic("on purpose")
		}
		return p, nil
	}
	const agent = `{kind: Agent, name: %s, graph: {nodes: {n: {retry: {max: 1, backoff: 1ms}, steps: [{tool: {name: bank.%[1]s, args: "${{ input }}"}}]}}}}`
	server, api := extended(t, "- "+fmt.Sprintf(agent, "pay")+"\n- "+fmt.Sprintf(agent, "save"),
		plinth.Tool("bank.pay", "Pays.", pay, plinth.Timeout(10*time.Millisecond)), plinth.Tool("bank.save", "Saves.", pay, plinth.Idempotent()))
	call := func(agent string, input payment) (*client.Run, []string) {
		run, err := api.Run(t.Context(), client.Request{Agent: agent + "@dev", Input: input})
		require.NoError(t, err)
		mu.Lock()
		defer mu.Unlock()
		made := keys
		keys = nil
		return run, made
	}

	run, _ := call("pay", payment{Cents: 1<<53 + 1, Next: &payment{Cents: 2}})
	require.Equal(t, `{"cents":9007199254740993,"next":{"cents":2}}`, run.Text())
	server.Must(`mutation($id: ID!) { replayRun(input: {runID: $id, wait: true}) { id } }`, map[string]any{"id": run.ID}, nil)
	run, made := call("pay", payment{})
	require.Equal(t, "INVALID_ARGUMENTS", run.Error.Code)
	require.Empty(t, made, "neither the replay nor invalid arguments reach the tool")

	for fault, calls := range map[string]int{"declined": 2, "lost": 1, "hangs": 1, "panics": 1} {
		run, made := call("pay", payment{Cents: 1, Fault: fault})
		require.Len(t, made, calls, fault)
		require.Equal(t, calls == 1, run.Error.OutcomeUnknown, fault)
	}
	_, made = call("save", payment{Cents: 1, Fault: "lost"})
	require.NotEmpty(t, made[0])
	require.Equal(t, []string{made[0], made[0]}, made)
}

func TestAnExtensionThatIsNotValidStopsTheStart(t *testing.T) {
	t.Parallel()
	pay := func(context.Context, payment) (bool, error) { return true, nil }
	for message, extensions := range map[string][]plinth.Extension{
		"such as orders.search": {plinth.Tool("pay", "", pay)},
		"that is not built in":  {plinth.Tool("time.travel", "", pay)},
		"must take a struct":    {plinth.Tool("bank.pay", "", func(context.Context, string) (bool, error) { return true, nil })},
		"a name of its own":     {plinth.Step("pay", pay), plinth.Step("pay", pay)},
		"give a pointer to one": {plinth.Define(spec.Agent{})},
	} {
		_, err := plinth.Open(t.Context(), plinth.Config{Extensions: extensions})
		require.ErrorContains(t, err, message)
	}
}

func TestTheParallelExampleReviewsAtOnceAndWaitsForApproval(t *testing.T) {
	t.Parallel()
	var reviewers sync.WaitGroup
	reviewers.Add(3)
	server := plinthtest.Start(t, plinthtest.Options{Paths: []string{"examples/parallel"}, Model: func(r plinthtest.Request) plinthtest.Reply {
		if strings.HasPrefix(r.System(), "Rewrite") {
			return plinthtest.Reply{Text: "Our kettle is quick. " + r.LastUser()[strings.Index(r.LastUser(), "Tone:"):]}
		}
		// No reviewer answers until all three have been asked.
		reviewers.Done()
		reviewers.Wait()
		if strings.Contains(r.System(), "rude") {
			return plinthtest.Reply{Status: 400}
		}
		return plinthtest.Reply{Text: "fine"}
	}})
	run := server.Ask("announce", "Ours is the fastest kettle ever.")
	require.Equal(t, "WAITING", run.Status)
	require.Contains(t, run.WaitingFor[0].Message, "Publish this? Our kettle is quick. Tone: not reviewed")
	run, err := server.Approve(t.Context(), run.ID, "")
	require.NoError(t, err)
	require.Contains(t, run.Text(), "Our kettle is quick.")
}

func TestATeamsTestsCanAddDocuments(t *testing.T) {
	t.Parallel()
	server := plinthtest.Start(t, plinthtest.Options{Extensions: []plinth.Extension{plinth.Define(&spec.KnowledgeBase{Meta: spec.Meta{Name: "policies"}})}})
	server.Command("knowledge", "add", "policies", "examples/support/policies/warranty.md")
	require.Contains(t, server.Command("knowledge", "search", "policies", "warranty"), "warranty.md")
}

func TestTheClientFollowsARunAcrossALostConnection(t *testing.T) {
	t.Parallel()
	more := make(chan struct{})
	server := plinthtest.Start(t, plinthtest.Options{
		Paths: []string{"examples/parallel"},
		Model: func(plinthtest.Request) plinthtest.Reply {
			return plinthtest.Reply{Text: "All ", Hold: more, Rest: "fine."}
		},
	})
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
	defer proxy.Close()
	api, err := client.New(proxy.URL, server.Key)
	require.NoError(t, err)

	run, err := api.Start(t.Context(), client.Request{Agent: "facts@dev", Input: client.Message("Water is wet.")})
	require.NoError(t, err)
	var reply, status string
	interrupt := sync.OnceFunc(func() {
		proxy.CloseClientConnections()
		close(more)
	})
	for event, err := range api.Events(t.Context(), run.ID) {
		require.NoError(t, err)
		if reply, status = reply+event.Text, event.Status; event.Type == "RESET" {
			reply = ""
		} else {
			interrupt()
		}
	}
	require.Equal(t, []string{"All fine.", "SUCCEEDED"}, []string{reply, status})
	require.NoError(t, api.Rate(t.Context(), run.ID, 1))
	_, err = api.Upload(t.Context(), "ada", []byte("GIF89a"))
	require.NoError(t, err)
	_, err = api.Get(t.Context(), "run_unknown")
	refusal, _ := errors.AsType[*client.Error](err)
	require.Equal(t, "NOT_FOUND", refusal.Code)
}
