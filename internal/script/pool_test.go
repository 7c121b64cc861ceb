package script

import (
	"context"
	"encoding/json"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/plinth/plinth/internal/fault"
)

const stuckBuiltIn = `return Array.prototype.indexOf.call({length: 2**40}, 1)`

func newPool(t *testing.T, config Config) *Pool {
	t.Helper()
	t.Parallel()
	pool := NewPool(config)
	t.Cleanup(pool.Close)
	return pool
}

func requireWorks(t *testing.T, pool *Pool) {
	t.Helper()
	output, err := pool.Run(t.Context(), "return input + 1", 1)
	require.NoError(t, err)
	require.Equal(t, int64(2), output)
}

func TestValues(t *testing.T) {
	pool := newPool(t, Config{Timeout: time.Minute})
	huge := json.Number("123456789012345678901234567890")
	mixed := map[string]any{"id": int64(9007199254740993), "huge": huge, "price": 0.1234567890123456, "text": "退款 🙂 \"`${x}`", "none": nil}
	for _, test := range []struct {
		body        string
		input, want any
	}{
		{"return input", mixed, mixed},
		{"return input + 1n", int64(9007199254740993), int64(9007199254740994)},
		{"return input.map(n => n * 1.5) // a closing comment", []any{2, 3}, []any{int64(3), 4.5}},
		{"const unused = 1", nil, nil},
		{"return new Date(0).getHours()", nil, int64(0)},
		{`return "a\0b"`, nil, "a\uFFFDb"},
	} {
		output, err := pool.Run(t.Context(), test.body, test.input)
		require.NoError(t, err, test.body)
		require.Equal(t, test.want, output, test.body)
	}
}

func TestASyntaxCheckRunsNothing(t *testing.T) {
	check := newPool(t, Config{Timeout: time.Minute}).SyntaxCheck(t.Context())
	require.ErrorContains(t, check("\nreturn 1 +* 2"), "(line 2)")
	require.NoError(t, check("}); throw 1; (function() {"))
}

func TestFailuresNameTheirCause(t *testing.T) {
	pool := newPool(t, Config{Timeout: time.Minute, MemoryBytes: 8 << 20})
	for _, test := range []struct{ body, code, message string }{
		{"const a = 1\nthrow new Error('no stock')", CodeError, "Error: no stock (line 2)"},
		{"\n\nreturn 1 +* 2", CodeError, "(line 3)"},
		{"throw {reason: 'late'}", CodeError, `{"reason":"late"}`},
		{"return {average: 0/0}", CodeError, "NaN"},
		{"return Promise.resolve(1)", CodeError, "Promise"},
		{"const a = {}; a.a = a; return a", CodeError, "circular"},
		{"const f = () => f() + 1; return f()", CodeError, "stack overflow"},
		{"return new ArrayBuffer(1e9)", fault.LimitExceeded, "8 MiB"},
		{"const all = []; for (;;) all.push({n: new Array(100).fill(0)})", fault.LimitExceeded, "8 MiB"},
	} {
		_, err := pool.Run(t.Context(), test.body, nil)
		require.ErrorContains(t, err, test.message, test.body)
		require.True(t, fault.Is(err, test.code), "%s: %v", test.body, err)
	}
	requireWorks(t, pool)
}

func TestNothingOutsideIsInReach(t *testing.T) {
	pool := newPool(t, Config{Timeout: time.Minute})
	output, err := pool.Run(t.Context(), `return ["std", "os", "require", "fetch", "process", "print", "scriptArgs"].filter(name => name in globalThis)`, nil)
	require.NoError(t, err)
	require.Empty(t, output)
}

func TestCallsShareNoState(t *testing.T) {
	pool := newPool(t, Config{Timeout: time.Minute, Processes: 1})
	for range 2 {
		output, err := pool.Run(t.Context(), `const seen = [typeof left, typeof [].left]; globalThis.left = Array.prototype.left = 1; return seen`, nil)
		require.NoError(t, err)
		require.Equal(t, []any{"undefined", "undefined"}, output)
	}
}

func TestTimeCapStopsLoopsAndBuiltIns(t *testing.T) {
	for _, body := range []string{"for (;;) {}", `new Array(2**32-1).join("")`, stuckBuiltIn} {
		t.Run(body, func(t *testing.T) {
			pool := newPool(t, Config{Timeout: time.Second, Processes: 1})
			_, err := pool.Run(t.Context(), body, nil)
			require.True(t, fault.Is(err, fault.Timeout), err)
			pool.config.Timeout = time.Minute
			requireWorks(t, pool)
		})
	}
}

func TestStuckScriptHoldsUpNoOther(t *testing.T) {
	pool := newPool(t, Config{Timeout: time.Hour, Processes: 3})
	ctx, cancel := context.WithCancel(t.Context())
	stuck := make(chan error)
	go func() {
		_, err := pool.Run(ctx, stuckBuiltIn, nil)
		stuck <- err
	}()

	var others errgroup.Group
	for n := range int64(20) {
		others.Go(func() error {
			if output, err := pool.Run(t.Context(), "return input", n); err != nil || output != n {
				return fmt.Errorf("call %d gave %v: %w", n, output, err)
			}
			return nil
		})
	}
	require.NoError(t, others.Wait())
	cancel()
	require.ErrorIs(t, <-stuck, context.Canceled)
}

func TestIdleChildMayDie(t *testing.T) {
	pool := newPool(t, Config{Timeout: time.Minute})
	requireWorks(t, pool)
	child := <-pool.idle
	require.NoError(t, syscall.Kill(child.ID(), syscall.SIGKILL))
	pool.idle <- child
	requireWorks(t, pool)
}

func TestCloseLeavesNoChild(t *testing.T) {
	pool := newPool(t, Config{Timeout: time.Minute})
	requireWorks(t, pool)
	child := <-pool.idle
	pool.idle <- child

	pool.Close()
	require.ErrorIs(t, syscall.Kill(child.ID(), 0), syscall.ESRCH)
	_, err := pool.Run(t.Context(), "return 1", nil)
	require.True(t, fault.Is(err, fault.Unavailable))
}
