package cli

import (
	"context"
	"strings"
	"time"

	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/gqlclient"
)

const (
	// reconnectPatience outlasts a server's restart.
	reconnectPatience = 30 * time.Second
	reconnectInterval = 250 * time.Millisecond
)

// follow streams a run's reply until the run ends or waits. It resumes after a lost connection.
func (a *app) follow(ctx context.Context, id string, reply *replyPrinter) (run, error) {
	client, err := a.client()
	if err != nil {
		return run{}, err
	}
	defer reply.finish()
	f := follower{app: a, runID: id, reply: reply}
	var settled run
	err = reconnecting(ctx, func() (heard bool, err error) {
		f.heard = false
		settled, err = f.listen(ctx, client)
		return f.heard, err
	})
	return settled, err
}

// reconnecting listens again while the server is unavailable, until it has been silent for too long.
func reconnecting(ctx context.Context, listen func() (heard bool, err error)) error {
	var lostAt time.Time
	for {
		heard, err := listen()
		if heard || lostAt.IsZero() {
			lostAt = time.Now()
		}
		if !fault.Is(err, fault.Unavailable) || time.Since(lostAt) > reconnectPatience {
			return err
		}
		if clock.Sleep(ctx, reconnectInterval) != nil {
			return ctx.Err()
		}
	}
}

type follower struct {
	*app
	runID string
	reply *replyPrinter
	seq   int
	heard bool
}

func (f *follower) listen(ctx context.Context, client *gqlclient.Client) (run, error) {
	type event struct {
		RunEvents struct {
			Type, Text string
			Seq        int
		}
	}
	const subscription = `subscription($id: ID!, $after: Int) { runEvents(runID: $id, after: $after) { type seq text } }`
	for next, err := range gqlclient.Subscribe[event](ctx, client, subscription, vars{"id": f.runID, "after": f.seq}) {
		if err != nil {
			return run{}, err
		}
		f.heard = true
		switch next.RunEvents.Type {
		case "TEXT":
			f.reply.add(next.RunEvents.Text)
		case "RESET":
			f.reply.reset()
		case "WAITING", "END":
			// A WAITING event may be of a wait that has been decided since.
			current, err := f.readRun(ctx, f.runID)
			if err != nil || next.RunEvents.Type == "END" || (current.Status == statusWaiting && len(current.WaitingFor) > 0) {
				return current, err
			}
		}
		f.seq = max(f.seq, next.RunEvents.Seq)
	}
	return run{}, fault.New(fault.Unavailable, "the server closed the stream before the run ended")
}

// replyPrinter prints a reply as it grows. What is printed cannot be taken
// back, so after a reset it stays quiet while the new text repeats the old.
type replyPrinter struct {
	*app
	quiet bool
	text  strings.Builder
	// ahead is what was printed before a reset and has not come again yet.
	ahead    string
	openLine bool
}

func (p *replyPrinter) reset() {
	p.ahead = p.text.String() + p.ahead
	p.text.Reset()
}

func (p *replyPrinter) add(delta string) {
	p.text.WriteString(delta)
	switch {
	case p.quiet:
	case strings.HasPrefix(p.ahead, delta):
		p.ahead = p.ahead[len(delta):]
	case strings.HasPrefix(delta, p.ahead):
		p.show(delta[len(p.ahead):])
	default:
		p.startOver()
	}
}

// finish ends the last line. A reply that is shorter than the dropped one is printed anew.
func (p *replyPrinter) finish() {
	if !p.quiet && p.ahead != "" && p.text.Len() > 0 {
		p.startOver()
	}
	p.endLine()
}

func (p *replyPrinter) startOver() {
	p.endLine()
	p.notef("(That reply was dropped. It starts again.)\n")
	p.show(p.text.String())
}

func (p *replyPrinter) show(text string) {
	p.printf("%s", text)
	p.ahead, p.openLine = "", !strings.HasSuffix(text, "\n")
}

func (p *replyPrinter) endLine() {
	if p.openLine {
		p.printf("\n")
		p.openLine = false
	}
}
