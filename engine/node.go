package engine

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/schema"
)

func (n *node) run(ctx context.Context, own *span, sc *scope) (output any, err error) {
	switch {
	case n.forEach != nil:
		output, err = n.runForEach(ctx, own, sc)
	case n.until != nil:
		output, err = n.runRepeat(ctx, own, sc)
	default:
		// Checked as part of the last step, so that a retry covers a wrong output.
		return n.runSteps(ctx, own, sc, n.outputSchema)
	}
	if err != nil {
		return nil, err
	}
	return output, conform(n.outputSchema, output, "the node's output")
}

func (n *node) runForEach(ctx context.Context, own *span, outer *scope) (any, error) {
	value, err := n.forEach.Eval(outer)
	if err != nil {
		return nil, in("forEach", err)
	}
	items, isList := value.([]any)
	if !isList {
		return nil, fault.New(fault.Invalid, "forEach needs a list, and got %s", cut(jsonx.Text(value), 100))
	}
	if limit := outer.run.program.limits.LoopItems; len(items) > limit {
		return nil, exceeded("a loop of "+strconv.Itoa(len(items))+" items", limit, "loopItems")
	}
	return outer.run.each(ctx, len(items), min(max(n.Concurrency, 1), maxConcurrency), func(ctx context.Context, i int) (any, error) {
		sc := *outer
		sc.item = items[i]
		output, err := n.runRound(ctx, own, &sc, i)
		return output, in("item "+strconv.Itoa(i), err)
	})
}

func (n *node) runRepeat(ctx context.Context, own *span, outer *scope) (any, error) {
	var previous any
	for i := range n.Repeat.Max {
		if limit := outer.run.program.limits.LoopItems; i >= limit {
			return nil, exceeded("the number of rounds", limit, "loopItems")
		}
		sc := *outer
		sc.previous = previous
		output, err := n.runRound(ctx, own, &sc, i)
		if err != nil {
			return nil, in("round "+strconv.Itoa(i), err)
		}
		sc.output, previous = output, output
		if done, err := n.until.Bool(&sc); done || err != nil {
			return output, in("until", err)
		}
	}
	if n.Repeat.OnMax == "last" {
		return previous, nil
	}
	return nil, fault.New(fault.LimitExceeded, "`until` did not hold within repeat.max, %d rounds", n.Repeat.Max)
}

func (n *node) runRound(ctx context.Context, parent *span, sc *scope, index int) (any, error) {
	sc.index = int64(index)
	key := strconv.Itoa(index)
	round := shape{Key: key, Type: typeRound, Name: n.name + "[" + key + "]", Attributes: []byte(`{"index":` + key + `}`)}
	own, err := sc.run.open(ctx, parent, round, nil)
	if err != nil {
		return nil, err
	}
	if own.finished() && (n.until == nil || own.Status != SpanSucceeded) {
		return own.result()
	}
	// A finished round of a repeat is walked again from the record, since `until` reads its steps.
	return sc.run.perform(ctx, own, func(*span) (any, error) { return n.runSteps(ctx, own, sc, nil) })
}

// runSteps runs one round. After a failure, a retry resumes at the failed step.
func (n *node) runSteps(ctx context.Context, parent *span, sc *scope, outputSchema *schema.Schema) (output any, err error) {
	if n.input != nil {
		if sc.input, err = n.input.Eval(sc); err != nil {
			return nil, in("input", err)
		}
	}
	if err := conform(n.inputSchema, sc.input, "the node's input"); err != nil {
		return nil, err
	}
	r, retries := sc.run, 0
	attempt, release := n.attempt(ctx)
	defer func() { release() }()
	for i, s := range n.steps {
		var mustMatch *schema.Schema
		if i == len(n.steps)-1 {
			mustMatch = outputSchema
		}
		// The node's own time limit is left out here, so that it ends a step, which a retry can resume.
		own, err := r.open(ctx, parent, s.shape, nil)
		if err != nil {
			return nil, err
		}
		for retries += own.retries(); ; retries++ {
			if output, err = s.run(attempt, own, sc, mustMatch); err == nil {
				break
			}
			if retries >= n.Retry.Max || !r.retryable(ctx, err) {
				return nil, err
			}
			if own, err = r.retry(ctx, own, min(n.Retry.Backoff.Or(defaultBackoff)<<min(retries, 16), maxBackoff)); err != nil {
				return nil, err
			}
			release()
			attempt, release = n.attempt(ctx)
		}
		if s.id != "" {
			// A copy, since an earlier step's output may hold the map itself.
			steps := make(map[string]any, len(sc.steps)+1)
			maps.Copy(steps, sc.steps)
			steps[s.id] = map[string]any{"output": output}
			sc.steps = steps
		}
	}
	return output, nil
}

// attempt bounds one try of a round by the node's timeout.
func (n *node) attempt(ctx context.Context) (context.Context, context.CancelFunc) {
	if n.Timeout == 0 {
		return ctx, func() {}
	}
	limit := time.Duration(n.Timeout)
	return context.WithTimeoutCause(ctx, limit, fault.New(fault.Timeout, "took longer than the timeout of node %s, %s", n.name, limit))
}

// retryable leaves out what must not be tried again: a person's no, a call that
// may have taken effect, and a run that is ending.
func (r *run) retryable(ctx context.Context, err error) bool {
	failure := fault.As(err)
	if failure == nil || ctx.Err() != nil || failure.Code == CodeRejected || failure.Code == CodeCanceled {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return !failure.OutcomeUnknown || !slices.Contains(slices.Collect(maps.Values(r.inDoubt)), true)
}

func (r *run) retry(ctx context.Context, failed *span, pause time.Duration) (*span, error) {
	r.flush()
	if err := clock.Sleep(ctx, pause); err != nil {
		return nil, err
	}
	return r.begin(ctx, failed.parent, failed.shape)
}

func (s *step) run(ctx context.Context, own *span, sc *scope, mustMatch *schema.Schema) (any, error) {
	if own.finished() {
		return own.result()
	}
	return sc.run.perform(ctx, own, func(*span) (any, error) {
		input, err := s.prepare(sc)
		if err != nil {
			return nil, err
		}
		if sc.run.replay.targets(own) {
			maps.Copy(input, sc.run.replay.Edits)
		}
		if !s.pure {
			if err := sc.run.setInput(own, input); err != nil {
				return nil, err
			}
		}
		output, err := s.perform(ctx, sc, own, input)
		if err != nil {
			return nil, err
		}
		return output, conform(mustMatch, output, "the node's output")
	})
}
