package usage

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/store"
)

const (
	// lag is how old a run is before it is summed. It leaves time for a new run's row to be stored.
	lag = 10 * time.Minute
	// runsAtOnce bounds a transaction.
	runsAtOnce = 10_000

	sumColumns = `tenant_id, application_id, agent, model, at, count, errors, input_tokens, output_tokens, cost, times`

	quartersSinceSQL = `SELECT since FROM usage_quarters WHERE tenant_id = $1`
	// beginQuartersSQL starts after the last hour that is summed as a whole.
	beginQuartersSQL = `
		INSERT INTO usage_quarters SELECT id, coalesce((SELECT max(at) + '1 hour' FROM usage_sums WHERE tenant_id = id), 'epoch')
		FROM unnest($1::text[]) id WHERE id NOT IN (SELECT tenant_id FROM usage_quarters)`
)

// sumSQL moves the mark. Of the runs that it passes, it sums those that have ended and lists the others, to sum them once they have.
var sumSQL = `
WITH opened AS (
	INSERT INTO unsummed_runs (run_id, tenant_id) SELECT id, tenant_id FROM ` + runs.since + ` AND id < 'run_' || @next AND ended_at IS NULL RETURNING run_id
), closed AS (
	DELETE FROM unsummed_runs WHERE (SELECT ended_at FROM runs WHERE id = run_id) IS NOT NULL RETURNING run_id
), moved AS (
	UPDATE installation SET usage_mark = @next WHERE usage_mark <> @next
)
INSERT INTO usage_sums AS old (of_calls, ` + sumColumns + `)
SELECT model <> '', * FROM (` + sumsOf(
	runs.columns+runs.since+` AND id < 'run_' || @next AND ended_at IS NOT NULL`+unionAll+runs.columns+runs.ofRuns("closed")+unionAll+
		calls.columns+calls.since+` AND id < 'spn_' || @next AND run_id NOT IN (SELECT run_id FROM opened)`+unionAll+calls.columns+calls.ofRuns("closed"),
	`CASE WHEN at >= (SELECT since FROM usage_quarters q WHERE q.tenant_id = source.tenant_id) THEN interval '15 minutes' ELSE '1 hour' END`) + `) sums
ON CONFLICT (tenant_id, of_calls, at, application_id, agent, model) DO UPDATE SET
	count = old.count + excluded.count, errors = old.errors + excluded.errors, input_tokens = old.input_tokens + excluded.input_tokens,
	output_tokens = old.output_tokens + excluded.output_tokens, cost = old.cost + excluded.cost, times = old.times || excluded.times`

// Sum adds every tenant's ended runs that are older than lag, and their calls, to the stored sums.
// It changes no figure: it makes reports quick, and lets retention remove those runs.
func Sum(ctx context.Context, db *store.DB) error {
	byQuarter, err := tenantsByQuarter(ctx, db)
	before := id.At("run", time.Now().Add(-lag))
	for passed := runsAtOnce; err == nil && passed == runsAtOnce; {
		err = db.Tx(ctx, func(tx *store.Tx) error {
			mark, err := holdMark(ctx, tx)
			if err != nil {
				return err
			}
			if _, err := tx.SQL.ExecContext(ctx, beginQuartersSQL, byQuarter); err != nil {
				return err
			}
			var next string
			err = tx.SQL.QueryRowContext(ctx, `
				SELECT count(*), coalesce(substr(max(id), 5) || '~', $1) FROM (SELECT id FROM runs WHERE id > 'run_' || $1 AND id < $2 ORDER BY id LIMIT $3) passed`,
				mark, before, runsAtOnce).Scan(&passed, &next)
			if err != nil {
				return err
			}
			_, err = tx.SQL.ExecContext(ctx, sumSQL, pgx.QueryExecModeCacheDescribe, pgx.NamedArgs{"mark": mark, "next": next})
			return err
		})
	}
	return err
}

// holdMark reads the mark, and keeps every server from summing until tx ends.
func holdMark(ctx context.Context, tx *store.Tx) (mark string, err error) {
	if err := tx.Lock(ctx, "usage"); err != nil {
		return "", err
	}
	err = tx.SQL.QueryRowContext(ctx, `SELECT usage_mark FROM installation`).Scan(&mark)
	return mark, err
}

// tenantsByQuarter are those whose days begin within an hour.
func tenantsByQuarter(ctx context.Context, db *store.DB) (ids []string, err error) {
	tenants, err := db.Ent.Tenant.Query().All(ctx)
	for _, tenant := range tenants {
		if zone, err := time.LoadLocation(tenant.TimeZone); err == nil {
			if _, offset := time.Now().In(zone).Zone(); offset%3600 != 0 {
				ids = append(ids, tenant.ID)
			}
		}
	}
	return ids, err
}

// Spent gives what a tenant's calls have used since a time. An empty application or model stands for all.
func Spent(ctx context.Context, tx *store.Tx, tenantID, applicationID, model string, from time.Time) (tokens, cost float64, err error) {
	mark, err := holdMark(ctx, tx)
	if err != nil {
		return 0, 0, err
	}
	asked := period{from: from}
	if err := tx.SQL.QueryRowContext(ctx, `SELECT (`+quartersSinceSQL+`)`, tenantID).Scan(&asked.quartersSince); err != nil {
		return 0, 0, err
	}
	sums, arguments := asked.sums(true, mark)
	arguments["tenant"], arguments["application"], arguments["model"] = tenantID, applicationID, model
	err = tx.SQL.QueryRowContext(ctx, `
		SELECT coalesce(sum(input_tokens + output_tokens), 0)::float8, coalesce(sum(cost), 0) FROM (`+sums+`) sums
		WHERE tenant_id = @tenant AND @application IN ('', application_id) AND @model IN ('', model)`,
		pgx.QueryExecModeCacheDescribe, arguments).Scan(&tokens, &cost)
	return tokens, cost, err
}
