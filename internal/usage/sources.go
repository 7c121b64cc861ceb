package usage

import (
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/internal/id"
)

// A source is a table whose rows are counted. Both give the same columns.
type source struct {
	// columns selects from the table.
	columns string
	// between gives the rows from one named time to another, and since those from the mark on.
	between func(from, to string) string
	since   string
	// ofRuns gives the rows of the runs in a table with the column run_id.
	ofRuns func(table string) string
}

var (
	// A run's ID is made with it, so the index of IDs serves for a range of time.
	runs = source{
		columns: `SELECT tenant_id, application_id, agent, '' COLLATE "C" AS model, created_at AS at, status = 'SUCCEEDED' AS ok, status = 'FAILED' AS failed,
			input_tokens, output_tokens, cost, date_part('epoch', ended_at - created_at) * 1000 AS ms FROM `,
		between: func(from, to string) string {
			return fmt.Sprintf(`runs WHERE id >= @%[1]sRun AND id < @%[2]sRunEnd AND created_at >= @%[1]s AND created_at < @%[2]s`, from, to)
		},
		since:  `runs WHERE id > 'run_' || @mark`,
		ofRuns: func(table string) string { return `runs WHERE id = ANY(ARRAY(SELECT run_id FROM ` + table + `))` },
	}
	// A call's ID begins with its run's, so the primary key finds a run's calls. One to a model outside a run has the same prefix.
	calls = source{
		columns: `SELECT tenant_id, application_id, agent, CASE kind WHEN 'MODEL' THEN name ELSE 'knowledge:' || name END AS model, started_at AS at,
			outcome = 'ok' AS ok, outcome NOT IN ('ok', 'CANCELED') AS failed, input_tokens, output_tokens, cost, duration_ms AS ms FROM `,
		between: func(from, to string) string {
			return `calls WHERE started_at >= @` + from + ` AND started_at < @` + to + usesModel
		},
		since: `calls WHERE id > 'spn_' || @mark` + usesModel,
		ofRuns: func(table string) string {
			return `(SELECT 'spn' || substr(run_id, 4) AS prefix FROM ` + table + `) run,
				LATERAL (SELECT * FROM calls WHERE id > prefix AND id < prefix || '~'` + usesModel + ` OFFSET 0) calls`
		},
	}
)

const (
	usesModel = ` AND (kind = 'MODEL' OR input_tokens > 0 OR cost > 0)`
	unionAll  = ` UNION ALL `
)

// sumsOf turns a source's rows into rows of usage_sums, one for each step of time.
func sumsOf(rows, step string) string {
	return fmt.Sprintf(`
	SELECT tenant_id, application_id, agent, model, at, sum(count)::bigint AS count, sum(errors)::bigint AS errors,
		sum(input_tokens)::bigint AS input_tokens, sum(output_tokens)::bigint AS output_tokens, sum(cost) AS cost,
		coalesce(string_agg(int2send(power) || int4send(count::int), ''), '') AS times
	FROM (
		SELECT tenant_id, application_id, agent, model, date_bin(%s, at, 'epoch') AS at,
			CASE WHEN ok THEN (ln(greatest(ms, 0.001)) / ln(%g::float8))::int2 END AS power, count(*) AS count, count(*) FILTER (WHERE failed) AS errors,
			sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens, sum(cost) AS cost
		FROM (%s) source GROUP BY 1, 2, 3, 4, 5, 6
	) powers GROUP BY 1, 2, 3, 4, 5`, step, timeRatio, rows)
}

// period is a stretch of time. A nil end is now.
type period struct {
	from time.Time
	to   *time.Time
	// quartersSince is when the stored sums begin to be by the quarter, if they do.
	quartersSince *time.Time
}

// sums gives each run of the period, or each call, once: from the stored sums for whole steps,
// and from their own rows for the two ends and for what has not been summed up to the mark.
func (p period) sums(ofCalls bool, mark string) (string, pgx.NamedArgs) {
	to := time.Now().Add(time.Second)
	last := to // no stored sum reaches into the future
	if p.to != nil {
		to, last = *p.to, p.to.Truncate(p.stepAt(*p.to))
	}
	step := p.stepAt(p.from)
	first := p.from.Add(step - time.Nanosecond).Truncate(step)
	if !first.Before(last) {
		first, last = to, to
	}
	arguments := pgx.NamedArgs{"mark": mark, "ofCalls": ofCalls}
	for name, at := range map[string]time.Time{"from": p.from, "first": first, "last": last, "to": to} {
		const slack = time.Second // between making a run's ID and noting its time
		arguments[name], arguments[name+"Run"], arguments[name+"RunEnd"] = at, id.At("run", at.Add(-slack)), id.At("run", at.Add(slack))
	}
	s := runs
	if ofCalls {
		s = calls
	}
	const whole = ` WHERE at >= @first AND at < @last`
	rows := s.columns + s.between("from", "first") + unionAll + s.columns + s.between("last", "to") + unionAll +
		`SELECT * FROM (` + s.columns + s.since + unionAll + s.columns + s.ofRuns("unsummed_runs") + `) unsummed` + whole
	return `SELECT ` + sumColumns + ` FROM usage_sums` + whole + ` AND of_calls = @ofCalls` + unionAll + sumsOf(rows, `'15 minutes'`), arguments
}

// stepAt is the longest time that a stored sum around a moment may cover.
func (p period) stepAt(moment time.Time) time.Duration {
	if p.quartersSince != nil && !moment.Before(*p.quartersSince) {
		return time.Hour / 4
	}
	return time.Hour
}
