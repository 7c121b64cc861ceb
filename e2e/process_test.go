package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/localdb"
)

const (
	// patience only ends a test that would hang.
	patience  = 90 * time.Second
	pollEvery = 25 * time.Millisecond
	masterKey = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
)

var binary, postgresBin string

func TestMain(m *testing.M) {
	var err error
	if postgresBin, err = localdb.Locate(context.Background(), os.Getenv("PLINTH_POSTGRES_BIN")); err != nil {
		log.Fatal(err)
	}
	if binary = os.Getenv("PLINTH_BIN"); binary == "" {
		dir, err := os.MkdirTemp("", "plinth-bin-")
		if err != nil {
			log.Fatal(err)
		}
		defer func() { _ = os.RemoveAll(dir) }()
		binary = filepath.Join(dir, "plinth")
		if output, err := exec.Command("go", "build", "-o", binary, "../cmd/plinth").CombinedOutput(); err != nil {
			log.Panicf("%v\n%s", err, output)
		}
	}
	m.Run()
}

// shell is where a user types plinth commands: a data folder, an environment and an account.
type shell struct {
	t       *testing.T
	binary  string
	data    string
	env     []string
	account *syscall.Credential
	stdin   string
}

func newShell(t *testing.T) shell {
	t.Helper()
	return shell{t: t, binary: binary, data: filepath.Join(t.TempDir(), "data")}
}

func (s shell) with(env ...string) shell {
	s.env = append(s.env[:len(s.env):len(s.env)], env...)
	return s
}

func (s shell) piping(stdin string) shell {
	s.stdin = stdin
	return s
}

// start leaves nothing running after the test.
func (s shell) start(args ...string) *process {
	s.t.Helper()
	command := exec.Command(s.binary, args...)
	command.Dir = "/"
	command.Env = append([]string{"PATH=" + os.Getenv("PATH"), "PLINTH_DATA=" + s.data, "PLINTH_LISTEN=127.0.0.1:0", "PLINTH_POSTGRES_BIN=" + postgresBin}, s.env...)
	command.SysProcAttr = &syscall.SysProcAttr{Credential: s.account}
	command.Stdin = strings.NewReader(s.stdin)
	return launch(s.t, command)
}

// run gives the process once it has ended, however it did.
func (s shell) run(args ...string) *process {
	s.t.Helper()
	p := s.start(args...)
	p.wait()
	return p
}

// ok gives the standard output of a command that must succeed.
func (s shell) ok(args ...string) string {
	s.t.Helper()
	p := s.run(args...)
	require.Zero(s.t, p.wait(), "%v: %s", args, &p.stderr)
	return p.stdout.String()
}

func decode[T any](s shell, args ...string) (value T) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.ok(append(args, "--json")...)), &value))
	return value
}

// serve returns when the server answers.
func (s shell) serve(args ...string) (*process, string) {
	s.t.Helper()
	p := s.start(append([]string{"serve"}, args...)...)
	return p, p.expect(`serving at (\S+)\n`)
}

func (s shell) apply(definitions string) {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "definitions.yaml")
	require.NoError(s.t, os.WriteFile(path, []byte(definitions), 0o600))
	s.ok("apply", "-f", path)
}

type process struct {
	t              *testing.T
	command        *exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

func launch(t *testing.T, command *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, command: command, ended: make(chan struct{})}
	command.Stdout, command.Stderr = &p.stdout, &p.stderr
	require.NoError(t, command.Start())
	go func() {
		_ = command.Wait() // wait gives the exit code
		close(p.ended)
	}()
	t.Cleanup(func() {
		if err := errors.Join(command.Process.Signal(syscall.SIGCONT), command.Process.Signal(syscall.SIGTERM)); err == nil {
			kill := time.AfterFunc(patience, func() { _ = command.Process.Kill() })
			defer kill.Stop()
		}
		<-p.ended
		if t.Failed() && p.stderr.String() != "" {
			t.Logf("%v wrote:\n%.4000s", command.Args[1:], p.stderr.String())
		}
	})
	return p
}

func (p *process) signal(signal syscall.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.command.Process.Signal(signal))
}

// wait gives the exit code, which is -1 after a signal.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Fatalf("%v does not end", p.command.Args)
	}
	return p.command.ProcessState.ExitCode()
}

func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	require.Zero(p.t, p.wait(), p.stderr.String())
}

// expect waits for a pattern on standard output, and gives its last group.
func (p *process) expect(pattern string) string {
	p.t.Helper()
	wanted, timeout := regexp.MustCompile(pattern), time.After(patience)
	for over := false; ; {
		if match := wanted.FindStringSubmatch(p.stdout.String()); match != nil {
			return match[len(match)-1]
		}
		require.False(p.t, over, "no %s in the output of %v:\n%s", pattern, p.command.Args, &p.stdout)
		select {
		case <-p.ended:
			over = true
		case <-timeout:
			over = true
		case <-time.After(pollEvery):
		}
	}
}

// transcript can be read while a process writes to it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// eventually is require.Eventually on the test's own goroutine, so that the condition may use require.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(pollEvery) {
		require.False(t, time.Now().After(deadline), "gave up waiting until %s", what)
	}
}

type run struct {
	ID, Status string
	Output     json.RawMessage
	Error      *struct {
		Code, Message  string
		OutcomeUnknown bool
	}
	WaitingFor []struct{ ID, Kind string }
	Spans      []struct {
		ID, Kind, Name, Status string
		Attributes             struct{ Scripted bool }
		Output                 json.RawMessage
	}
}
