package providers

import (
	"context"
	"errors"
	"time"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/spec"
)

const checkTimeout = time.Minute

// Check makes one small real call to the newest version of a Model. A failure
// of that call is in the Result; the error is for a call that was not made.
func (r *Router) Check(ctx context.Context, tenant, name string) (Result, error) {
	set, err := r.config.Catalog.Current(ctx, tenant)
	if err != nil {
		return Result{}, err
	}
	return r.CheckIn(ctx, tenant, set, name)
}

// CheckIn is Check for the version that a set holds.
func (r *Router) CheckIn(ctx context.Context, tenant string, set *spec.Set, name string) (Result, error) {
	model := set.Models[name]
	if model == nil || set.Archived[spec.Key{Kind: spec.KindModel, Name: name}] {
		return Result{}, fault.New(fault.NotFound, "there is no Model named %q", name)
	}
	call := Call{Tenant: tenant, Definitions: set, Model: name}
	var j *job
	switch model.Type {
	case "embedding":
		j = r.embedJob(call, []string{"hello"}, new([][]float32))
	case "rerank":
		j = r.rerankJob(call, "hello", []string{"hello"}, new([]Score))
	default:
		call.Messages = []Message{{Role: User, Text: "Reply with the word OK."}}
		j = r.chatJob(call)
	}
	j.testing = true
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	result, err := j.run(ctx)
	switch {
	case fault.Is(err, CodeTruncated): // a long-winded model is still a working one
		result.Err = nil
	case result.Err == nil && errors.Is(err, context.DeadlineExceeded):
		result.Err = fault.New(CodeTimeout, "model %s did not answer within %s", name, checkTimeout)
	case result.Err == nil:
		return result, err
	}
	return result, nil
}
