package limits

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyATenantThatCrowdsOthersIsPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, perSecond := newFairness(), pacedPerCore*runtime.GOMAXPROCS(0)
		send := func(tenant string, requests int) (wait time.Duration, admitted bool) {
			for range requests {
				wait, admitted = f.arrive(tenant, 1)
			}
			return wait, admitted
		}
		wait, _ := send("flood", 5000)
		require.Zero(t, wait, "it is alone")

		send("quiet", 1)
		wait, _ = send("flood", perSecond+1)
		require.InDelta(t, time.Second, wait, float64(time.Millisecond))
		_, admitted := send("flood", 2*perSecond)
		require.False(t, admitted, "the wait is bounded")
		wait, admitted = send("quiet", 100)
		require.True(t, admitted)
		require.Zero(t, wait)

		time.Sleep(2 * time.Second)
		wait, _ = send("flood", 5000)
		require.Zero(t, wait, "it is alone again")
	})
}

func TestLargeRunsCountAsManyRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Service{fairness: newFairness()}
		timeRuns := func(tenant string, rows int) time.Duration {
			began := time.Now()
			for range 20 {
				require.NoError(t, s.fairness.pace(t.Context(), "quiet", 1))
				require.NoError(t, s.fairness.pace(t.Context(), tenant, 1))
				require.NoError(t, s.PaceRun(t.Context(), tenant, rows))
			}
			return time.Since(began)
		}
		require.Zero(t, timeRuns("light", rowsPerRequest-1))
		each := time.Second / time.Duration(runtime.GOMAXPROCS(0))
		require.InEpsilon(t, 19*each, timeRuns("heavy", pacedPerCore*rowsPerRequest), 0.1)
	})
}

func TestAPeriodFollowsTheTenantsCalendar(t *testing.T) {
	zone, err := time.LoadLocation("Asia/Shanghai")
	require.NoError(t, err)
	now := time.Date(2026, 12, 31, 17, 0, 0, 0, time.UTC).In(zone)
	for period, end := range map[Period]string{Day: "2027-01-02T00:00:00+08:00", Month: "2027-02-01T00:00:00+08:00"} {
		from, to := period.around(now)
		require.Equal(t, []string{"2027-01-01T00:00:00+08:00", end}, []string{from.Format(time.RFC3339), to.Format(time.RFC3339)})
	}
}
