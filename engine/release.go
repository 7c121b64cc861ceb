// Package engine compiles graphs, runs their steps, and keeps the journal from
// which runs are recovered, watched and replayed.
package engine

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/plinth/plinth/spec"
)

// Resolver finds the versions that a run uses.
type Resolver interface {
	// Resolve reads a reference such as support, support@dev or support@3. It
	// returns the same Release until a version changes.
	Resolve(ctx context.Context, tenantID, reference string) (*Release, error)
	// Pinned returns the release that an earlier run recorded.
	Pinned(ctx context.Context, tenantID string, pins json.RawMessage) (*Release, error)
}

// Release is one version of an agent, with a version of all that it reaches.
type Release struct {
	Agent string
	// Skill says that Agent names a skill, which runs alone for its own cases.
	Skill     bool
	VersionID string
	Channel   string
	// Pins is what the resolver needs to find these versions again.
	Pins        json.RawMessage
	Definitions *spec.Set

	compileOnce sync.Once
	compiled    *program
	compileErr  error
}

func (r *Release) program() (*program, error) {
	r.compileOnce.Do(func() { r.compiled, r.compileErr = compile(r) })
	return r.compiled, r.compileErr
}

// usualRows is 0 until the release has run on this server.
func (r *Release) usualRows() int {
	if compiled, err := r.program(); err == nil {
		return int(compiled.usualRows.Load())
	}
	return 0
}
