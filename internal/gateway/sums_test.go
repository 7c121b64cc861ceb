package gateway_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/servertest"
)

// pastRun is a stored run with one call to a model, which has all its tokens.
type pastRun struct {
	at           time.Time
	status       string
	tokens, ms   int
	callStartsIn time.Duration
}

type usageTotal struct {
	At                         time.Time
	Count, Errors, InputTokens int
	Cost                       float64
	MedianMs                   *float64
}

// history is a tenant's last days, as the test knows them and as the server reports them.
type history struct {
	t      *testing.T
	tenant *servertest.Server
	zone   *time.Location
	runs   []pastRun
}

func newHistory(t *testing.T, server *servertest.Server, name, zoneName string, random *rand.Rand) *history {
	zone, err := time.LoadLocation(zoneName)
	require.NoError(t, err)
	h := &history{t: t, tenant: server.NewTenant(name), zone: zone}
	keyed(t, h.tenant).data(`mutation { updateTenant(input: {timeZone: "` + zoneName + `"}) { id } }`)
	var ids, statuses []string
	var starts, callStarts []time.Time
	var tokens, durations []int
	for i := range 600 {
		run := pastRun{
			at:     time.Now().Add(-time.Duration(random.Int64N(int64(72 * time.Hour)))).Truncate(time.Millisecond),
			status: []string{"SUCCEEDED", "SUCCEEDED", "FAILED", "CANCELED", "WAITING"}[random.IntN(5)], tokens: 1 + random.IntN(1000), ms: 1 + random.IntN(5000),
		}
		if i < 10 { // too young to be summed
			run.at = time.Now().Add(-time.Duration(i) * time.Minute).Truncate(time.Millisecond)
		} else if i%3 == 0 { // as after an approval
			run.callStartsIn = (time.Since(run.at) / 2).Truncate(time.Millisecond)
		}
		h.runs = append(h.runs, run)
		ids, statuses = append(ids, id.At("run", run.at)[:14]+id.New("run")[14:]), append(statuses, run.status)
		starts, callStarts = append(starts, run.at), append(callStarts, run.at.Add(run.callStartsIn))
		tokens, durations = append(tokens, run.tokens), append(durations, run.ms)
	}
	_, err = dbtest.Open(t, server.DatabaseURL).Pool.Exec(t.Context(), `
		WITH past AS (
			SELECT p.*, tenant_id, a.id AS application FROM unnest($2::text[], $3::text[], $4::timestamptz[], $5::timestamptz[], $6::int[], $7::int[]) p(id, status, at, call_at, tokens, ms),
				applications a JOIN tenants t ON t.id = tenant_id WHERE t.name = $1 AND a.name = 'admin'
		), stored AS (
			INSERT INTO runs (id, tenant_id, application_id, agent, version_id, status, created_at, ended_at, input_tokens, cost)
			SELECT id, tenant_id, application, 'chat', '', status, at, CASE WHEN status <> 'WAITING' THEN at + ms * interval '1 ms' END, tokens, tokens / 4.0 FROM past
		)
		INSERT INTO calls (id, tenant_id, run_id, application_id, agent, kind, name, outcome, started_at, duration_ms, input_tokens, cost)
		SELECT 'spn' || substr(id, 4) || '_1', tenant_id, id, application, 'chat', 'MODEL', 'large', 'ok', call_at, ms, tokens, tokens / 4.0 FROM past`,
		name, ids, statuses, starts, callStarts, tokens, durations)
	require.NoError(t, err)
	return h
}

func (h *history) midnight(at time.Time) time.Time {
	year, month, day := at.In(h.zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, h.zone)
}

// check compares the daily usage of runs, and that of calls, with a count of its own. A zero end is left out of the query.
func (h *history) check(from, to time.Time) {
	h.t.Helper()
	period := fmt.Sprintf("from: %q", from.Format(time.RFC3339Nano))
	if to.IsZero() {
		to = time.Now()
	} else {
		period += fmt.Sprintf(", to: %q", to.Format(time.RFC3339Nano))
	}
	for _, group := range []string{"AGENT", "MODEL"} {
		totals, times := map[int64]usageTotal{}, map[int64][]int{}
		for _, run := range h.runs {
			if group == "MODEL" {
				run.at, run.status = run.at.Add(run.callStartsIn), "SUCCEEDED"
			}
			if run.at.Before(from) || !run.at.Before(to) {
				continue
			}
			day := h.midnight(run.at).Unix()
			total := totals[day]
			total.Count, total.InputTokens, total.Cost = total.Count+1, total.InputTokens+run.tokens, total.Cost+float64(run.tokens)/4
			switch run.status {
			case "FAILED":
				total.Errors++
			case "SUCCEEDED":
				times[day] = append(times[day], run.ms)
			}
			totals[day] = total
		}
		reported := map[int64]usageTotal{}
		for _, row := range decoded[struct{ Usage []usageTotal }](h.t, keyed(h.t, h.tenant).data(
			`{ usage(input: {`+period+`, interval: DAY, groupBy: [`+group+`]}) { at count errors inputTokens cost medianMs } }`)).Usage {
			day := row.At.Unix()
			if sorted := slices.Sorted(slices.Values(times[day])); len(sorted) > 0 {
				require.InEpsilon(h.t, float64(sorted[len(sorted)/2]+sorted[(len(sorted)-1)/2])/2, *row.MedianMs, 0.01)
				row.MedianMs = nil
			}
			row.At = time.Time{}
			reported[day] = row
		}
		require.Equal(h.t, totals, reported, "%s by %s in %s", period, group, h.zone)
	}
}

func TestUsageIsExactBeforeAndAfterSummingAndOutlastsRetention(t *testing.T) {
	t.Parallel()
	server, random := servertest.Start(t), rand.New(rand.NewPCG(1, 2))
	histories := []*history{newHistory(t, server, "acme", "America/New_York", random), newHistory(t, server, "beta", "Asia/Kathmandu", random)}
	checkAnyPeriod := func() {
		for _, h := range histories {
			h.check(time.Now().AddDate(0, 0, -4), time.Time{})
			for _, length := range []time.Duration{10 * time.Minute, 70 * time.Minute, 30 * time.Hour} {
				from := time.Now().Add(-time.Duration(random.Int64N(int64(72 * time.Hour))))
				h.check(from, from.Add(length))
				h.check(time.Now().Add(-length), time.Time{})
			}
		}
	}
	const sumAndRemove = `mutation { applyRetention }`
	checkAnyPeriod()
	require.Len(t, tally(3, func(int) error { return server.Do(sumAndRemove, nil, nil) }), 1, "sums at the same moment")
	checkAnyPeriod()

	// The runs that were waiting when the sums passed them now end.
	execSQL(t, server, `UPDATE runs SET status = 'FAILED', ended_at = created_at WHERE status = 'WAITING'`)
	for _, h := range histories {
		for i, run := range h.runs {
			if run.status == "WAITING" {
				h.runs[i].status = "FAILED"
			}
		}
	}
	checkAnyPeriod()

	for _, h := range histories {
		admin := keyed(t, h.tenant)
		require.Regexp(t, `"applyRetention":[34]\d\d`, admin.data(`mutation { setTenantPolicy(input: {retentionDays: 1}) { retentionDays } applyRetention }`))
		today := h.midnight(time.Now())
		h.check(today.AddDate(0, 0, -4), time.Time{})
		h.check(today.AddDate(0, 0, -2), today.AddDate(0, 0, -1))

		spent := 0
		for _, run := range h.runs {
			if !run.at.Add(run.callStartsIn).Before(today.AddDate(0, 0, 1-today.Day())) {
				spent += run.tokens
			}
		}
		require.JSONEq(t, fmt.Sprintf(`{"setLimit": {"used": %d}}`, spent), admin.data(`mutation { setLimit(input: {kind: TOKENS, period: MONTH, amount: 1e9}) { used } }`),
			"a new budget counts removed runs too")
	}
}

func TestUsageStaysExactWhenATenantMovesToAHalfHourZone(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	h := newHistory(t, server, "acme", "UTC", rand.New(rand.NewPCG(3, 4)))
	server.Must(`mutation { applyRetention }`, nil, nil)
	admin := keyed(t, h.tenant)
	require.ErrorContains(t, h.tenant.Do(`mutation { updateTenant(input: {timeZone: "Local"}) { id } }`, nil, nil), "not a time zone")
	admin.data(`mutation { updateTenant(input: {timeZone: "Asia/Kolkata"}) { id } }`)
	server.Must(`mutation { applyRetention }`, nil, nil)

	for hours := range 12 {
		from := time.Now().Add(-48 * time.Hour).Truncate(time.Hour).Add(time.Duration(hours)*time.Hour + 24*time.Minute)
		to, count := from.Add(176*time.Minute), 0
		for _, run := range h.runs {
			if !run.at.Before(from) && run.at.Before(to) {
				count++
			}
		}
		require.JSONEq(t, fmt.Sprintf(`{"usage": [{"count": %d}]}`, count),
			admin.data(fmt.Sprintf(`{ usage(input: {from: %q, to: %q}) { count } }`, from.Format(time.RFC3339), to.Format(time.RFC3339))))
	}
}
