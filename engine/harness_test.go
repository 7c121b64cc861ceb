package engine

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/tools"
)

// harness is an engine alone, with releases made in memory and pinned by their agent's name.
type harness struct {
	*Engine
	ctx      context.Context
	releases sync.Map
}

func newHarness(t *testing.T, config Config) *harness {
	t.Helper()
	db := dbtest.New(t)
	h := &harness{ctx: dbtest.Tenant(t, db)}
	config.DB, config.Resolver, config.Tools = db, h, tools.New(tools.Config{DB: db})
	t.Cleanup(config.Tools.Close)
	config.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	h.Engine = New(config)
	require.NoError(t, h.Open(t.Context()))
	t.Cleanup(func() { h.Drain(t.Context()) })
	return h
}

func (h *harness) Resolve(_ context.Context, _, reference string) (*Release, error) {
	release, _ := h.releases.Load(reference)
	return release.(*Release), nil
}

func (h *harness) Pinned(ctx context.Context, tenantID string, pins json.RawMessage) (*Release, error) {
	return h.Resolve(ctx, tenantID, strings.Trim(string(pins), `"`))
}
