package plinth_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/plinth/plinth"
	"github.com/plinth/plinth/client"
	"github.com/plinth/plinth/plinthtest"
	"github.com/plinth/plinth/providers"
	"github.com/plinth/plinth/spec"
)

// models gives the examples two Models, small and large, for plinthtest's scripted model to play.
var models = plinth.Define(
	&spec.Provider{Meta: spec.Meta{Name: "local"}, Preset: "ollama"},
	&spec.Model{Meta: spec.Meta{Name: "small"}, Provider: "local", ID: "small", Capabilities: []string{"tools"}},
	&spec.Model{Meta: spec.Meta{Name: "large"}, Provider: "local", ID: "large"},
)

// This is a whole program: `go run . serve` serves, and `go run . apply` applies the agent.
// The other examples give their extensions to plinthtest instead, as a team's tests would.
func ExampleMain() {
	type text struct {
		Text string `json:"text"`
	}
	count := func(_ context.Context, in text) (int, error) { return len(strings.Fields(in.Text)), nil }

	plinth.Main(
		plinth.Tool("words.count", "Count the words of a text.", count, plinth.ReadOnly()),
		plinth.Define(&spec.Agent{Meta: spec.Meta{Name: "editor"}, Model: "chat", Tools: []string{"words"}}),
	)
}

func ExampleTool() {
	t, end := newExampleT() // stands for a test's own t
	defer end()

	type text struct {
		Text string `json:"text" jsonschema:"description=The text to count"`
	}
	count := func(_ context.Context, in text) (int, error) { return len(strings.Fields(in.Text)), nil }

	server := plinthtest.Start(t, plinthtest.Options{
		Extensions: []plinth.Extension{
			models,
			plinth.Tool("words.count", "Count the words of a text.", count, plinth.ReadOnly()),
			plinth.Define(&spec.Agent{Meta: spec.Meta{Name: "editor"}, Model: "small", Tools: []string{"words"}}),
		},
		Model: func(r plinthtest.Request) plinthtest.Reply {
			if results := r.ToolResults(); len(results) > 0 {
				return plinthtest.Reply{Text: "That has " + results[0] + " words."}
			}
			return plinthtest.Call("words.count", `{"text": "To be or not to be"}`)
		},
	})
	fmt.Println(server.Ask("editor", "How long is Hamlet's question?").Text())
	// Output: That has 6 words.
}

func ExampleStep() {
	t, end := newExampleT() // stands for a test's own t
	defer end()

	type input struct {
		Message string `json:"message"`
	}
	shout := func(_ context.Context, in input) (string, error) { return strings.ToUpper(in.Message), nil }
	flow := &spec.Flow{Nodes: map[string]*spec.Node{"loud": {Steps: []*spec.Step{{Code: &spec.CodeStep{Go: "shout"}}}}}}

	server := plinthtest.Start(t, plinthtest.Options{Extensions: []plinth.Extension{
		plinth.Step("shout", shout),
		plinth.Define(&spec.Agent{Meta: spec.Meta{Name: "crier"}, Graph: spec.GraphRef{Inline: flow}}),
	}})
	fmt.Println(server.Ask("crier", "Hear ye").Text())
	// Output: HEAR YE
}

// A real protocol would call its vendor, with target.PostJSON for example.
func ExampleProtocol() {
	t, end := newExampleT() // stands for a test's own t
	defer end()

	chat := func(_ context.Context, target *providers.Target, request providers.Request, stream providers.Stream) (providers.Reply, error) {
		stream.Text(target.Model.ID + " heard: " + request.Messages[len(request.Messages)-1].Text)
		return providers.Reply{Finish: providers.FinishStop}, nil
	}

	server := plinthtest.Start(t, plinthtest.Options{Extensions: []plinth.Extension{
		plinth.Protocol("echo", providers.Protocol{Chat: chat}),
		plinth.Define(
			&spec.Provider{Meta: spec.Meta{Name: "own"}, Go: "echo", BaseURL: "http://127.0.0.1"},
			&spec.Model{Meta: spec.Meta{Name: "chat"}, Provider: "own", ID: "echo-1"},
			&spec.Agent{Meta: spec.Meta{Name: "parrot"}, Model: "chat"},
		),
	}})
	fmt.Println(server.Ask("parrot", "Hello").Text())
	// Output: echo-1 heard: Hello
}

func ExampleRouting() {
	t, end := newExampleT() // stands for a test's own t
	defer end()

	lawToLast := func(_ context.Context, call providers.Call, models []string) ([]string, error) {
		if strings.Contains(fmt.Sprint(call.Input), "contract") {
			slices.Reverse(models)
		}
		return models, nil
	}

	server := plinthtest.Start(t, plinthtest.Options{
		Extensions: []plinth.Extension{
			models,
			plinth.Routing("lawToLast", lawToLast),
			plinth.Define(
				&spec.ModelRoute{Meta: spec.Meta{Name: "chat"}, Go: "lawToLast", Rules: []spec.RouteRule{{Models: []string{"small", "large"}}}},
				&spec.Agent{Meta: spec.Meta{Name: "desk"}, Model: "chat"},
			),
		},
		Model: func(r plinthtest.Request) plinthtest.Reply { return plinthtest.Reply{Text: "I am " + r.Model + "."} },
	})
	fmt.Println(server.Ask("desk", "Hello").Text())
	fmt.Println(server.Ask("desk", "Read this contract").Text())
	// Output:
	// I am small.
	// I am large.
}

func ExampleContext() {
	t, end := newExampleT() // stands for a test's own t
	defer end()

	lastExchange := func(_ context.Context, history []providers.Message, _ string) ([]providers.Message, error) {
		return history[max(0, len(history)-2):], nil
	}

	server := plinthtest.Start(t, plinthtest.Options{
		Extensions: []plinth.Extension{
			models,
			plinth.Context("lastExchange", lastExchange),
			plinth.Define(&spec.Agent{Meta: spec.Meta{Name: "desk"}, Model: "small", Context: spec.Context{Go: "lastExchange"}}),
		},
		Model: func(r plinthtest.Request) plinthtest.Reply {
			return plinthtest.Reply{Text: "I remember from " + r.Messages[0].Text + " on."}
		},
	})
	for _, message := range []string{"one", "two", "three"} {
		if run, err := server.Run(t.Context(), client.Request{Agent: "desk@dev", Input: client.Message(message), Conversation: "c"}); err == nil {
			fmt.Println(run.Text())
		}
	}
	// Output:
	// I remember from one on.
	// I remember from one on.
	// I remember from two on.
}

func ExampleBeforeRun() {
	t, end := newExampleT() // stands for a test's own t
	defer end()

	needsUser := func(_ context.Context, run plinth.Run, _ json.RawMessage) error {
		if run.User == "" {
			return errors.New("please sign in first")
		}
		return nil
	}

	server := plinthtest.Start(t, plinthtest.Options{Extensions: []plinth.Extension{
		models, plinth.BeforeRun(needsUser), plinth.Define(&spec.Agent{Meta: spec.Meta{Name: "desk"}, Model: "small"}),
	}})
	_, err := server.Run(t.Context(), client.Request{Agent: "desk@dev", Input: client.Message("Hello")})
	if refusal, refused := errors.AsType[*client.Error](err); refused {
		fmt.Println(refusal.Code, refusal.Message)
	}
	// Output: FORBIDDEN please sign in first
}
