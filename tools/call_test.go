package tools_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/expr"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/outbound"
	"github.com/plinth/plinth/spec"
	"github.com/plinth/plinth/tools"
)

func TestACallArrivesWhole(t *testing.T) {
	t.Parallel()
	inBothEras(t, func(t *testing.T, s *shop) {
		tn := newTenant(t)
		server := tn.apply(spec.ToolServer{URL: s.URL})
		require.Len(t, server.Discovered, 5, "every page is read")
		r := tn.run("ann")
		require.Contains(t, string(r.tool("orders.search").Parameters), "9007199254740993")

		result := r.must("orders.search", `{"id": 9007199254740993, "to_city": "Oslo", "region": "北"}`)
		require.Equal(t, `{"id":9007199254740993,"region":"北","to":{"city":"Oslo"}}`, jsonx.Text(result))
		require.Equal(t, "refunded", r.must("orders.refund", `{"id": "A1"}`))
		require.Subset(t, r.must("orders.headers", ""), object{"keyHeader": "key-1", "keyMeta": "key-1"})

		_ = r.fails("orders.search", `{"id": "soon"}`, tools.CodeInvalidArguments)
		require.Equal(t, 3, s.count("tools/call"), "invalid arguments are never sent")
		namespace, err := tn.Namespace(tn.ctx, "orders")
		require.NoError(t, err)
		require.Equal(t, !s.legacy, *namespace.Protocol == "2026-07-28")
	})
}

func TestLookupAndFlags(t *testing.T) {
	t.Parallel()
	tn := newTenant(t)
	server := tn.apply(spec.ToolServer{URL: newShop(t, false).URL, Tools: map[string]spec.ToolSettings{"search": {ReadOnly: true}}})
	server.Discovered = append(server.Discovered, spec.DiscoveredTool{Name: "broken", InputSchema: []byte(`{"type": 5}`)})
	tn.store(server)
	r := tn.run("ann")

	found, err := r.Lookup(r.ctx, r.scope, []string{"orders.search", "orders", "time.now"})
	require.NoError(t, err)
	require.Len(t, found, 6, "each tool once, and none whose schema is broken")
	require.Same(t, found[0], r.tool("orders.search"))
	require.True(t, found[0].ReadOnly)
	require.False(t, found[0].Approval)
	require.True(t, r.tool("orders.refund").Approval, "its server marks it destructive")
	require.ErrorContains(t, r.fails("orders.serch", "", tools.CodeNotFound), `did you mean "orders.search"`)
	_ = r.fails("orders.broken", "", "TOOL_SCHEMA")

	server.Tools = map[string]spec.ToolSettings{"refund": {Approval: new(false)}, "search": {Bind: object{"client": "x"}}}
	tn.store(server)
	r = tn.run("ann")
	require.False(t, r.tool("orders.refund").Approval)
	_, err = r.Lookup(r.ctx, r.scope, []string{"orders"})
	require.ErrorContains(t, err, `bind names "client"`, "a bind that protects nothing must not pass")
}

func TestACallForNoOneIsNotSent(t *testing.T) {
	t.Parallel()
	s, tn := newShop(t, false), newTenant(t)
	server := tn.apply(spec.ToolServer{URL: s.URL})
	anonymous := func(bind string) *run {
		server.Tools = map[string]spec.ToolSettings{"search": {Bind: object{"customer": bind}}}
		tn.store(server)
		r := tn.run("")
		r.scope.Run["claims"] = object{"blank": "", "null": nil}
		return r
	}
	for bind, cause := range map[string]string{
		"${{ run.user }}": "run.user is empty", "user:${{ run.user }}": "run.user is empty", `${{ "user:" + run.user }}`: "run.user is empty",
		`${{ run.user == "root" ? "*" : run.user }}`: "run.user is empty", "${{ run.claims.blank }}": "run.claims.blank is empty",
		`shop:${{ run.claims["null"] }}`: "it is null", "shop:${{ run.claims.?shop }}": "it is null", "${{ run.claims.shop }}": "shop",
	} {
		require.ErrorContains(t, anonymous(bind).fails("orders.search", `{"id": 1}`, expr.ErrorCode), cause, bind)
	}
	require.Zero(t, s.count("tools/call"))
	require.Subset(t, anonymous(`${{ run.user == "" ? "guest" : run.user }}`).must("orders.search", `{"id": 1}`), object{"customer": "guest"})

	server.Headers = userHeader
	require.ErrorContains(t, anonymous("fixed").fails("orders.search", `{"id": 1}`, expr.ErrorCode), "the header X-User of orders")
	require.Equal(t, 1, s.count("tools/call"))
}

func TestBuiltinsUseTheTenantsZone(t *testing.T) {
	t.Parallel()
	tn := newTenant(t)
	r := tn.run("ann")
	require.Subset(t, r.must("time.now", ""), object{"timeZone": "UTC"})
	_, err := access.New(tn.db).UpdateTenant(tn.ctx, "", access.UpdateTenantInput{TimeZone: new("Asia/Shanghai")})
	require.NoError(t, err)
	require.Subset(t, r.must("time.add", `{"from": "2024-02-28T20:00:00Z", "days": "1"}`), object{"date": "2024-03-01"})
	require.Subset(t, r.must("math.eval", `{"expression": "0.1 * 3"}`), object{"result": "0.3"})
	first := r.must("id.new", "")
	require.NotEqual(t, first, r.must("id.new", ""))
	_ = r.fails("math.eval", `{"expression": "1/0"}`, tools.CodeError)
	for _, name := range tn.Builtins() {
		require.True(t, r.tool(name).ReadOnly, name)
	}
}

func TestOnlyFaultsOpenTheBreaker(t *testing.T) {
	t.Parallel()
	s, tn := newShop(t, false), newTenant(t)
	server := tn.apply(spec.ToolServer{URL: s.URL})
	r := tn.run("ann")
	for range 6 {
		failure := r.fails("orders.refund", `{"id": "B2"}`, tools.CodeError)
		require.Equal(t, &fault.Error{Code: tools.CodeError, Message: "no such order"}, failure)
	}
	r.must("orders.refund", `{"id": "A1"}`)

	server.Policy.Timeout = spec.Duration(20 * time.Millisecond)
	tn.store(server)
	for range 5 {
		require.True(t, r.tool("orders.hang").Available(r.ctx, r.scope))
		_ = r.fails("orders.hang", "", tools.CodeTimeout)
	}
	require.False(t, r.tool("orders.hang").Available(r.ctx, r.scope))
	require.False(t, r.fails("orders.hang", "", tools.CodeUnavailable).OutcomeUnknown)
	require.True(t, r.tool("orders.refund").Available(r.ctx, r.scope), "each tool has its own breaker")
}

func TestABreakerClosesAfterItsCooldown(t *testing.T) {
	t.Parallel()
	s, tn := newShop(t, false), newTenant(t)
	tn.apply(spec.ToolServer{URL: s.URL, Policy: spec.ToolPolicy{Breaker: spec.Breaker{Failures: 1, Cooldown: spec.Duration(50 * time.Millisecond)}}})
	r := tn.run("ann")
	s.on("tools/call", refuse(http.StatusBadGateway))
	require.True(t, r.fails("orders.search", "", tools.CodeUnavailable).OutcomeUnknown)
	s.on("tools/call", nil)
	require.Eventually(t, func() bool { return r.tool("orders.search").Available(r.ctx, r.scope) }, patience, poll)
	r.must("orders.search", "")
	namespace, err := tn.Namespace(tn.ctx, "orders")
	require.NoError(t, err)
	require.Equal(t, tools.BreakerClosed, namespace.Tools[3].Breaker)
	require.Equal(t, tools.CodeUnavailable, namespace.Tools[3].LastError.Code)
}

func TestTheRateLimitRefusesAtOnce(t *testing.T) {
	t.Parallel()
	s, tn := newShop(t, false), newTenant(t)
	tn.apply(spec.ToolServer{URL: s.URL, Policy: spec.ToolPolicy{RPM: 1, Breaker: spec.Breaker{Failures: 1}}})
	r := tn.run("ann")
	r.must("orders.search", "")
	_ = r.fails("orders.search", "", tools.CodeRateLimited)
	_ = r.fails("orders.search", "", tools.CodeRateLimited)
	require.Equal(t, 1, s.count("tools/call"))
}

func TestCancelingTellsTheServerAndSparesTheBreaker(t *testing.T) {
	t.Parallel()
	inBothEras(t, func(t *testing.T, s *shop) {
		tn := newTenant(t)
		tn.apply(spec.ToolServer{URL: s.URL, Policy: spec.ToolPolicy{Breaker: spec.Breaker{Failures: 1}}})
		r := tn.run("ann")
		hang := r.tool("orders.hang")
		ctx, cancel := context.WithCancel(tn.ctx)
		failed := make(chan error, 1)
		go func() {
			_, err := hang.Call(ctx, r.scope, object{}, "")
			failed <- err
		}()
		working := receive(t, s.hanging)
		r.must("orders.search", "") // calls do not queue behind one another
		cancel()
		require.True(t, fault.As(receive(t, failed)).OutcomeUnknown)
		receive(t, working.Done())
		require.True(t, hang.Available(tn.ctx, r.scope))
		if s.legacy {
			require.Eventually(t, func() bool { return s.count("notifications/cancelled") == 1 }, patience, poll)
		}
	})
}

func TestALostConnectionNeverRepeatsAWrite(t *testing.T) {
	t.Parallel()
	s, tn := newShop(t, false), newTenant(t)
	tn.apply(spec.ToolServer{URL: s.URL})
	r := tn.run("ann")
	r.must("orders.refund", `{"id": "A1"}`) // leaves a connection to reuse, which is when net/http would repeat
	s.on("tools/call", func(http.ResponseWriter, *http.Request, string) { panic(http.ErrAbortHandler) })
	require.True(t, r.fails("orders.refund", `{"id": "A1"}`, tools.CodeUnavailable).OutcomeUnknown)
	require.Equal(t, 2, s.count("tools/call"))
}

func TestWhatWasNeverSentHasAKnownOutcome(t *testing.T) {
	t.Parallel()
	s, f := newShop(t, false), newFixture(t)
	tn, guest := f.tenant("shop"), f.tenant("guest")
	server := tn.apply(spec.ToolServer{URL: s.URL})

	guest.confine()
	guest.store(server)
	require.False(t, guest.run("bob").fails("orders.refund", "", outbound.Blocked).OutcomeUnknown)
	require.Zero(t, s.count("tools/call"))

	r := tn.run("ann")
	s.on("tools/call", refuse(http.StatusTooManyRequests))
	require.False(t, r.fails("orders.refund", "", tools.CodeRateLimited).OutcomeUnknown)

	stop(s.Server)
	_, _ = r.call("orders.refund", "") // may still find the dying connection
	failure := r.fails("orders.refund", "", tools.CodeUnavailable)
	require.ErrorContains(t, failure, "connection refused")
	require.False(t, failure.OutcomeUnknown)
}

func TestResultsAreFitToStore(t *testing.T) {
	t.Parallel()
	s, tn := newShop(t, false), newTenant(t)
	tn.apply(spec.ToolServer{URL: s.URL})
	r := tn.run("ann")
	for result, want := range map[string]any{
		`{"content": [{"type": "text", "text": "a\u0000b` + "\xff" + `"}]}`: "a\uFFFDb\uFFFD",
		`{"structuredContent": {"k\u0000": ["\ud800"]}}`:                    object{"k\uFFFD": []any{"\uFFFD"}},
		`{"structuredContent": [21000000]}`:                                 []any{int64(21000000)},
		`{"content": [{"type": "image", "mimeType": "image/png", "data": "AA=="}, {"type": "resource", "resource": {"uri": "a:b", "text": "c"}},
		  {"type": "resource_link", "uri": "d:e"}]}`: "[image omitted: image/png]\nc\n[resource d:e]",
	} {
		s.on("tools/call", answer(result))
		require.Equal(t, want, r.must("orders.search", ""))
	}
	s.on("tools/call", answer(`{"resultType": "input_required", "inputRequests": {"a": {"method": "roots/list"}}}`))
	require.ErrorContains(t, r.fails("orders.search", "", tools.CodeError), "asks its client for input")

	s.on("tools/call", func(w http.ResponseWriter, _ *http.Request, _ string) {
		w.Header().Set("Content-Type", "text/event-stream")
		for line := make([]byte, 1<<20); ; {
			if _, err := w.Write(line); err != nil {
				return
			}
		}
	})
	require.ErrorContains(t, r.fails("orders.search", "", fault.LimitExceeded), "larger than 16 MiB")
}
