package knowledge

import (
	"context"
	"errors"
	"strings"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/documentversion"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/knowledge/chunk"
	"github.com/plinth/plinth/knowledge/index"
	"github.com/plinth/plinth/knowledge/parse"
)

// maxChunks bounds the memory that one document's vectors take, and how long it holds the base's lock.
const maxChunks = 50_000

// errRetired stops the ingestion of a version that was removed or overtaken.
var errRetired = errors.New("the version is no longer wanted")

// ingestion takes one version from its file to being searchable. Only its last
// step changes what searches see, so it may be cut short or repeated at any point.
type ingestion struct {
	*Service
	base     *Base
	doc      *ent.Document
	version  *ent.DocumentVersion
	stop     context.CancelCauseFunc
	throttle throttle
}

func (s *Service) ingest(ctx context.Context, job ingestJob) error {
	version, err := pendingVersion(s.DB.Ent, job.Version).Only(ctx)
	if err != nil {
		return ent.MaskNotFound(err)
	}
	in := &ingestion{Service: s, doc: version.Edges.Document, version: version}
	ctx, in.stop = context.WithCancelCause(ctx)
	defer in.stop(nil)
	if err := in.run(ctx); !errors.Is(context.Cause(ctx), errRetired) {
		return err
	}
	return nil
}

func pendingVersion(client *ent.Client, versionID string) *ent.DocumentVersionQuery {
	return client.DocumentVersion.Query().Where(documentversion.ID(versionID), documentversion.StatusIn(pending...)).WithDocument()
}

func (in *ingestion) run(ctx context.Context) (err error) {
	if in.base, err = in.current(ctx, in.doc.TenantID, in.doc.KnowledgeBase); err != nil {
		return err
	}
	passages, err := in.restored(ctx)
	if err == nil && passages == nil {
		passages, err = in.read(ctx)
	}
	if err != nil {
		return err
	}
	space, err := in.ownSpace(ctx, in.base)
	if err != nil {
		return err
	}
	// A space that is still being built will reach these passages by itself.
	if space == nil || !space.Ready {
		return in.publish(ctx, passages, nil, nil)
	}
	vectors, err := in.vectorsOf(ctx, space, passages, func(done, total int) { in.report(ctx, documentversion.StatusEmbedding, done, total) })
	if err != nil {
		return err
	}
	return in.publish(ctx, passages, space, vectors)
}

// restored gives the passages of the version that this one brings back, if it had any.
func (in *ingestion) restored(ctx context.Context) ([]*index.Passage, error) {
	if in.version.RestoredFrom == nil {
		return nil, nil
	}
	source, err := in.doc.QueryVersions().Where(documentversion.Number(*in.version.RestoredFrom)).Only(ctx)
	if err != nil || source.PassageCount == 0 {
		return nil, err
	}
	in.version.Pages, in.version.Warnings = source.Pages, source.Warnings
	passages, err := index.Passages(ctx, in.DB.Pool, source.TenantID, 0, source.PassageCount, source.ID)
	for _, passage := range passages {
		passage.VersionID = in.version.ID
	}
	return passages, err
}

func (in *ingestion) read(ctx context.Context) ([]*index.Passage, error) {
	progress := func(done, total int) { in.report(ctx, documentversion.StatusParsing, done, total) }
	progress(0, 0)
	var data []byte
	options := parse.Options{Chains: in.base.chains(), Progress: progress}
	err := in.DB.Tx(ctx, func(tx *store.Tx) (err error) {
		data, options.Password, err = in.readFile(ctx, tx, in.version)
		return err
	})
	if err != nil {
		return nil, err
	}
	parsed, err := parse.File(ctx, in.doc.Name, data, options)
	if err != nil {
		return nil, err
	}
	imageIDs, err := in.storeImages(ctx, parsed)
	if err != nil {
		return nil, err
	}
	in.version.Pages, in.version.Warnings = parsed.Pages, append([]string{}, parsed.Warnings...)

	passages, chunks := in.base.split(in.version, parsed.Blocks, imageIDs), 0
	for _, passage := range passages {
		chunks += len(passage.Chunks)
	}
	switch {
	case chunks > maxChunks:
		return nil, fault.New(fault.LimitExceeded, "the file makes %d chunks; the limit is %d, so split it", chunks, maxChunks)
	case chunks == 0 && in.base.Vision == "":
		return nil, fault.New(parse.Empty, "the file has no text; to search images, name a `vision` model in the knowledge base")
	case chunks == 0:
		return nil, fault.New(parse.Empty, "%s", strings.Join(append([]string{"the file has no text"}, parsed.Warnings...), "; "))
	}
	return passages, nil
}

func (b *Base) split(version *ent.DocumentVersion, blocks []parse.Block, imageIDs []string) (passages []*index.Passage) {
	for position, parent := range chunk.Split(blocks, chunk.Options(b.Chunking)) {
		content := index.Content{Headings: parent.Headings, Page: parent.Page, Text: parent.Text, Chunks: parent.Children}
		for _, image := range parent.Images {
			content.Images = append(content.Images, imageIDs[image])
		}
		passages = append(passages, &index.Passage{DocumentID: version.DocumentID, VersionID: version.ID, Position: position, Content: content})
	}
	return passages
}

// publish swaps the document's live version for this one, in one transaction.
func (in *ingestion) publish(ctx context.Context, passages []*index.Passage, space *index.Space, vectors index.Vectors) error {
	return in.change(ctx, in.base.key, func(tx *store.Tx, writer *index.Writer) error {
		version, err := pendingVersion(tx.Ent, in.version.ID).Only(ctx)
		if err != nil {
			return ent.MaskNotFound(err)
		}
		doc := version.Edges.Document
		changed, err := retire(ctx, tx, writer, doc, version.Number, documentversion.StatusSuperseded)
		if err != nil {
			return err
		}
		if err := writer.Add(ctx, passages); err != nil {
			return err
		}
		if space != nil {
			if err := writer.Fill(ctx, space, passages, vectors, passages[0].Ordinal, passages[len(passages)-1].Ordinal+1); err != nil {
				return err
			}
		}
		err = version.Update().SetStatus(documentversion.StatusLive).SetDone(0).SetTotal(0).
			SetPages(in.version.Pages).SetWarnings(in.version.Warnings).SetPassageCount(len(passages)).Exec(ctx)
		if err != nil {
			return err
		}
		live := doc.Update().SetLiveVersion(version).SetMetadata(version.Metadata).SetNillableExpiresAt(version.ExpiresAt)
		if version.ExpiresAt == nil {
			live.ClearExpiresAt()
		}
		if err := live.Exec(ctx); err != nil {
			return err
		}
		if err := forgetPasswords(ctx, tx, doc.TenantID, version.ID); err != nil {
			return err
		}
		return record(ctx, tx, "document.publish", doc, map[string]any{"version": version.Number, "passages": len(passages)}, append(changed, version.ID)...)
	})
}

// report shows progress, and notices that the version has been retired.
func (in *ingestion) report(ctx context.Context, status documentversion.Status, done, total int) {
	if !in.throttle.due(status.String()) {
		return
	}
	updated, err := in.DB.Ent.DocumentVersion.Update().Where(documentversion.ID(in.version.ID), documentversion.StatusIn(pending...)).
		SetStatus(status).SetDone(done).SetTotal(total).Save(ctx)
	if err == nil && updated == 0 {
		in.stop(errRetired)
	} else if err == nil {
		err = in.DB.Bus.Publish(ctx, progressTopic, progressMessage(in.doc, in.version.ID))
	}
	in.warn(ctx, "report an ingestion's progress", err)
}

func (s *Service) failIngestion(ctx context.Context, job ingestJob, cause string) error {
	version, err := pendingVersion(s.DB.Ent, job.Version).Only(ctx)
	if err != nil {
		return ent.MaskNotFound(err)
	}
	doc := version.Edges.Document
	return s.change(ctx, index.Base{Tenant: doc.TenantID, Name: doc.KnowledgeBase}, func(tx *store.Tx, _ *index.Writer) error {
		err := tx.Ent.DocumentVersion.UpdateOne(version).Where(documentversion.StatusIn(pending...)).
			SetStatus(documentversion.StatusFailed).SetError(jsonx.Clean(cause)).Exec(ctx)
		if err != nil {
			return ent.MaskNotFound(err)
		}
		if err := forgetPasswords(ctx, tx, doc.TenantID, version.ID); err != nil {
			return err
		}
		return record(ctx, tx, "document.fail", doc, map[string]any{"version": version.Number, "error": cause}, version.ID)
	})
}
