// Package script runs the JavaScript of code steps. QuickJS cannot interrupt
// some of its built-ins, so scripts run in child processes that can be killed.
// Each call gets a new interpreter with no file, network or environment access.
package script

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
)

// CodeError is the code of a script that throws or does not parse.
const CodeError = "CODE_ERROR"

var errClosed = fault.New(fault.Unavailable, "the server is shutting down")

// Config sets the caps. Its zero value has the defaults.
type Config struct {
	// Timeout caps one call, not counting its wait for a process. The default is 5 s.
	Timeout time.Duration
	// MemoryBytes caps one call's heap. The default is 64 MiB.
	MemoryBytes int
	// Processes is how many scripts run at once. The default is two per core, and at least 8.
	Processes int
}

// Pool starts child processes as calls need them, and reuses them.
type Pool struct {
	config   Config
	slots    chan struct{}
	idle     chan *process
	lifetime context.Context
	end      context.CancelFunc
	closing  sync.Once
}

// NewPool starts no process yet.
func NewPool(config Config) *Pool {
	config.Timeout = cmp.Or(config.Timeout, 5*time.Second)
	config.MemoryBytes = cmp.Or(config.MemoryBytes, 64<<20)
	config.Processes = cmp.Or(config.Processes, max(8, 2*runtime.GOMAXPROCS(0)))
	lifetime, end := context.WithCancel(context.Background())
	return &Pool{
		config:   config,
		slots:    make(chan struct{}, config.Processes),
		idle:     make(chan *process, config.Processes),
		lifetime: lifetime,
		end:      end,
	}
}

// Run calls a function body that sees `input`, and gives what it returns.
// Integers beyond 2^53 are BigInts inside, so they keep their digits.
func (p *Pool) Run(ctx context.Context, body string, input any) (any, error) {
	encoded, err := jsonx.Marshal(input)
	if err != nil {
		return nil, err
	}
	result, err := p.send(ctx, request{Body: body, Input: string(encoded)})
	if err != nil {
		return nil, err
	}
	output, err := jsonx.Decode([]byte(result))
	if err != nil {
		return nil, fault.New(CodeError, "the script's result is not usable as JSON: %.200s", err)
	}
	return output, nil
}

// SyntaxCheck gives a function that parses a body and runs none of it. That reports only
// the script's own mistakes, so trouble with the interpreter stops no release.
func (p *Pool) SyntaxCheck(ctx context.Context) func(body string) error {
	return func(body string) error {
		if _, err := p.send(ctx, request{Body: body, ParseOnly: true}); fault.Is(err, CodeError) {
			return err
		}
		return nil
	}
}

func (p *Pool) send(ctx context.Context, req request) (string, error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return "", ctx.Err()
	case <-p.lifetime.Done():
		return "", errClosed
	}

	req.Timeout, req.MemoryBytes = p.config.Timeout, p.config.MemoryBytes
	answer, err := p.call(ctx, req)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case p.lifetime.Err() != nil:
		return "", errClosed
	case err != nil:
		return "", err
	case answer.Failure != nil:
		return "", answer.Failure
	}
	return answer.Output, nil
}

func (p *Pool) call(ctx context.Context, req request) (reply, error) {
	select {
	case child := <-p.idle:
		// It may have been killed while idle. A script has no effects, so running it again is safe.
		if answer, err := p.callOn(ctx, child, req); !errors.Is(err, errCrashed) {
			return answer, err
		}
	default:
	}
	child, err := startProcess(p.lifetime)
	if err != nil {
		return reply{}, err
	}
	return p.callOn(ctx, child, req)
}

func (p *Pool) callOn(ctx context.Context, child *process, req request) (reply, error) {
	answer, err := child.call(ctx, req)
	if err != nil {
		child.Stop()
		return reply{}, err
	}
	p.idle <- child
	return answer, nil
}

// Close fails the calls in flight, and returns when every child has gone.
func (p *Pool) Close() {
	p.closing.Do(func() {
		p.end()
		for range cap(p.slots) {
			p.slots <- struct{}{}
		}
		for len(p.idle) > 0 {
			(<-p.idle).Stop()
		}
	})
}
