package script

import (
	"context"
	"time"

	"github.com/plinth/plinth/internal/child"
	"github.com/plinth/plinth/internal/fault"
)

var errCrashed = fault.New(CodeError, "the script's process ended before it gave a result")

type request struct {
	Body, Input string
	// ParseOnly runs nothing.
	ParseOnly   bool
	Timeout     time.Duration
	MemoryBytes int
}

type reply struct {
	Output  string
	Failure *fault.Error
}

type process struct {
	*child.Process[request, reply]
}

// startProcess returns once the child is ready, so that its start-up is no part of a script's time.
func startProcess(lifetime context.Context) (*process, error) {
	started, err := child.Start[request, reply](lifetime, childName, "GOMAXPROCS=2")
	if err != nil {
		return nil, err
	}
	return &process{started}, nil
}

// call runs one script. After an error the process is of no more use.
func (p *process) call(ctx context.Context, req request) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, req.Timeout)
	defer cancel()
	spare := context.AfterFunc(ctx, p.Kill)

	var answer reply
	err := p.Send(req)
	if err == nil {
		answer, err = p.Receive()
	}
	if !spare() {
		return reply{}, fault.New(fault.Timeout, "the script ran for more than %s", req.Timeout)
	}
	if err != nil {
		return reply{}, errCrashed
	}
	return answer, nil
}
