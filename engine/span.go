package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/spec"
)

// span is a span of a run that this server owns. The tree of them is also the
// run's memory: recovery, resuming and retrying all walk the graph from the top,
// and take the result of each finished span that they meet.
type span struct {
	entry
	parent, prior *span
	// value is Output decoded. It is unset on a span read from the journal.
	value   any
	decoded bool
	// written says that a row has the span's start, and queued that a row is due.
	written, queued bool
	openChildren    int
	firstToken      time.Duration
}

type place struct {
	parent int
	key    string
}

// keepFailure picks the failures of an earlier attempt that stand, because work went on from them.
type keepFailure func(*span) bool

func unlessCanceled(s *span) bool { return s.Status != SpanCanceled }

func (s *span) result() (any, error) {
	switch {
	case s.Status == SpanSkipped:
		return nil, errSkipped
	case s.Error != nil:
		return nil, s.Error
	case s.decoded || s.Output == nil:
		return s.value, nil
	}
	return jsonx.Decode(s.Output)
}

// retries counts earlier attempts under the same parent.
func (s *span) retries() (count int) {
	for earlier := s.prior; earlier != nil && earlier.parent == s.parent; earlier = earlier.prior {
		count++
	}
	return count
}

// failedItsStep tells a result that would only fail again if a retry kept it:
// an answer or a tool's result that broke the node's schema.
func (s *span) failedItsStep() bool {
	step := s.parent
	if step.Error == nil || !step.isStep() {
		return false
	}
	switch step.Type {
	case spec.StepAsk:
		return step.Error.Code == CodeSchema
	case spec.StepTool:
		return step.Error.Code == CodeSchema && s.Kind == KindTool
	}
	return false
}

func (s *span) under(ancestor *span) bool {
	for s = s.parent; s != nil && s != ancestor; {
		s = s.parent
	}
	return s != nil
}

// find returns the latest span at a key: under parent, or else under an earlier attempt of parent.
func (r *run) find(parent *span, key string) *span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.findLocked(parent, key)
}

func (r *run) findLocked(parent *span, key string) *span {
	for ; parent != nil; parent = parent.prior {
		if found := r.spans[place{parent.N, key}]; found != nil {
			return found
		}
	}
	return nil
}

// open returns the span that stands at a place, and begins one if none does.
func (r *run) open(ctx context.Context, parent *span, sh shape, keep keepFailure) (*span, error) {
	found := r.find(parent, sh.Key)
	if found != nil && (found.parent == parent || found.Status == SpanSucceeded && !found.failedItsStep() || keep != nil && keep(found)) {
		return found, nil
	}
	return r.begin(ctx, parent, sh)
}

// begin starts a span, as the next attempt of any that has its place.
func (r *run) begin(ctx context.Context, parent *span, sh shape) (*span, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.replay.holdsBack(parent, sh.Key) {
		return nil, errWaiting
	}
	if limit := r.program.limits.Steps; r.steps >= limit && (&entry{shape: sh}).isStep() {
		return nil, exceeded("the number of steps", limit, "steps")
	}
	return r.beginLocked(parent, sh), nil
}

func (r *run) beginLocked(parent *span, sh shape) *span {
	s := &span{entry: entry{N: r.lastSpan + 1, shape: sh, Status: SpanRunning, Start: time.Now().UnixMicro()}}
	if sh.Kind == KindHuman {
		s.Status = SpanWaiting
	}
	r.attach(parent, s)
	r.queue(s)
	return s
}

// attach puts a new or recovered span into the tree.
func (r *run) attach(parent, s *span) {
	r.lastSpan = max(r.lastSpan, s.N)
	if s.isStep() {
		r.steps++
	}
	if !s.finished() {
		r.unfinished[s] = struct{}{}
	}
	if s.parent = parent; parent == nil {
		r.root = s
		return
	}
	if s.Parent, s.prior = parent.N, r.findLocked(parent, s.Key); s.prior != nil {
		s.Prior, s.Retries = s.prior.N, s.prior.Retries+1
	}
	if !s.finished() {
		parent.openChildren++
	}
	r.spans[place{parent.N, s.Key}] = s
}

// within gives the result of the span at a place, doing its work only if that is not done yet.
func (r *run) within(ctx context.Context, parent *span, sh shape, keep keepFailure, work func(*span) (any, error)) (any, error) {
	own, err := r.open(ctx, parent, sh, keep)
	if err != nil {
		return nil, err
	}
	if own.finished() {
		return own.result()
	}
	return r.perform(ctx, own, work)
}

// perform does a span's work and records how it ended.
func (r *run) perform(ctx context.Context, own *span, work func(*span) (any, error)) (any, error) {
	value, err := guard(own, work)
	if err = explain(ctx, err); unfinished(err) || own.finished() {
		return value, err
	}
	r.end(own, value, err)
	return own.result()
}

// guard keeps a panic, such as one in a team's own function, to its run.
func guard(own *span, work func(*span) (any, error)) (value any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work(own)
}

func (r *run) end(s *span, value any, err error) {
	var output json.RawMessage
	if err == nil && value != nil {
		if output, err = r.encode(value, "the output"); err != nil && s.Kind == KindTool {
			// The call was made, so nothing may treat it as one that failed cleanly.
			failure := failureOf(r.engine.Log, r.ID, err)
			failure.OutcomeUnknown, err = true, failure
		}
	}
	status, failure := SpanSucceeded, (*fault.Error)(nil)
	switch {
	case errors.Is(err, errSkipped):
		status = SpanSkipped
	case fault.Is(err, CodeCanceled):
		status, failure = SpanCanceled, fault.As(err)
	case err != nil:
		status, failure = SpanFailed, failureOf(r.engine.Log, r.ID, err)
	}
	if r.abandonUnder(s); s.Kind == KindHuman && err != nil {
		r.withdraw([]string{spanID(r.ID, s.N)})
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		s.Output, s.value, s.decoded = output, value, true
	}
	r.closeLocked(s, status, failure)
}

func (r *run) closeLocked(s *span, status SpanStatus, failure *fault.Error) {
	s.Status, s.Error, s.End = status, failure, time.Now().UnixMicro()
	if delete(r.unfinished, s); s.parent != nil {
		s.parent.openChildren--
	}
	r.account(s)
	r.hasResults = r.hasResults || !s.queued
	r.queue(s)
}

// account adds a finished span to the run's totals.
func (r *run) account(s *span) {
	r.InputTokens += s.InputTokens
	r.OutputTokens += s.OutputTokens
	r.Cost += s.Cost
	if s.Once && (s.Error == nil || s.Error.OutcomeUnknown) {
		if r.inDoubt == nil {
			r.inDoubt = map[string]bool{}
		}
		r.inDoubt[s.Name] = s.Error != nil
	}
}

// abandonUnder closes the spans that an ending span leaves open: branches that wait for a person.
func (r *run) abandonUnder(ending *span) {
	var waits []string
	var left []*span
	r.mu.Lock()
	if ending.openChildren > 0 {
		for s := range r.unfinished {
			if s.under(ending) {
				if left = append(left, s); s.Kind == KindHuman {
					waits = append(waits, spanID(r.ID, s.N))
				}
			}
		}
	}
	r.mu.Unlock()
	if len(left) == 0 {
		return
	}
	r.withdraw(waits)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range left {
		r.closeLocked(s, SpanCanceled, fault.New(CodeCanceled, "stopped, because %s ended", ending.Name))
	}
}

// setInput records a span's input, unless an earlier walk has.
func (r *run) setInput(s *span, input any) error {
	if s.Input != nil {
		return nil
	}
	encoded, err := r.encode(input, "the input")
	r.mu.Lock()
	defer r.mu.Unlock()
	s.Input = encoded
	r.restate(s)
	return err
}

// restate has a span's start written again, if another branch flushed it before it was complete. It needs the lock.
func (r *run) restate(s *span) {
	if s.written {
		s.written = false
		r.queue(s)
	}
}

func (r *run) encode(value any, what string) (json.RawMessage, error) {
	encoded, err := jsonx.Marshal(value)
	if err != nil {
		return nil, err
	}
	if limit := r.program.limits.PayloadBytes; len(encoded) > limit {
		return nil, exceeded(fmt.Sprintf("%s, of %d bytes,", what, len(encoded)), limit, "payloadBytes")
	}
	if r.recordBytes.Add(int64(len(encoded))) > maxRecordBytes {
		return nil, fault.New(fault.LimitExceeded, "the run's record is over the limit of %d MiB", maxRecordBytes>>20)
	}
	return encoded, nil
}

// annotate sets the attributes that a span's next row carries.
func (r *run) annotate(s *span, attributes any) {
	encoded, _ := jsonx.Marshal(attributes) // attributes are plain data
	r.mu.Lock()
	defer r.mu.Unlock()
	s.Attributes = encoded
}
