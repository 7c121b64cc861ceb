package providers

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/plinth/plinth/internal/clock"
)

// maxRetryAfter is the longest that the last model may ask a run to wait.
const maxRetryAfter = time.Minute

// run tries the planned models in order, until one answers or fails in a way
// that another would not mend.
func (j *job) run(ctx context.Context) (Result, error) {
	if err := j.plan(ctx); err != nil {
		return Result{}, err
	}
	for remaining := j.models; ; {
		current, err := j.candidate(ctx, remaining[0])
		if err != nil {
			return Result{}, err
		}
		remaining = remaining[1:]
		began := time.Now()
		result, failure := j.try(ctx, current, len(remaining) == 0)
		switch {
		case failure == nil:
			return result, nil
		case ctx.Err() != nil:
			return result, ctx.Err()
		case failure.Code == CodeBreakerOpen:
			j.skipped = append(j.skipped, current.model.Name)
		case failure.Code == CodeOverflow:
			remaining = slices.DeleteFunc(slices.Clone(remaining), func(name string) bool {
				next := j.Definitions.Models[name]
				return next == nil || next.ContextWindow <= current.model.ContextWindow
			})
		case !failure.outage():
			remaining = nil
		}
		if len(remaining) == 0 {
			return result, result.Err
		}
		change := Switch{
			Tenant: j.Tenant, RunID: j.RunID, Route: j.route.Name, From: current.model.Name, To: remaining[0],
			Reason: failure.Code, Message: failure.Message, Spent: time.Since(began),
		}
		if result.Err != nil {
			change.Message = result.Err.Message
		}
		j.config.OnSwitch(change)
	}
}

// try gives one model an attempt and, where that may help, a second.
func (j *job) try(ctx context.Context, model candidate, last bool) (Result, *Failure) {
	key, hit, found := j.cached(model)
	if found {
		j.Observer.Began(j.describe(model))
		if hit.Message.Text != "" {
			j.Observer.Text(hit.Message.Text)
		}
		j.Observer.Ended(hit)
		return hit, nil
	}
	result, failure := j.attempt(ctx, model, last)
	if failure != nil && failure.retryable() && !j.testing && (last || model.health() == Closed) && j.backOff(ctx, failure, last) {
		if again, failedAgain := j.attempt(ctx, model, last); failedAgain != breakerOpen {
			result, failure = again, failedAgain
		}
	}
	if failure == nil {
		model.remember(key, result)
	}
	return result, failure
}

// backOff waits before a retry. It declines a wait that the caller's deadline
// has no room for, or that is longer than it would wait for a first token.
func (j *job) backOff(ctx context.Context, failure *Failure, last bool) bool {
	limit := j.route.FirstTokenTimeout.Or(defaultFirstToken)
	if last {
		limit = maxRetryAfter
	}
	backoff := time.Duration(j.config.Timing.Backoff)
	wait := max(failure.RetryAfter, backoff/2) + rand.N(backoff)
	if deadline, ok := ctx.Deadline(); failure.RetryAfter > limit || ok && wait >= time.Until(deadline) {
		return false
	}
	return clock.Sleep(ctx, wait) == nil
}
