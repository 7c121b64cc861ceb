package engine

import (
	"context"
	"strings"
	"time"

	"github.com/plinth/plinth/ent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/ent/wait"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
)

// CodeWithdrawn says that text which a follower has already got no longer stands.
const CodeWithdrawn = "REPLY_WITHDRAWN"

// Follow passes on the reply of a run that Start has just returned, for a protocol that
// cannot take text back, and returns the run once it has ended or waits. It calls emit
// with no text after each stretch of silence.
func (e *Engine) Follow(ctx context.Context, row *ent.Run, silence time.Duration, emit func(text string) error) (*ent.Run, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	earlier, err := e.lastAnswered(ctx, row)
	if err != nil {
		return nil, err
	}
	local, events := e.local(row.ID), e.events(ctx, row, 0, false)
	idle := time.NewTicker(silence)
	defer idle.Stop()
	var text appendOnly
	for {
		var event *RunEvent
		select {
		case <-idle.C:
			if err := emit(""); err != nil {
				return nil, err
			}
			continue
		case event = <-events:
		}
		if event == nil {
			return nil, ctx.Err()
		}
		switch event.Type {
		case EventReset:
			text.standing = 0
		case EventText:
			// What came before the last question went out with that question.
			if _, n, _ := parseSpanID(*event.SpanID); n == 1 || n > earlier {
				more := *event.Text
				if earlier > 0 && text.standing == 0 {
					more = strings.TrimPrefix(more, paragraphBreak)
				}
				err = text.add(more, emit)
				idle.Reset(silence)
			}
		case EventWaiting, EventEnd:
			if row, err = e.settled(ctx, row.ID, local); err != nil {
				return nil, err
			}
			if event.Type == EventEnd || row.Status == entrun.StatusWaiting {
				return row, text.finish(row, emit)
			}
		case EventSpan: // not asked for
		}
		if err != nil {
			return nil, err
		}
	}
}

// lastAnswered numbers the span of the latest question that the user has answered, or is 0.
func (e *Engine) lastAnswered(ctx context.Context, row *ent.Run) (last int, err error) {
	if row.Owner != nil && row.Epoch == 0 { // it has never waited
		return 0, nil
	}
	spans, err := e.DB.Ent.Wait.Query().Where(wait.RunID(row.ID), wait.KindEQ(wait.KindAsk), wait.StatusEQ(wait.StatusAnswered)).
		Select(wait.FieldSpanID).Strings(ctx)
	for _, spanID := range spans {
		_, n, _ := parseSpanID(spanID)
		last = max(last, n)
	}
	return last, err
}

// settled reads a run that has stopped at least once, from memory if it ended here.
func (e *Engine) settled(ctx context.Context, runID string, local *run) (*ent.Run, error) {
	if local != nil && closed(local.gone) && local.result != nil && hasEnded(local.result.Status) {
		return e.DB.Ent.Run.Adopt(new(*local.result)), nil
	}
	return e.Run(ctx, runID)
}

var errWithdrawn = fault.New(CodeWithdrawn, "the model failed part way through its answer, and the text so far no longer stands")

// appendOnly bears a reset for as long as the text that follows it is what was sent before.
type appendOnly struct {
	sent strings.Builder
	// standing is how much of sent the run has confirmed since the last reset.
	standing int
}

func (a *appendOnly) add(text string, emit func(string) error) error {
	unconfirmed := a.sent.String()[a.standing:]
	overlap := min(len(text), len(unconfirmed))
	if text[:overlap] != unconfirmed[:overlap] {
		return errWithdrawn
	}
	if a.standing += len(text); overlap == len(text) {
		return nil
	}
	a.sent.WriteString(text[overlap:])
	return emit(text[overlap:])
}

func (a *appendOnly) finish(row *ent.Run, emit func(string) error) error {
	switch {
	case hasEnded(row.Status) && row.Status != entrun.StatusSucceeded:
		return nil // the run's own error says more
	case a.standing < a.sent.Len():
		return errWithdrawn
	case a.sent.Len() == 0 && row.Status == entrun.StatusSucceeded:
		return a.add(OutputText(row), emit)
	}
	return nil
}

// OutputText is a run's output for a reader: a string as it is, and any other value as JSON.
func OutputText(row *ent.Run) string {
	if output := decoded(row.Output); output != nil {
		return jsonx.Text(output)
	}
	return ""
}

// Describe says what a run waits for. The questions for its user come last, word for word.
func Describe(waits []*ent.Wait) string {
	var notices, questions []string
	for _, w := range waits {
		switch w.Kind {
		case wait.KindAsk:
			questions = append(questions, w.Message)
		case wait.KindApproval:
			notices = append(notices, "Waiting for approval: "+w.Message)
		case wait.KindOutcome:
			notices = append(notices, "Waiting for a person: "+w.Message)
		}
	}
	if len(waits) == 0 {
		return "The request is in progress."
	}
	return strings.Join(append(notices, questions...), "\n\n")
}

// Settled returns a run once it has ended or waits for a person.
func (e *Engine) Settled(ctx context.Context, runID string) (*ent.Run, error) {
	return e.await(ctx, runID, hasSettled)
}
