package engine

import (
	"context"

	"github.com/plinth/plinth/ent"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
)

// Splitter divides production's traffic between its versions and a candidate's.
type Splitter interface {
	// Assign records the arm in the row of a run that is part of a rollout, and
	// returns the candidate if the run gets it. It reads from memory.
	Assign(ctx context.Context, row *ent.Run, conversation string) (candidate *Release, err error)
	// Ended hears of each such run that ends or parks on this server. It must not block.
	Ended(row *ent.Run)
}

// split comes after production has accepted the input. So a candidate that refuses
// it fails a run, which counts against it, rather than turning callers away unseen.
func (e *Engine) split(ctx context.Context, row *ent.Run, release *Release, conversation string) (*Release, error) {
	if e.Splitter == nil || row.Origin != entrun.OriginAPI {
		return release, nil
	}
	candidate, err := e.Splitter.Assign(ctx, row, conversation)
	if candidate == nil {
		return release, err
	}
	row.VersionID, row.Pins = candidate.VersionID, candidate.Pins
	return candidate, nil
}

// Rate stores the end user's opinion of a run, from 0 (bad) to 1 (good), in place of any earlier one.
func (e *Engine) Rate(ctx context.Context, runID string, score float64) (*ent.Run, error) {
	if err := access.Require(ctx, access.Run, access.Write); err != nil {
		return nil, err
	}
	if within := score >= 0 && score <= 1; !within {
		return nil, fault.New(fault.Invalid, "a score is from 0 (bad) to 1 (good), not %v", score)
	}
	row, err := e.Run(ctx, runID)
	if err != nil {
		return nil, err
	}
	return row.Update().SetRating(score).Save(ctx)
}

// Tally counts what went wrong within a run, which may have succeeded all the same.
type Tally struct{ ToolCalls, ToolErrors, ValidatorFailures int }

// Tallies reads the journals of a tenant's runs, and gives a Tally by run ID.
func Tallies(ctx context.Context, tx *store.Tx, tenantID string, runIDs []string) (map[string]Tally, error) {
	// Matching the text spares decoding most rows. What a payload fakes is caught below.
	rows, err := tx.SQL.QueryContext(ctx, `
		SELECT run_id, entry FROM journal WHERE run_id = ANY($1) AND tenant_id = $2
		AND (entry::text LIKE '%"kind":"TOOL"%' OR entry::text LIKE '%"type":"validation"%')`, runIDs, tenantID)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	tallies := map[string]Tally{}
	for rows.Next() {
		var (
			runID string
			data  []byte
		)
		if err := rows.Scan(&runID, &data); err != nil {
			return nil, err
		}
		row, err := decodeEntry(data, 0)
		if err != nil {
			return nil, err
		}
		tally := tallies[runID]
		switch failed := row.Status == SpanFailed; {
		case row.Kind == KindTool && failed:
			tally.ToolCalls++
			tally.ToolErrors++
		case row.Kind == KindTool && row.Status == SpanSucceeded:
			tally.ToolCalls++
		case row.Type == typeValidation && failed:
			tally.ValidatorFailures++
		}
		tallies[runID] = tally
	}
	return tallies, rows.Err()
}
