package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/servertest"
)

const storedRuns = 250_000

// fillSQL gives one tenant 30 days of runs with four calls each: 20 agents, 5,000 users, 2% failures.
const fillSQL = `
INSERT INTO runs (id, tenant_id, application_id, agent, version_id, pins, end_user, status, input, output, failure, created_at, ended_at, input_tokens, cost)
SELECT made.id, tenant_id, application_id, 'agent' || n % 20, version_id, pins, 'user' || n % 5000,
	CASE WHEN n % 50 = 0 THEN 'FAILED' ELSE 'SUCCEEDED' END, input, output,
	CASE WHEN n % 50000 = 0 THEN '{"code":"RARE","message":"no"}' WHEN n % 50 = 0 THEN '{"code":"TOOL_ERROR","message":"no"}' END::json,
	at, at + (n % 3000) * interval '1 ms', 2000, 0.002
FROM made, runs ORDER BY n;
INSERT INTO calls (id, tenant_id, run_id, application_id, agent, end_user, kind, name, outcome, started_at, duration_ms, input_tokens, cost)
SELECT 'spn' || substr(runs.id, 4) || '_' || span, tenant_id, runs.id, application_id, agent, end_user, CASE WHEN span % 2 = 0 THEN 'MODEL' ELSE 'TOOL' END,
	CASE WHEN span % 2 = 0 THEN 'model' || n % 3 WHEN n % 40000 = 1 THEN 'orders.rare' WHEN span = 1 THEN 'orders.search' ELSE 'orders.tool' || n % 100 END,
	CASE WHEN failure IS NULL THEN 'ok' ELSE 'TOOL_ERROR' END, at, n % 900, (1 - span % 2) * 1000, (1 - span % 2) * 0.001
FROM runs JOIN made USING (id), generate_series(1, 4) span ORDER BY n, span;
INSERT INTO journal (run_id, seq, tenant_id, entry)
SELECT run_id, right(id, 1)::int, tenant_id, json_build_object('n', right(id, 1)::int, 'kind', kind, 'name', name, 'status', 'SUCCEEDED', 'output', repeat('word ', 20))
FROM calls;`

func fill(b *testing.B, server *servertest.Server) {
	conn, err := dbtest.Open(b, server.DatabaseURL).Pool.Acquire(b.Context())
	require.NoError(b, err)
	defer conn.Release()
	exec := func(statements string) {
		_, err := conn.Exec(b.Context(), statements)
		require.NoError(b, err)
	}
	exec(`CREATE TEMPORARY TABLE made (n int, id text COLLATE "C", at timestamptz)`)
	const gap = 30 * 24 * time.Hour / storedRuns
	first := time.Now().Add(-gap * storedRuns)
	_, err = conn.CopyFrom(b.Context(), pgx.Identifier{"made"}, []string{"n", "id", "at"}, pgx.CopyFromSlice(storedRuns, func(n int) ([]any, error) {
		at := first.Add(gap * time.Duration(n))
		return []any{n, id.At("run", at), at}, nil
	}))
	require.NoError(b, err)
	exec(fillSQL)
	exec(`ANALYZE`)
	began := time.Now()
	require.NoError(b, server.Do(`mutation { applyRetention }`, nil, nil)) // which sums the usage, as a server does every few minutes
	b.Logf("summing %d runs took %s", storedRuns, time.Since(began))
	exec(`VACUUM ANALYZE`)
}

func percentile(times []time.Duration, percent int) float64 {
	slices.Sort(times)
	return float64(times[(len(times)-1)*percent/100].Microseconds()) / 1000
}

// BenchmarkLists times pages of 50 over HTTP, with a million spans in one tenant.
func BenchmarkLists(b *testing.B) {
	server := servertest.Start(b)
	server.Apply(meteredAgents)
	require.NoError(b, server.Do(startMutation("echo", "wait: true"), nil, nil))
	fill(b, server)
	for version := range 2 {
		server.Apply(fmt.Sprintf(`{kind: Agent, name: agent7, graph: {nodes: {say: {steps: [{set: %d}]}}}}`, version))
	}

	ago := func(days int) string { return `"` + time.Now().AddDate(0, 0, -days).Format(time.RFC3339) + `"` }
	runs := func(where string) string {
		return `runs(where: {` + where + `}) { edges { node { id agent status user input cost error { code } version { number } application { name } } } pageInfo { hasNextPage endCursor } }`
	}
	calls := func(where string) string {
		return `calls(where: {` + where + `}) { edges { node { id runID name outcome durationMs application { name } } } pageInfo { hasNextPage endCursor } }`
	}
	for _, list := range [][2]string{
		{"runs", `runs { edges { node { id status spanCount } } pageInfo { hasNextPage } }`},
		{"runs/agent", runs(`agent: "agent7"`)},
		{"runs/no-such-version", runs(`agent: "agent7", versionNumber: 9`)},
		{"runs/no-such-version-of-any-agent", runs(`versionNumber: 9`)},
		{"runs/unused-version", runs(`agent: "agent7", versionNumber: 2`)},
		{"runs/unused-version-of-any-agent", runs(`versionNumber: 2`)},
		{"runs/failed", runs(`status: FAILED`)},
		{"runs/waiting", runs(`status: WAITING`)},
		{"runs/running", runs(`status: RUNNING`)},
		{"runs/user", runs(`user: "user77"`)},
		{"runs/no-such-origin", runs(`origin: REPLAY`)},
		{"runs/last-day", runs(`createdAtGTE: ` + ago(1))},
		{"runs/oldest-day", runs(`createdAtLT: ` + ago(29))},
		{"runs/common-tool", runs(`tool: "orders.search"`)},
		{"runs/middling-tool", runs(`tool: "orders.tool7"`)},
		{"runs/rare-tool", runs(`tool: "orders.rare"`)},
		{"runs/common-error", runs(`errorCode: "TOOL_ERROR"`)},
		{"runs/rare-error", runs(`errorCode: "RARE"`)},
		{"runs/combined", runs(`agent: "agent10", status: FAILED, tool: "orders.search", createdAtGTE: ` + ago(7))},
		{"calls", calls(`kind: "TOOL"`)},
		{"calls/rare-tool", calls(`kind: "TOOL", name: "orders.rare"`)},
		{"calls/failed", calls(`kind: "TOOL", outcomeNEQ: "ok"`)},
		{"calls/user", calls(`kind: "TOOL", user: "user77"`)},
		{"usage/day", `usage(input: {from: ` + ago(1) + `, interval: HOUR}) { at count cost p95Ms }`},
		{"usage/month-by-day", `usage(input: {from: ` + ago(30) + `, interval: DAY}) { at count cost p95Ms }`},
		{"callFailures/day", `callFailures(from: ` + ago(1) + `) { name count }`},
		{"callFailures/month", `callFailures(from: ` + ago(30) + `) { name count }`},
		{"usage/month", `usage(input: {from: ` + ago(30) + `, groupBy: [AGENT]}) { agent count cost p95Ms }`},
		{"usage/month-untimed", `usage(input: {from: ` + ago(30) + `, groupBy: [AGENT]}) { agent count cost }`},
		{"usage/month-by-model", `usage(input: {from: ` + ago(30) + `, groupBy: [MODEL]}) { model count cost p95Ms }`},
	} {
		b.Run(list[0], func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				require.NoError(b, server.Do(`{ `+list[1]+` }`, nil, nil))
				times = append(times, time.Since(began))
			}
			b.ReportMetric(percentile(times, 50), "p50-ms")
			b.ReportMetric(percentile(times, 95), "p95-ms")
		})
	}
}

// BenchmarkFairness times one tenant's runs alone, and while another starts runs on 64
// connections as fast as it can. The two alternate, so that other load on the machine hits both.
func BenchmarkFairness(b *testing.B) {
	const connections, runsPerRound, pause = 64, 50, 10 * time.Millisecond
	transport := http.DefaultTransport.(*http.Transport)
	defer func(idle int) { transport.MaxIdleConnsPerHost = idle }(transport.MaxIdleConnsPerHost)
	transport.MaxIdleConnsPerHost = 2 * connections

	for _, flood := range []struct{ rpm, items int }{{0, 1}, {600, 1}, {0, 1000}} {
		rpm, items := flood.rpm, strings.Repeat("1, ", flood.items)
		b.Run(fmt.Sprintf("rpm=%d/steps=%d", rpm, flood.items), func(b *testing.B) {
			quiet := servertest.Start(b)
			flooder, operation := quiet.NewTenant("flooder"), startMutation("echo", "wait: true")
			quiet.Apply(meteredAgents)
			flooder.Apply(`{kind: Agent, name: echo, graph: {nodes: {each: {forEach: "${{ [` + strings.TrimSuffix(items, ", ") + `] }}", steps: [{set: "${{ item }}"}]}}}}`)
			if rpm > 0 {
				flooder.Must(fmt.Sprintf(`mutation { setLimit(input: {kind: RPM, amount: %d}) { id } }`, rpm), nil, nil)
			}
			round := func(runs int) (times []time.Duration) {
				for range runs {
					began := time.Now()
					require.NoError(b, quiet.Do(operation, nil, nil))
					times = append(times, time.Since(began))
					time.Sleep(pause)
				}
				return times
			}
			var alone, crowded []time.Duration
			var sent atomic.Int64
			round(5)
			for b.Loop() {
				alone = append(alone, round(runsPerRound)...)
				ctx, stop := context.WithCancel(b.Context())
				var flood sync.WaitGroup
				for range connections {
					flood.Go(func() {
						for ; ctx.Err() == nil; sent.Add(1) {
							_ = flooder.Do(operation, nil, nil) // it may be refused
						}
					})
				}
				crowded = append(crowded, round(runsPerRound)...)
				stop()
				flood.Wait()
			}
			b.ReportMetric(percentile(alone, 95), "alone-p95-ms")
			b.ReportMetric(percentile(crowded, 95), "flooded-p95-ms")
			b.ReportMetric(float64(sent.Load())/float64(b.N), "flood-requests/round")
		})
	}
}
