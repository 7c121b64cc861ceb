package index

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/plinth/plinth/internal/jsonx"
)

// Space is the vectors that one embedding model gave a base. Each has its own
// table and HNSW index, so no search can meet another model's or tenant's vectors.
type Space struct {
	ID   int64
	Base Base
	// Fingerprint identifies the model, and Embedder says how to call it.
	Fingerprint string
	Embedder    json.RawMessage
	// Dimensions is 0 until the first vector is stored.
	Dimensions int
	// Ready says that the space has once been complete, and can be searched.
	Ready bool
	// Every live passage below the ordinal FilledTo has its vectors. End is the base's next ordinal.
	FilledTo, End int64
	// Error is why filling it last failed.
	Error                   string
	SinceFailure, SinceUsed time.Duration

	indexID int64
}

func (s *Space) table() string { return "knowledge_vectors_" + strconv.FormatInt(s.ID, 10) }

// Complete reports whether every passage has its vectors.
func (s *Space) Complete() bool { return s.Ready && s.FilledTo == s.End }

// Spaces lists a base's spaces, the most recently used first.
func Spaces(ctx context.Context, pool *pgxpool.Pool, base Base) ([]*Space, error) {
	return SpacesOf(ctx, pool, base.Tenant, base.Name)
}

// SpacesOf is Spaces for several bases of a tenant.
func SpacesOf(ctx context.Context, pool *pgxpool.Pool, tenant string, names ...string) ([]*Space, error) {
	rows, _ := pool.Query(ctx, `
		SELECT i.name, s.id, i.id, fingerprint, embedder, dimensions, ready, filled_to, next_ordinal, error, now() - failed_at, now() - used_at
		FROM knowledge_indexes i JOIN knowledge_spaces s ON s.index_id = i.id
		WHERE i.tenant_id = $1 AND i.name = ANY($2) ORDER BY used_at DESC`, tenant, names)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*Space, error) {
		s := &Space{Base: Base{Tenant: tenant}}
		return s, row.Scan(&s.Base.Name, &s.ID, &s.indexID, &s.Fingerprint, &s.Embedder, &s.Dimensions, &s.Ready, &s.FilledTo, &s.End, &s.Error, &s.SinceFailure, &s.SinceUsed)
	})
}

// Bases lists the bases of every tenant that have passages.
func Bases(ctx context.Context, pool *pgxpool.Pool) ([]Base, error) {
	rows, _ := pool.Query(ctx, `SELECT tenant_id, name FROM knowledge_indexes WHERE passages > 0`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Base])
}

// AddSpace makes a space, unless the base has one with that fingerprint. An empty base's is ready at once.
func AddSpace(ctx context.Context, pool *pgxpool.Pool, base Base, fingerprint string, embedder any) error {
	_, err := pool.Exec(ctx, `
		INSERT INTO knowledge_spaces (tenant_id, index_id, fingerprint, embedder, ready, filled_to)
		SELECT tenant_id, id, $3, $4::text::json, passages = 0, CASE passages WHEN 0 THEN next_ordinal ELSE 0 END
		FROM knowledge_indexes WHERE tenant_id = $1 AND name = $2
		ON CONFLICT DO NOTHING`, base.Tenant, base.Name, fingerprint, jsonx.Text(embedder))
	return err
}

// Touch notes that the space is in use.
func (s *Space) Touch(ctx context.Context, pool *pgxpool.Pool) error {
	_, err := pool.Exec(ctx, `
		UPDATE knowledge_spaces SET used_at = now() WHERE id = (SELECT id FROM knowledge_spaces WHERE id = $1 FOR UPDATE SKIP LOCKED)`, s.ID)
	return err
}

// Fail records why the space could not be filled.
func (s *Space) Fail(ctx context.Context, pool *pgxpool.Pool, cause string) error {
	_, err := pool.Exec(ctx, `UPDATE knowledge_spaces SET error = $2, failed_at = now() WHERE id = $1`, s.ID, jsonx.Clean(cause))
	return err
}

// Unfilled returns the next live passages that may lack vectors, and the ordinal up to which they reach.
func (s *Space) Unfilled(ctx context.Context, pool *pgxpool.Pool, limit int) (passages []*Passage, to int64, err error) {
	rows, _ := pool.Query(ctx, `
		SELECT document_id, version_id, position, ordinal, content FROM knowledge_passages
		WHERE tenant_id = $1 AND index_id = $2 AND ordinal >= $3 AND ordinal < $4 ORDER BY ordinal LIMIT $5`,
		s.Base.Tenant, s.indexID, s.FilledTo, s.End, limit)
	if passages, err = pgx.CollectRows(rows, scanPassage); len(passages) == limit {
		return passages, passages[limit-1].Ordinal + 1, err
	}
	return passages, s.End, err
}

// DropSpace deletes a space with its vectors.
func (w *Writer) DropSpace(ctx context.Context, space *Space) error {
	if _, err := w.tx.ExecContext(ctx, `DELETE FROM knowledge_spaces WHERE id = $1`, space.ID); err != nil {
		return err
	}
	_, err := w.tx.ExecContext(ctx, `DROP TABLE IF EXISTS `+space.table())
	return err
}
