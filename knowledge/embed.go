package knowledge

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/knowledge/index"
	"github.com/plinth/plinth/spec"
)

const (
	embedBatch = 64
	// fillBatch is how many passages a re-index commits at a time.
	fillBatch = 128
	// retryAfterSweeps is the pause before a re-index that failed is tried again.
	retryAfterSweeps = 5
	// A space that no settings name is dropped once searches have left it for this long.
	unusedFor = 7 * 24 * time.Hour
)

// embedder is how a space's vectors were made. The space stores it, so it can
// still be searched and kept up to date after the definitions have moved on.
type embedder struct {
	Model          *spec.Model `json:"model"`
	QueryPrefix    string      `json:"queryPrefix,omitzero"`
	DocumentPrefix string      `json:"documentPrefix,omitzero"`
}

func (b *Base) embedder() embedder {
	return embedder{b.definitions.Models[b.Embedding], b.QueryPrefix, b.DocumentPrefix}
}

func embedderOf(space *index.Space) (e embedder, err error) {
	err = jsonx.Unmarshal(space.Embedder, &e)
	return e, err
}

// fingerprint covers what decides a chunk's vector.
func (e embedder) fingerprint() string {
	sum := sha256.Sum256([]byte(jsonx.Text([]any{e.Model.Provider, e.Model.ID, e.Model.Parameters, e.DocumentPrefix})))
	return hex.EncodeToString(sum[:16])
}

func (e embedder) call(tenantID, runID string) ModelCall {
	return ModelCall{Tenant: tenantID, RunID: runID, Model: e.Model.Name, Definitions: &spec.Set{Models: map[string]*spec.Model{e.Model.Name: e.Model}}}
}

// spaces returns the space of the base's embedding model, which it makes if
// need be, and the others. A base with no model or no documents has none of its own.
func (s *Service) spaces(ctx context.Context, base *Base) (own *index.Space, others []*index.Space, err error) {
	all, err := index.Spaces(ctx, s.DB.Pool, base.key)
	if own, others = base.ownAmong(all); err != nil || own != nil || base.Embedding == "" {
		return own, others, err
	}
	if err := index.AddSpace(ctx, s.DB.Pool, base.key, base.embedder().fingerprint(), base.embedder()); err != nil {
		return nil, nil, err
	}
	all, err = index.Spaces(ctx, s.DB.Pool, base.key)
	own, others = base.ownAmong(all)
	return own, others, err
}

func (b *Base) ownAmong(spaces []*index.Space) (own *index.Space, others []*index.Space) {
	for _, space := range spaces {
		if b.Embedding != "" && space.Fingerprint == b.embedder().fingerprint() {
			own = space
		} else {
			others = append(others, space)
		}
	}
	return own, others
}

func (s *Service) ownSpace(ctx context.Context, base *Base) (*index.Space, error) {
	own, _, err := s.spaces(ctx, base)
	return own, err
}

// keepUp marks a space as in use, and has any vectors that it lacks made in the background.
func (s *Service) keepUp(ctx context.Context, space *index.Space) error {
	if space.SinceUsed > time.Hour {
		if err := space.Touch(ctx, s.DB.Pool); err != nil {
			return err
		}
	}
	if space.Complete() || space.SinceFailure < retryAfterSweeps*s.SweepInterval {
		return nil
	}
	return s.DB.Tx(ctx, func(tx *store.Tx) error {
		return tx.Enqueue(ctx, fillJob{Tenant: space.Base.Tenant, Base: space.Base.Name, Space: space.ID}, nil)
	})
}

// vectorsOf embeds only the chunks whose text the space does not hold yet.
func (s *Service) vectorsOf(ctx context.Context, space *index.Space, passages []*index.Passage, progress func(done, total int)) (index.Vectors, error) {
	model, err := embedderOf(space)
	if err != nil {
		return nil, err
	}
	var texts []string
	for _, passage := range passages {
		texts = append(texts, passage.EmbeddedTexts()...)
	}
	slices.Sort(texts)
	texts = slices.Compact(texts)
	vectors, err := space.Known(ctx, s.DB.Pool, texts)
	if err != nil {
		return nil, err
	}
	total := len(texts)
	for batch := range slices.Chunk(slices.DeleteFunc(texts, func(text string) bool { return vectors[text] != nil }), embedBatch) {
		progress(len(vectors), total)
		prefixed := make([]string, len(batch))
		for i, text := range batch {
			prefixed[i] = model.DocumentPrefix + text
		}
		made, err := patiently(ctx, func() ([][]float32, error) {
			made, _, err := s.Models.Embed(ctx, model.call(space.Base.Tenant, ""), prefixed)
			return made, err
		})
		if failure := fault.As(err); failure != nil {
			return nil, fault.New(failure.Code, "cannot embed with %s: %v", model.Model.Name, err)
		} else if err != nil {
			return nil, err
		}
		for i, text := range batch {
			vectors[text] = made[i]
		}
	}
	return vectors, nil
}

// fill gives every passage its vectors, and then opens the space to searches.
// It commits as it goes, so another server can take over where it stopped.
func (s *Service) fill(ctx context.Context, space *index.Space, progress func(done, total int)) error {
	for space.FilledTo < space.End {
		progress(int(space.FilledTo), int(space.End))
		passages, to, err := space.Unfilled(ctx, s.DB.Pool, fillBatch)
		if err != nil {
			return err
		}
		vectors, err := s.vectorsOf(ctx, space, passages, func(int, int) {})
		if err != nil {
			return err
		}
		err = s.change(ctx, space.Base, func(_ *store.Tx, writer *index.Writer) error {
			return writer.Fill(ctx, space, passages, vectors, space.FilledTo, to)
		})
		if err != nil {
			return err
		}
	}
	if space.Ready {
		return nil
	}
	if err := s.DB.Tx(ctx, func(tx *store.Tx) error { return space.BuildIndex(ctx, tx.SQL) }); err != nil {
		return err
	}
	return s.change(ctx, space.Base, func(_ *store.Tx, writer *index.Writer) error { return writer.MarkReady(ctx, space) })
}

func (s *Service) spaceOf(ctx context.Context, job fillJob) (*index.Space, error) {
	spaces, err := index.Spaces(ctx, s.DB.Pool, index.Base{Tenant: job.Tenant, Name: job.Base})
	if at := slices.IndexFunc(spaces, func(space *index.Space) bool { return space.ID == job.Space }); at >= 0 {
		return spaces[at], nil
	}
	return nil, err
}

func (s *Service) reindex(ctx context.Context, job fillJob) error {
	for {
		space, err := s.spaceOf(ctx, job)
		if space == nil || space.Complete() {
			return err
		}
		if err := s.fill(ctx, space, func(int, int) {}); err != nil {
			return err
		}
	}
}

func (s *Service) failReindex(ctx context.Context, job fillJob, cause string) error {
	space, err := s.spaceOf(ctx, job)
	if space == nil {
		return err
	}
	return space.Fail(ctx, s.DB.Pool, cause)
}

// VectorIndex is the state of one embedding model's vectors.
type VectorIndex struct {
	Model      string
	Dimensions int
	// Current says that the newest settings name the model.
	Current, Ready bool
	// Progress runs from 0 to 1.
	Progress float64
	Error    string
}

// VectorIndexes lists a base's vector indexes, the current one first.
func (s *Service) VectorIndexes(ctx context.Context, base *Base) ([]*VectorIndex, error) {
	own, spaces, err := s.listedSpaces(ctx, base)
	if err != nil {
		return nil, err
	}
	if own != nil {
		spaces = slices.Insert(spaces, 0, own)
	}
	indexes := make([]*VectorIndex, len(spaces))
	for i, space := range spaces {
		model, err := embedderOf(space)
		if err != nil {
			return nil, err
		}
		indexes[i] = &VectorIndex{Model: model.Model.Name, Dimensions: space.Dimensions, Current: space == own, Ready: space.Ready, Progress: progressOf(space), Error: space.Error}
	}
	return indexes, nil
}

func progressOf(space *index.Space) float64 {
	if space.FilledTo == space.End {
		return 1
	}
	return float64(space.FilledTo) / float64(space.End)
}
