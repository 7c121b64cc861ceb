// Package usage sums up runs, tokens and cost.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
)

const maxRows = 10_000

// Dimension is what usage is split by.
type Dimension string

// The dimensions.
const (
	Tenant      Dimension = "TENANT"
	Application Dimension = "APPLICATION"
	Agent       Dimension = "AGENT"
	Model       Dimension = "MODEL"
)

// Interval is HOUR or DAY.
type Interval string

// Input selects and splits usage.
type Input struct {
	From               time.Time
	To                 *time.Time
	Interval           *Interval
	GroupBy            []Dimension
	Application, Agent string
	// AllTenants is for operators.
	AllTenants bool
	// Untimed leaves out the percentiles, which take longer.
	Untimed bool
}

// Row sums up runs, or calls where they are split by Model. What it is not split by is nil.
type Row struct {
	At                                *time.Time
	Tenant, Application, Agent, Model *string
	Count, Errors                     int
	InputTokens, OutputTokens         int
	Cost                              float64
	Times                             []byte
}

// MedianMs is of those that succeeded.
func (r *Row) MedianMs() *float64 { return times(r.Times).percentile(0.5) }

// P95Ms is of those that succeeded.
func (r *Row) P95Ms() *float64 { return times(r.Times).percentile(0.95) }

const reportSQL = `
SELECT at, (SELECT name FROM tenants WHERE id = tenant_id), (SELECT name FROM applications WHERE id = application_id), agent, model,
	count, errors, input_tokens, output_tokens, cost, times
FROM (
	SELECT %s, sum(count)::bigint AS count, sum(errors)::bigint AS errors,
		sum(input_tokens)::bigint AS input_tokens, sum(output_tokens)::bigint AS output_tokens, sum(cost) AS cost, %s AS times
	FROM (%s) sums WHERE %s GROUP BY 1, 2, 3, 4, 5
) totals ORDER BY at, cost DESC, count DESC, 2, 3, 4, 5 LIMIT @limit`

// Report gives rows in order of time, and then the costliest first. Days are those of the caller's tenant.
func Report(ctx context.Context, db *store.DB, input Input) ([]*Row, error) {
	err := access.Require(ctx, access.Trace, access.Read)
	if input.AllTenants {
		err = access.RequireOperator(ctx)
	}
	if err != nil {
		return nil, err
	}
	if !input.From.Before(*cmp.Or(input.To, new(time.Now().Add(time.Second)))) {
		return nil, fault.New(fault.Invalid, "`from` must be before `to`, which is now unless it is given")
	}
	var report []*Row
	// The mark and the sums must be of one moment.
	err = pgx.BeginTxFunc(ctx, db.Pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) (err error) {
		report, err = input.read(ctx, tx)
		return err
	})
	if len(report) > maxRows {
		return nil, fault.New(fault.LimitExceeded, "the usage has more than %d rows: take a shorter time, a longer interval or fewer groups", maxRows)
	}
	return report, err
}

func (input Input) read(ctx context.Context, tx pgx.Tx) ([]*Row, error) {
	tenantID := access.From(ctx).TenantID
	var mark, zoneName string
	asked, joinedTimes := period{from: input.From, to: input.To}, `string_agg(times, '')`
	err := tx.QueryRow(ctx, `SELECT usage_mark, time_zone, (`+quartersSinceSQL+`) FROM installation, tenants WHERE id = $1`, tenantID).Scan(&mark, &zoneName, &asked.quartersSince)
	if err != nil {
		return nil, err
	}
	if input.AllTenants {
		asked.quartersSince = nil
	}
	if input.Untimed {
		joinedTimes = `NULL::bytea`
	}
	sums, arguments := asked.sums(slices.Contains(input.GroupBy, Model), mark)
	maps.Copy(arguments, pgx.NamedArgs{
		"tenant": tenantID, "zone": zoneName, "interval": input.Interval, "application": input.Application, "agent": input.Agent,
		"agents": tenancy.ScopeOf(ctx).Agents, "limit": maxRows + 1,
	})
	rows, _ := tx.Query(ctx, fmt.Sprintf(reportSQL, input.groups(), joinedTimes, sums, input.filter()), pgx.QueryExecModeCacheDescribe, arguments)
	return pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[Row])
}

func (input Input) filter() string {
	filter := `tenant_id = @tenant AND (coalesce(cardinality(@agents::text[]), 0) = 0 OR agent = ANY(@agents))`
	if input.AllTenants {
		filter = `true`
	}
	if input.Application != "" {
		filter += ` AND application_id IN (SELECT id FROM applications WHERE name = @application)`
	}
	if input.Agent != "" {
		filter += ` AND agent = @agent`
	}
	return filter
}

func (input Input) groups() string {
	groups := []string{`NULL::timestamptz AS at`}
	if input.Interval != nil {
		groups[0] = `date_trunc(@interval::text, at, @zone::text) AS at`
	}
	for _, column := range []struct {
		Dimension
		name string
	}{{Tenant, "tenant_id"}, {Application, "application_id"}, {Agent, "agent"}, {Model, "model"}} {
		if slices.Contains(input.GroupBy, column.Dimension) {
			groups = append(groups, column.name)
		} else {
			groups = append(groups, `NULL::text AS `+column.name)
		}
	}
	return strings.Join(groups, ", ")
}
