package knowledge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/plinth/plinth/ent/document"
	"github.com/plinth/plinth/internal/clock"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
	"github.com/plinth/plinth/knowledge/index"
)

const (
	ingestQueue = "knowledge_ingest"
	// Re-indexing and evaluating take long, and must not hold up uploads or each other.
	fillQueue       = "knowledge_fill"
	evaluationQueue = "knowledge_evaluate"
	// maxAttempts covers lost servers and database errors. A fault of the file or the model is final.
	maxAttempts = 5
	expiryBatch = 200
)

type ingestJob struct{ Tenant, Version string }

func (ingestJob) Kind() string                 { return "knowledge_ingest" }
func (ingestJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: ingestQueue} }
func (j ingestJob) tenant() string             { return j.Tenant }

type evaluationJob struct{ Tenant, Evaluation string }

func (evaluationJob) Kind() string                 { return "knowledge_evaluate" }
func (evaluationJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: evaluationQueue} }
func (j evaluationJob) tenant() string             { return j.Tenant }

type fillJob struct {
	Tenant, Base string
	Space        int64
}

func (fillJob) Kind() string     { return "knowledge_fill" }
func (j fillJob) tenant() string { return j.Tenant }
func (fillJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: fillQueue, UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: []rivertype.JobState{
		rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled,
	}}}
}

// Queues are those that AddWorkers' workers read.
func Queues() map[string]river.QueueConfig {
	return map[string]river.QueueConfig{ingestQueue: {MaxWorkers: 4}, fillQueue: {MaxWorkers: 2}, evaluationQueue: {MaxWorkers: 1}}
}

// AddWorkers registers ingestion, re-indexing and evaluation.
func (s *Service) AddWorkers(workers *river.Workers) {
	river.AddWorker(workers, &worker[ingestJob]{service: s, work: s.ingest, fail: s.failIngestion})
	river.AddWorker(workers, &worker[fillJob]{service: s, work: s.reindex, fail: s.failReindex})
	river.AddWorker(workers, &worker[evaluationJob]{service: s, work: s.evaluate, fail: s.failEvaluation})
}

type tenantJob interface {
	river.JobArgs
	tenant() string
}

// worker runs work that is safe to repeat, and records a final failure through fail.
type worker[J tenantJob] struct {
	river.WorkerDefaults[J]
	service *Service
	work    func(context.Context, J) error
	fail    func(ctx context.Context, job J, cause string) error
}

// Timeout is none: parsing and each model call have their own.
func (*worker[J]) Timeout(*river.Job[J]) time.Duration { return -1 }

func (*worker[J]) NextRetry(job *river.Job[J]) time.Time {
	return time.Now().Add(time.Duration(job.Attempt) * time.Second)
}

func (w *worker[J]) Work(ctx context.Context, job *river.Job[J]) error {
	ctx = tenancy.With(ctx, job.Args.tenant())
	if job.Attempt > maxAttempts {
		return w.fail(ctx, job.Args, "the work was cut short several times; the server's log has the cause")
	}
	err := w.work(ctx, job.Args)
	switch {
	case err != nil && ctx.Err() != nil: // the server is stopping, which must not use up an attempt
		return river.JobSnooze(0)
	case fault.As(err) != nil:
		return w.fail(ctx, job.Args, err.Error())
	}
	w.service.warn(ctx, "finish a "+job.Kind+" job", err)
	return err
}

func (s *Service) warn(ctx context.Context, doing string, err error) {
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("cannot "+doing, "error", err)
	}
}

// patiently waits out a model's rate limit for some minutes, as background work can.
func patiently[T any](ctx context.Context, call func() (T, error)) (T, error) {
	for pause := time.Second; ; pause *= 2 {
		result, err := call()
		if !fault.Is(err, fault.RateLimited) || pause > 2*time.Minute {
			return result, err
		}
		if clock.Sleep(ctx, pause) != nil {
			return result, ctx.Err()
		}
	}
}

// sweep runs on every server, and doing any of it twice is harmless.
func (s *Service) sweep() {
	for ctx := s.life; clock.Sleep(ctx, s.SweepInterval) == nil; {
		s.warn(ctx, "tend the knowledge bases", errors.Join(s.DB.RescueJobs(ctx, slices.Collect(maps.Keys(Queues()))...), s.expireDue(ctx), s.tendSpaces(ctx)))
	}
}

func (s *Service) expireDue(ctx context.Context) error {
	due, err := s.DB.Ent.Document.Query().Where(document.LiveVersionIDNotNil(), document.ExpiresAtLT(time.Now())).Limit(expiryBatch).All(tenancy.All(ctx))
	for _, doc := range due {
		err = errors.Join(err, s.expire(tenancy.With(ctx, doc.TenantID), doc))
	}
	return err
}

// tendSpaces starts the re-index that a changed embedding model calls for, and drops unused vectors.
func (s *Service) tendSpaces(ctx context.Context) error {
	keys, err := index.Bases(ctx, s.DB.Pool)
	for _, key := range keys {
		if failure := s.tend(tenancy.With(ctx, key.Tenant), key); !fault.Is(failure, fault.NotFound) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (s *Service) tend(ctx context.Context, key index.Base) error {
	base, err := s.current(ctx, key.Tenant, key.Name)
	if err != nil {
		return err
	}
	own, others, err := s.spaces(ctx, base)
	if own != nil {
		err = s.keepUp(ctx, own)
	}
	for _, space := range others {
		if space.SinceUsed > unusedFor {
			err = errors.Join(err, s.change(ctx, key, func(_ *store.Tx, writer *index.Writer) error { return writer.DropSpace(ctx, space) }))
		}
	}
	return err
}
