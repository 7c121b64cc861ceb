package knowledge

import (
	"context"
	"fmt"
	"math"

	"entgo.io/ent/dialect/sql"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/document"
	"github.com/plinth/plinth/ent/documentversion"
	"github.com/plinth/plinth/ent/evaluation"
	"github.com/plinth/plinth/internal/batch"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/knowledge/index"
)

// What is here is asked for each row of a list, and the rows share one statement.

// NewestVersion may not be live yet.
func (s *Service) NewestVersion(ctx context.Context, doc *ent.Document) (*ent.DocumentVersion, error) {
	return batch.Load(ctx, batch.OfField(ctx, "newest document versions"), doc.ID, func(ctx context.Context, ids []string) (map[string]*ent.DocumentVersion, error) {
		query, err := s.DB.Ent.DocumentVersion.Query().Where(documentversion.DocumentIDIn(ids...), func(q *sql.Selector) {
			q.Where(sql.ExprP(`NOT EXISTS (SELECT FROM document_versions later WHERE later.tenant_id = ` + q.C("tenant_id") +
				` AND later.document_id = ` + q.C("document_id") + ` AND later.number > ` + q.C("number") + `)`))
		}).Select(documentversion.Columns...).CollectFields(ctx)
		if err != nil {
			return nil, err
		}
		versions, err := query.All(ctx)
		return batch.Index(versions, func(version *ent.DocumentVersion) string { return version.DocumentID }), err
	})
}

// Passages pages through what a version was cut into.
func (s *Service) Passages(ctx context.Context, version *ent.DocumentVersion, offset, first int) ([]*index.Passage, error) {
	if offset < 0 || offset > math.MaxInt32 || first < 0 || first > maxPageSize {
		return nil, fault.New(fault.Invalid, "`first` must be from 0 to %d, and `offset` a passage's position", maxPageSize)
	}
	return batch.Load(ctx, fmt.Sprintf("%d passages from %d", first, offset), version.ID, func(ctx context.Context, ids []string) (map[string][]*index.Passage, error) {
		passages, err := index.Passages(ctx, s.DB.Pool, version.TenantID, offset, first, ids...)
		return batch.Group(passages, func(passage *index.Passage) string { return passage.VersionID }), err
	})
}

// DocumentCount leaves out those that were removed.
func (s *Service) DocumentCount(ctx context.Context, base *Base) (int, error) {
	return batch.Load(ctx, "document counts", base.Name, func(ctx context.Context, names []string) (map[string]int, error) {
		var rows []struct {
			Base  string `sql:"knowledge_base"`
			Count int
		}
		err := s.DB.Ent.Document.Query().Where(document.KnowledgeBaseIn(names...), document.DeletedAtIsNil()).
			GroupBy(document.FieldKnowledgeBase).Aggregate(ent.Count()).Scan(ctx, &rows)
		counts := map[string]int{}
		for _, row := range rows {
			counts[row.Base] = row.Count
		}
		return counts, err
	})
}

// Evaluations lists a base's latest evaluations, newest first.
func (s *Service) Evaluations(ctx context.Context, base *Base) ([]*ent.Evaluation, error) {
	const shown = 100
	return batch.Load(ctx, "evaluations", base.Name, func(ctx context.Context, names []string) (map[string][]*ent.Evaluation, error) {
		rows, err := s.DB.Ent.Evaluation.Query().Where(evaluation.KnowledgeBaseIn(names...), func(q *sql.Selector) {
			q.Where(sql.ExprP(fmt.Sprintf(`NOT EXISTS (SELECT FROM evaluations later WHERE later.tenant_id = %s AND later.knowledge_base = %s AND later.id > %s OFFSET %d)`,
				q.C("tenant_id"), q.C("knowledge_base"), q.C("id"), shown-1)))
		}).Order(ent.Desc(evaluation.FieldID)).All(ctx)
		return batch.Group(rows, func(row *ent.Evaluation) string { return row.KnowledgeBase }), err
	})
}

// listedSpaces is spaces for a list. Only a base whose documents have yet to get their space takes statements of its own.
func (s *Service) listedSpaces(ctx context.Context, base *Base) (own *index.Space, others []*index.Space, err error) {
	all, err := batch.Load(ctx, "vector spaces", base.Name, func(ctx context.Context, names []string) (map[string][]*index.Space, error) {
		spaces, err := index.SpacesOf(ctx, s.DB.Pool, base.key.Tenant, names...)
		return batch.Group(spaces, func(space *index.Space) string { return space.Base.Name }), err
	})
	if own, others = base.ownAmong(all); err != nil || own != nil || base.Embedding == "" {
		return own, others, err
	}
	if documents, err := s.DocumentCount(ctx, base); err != nil || documents == 0 {
		return nil, others, err
	}
	return s.spaces(ctx, base)
}
