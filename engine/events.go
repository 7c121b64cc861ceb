package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/plinth/plinth/ent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/providers"
)

// RunEventType is what an event tells.
type RunEventType string

// The types of event.
const (
	EventSpan    RunEventType = "SPAN"
	EventText    RunEventType = "TEXT"
	EventReset   RunEventType = "RESET"
	EventWaiting RunEventType = "WAITING"
	EventEnd     RunEventType = "END"
)

// RunEvent is one event of a run. Seq is set on those that are rows of the journal.
type RunEvent struct {
	Type            RunEventType
	Seq             *int
	Span            *Span
	Text, SpanID    *string
	Attempt, Offset *int
	Status          *entrun.Status
	Output          json.RawMessage
	Error           *fault.Error
}

const eventPage = 1000

// segment is the part of the reply that one model call wrote.
type segment struct {
	span, attempt int
	text          string
	open          bool
	// sent and sentRunes measure what the subscriber has of it.
	sent, sentRunes int
}

// stream turns a run's journal and its reply in progress into one subscriber's events.
type stream struct {
	runID      string
	after, seq int
	withSpans  bool
	out        chan<- *RunEvent

	// open spans are kept for their input, and the root for the run's result.
	open  map[int]*entry
	root  *entry
	reply []*segment
	// stale says that the subscriber may hold text that no longer stands.
	stale bool
	// late holds until the stream has caught up with what was there before it.
	late, ended bool
}

// Events streams a run's events after a seq, until the run or ctx ends. A caller
// who may not read traces gets no spans.
func (e *Engine) Events(ctx context.Context, runID string, after int) (<-chan *RunEvent, error) {
	row, err := e.Run(ctx, runID)
	if err != nil {
		return nil, err
	}
	return e.events(ctx, row, after, access.Require(ctx, access.Trace, access.Read) == nil), nil
}

func (e *Engine) events(ctx context.Context, row *ent.Run, after int, withSpans bool) <-chan *RunEvent {
	out, runID := make(chan *RunEvent), row.ID
	s := &stream{runID: runID, after: after, out: out, open: map[int]*entry{}, late: true, withSpans: withSpans}
	w := e.feed.watch(runID)
	go func() {
		defer close(out)
		defer w.close()
		for grown := true; !s.ended && ctx.Err() == nil; {
			if grown {
				// The reply is rebuilt from the first row on, whatever the subscriber has seen.
				rows, err := e.readJournal(ctx, row.TenantID, runID, s.seq, eventPage)
				if err != nil {
					_ = clock.Sleep(ctx, 5*outagePause) // the loop sees an ended context
					continue
				}
				for _, row := range rows {
					s.take(ctx, row)
				}
				if s.ended || len(rows) == eventPage {
					continue
				}
			}
			s.follow(w.text())
			s.sendText(ctx)
			s.late = false
			grown, _ = w.next(ctx) // it fails only when ctx ends
		}
	}()
	return out
}

func (s *stream) take(ctx context.Context, row *entry) {
	s.seq, s.ended = row.seq, hasEnded(row.Run)
	event := &RunEvent{Type: EventSpan, Seq: &row.seq}
	switch {
	case s.ended:
		event.Type, event.Status, event.Error = EventEnd, &row.Run, row.Error
		s.conclude(event)
	case row.Run != "":
		event.Type, event.Status = EventWaiting, &row.Run
	default:
		s.track(row)
	}
	if row.seq <= s.after {
		return
	}
	if s.sendText(ctx); event.Type == EventSpan {
		if !s.withSpans {
			return
		}
		event.Span = row.public(s.runID)
	}
	send(ctx, s.out, event)
}

// conclude adds the run's result to its last event, and makes it the reply if nothing streamed.
func (s *stream) conclude(event *RunEvent) {
	if s.root == nil {
		return
	}
	event.Output, event.Error = s.root.Output, s.root.Error
	if s.root.Output != nil && !slices.ContainsFunc(s.reply, func(part *segment) bool { return part.text != "" }) {
		output, _ := jsonx.Decode(s.root.Output) // the engine wrote it
		s.reply = append(s.reply, &segment{span: s.root.N, attempt: 1, text: jsonx.Text(output)})
		// A subscriber that lost its connection between this text and the end has it already.
		s.stale = s.stale || s.after > 0 && s.after == s.root.seq
	}
}

func (s *stream) track(row *entry) {
	if began := s.open[row.N]; began != nil {
		row.after(began)
	}
	if s.open[row.N] = row; row.finished() {
		delete(s.open, row.N)
		if row.Parent == 0 {
			s.root = row
		}
	}
	if !row.Reply {
		return
	}
	// A resumed subscriber may hold any part of a reply that had begun.
	s.stale = s.stale || row.seq <= s.after
	s.discard(row.Prior)
	i := slices.IndexFunc(s.reply, func(part *segment) bool { return part.span == row.N })
	if i < 0 {
		i, s.reply = len(s.reply), append(s.reply, &segment{span: row.N, attempt: row.Retries + 1, open: true})
	}
	switch part := s.reply[i]; {
	case row.Error != nil:
		s.discard(row.N)
	case row.finished():
		var message providers.Message
		_ = jsonx.Unmarshal(row.Output, &message) // the engine wrote it
		s.stale = s.stale || !strings.HasPrefix(message.Text, part.text[:part.sent])
		part.text, part.open = message.Text, false
	}
}

func (s *stream) discard(span int) {
	s.reply = slices.DeleteFunc(s.reply, func(part *segment) bool {
		s.stale = s.stale || part.span == span && part.sent > 0
		return part.span == span
	})
}

// follow takes the text of the model call in progress.
func (s *stream) follow(span int, text string) {
	if last := len(s.reply) - 1; last >= 0 && s.reply[last].span == span && s.reply[last].open && len(text) > len(s.reply[last].text) {
		s.reply[last].text = text
	}
}

// sendText brings the subscriber's copy of the reply up to date.
func (s *stream) sendText(ctx context.Context) {
	if s.late && slices.ContainsFunc(s.reply, func(part *segment) bool { return part.text != "" && part.span != 1 }) {
		s.stale = true
	}
	if s.stale {
		send(ctx, s.out, &RunEvent{Type: EventReset})
		for _, part := range s.reply {
			part.sent, part.sentRunes = 0, 0
		}
		s.stale, s.late = false, false
	}
	before := ""
	for _, part := range s.reply {
		if more := part.text[part.sent:]; more != "" {
			text := more
			if part.sent == 0 && runTogether(before, more) {
				text = paragraphBreak + more
			}
			send(ctx, s.out, &RunEvent{Type: EventText, Text: &text, SpanID: new(spanID(s.runID, part.span)), Attempt: &part.attempt, Offset: new(part.sentRunes)})
			part.sent, part.sentRunes = len(part.text), part.sentRunes+utf8.RuneCountInString(more)
		}
		before = cmp.Or(part.text, before)
	}
}

// paragraphBreak parts what two model calls wrote, such as before and after a tool's call.
const paragraphBreak = "\n\n"

func runTogether(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	return before != "" && !unicode.IsSpace(last) && !unicode.IsSpace(first)
}
