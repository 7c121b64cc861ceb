// Package plinthtest runs a team's agents in its own Go tests: on a real server and a
// real PostgreSQL, with a scripted model in the place of every vendor.
//
// The database is a fresh one on the server at PLINTH_TEST_DATABASE_URL, which needs
// pgvector. Without that variable, a private PostgreSQL is started as `plinth serve` would.
package plinthtest

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth"
	"github.com/plinth/plinth/client"
	"github.com/plinth/plinth/internal/cli"
	"github.com/plinth/plinth/internal/extension"
	"github.com/plinth/plinth/internal/scripted"
	"github.com/plinth/plinth/internal/servertest"
	"github.com/plinth/plinth/spec"
)

const pollEvery = 20 * time.Millisecond

type (
	// Request is what the model was asked: see its System, LastUser, ToolResults and Tool.
	Request = scripted.Request
	// Reply is the model's answer: Text, ToolCalls, or a failure by Status or Error.
	Reply = scripted.Reply
	// ToolCall is one call in a Reply.
	ToolCall = scripted.ToolCall
)

// Call is a reply that calls one tool, with arguments in JSON.
func Call(tool, arguments string) Reply { return scripted.Call(tool, arguments) }

// Options say what a test server has.
type Options struct {
	// Extensions are those that the team's main gives to plinth.Main.
	Extensions []plinth.Extension
	// Paths are files and folders of definitions, as for `plinth apply -f`.
	Paths []string
	// Vars has the values of {var: NAME}, and Secrets those of {secret: NAME}.
	Vars    map[string]any
	Secrets map[string]string
	// Model answers for every Provider's chat models, concurrently, so that no vendor is
	// called and no vendor's key is needed. If it is nil, the Providers stay as they are.
	Model func(Request) Reply
}

// Server is a running server with the definitions on dev, and its admin's client.
type Server struct {
	*client.Client
	URL, Key string
	t        testing.TB
}

// Start serves until the test ends. It fails the test if a definition is not valid.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	files := definitions(t, options)
	server := servertest.Start(t, func(config *plinth.Config) { config.Extensions = options.Extensions })
	for name, value := range options.Secrets {
		server.Must(`mutation($name: String!, $value: String!) { setSecret(name: $name, value: $value) { name } }`, map[string]any{"name": name, "value": value}, nil)
	}
	server.ApplyFiles(files...)
	api, err := client.New(server.URL, server.Key)
	require.NoError(t, err)
	return &Server{Client: api, URL: server.URL, Key: server.Key, t: t}
}

func definitions(t testing.TB, options Options) (files []spec.File) {
	t.Helper()
	set, err := extension.Gather(options.Extensions)
	require.NoError(t, err)
	read, err := spec.ReadPaths(options.Paths)
	require.NoError(t, err)
	bundle := spec.Load(append(read, set.Files...), options.Vars)
	problems := bundle.Validate(set.Environment())
	require.False(t, problems.Failed(), problems.String())

	var modelURL string
	if options.Model != nil {
		model := httptest.NewServer(scripted.New(options.Model))
		t.Cleanup(model.Close)
		modelURL = model.URL
	}
	for key, definition := range bundle.Definitions {
		if provider, is := definition.(*spec.Provider); is && modelURL != "" {
			definition = &spec.Provider{Meta: provider.Meta, BaseURL: modelURL, Scripted: true}
		}
		text, err := spec.Format(definition)
		require.NoError(t, err)
		files = append(files, spec.File{Path: key.String(), Content: text})
	}
	return files
}

// RunCases runs the cases of a definition, such as Agent/support, and fails the test for each that does not pass.
func (s *Server) RunCases(subject string) {
	s.t.Helper()
	var data struct {
		Suite struct {
			ID, Status string
			Results    []struct {
				Name, Status string
				Candidate    struct{ Failures []string }
			}
		}
	}
	const fields = `{ id status results { name status candidate { failures } } }`
	err := s.Do(s.t.Context(), `mutation($subject: String!) { suite: startTests(subject: $subject) `+fields+` }`, map[string]any{"subject": subject}, &data)
	for ; err == nil && data.Suite.Status == "RUNNING"; time.Sleep(pollEvery) {
		err = s.Do(s.t.Context(), `query($id: ID!) { suite(id: $id) `+fields+` }`, map[string]any{"id": data.Suite.ID}, &data)
	}
	require.NoError(s.t, err)
	for _, result := range data.Suite.Results {
		if result.Status != "PASSED" {
			s.t.Errorf("%s, case %q: %s: %s", subject, result.Name, result.Status, strings.Join(result.Candidate.Failures, "; "))
		}
	}
	require.Equal(s.t, "PASSED", data.Suite.Status, subject)
}

// Command runs the plinth command against the server, as in Command("knowledge", "add", "policies", "docs"),
// and returns its standard output. It fails the test if the command fails.
func (s *Server) Command(args ...string) string {
	s.t.Helper()
	var stdout, stderr strings.Builder
	env := map[string]string{"PLINTH_URL": s.URL, "PLINTH_API_KEY": s.Key}
	code := cli.Run(s.t.Context(), cli.Env{
		Args: args, Stdin: strings.NewReader(""), Stdout: &stdout, Stderr: &stderr, Getenv: func(name string) string { return env[name] },
	})
	require.Zero(s.t, code, "plinth %s:\n%s%s", strings.Join(args, " "), &stdout, &stderr)
	return stdout.String()
}

// Ask sends a message to an agent on dev, and returns when the run has ended or waits for a person.
func (s *Server) Ask(agent, message string) *client.Run {
	s.t.Helper()
	run, err := s.Run(s.t.Context(), client.Request{Agent: agent + "@dev", Input: client.Message(message)})
	require.NoError(s.t, err)
	return run
}
