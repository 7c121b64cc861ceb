package openaiapi

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/jsonx"
)

// writeTimeout drops a client that has stopped reading. Its run goes on.
const writeTimeout = 10 * time.Second

// chunks holds its headers back until there is text, so that an early failure still gets a status.
type chunks struct {
	w       http.ResponseWriter
	control *http.ResponseController
	chunk   *completion
	// begun says that the headers are out, and spoke that some text is.
	begun, spoke bool
	lost         error
}

func (a *API) stream(ctx context.Context, w http.ResponseWriter, asked *request, started *ent.Run) {
	s := &chunks{w: w, control: http.NewResponseController(w), chunk: newCompletion("chat.completion.chunk", asked.Model, started)}
	var (
		row    *ent.Run
		result *outcome
		rest   string
		err    error
	)
	if asked.follows() {
		row, err = a.engine.Follow(ctx, started, a.KeepAlive, s.text)
	} else {
		row, err = a.awaitSilently(ctx, s, started.ID)
	}
	if err == nil {
		result, rest, err = a.conclude(ctx, asked, row)
	}
	switch {
	case s.lost != nil:
	case err != nil && !s.begun:
		a.fail(w, started, err)
	case err != nil:
		_, body := a.failure(started, err)
		s.send(body)
	default:
		if rest != "" && s.spoke {
			rest = "\n\n" + rest
		}
		if rest != "" || !s.spoke {
			s.delta(rest)
		}
		s.chunk.Choices, s.chunk.Plinth = []choice{{Delta: &message{}, FinishReason: new("stop")}}, result
		s.send(s.chunk)
		if asked.StreamOptions.IncludeUsage {
			s.chunk.Choices, s.chunk.Plinth, s.chunk.Usage = []choice{}, nil, usageOf(row)
			s.send(s.chunk)
		}
		s.write("data: [DONE]\n\n")
	}
}

// awaitSilently keeps the connection alive until the run has settled.
func (a *API) awaitSilently(ctx context.Context, s *chunks, runID string) (*ent.Run, error) {
	stop := make(chan struct{})
	var beat sync.WaitGroup
	defer beat.Wait()
	defer close(stop)
	beat.Go(func() {
		for tick := time.Tick(a.KeepAlive); s.lost == nil; _ = s.text("") {
			select {
			case <-tick:
			case <-stop:
				return
			}
		}
	})
	return a.engine.Settled(ctx, runID)
}

// text sends more of the reply or, given none, keeps the connection alive.
func (s *chunks) text(text string) error {
	if text == "" {
		s.write(": keep-alive\n\n")
	} else {
		s.delta(text)
	}
	s.lost = errors.Join(s.lost, s.control.Flush())
	return s.lost
}

func (s *chunks) delta(text string) {
	delta := &message{Content: &text}
	if !s.spoke {
		delta.Role, s.spoke = "assistant", true
	}
	s.chunk.Choices = []choice{{Delta: delta}}
	s.send(s.chunk)
}

func (s *chunks) send(value any) { s.write("data: " + jsonx.Text(value) + "\n\n") }

func (s *chunks) write(event string) {
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		s.w.Header().Set("Cache-Control", "no-cache")
		s.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds chunks back
	}
	_ = s.control.SetWriteDeadline(time.Now().Add(writeTimeout)) // it only notes the time
	if _, err := s.w.Write([]byte(event)); err != nil {
		s.lost = err
	}
}
