package knowledge

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/document"
	"github.com/plinth/plinth/ent/evaluation"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/knowledge/index"
	"github.com/plinth/plinth/knowledge/parse"
)

const (
	loadBatch = 1000
	cutoff    = 10
)

// Collection is a test collection in the BEIR layout.
type Collection struct {
	Name                   string
	Corpus, Queries, Qrels io.Reader
}

// Score is how well one stage ranked documents, averaged over the queries.
type Score struct {
	Stage    Stage   `json:"stage"`
	NdcgAt10 float64 `json:"ndcgAt10"`
	HitAt1   float64 `json:"hitAt1"`
	HitAt5   float64 `json:"hitAt5"`
	MedianMs float64 `json:"medianMs"`
	P95Ms    float64 `json:"p95Ms"`
}

// Scores are in the stages' order, so the last is that of the base's whole pipeline.
func Scores(row *ent.Evaluation) (scores []*Score, err error) {
	if row.Scores != nil {
		err = jsonx.Unmarshal(row.Scores, &scores)
	}
	return scores, err
}

// Evaluate queues a measurement of the base's newest settings. Its documents play no part.
func (s *Service) Evaluate(ctx context.Context, baseName string, files Collection) (row *ent.Evaluation, err error) {
	base, err := s.open(ctx, baseName, access.Write)
	if err != nil {
		return nil, err
	}
	c, err := readCollection(files.Corpus, files.Queries, files.Qrels)
	if err != nil {
		return nil, err
	}
	data, err := jsonx.Marshal(c)
	if err != nil {
		return nil, err
	}
	err = s.DB.Tx(ctx, func(tx *store.Tx) error {
		row, err = tx.Ent.Evaluation.Create().SetKnowledgeBase(base.Name).SetName(fmt.Sprintf("%.200s", jsonx.Clean(files.Name))).
			SetDocumentCount(len(c.Documents)).SetQueryCount(len(c.Queries)).SetAuthor(access.From(ctx).Name).Save(ctx)
		if err != nil {
			return err
		}
		_, err = tx.SQL.ExecContext(ctx, `INSERT INTO knowledge_collections (tenant_id, evaluation_id, data) VALUES ($1, $2, $3)`, row.TenantID, row.ID, data)
		if err != nil {
			return err
		}
		if err := tx.Enqueue(ctx, evaluationJob{Tenant: row.TenantID, Evaluation: row.ID}, nil); err != nil {
			return err
		}
		return audit.Record(ctx, tx, "knowledge.evaluate", subjectOf(base.Name), map[string]any{"evaluation": row.ID, "collection": row.Name})
	})
	return row, err
}

// scratch is a name that no definition can have.
func (j evaluationJob) scratch() index.Base {
	return index.Base{Tenant: j.Tenant, Name: "~" + j.Evaluation}
}

// trial is an evaluation under way.
type trial struct {
	*Service
	*collection
	base *Base
	// progress is told how far a stage has got.
	progress func(status evaluation.Status, done, total int)
}

func (s *Service) evaluate(ctx context.Context, job evaluationJob) error {
	row, err := s.DB.Ent.Evaluation.Get(ctx, job.Evaluation)
	if err != nil || row.Status == evaluation.StatusSucceeded || row.Status == evaluation.StatusFailed {
		return err
	}
	var throttle throttle
	t := &trial{Service: s, progress: func(status evaluation.Status, done, total int) {
		if throttle.due(status.String()) {
			s.warn(ctx, "report an evaluation's progress", row.Update().SetStatus(status).SetDone(done).SetTotal(total).Exec(ctx))
		}
	}}
	if t.base, err = s.current(ctx, job.Tenant, row.KnowledgeBase); err != nil {
		return err
	}
	t.base.key = job.scratch()
	var data []byte
	err = s.DB.Pool.QueryRow(ctx, `SELECT data FROM knowledge_collections WHERE tenant_id = $1 AND evaluation_id = $2`, job.Tenant, row.ID).Scan(&data)
	if err != nil {
		return err
	}
	if err := jsonx.Unmarshal(data, &t.collection); err != nil {
		return err
	}
	if err := t.load(ctx); err != nil {
		return err
	}
	scores, err := t.measure(ctx)
	if err != nil {
		return err
	}
	return s.endEvaluation(ctx, job, func(update *ent.EvaluationUpdateOne) {
		update.SetStatus(evaluation.StatusSucceeded).SetScores([]byte(jsonx.Text(scores))).SetSettings([]byte(jsonx.Text(t.base.KnowledgeBase)))
	})
}

func (s *Service) failEvaluation(ctx context.Context, job evaluationJob, cause string) error {
	return s.endEvaluation(ctx, job, func(update *ent.EvaluationUpdateOne) {
		update.SetStatus(evaluation.StatusFailed).SetError(jsonx.Clean(cause))
	})
}

// endEvaluation stores the outcome, and deletes the collection and its scratch base.
func (s *Service) endEvaluation(ctx context.Context, job evaluationJob, outcome func(*ent.EvaluationUpdateOne)) error {
	return s.change(ctx, job.scratch(), func(tx *store.Tx, writer *index.Writer) error {
		if _, err := tx.Ent.Document.Delete().Where(document.KnowledgeBase(job.scratch().Name)).Exec(ctx); err != nil {
			return err
		}
		if err := writer.Drop(ctx); err != nil {
			return err
		}
		if _, err := tx.SQL.ExecContext(ctx, `DELETE FROM knowledge_collections WHERE tenant_id = $1 AND evaluation_id = $2`, job.Tenant, job.Evaluation); err != nil {
			return err
		}
		update := tx.Ent.Evaluation.UpdateOneID(job.Evaluation).SetDone(0).SetTotal(0)
		outcome(update)
		return update.Exec(ctx)
	})
}

// load indexes the collection, from where an interrupted attempt left off.
func (t *trial) load(ctx context.Context) error {
	for loaded := 0; loaded < len(t.collection.Documents); {
		t.progress(evaluation.StatusLoading, loaded, len(t.collection.Documents))
		err := t.change(ctx, t.base.key, func(tx *store.Tx, writer *index.Writer) (err error) {
			if loaded, err = tx.Ent.Document.Query().Where(document.KnowledgeBase(t.base.key.Name)).Count(ctx); err != nil {
				return err
			}
			batch := t.collection.Documents[loaded:min(loaded+loadBatch, len(t.collection.Documents))]
			loaded += len(batch)
			return t.insert(ctx, tx, writer, batch)
		})
		if err != nil {
			return err
		}
	}
	space, err := t.ownSpace(ctx, t.base)
	if err != nil || space == nil {
		return err
	}
	return t.fill(ctx, space, func(done, total int) { t.progress(evaluation.StatusEmbedding, done, total) })
}

// insert cuts and indexes documents as an upload does, but many to a transaction and with no file to parse.
func (t *trial) insert(ctx context.Context, tx *store.Tx, writer *index.Writer, batch []entry) error {
	var (
		documents []*ent.DocumentCreate
		versions  []*ent.DocumentVersionCreate
		passages  []*index.Passage
	)
	for _, e := range batch {
		version := &ent.DocumentVersion{ID: id.New("dver"), DocumentID: id.New("doc")}
		documents = append(documents, tx.Ent.Document.Create().SetID(version.DocumentID).SetKnowledgeBase(t.base.key.Name).SetName(e.id()).SetLiveVersionID(version.ID))
		versions = append(versions, tx.Ent.DocumentVersion.Create().SetID(version.ID).SetDocumentID(version.DocumentID).SetNumber(1))
		blocks := append([]parse.Block{{Kind: parse.KindHeading, Level: 1, Text: jsonx.Clean(e.Title)}}, parse.Paragraphs(e.Text)...)
		passages = append(passages, t.base.split(version, blocks, nil)...)
	}
	if err := tx.Ent.Document.CreateBulk(documents...).Exec(ctx); err != nil {
		return err
	}
	if err := tx.Ent.DocumentVersion.CreateBulk(versions...).Exec(ctx); err != nil {
		return err
	}
	return writer.Add(ctx, passages)
}

func (t *trial) measure(ctx context.Context) (scores []*Score, err error) {
	stages := []Stage{Keyword}
	if t.base.Embedding != "" {
		stages = append(stages, Vector, Hybrid)
	}
	if t.base.Rerank != "" {
		stages = append(stages, Reranked)
	}
	count := len(t.Queries)
	for i, stage := range stages {
		score, times := &Score{Stage: stage}, make([]float64, count)
		for j, q := range t.Queries {
			t.progress(evaluation.StatusSearching, i*count+j, len(stages)*count)
			started := time.Now()
			ranking, err := t.rank(ctx, q, stage)
			if err != nil {
				return nil, err
			}
			times[j] = clock.Milliseconds(time.Since(started))
			gains := t.Gains[q.id()]
			score.NdcgAt10 += ndcg(ranking, gains, cutoff)
			score.HitAt1 += hit(ranking, gains, 1)
			score.HitAt5 += hit(ranking, gains, 5)
		}
		slices.Sort(times)
		score.NdcgAt10, score.HitAt1, score.HitAt5 = score.NdcgAt10/float64(count), score.HitAt1/float64(count), score.HitAt5/float64(count)
		score.MedianMs, score.P95Ms = times[count/2], times[count*95/100]
		scores = append(scores, score)
	}
	return scores, nil
}

// rank orders documents by their best passage.
func (t *trial) rank(ctx context.Context, q entry, stage Stage) (documents []string, err error) {
	result, err := t.search(ctx, t.base, query{text: q.Text, topK: cutoff, upTo: stage})
	if failure := fault.As(err); failure != nil {
		return nil, fault.New(failure.Code, "query %s: %v", q.id(), err)
	} else if err != nil {
		return nil, err
	}
	if result.Degraded != nil {
		return nil, fault.New(fault.Unavailable, "query %s would have spoilt the scores: %s", q.id(), strings.Join(result.Degraded, "; "))
	}
	// Where the last stage's passages are from few documents, the stage before it continues the list.
	for _, leg := range slices.Backward(result.Legs) {
		for _, candidate := range leg.Candidates {
			if len(documents) < cutoff && !slices.Contains(documents, candidate.Document) {
				documents = append(documents, candidate.Document)
			}
		}
	}
	return documents, nil
}
