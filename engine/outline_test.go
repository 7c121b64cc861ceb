package engine_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/gqlclient"
)

func TestAnOutlineIsTheSpansWithoutTheirEmptyFields(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply("kind: Agent\nname: a\ngraph: {nodes: {each: {forEach: '${{ [1] }}', steps: [{set: 1}, {fail: {message: Broken}}]}}}")
	var data struct {
		Run struct{ Spans, SpanOutline []map[string]any }
	}
	require.NoError(t, w.Client.Do(t.Context(), `query($id: ID!) { run(id: $id) { spanOutline(offset: 1) spans(offset: 1) {
		id parentID kind type name status attempt startedAt endedAt attributes error { code message } inputTokens outputTokens cost copied } } }`,
		map[string]any{"id": w.run("a", `{}`).ID}, &data))
	for _, span := range data.Run.Spans {
		maps.DeleteFunc(span, func(_ string, value any) bool {
			return slices.Contains([]string{"<nil>", "0", "false", "", "map[]"}, fmt.Sprint(value))
		})
	}
	require.Len(t, data.Run.Spans, 4)
	require.Equal(t, data.Run.Spans, data.Run.SpanOutline)
}

func TestTheLiveTailEndsWhenItsServerMayHaveMissedSpans(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.apply("kind: Agent\nname: a\ngraph: {nodes: {n: {steps: [{set: 1}]}}}")
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var following atomic.Bool
	ended := make(chan error)
	go func() {
		for range gqlclient.Subscribe[struct{}](ctx, w.Client, `subscription { spans { id } }`, nil) {
			following.Store(true)
		}
		ended <- ctx.Err()
	}()
	for !following.Load() {
		w.run("a", `{}`)
	}
	w.sql(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()`)
	require.NoError(t, <-ended)
}
