package release

import (
	"context"
	"encoding/json"
	"math/bits"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/internal/batch"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/release/canary"
)

const (
	historyPoints = 120
	historyTick   = 250 * time.Millisecond
)

// addToHistory keeps the latest comparison of each span of time. The spans double as the rollout ages, which bounds their number.
func (r *Rollout) addToHistory(ctx context.Context, tx *store.Tx) error {
	comparison, err := json.Marshal(r.Comparison())
	if err != nil {
		return err
	}
	position := max(int(time.Since(r.CreatedAt)/historyTick), 0)
	_, err = tx.SQL.ExecContext(ctx, `
		INSERT INTO rollout_points (tenant_id, rollout_id, position, comparison) VALUES ($1, $2, $3, $4::text::json)
		ON CONFLICT (rollout_id, position) DO UPDATE SET comparison = excluded.comparison`, r.TenantID, r.ID, position, string(comparison))
	if err != nil {
		return err
	}
	_, err = tx.SQL.ExecContext(ctx, `
		DELETE FROM rollout_points WHERE tenant_id = $1 AND rollout_id = $2
		AND position NOT IN (SELECT max(position) FROM rollout_points WHERE rollout_id = $2 GROUP BY position >> $3)`,
		r.TenantID, r.ID, bits.Len(uint(position/historyPoints)))
	return err
}

// History gives earlier comparisons, oldest first.
func (r *Rollout) History(ctx context.Context) ([]*canary.Comparison, error) {
	return batch.Load(ctx, "rollout histories", r.ID, func(ctx context.Context, ids []string) (map[string][]*canary.Comparison, error) {
		type point struct {
			RolloutID  string
			Comparison *canary.Comparison
		}
		rows, _ := r.db.Pool.Query(ctx, `SELECT rollout_id, comparison FROM rollout_points WHERE tenant_id = $1 AND rollout_id = ANY($2) ORDER BY position`, r.TenantID, ids)
		points, err := pgx.CollectRows(rows, pgx.RowToStructByPos[point])
		histories := map[string][]*canary.Comparison{}
		for _, p := range points {
			histories[p.RolloutID] = append(histories[p.RolloutID], p.Comparison)
		}
		return histories, err
	})
}
