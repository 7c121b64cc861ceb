package index

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// beginRead turns sequential scans off, since a table that has just been filled has no statistics yet.
const beginRead = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
	SET LOCAL jit = off; SET LOCAL enable_seqscan = off;
	SET LOCAL hnsw.ef_search = 300; SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.max_scan_tuples = 10000`

// Reader sees a base as it was at one moment, so a search that meets a
// replacement finds one version of the document and never both or neither.
type Reader struct {
	tx                        pgx.Tx
	base                      Base
	id, passages, totalLength int64
}

// Read calls search, unless the base has never had a document.
func Read(ctx context.Context, pool *pgxpool.Pool, base Base, search func(*Reader) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: beginRead}, func(tx pgx.Tx) error {
		r := &Reader{tx: tx, base: base}
		err := tx.QueryRow(ctx, `SELECT id, passages, total_length FROM knowledge_indexes WHERE tenant_id = $1 AND name = $2`,
			base.Tenant, base.Name).Scan(&r.id, &r.passages, &r.totalLength)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		return search(r)
	})
}

// Size counts the live passages.
func (r *Reader) Size() int { return int(r.passages) }

// Found is a passage with the facts of its document.
type Found struct {
	Passage
	Document string
	Version  int
	Metadata map[string]string
}

// Fetch loads passages by ordinal. Only the ones in withContent get their content and metadata.
func (r *Reader) Fetch(ctx context.Context, ordinals, withContent []int64) (map[int64]*Found, error) {
	rows, _ := r.tx.Query(ctx, `
		SELECT p.ordinal, p.document_id, p.version_id, p.position, d.name, v.number,
		       CASE WHEN p.ordinal = ANY ($4) THEN p.content END, CASE WHEN p.ordinal = ANY ($4) THEN d.metadata END
		FROM knowledge_passages p,
		     LATERAL (SELECT name, metadata FROM documents WHERE id = p.document_id LIMIT 1) d,
		     LATERAL (SELECT number FROM document_versions WHERE id = p.version_id LIMIT 1) v
		WHERE p.tenant_id = $1 AND p.index_id = $2 AND p.ordinal = ANY ($3)`, r.base.Tenant, r.id, ordinals, withContent)
	defer rows.Close()
	found := make(map[int64]*Found, len(ordinals))
	for rows.Next() {
		var (
			f       Found
			content *Content
		)
		if err := rows.Scan(&f.Ordinal, &f.DocumentID, &f.VersionID, &f.Position, &f.Document, &f.Version, &content, &f.Metadata); err != nil {
			return nil, err
		}
		if content != nil {
			f.Content = *content
		}
		found[f.Ordinal] = &f
	}
	return found, rows.Err()
}

// Passages lists a version's passages in order, whether or not it is live.
func Passages(ctx context.Context, pool *pgxpool.Pool, tenant string, offset, limit int, versionIDs ...string) ([]*Passage, error) {
	rows, _ := pool.Query(ctx, `
		SELECT page.* FROM (SELECT DISTINCT unnest($2::text[]) AS id) wanted, LATERAL (
			SELECT document_id, version_id, position, coalesce(ordinal, -1), content FROM knowledge_passages
			WHERE tenant_id = $1 AND version_id = wanted.id AND position >= $3 ORDER BY position LIMIT $4
		) page ORDER BY version_id, position`, tenant, versionIDs, offset, limit)
	return pgx.CollectRows(rows, scanPassage)
}

func scanPassage(row pgx.CollectableRow) (*Passage, error) {
	var p Passage
	return &p, row.Scan(&p.DocumentID, &p.VersionID, &p.Position, &p.Ordinal, &p.Content)
}
