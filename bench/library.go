package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/plinth/plinth/internal/wirename"
)

// library is a peer that is a library, in a process of its own. It pays for no
// API: it reads the line "WORKLOAD INPUT", and writes "INPUT ANSWER" when that run has ended.
type library struct {
	child
	requests io.Writer
	// waiting has a channel for the answer to each input.
	waiting sync.Map
	ended   chan struct{}
}

func startDBOS(l *lab, databaseURL string) (system, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return l.startLibrary(databaseURL, self, "-dbos")
}

func startLangGraphJS(l *lab, databaseURL string) (system, error) {
	return l.startOnEachCore(databaseURL, "node", "peers/graphs.js")
}

func startLangGraphPython(l *lab, databaseURL string) (system, error) {
	return l.startOnEachCore(databaseURL, "peers/venv-langgraph/bin/python", "peers/graphs.py")
}

func (l *lab) startLibrary(databaseURL, program string, args ...string) (system, error) {
	p := &library{ended: make(chan struct{}), child: l.command([]string{
		"DATABASE_URL=" + databaseURL, "MODEL_URL=" + l.outside.model.URL, "TOOLS_URL=" + l.outside.tools.URL + "/mcp",
		"PADDING=" + padding, "TOOL_NAME=" + wirename.Of("store.lookup"),
	}, program, args...)}
	requests, inErr := p.StdinPipe()
	answers, outErr := p.StdoutPipe()
	if err := cmp.Or(inErr, outErr, p.Start()); err != nil {
		return nil, err
	}
	p.requests = requests
	lines := bufio.NewScanner(answers)
	if !lines.Scan() || lines.Text() != "ready" {
		p.close()
		return nil, fmt.Errorf("%s did not start: %s", program, lines.Text())
	}
	go func() {
		defer close(p.ended)
		for lines.Scan() {
			input, answer, _ := strings.Cut(lines.Text(), " ")
			if waiter, ok := p.waiting.LoadAndDelete(input); ok {
				waiter.(chan string) <- answer
			}
		}
	}()
	return p, nil
}

func (p *library) run(ctx context.Context, workload, input string) (string, error) {
	answered := make(chan string, 1)
	p.waiting.Store(input, answered)
	if _, err := fmt.Fprintln(p.requests, workload, input); err != nil {
		return "", err
	}
	select {
	case answer := <-answered:
		return answer, nil
	case <-p.ended:
		return "", errors.New("its process ended")
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// replicas take turns. They let a runtime with one thread use every core.
type replicas struct {
	each []system
	turn atomic.Int64
}

func (l *lab) startOnEachCore(databaseURL, program string, args ...string) (system, error) {
	r := &replicas{}
	for range runtime.NumCPU() {
		one, err := l.startLibrary(databaseURL, program, args...)
		if err != nil {
			r.close()
			return nil, err
		}
		r.each = append(r.each, one)
	}
	return r, nil
}

func (r *replicas) run(ctx context.Context, workload, input string) (string, error) {
	return r.each[int(r.turn.Add(1))%len(r.each)].run(ctx, workload, input)
}

func (r *replicas) pids() (all []int) {
	for _, one := range r.each {
		all = append(all, one.pids()...)
	}
	return all
}

func (r *replicas) close() {
	for _, one := range r.each {
		one.close()
	}
}
