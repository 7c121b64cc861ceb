package knowledge

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/document"
	"github.com/plinth/plinth/ent/documentversion"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/limits"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/knowledge/index"
	"github.com/plinth/plinth/knowledge/parse"
	"github.com/plinth/plinth/spec"
)

const (
	maxNameBytes = 512
	maxPageSize  = 1000
)

// pending are the statuses of a version that may yet go live.
var pending = []documentversion.Status{
	documentversion.StatusQueued, documentversion.StatusParsing, documentversion.StatusDescribing, documentversion.StatusEmbedding,
}

// Upload is a file to add to a knowledge base.
type Upload struct {
	KnowledgeBase string
	// Name identifies the document, and its extension the format.
	Name      string
	File      io.Reader
	Metadata  json.RawMessage
	ExpiresAt *time.Time
	Password  string
}

// draft is a version about to be queued.
type draft struct {
	data         []byte
	password     string
	metadata     map[string]string
	expiresAt    *time.Time
	restoredFrom *int
}

// Add queues a new version of the named document. A file that would change
// nothing returns the version that already has it.
func (s *Service) Add(ctx context.Context, upload Upload) (version *ent.DocumentVersion, err error) {
	base, err := s.open(ctx, upload.KnowledgeBase, access.Write)
	if err != nil {
		return nil, err
	}
	name := norm.NFC.String(upload.Name)
	d, err := newDraft(name, upload)
	if err != nil {
		return nil, err
	}
	err = s.change(ctx, base.key, func(tx *store.Tx, _ *index.Writer) error {
		doc, err := documentNamed(ctx, tx.Ent, base, name)
		if fault.Is(err, fault.NotFound) {
			doc, err = tx.Ent.Document.Create().SetKnowledgeBase(base.Name).SetName(name).Save(ctx)
		}
		if err == nil {
			version, err = s.queue(ctx, tx, base, doc, d)
		}
		return err
	})
	return version, err
}

func newDraft(name string, upload Upload) (d draft, err error) {
	d = draft{password: upload.Password, expiresAt: upload.ExpiresAt}
	if strings.TrimSpace(name) == "" || len(name) > maxNameBytes || jsonx.Clean(name) != name || strings.ContainsFunc(name, unicode.IsControl) {
		return d, fault.New(fault.Invalid, "a document's name is one line of UTF-8, of 1 to %d bytes", maxNameBytes)
	}
	if d.expiresAt != nil && !d.expiresAt.After(time.Now()) {
		return d, fault.New(fault.Invalid, "the expiry, %s, has passed already", d.expiresAt.Format(time.RFC3339))
	}
	if d.metadata, err = parseMetadata(upload.Metadata); err != nil {
		return d, err
	}
	if d.data, err = io.ReadAll(io.LimitReader(upload.File, parse.MaxFileBytes+1)); len(d.data) > parse.MaxFileBytes {
		return d, fault.New(fault.LimitExceeded, "the file is larger than %d MiB", parse.MaxFileBytes>>20)
	}
	return d, err
}

// fingerprint covers all that decides what a version's passages are and when they are found.
func (d draft) fingerprint(base *Base) string {
	hash := sha256.New()
	hash.Write(d.data)
	hash.Write([]byte(jsonx.Text([]any{d.password != "", d.metadata, d.expiresAt, base.Chunking, base.Parsers, base.Vision})))
	return hex.EncodeToString(hash.Sum(nil))
}

func (s *Service) queue(ctx context.Context, tx *store.Tx, base *Base, doc *ent.Document, d draft) (*ent.DocumentVersion, error) {
	number, fingerprint := 1, d.fingerprint(base)
	newest, err := doc.QueryVersions().Order(ent.Desc(documentversion.FieldNumber)).First(ctx)
	if ent.MaskNotFound(err) != nil {
		return nil, err
	}
	if newest != nil {
		whole := newest.Status == documentversion.StatusLive && len(newest.Warnings) == 0
		if newest.Fingerprint == fingerprint && (whole || slices.Contains(pending, newest.Status) && d.password == "") {
			return newest, nil
		}
		number = newest.Number + 1
	}
	if err := limits.CheckStorage(ctx, tx, doc.TenantID, len(d.data)); err != nil {
		return nil, err
	}
	version, err := tx.Ent.DocumentVersion.Create().SetDocument(doc).SetNumber(number).SetFingerprint(fingerprint).SetSize(len(d.data)).
		SetMetadata(d.metadata).SetNillableExpiresAt(d.expiresAt).SetNillableRestoredFrom(d.restoredFrom).SetAuthor(access.From(ctx).Name).Save(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.storeFile(ctx, tx, version, d); err != nil {
		return nil, err
	}
	if err := doc.Update().ClearDeletedAt().Exec(ctx); err != nil {
		return nil, err
	}
	if err := tx.Enqueue(ctx, ingestJob{Tenant: doc.TenantID, Version: version.ID}, nil); err != nil {
		return nil, err
	}
	if d.restoredFrom != nil {
		return version, record(ctx, tx, "document.restore", doc, map[string]any{"version": number, "from": *d.restoredFrom}, version.ID)
	}
	detail := map[string]any{"version": number, "bytes": len(d.data), "metadata": d.metadata, "expiresAt": d.expiresAt}
	return version, record(ctx, tx, "document.add", doc, detail, version.ID)
}

// Restore queues an earlier version's content and metadata as the newest version. It also undoes a removal.
func (s *Service) Restore(ctx context.Context, baseName, name string, number int) (version *ent.DocumentVersion, err error) {
	base, err := s.open(ctx, baseName, access.Write)
	if err != nil {
		return nil, err
	}
	err = s.change(ctx, base.key, func(tx *store.Tx, _ *index.Writer) error {
		doc, err := documentNamed(ctx, tx.Ent, base, name)
		if err != nil {
			return err
		}
		source, err := doc.QueryVersions().Where(documentversion.Number(min(max(number, 0), math.MaxInt32))).Only(ctx)
		if ent.IsNotFound(err) {
			return fault.New(fault.NotFound, "%s has no version %d", doc.Name, number)
		}
		if err != nil {
			return err
		}
		d := draft{metadata: source.Metadata, restoredFrom: &number}
		if source.ExpiresAt != nil && source.ExpiresAt.After(time.Now()) {
			d.expiresAt = source.ExpiresAt
		}
		if d.data, _, err = s.readFile(ctx, tx, source); err == nil {
			version, err = s.queue(ctx, tx, base, doc, d)
		}
		return err
	})
	return version, err
}

// Remove takes a document out of search at once, with any version that is still
// being ingested. Its versions can be restored, unless purge erases them too.
func (s *Service) Remove(ctx context.Context, baseName, name string, purge bool) error {
	base, err := s.open(ctx, baseName, access.Write)
	if err != nil {
		return err
	}
	return s.change(ctx, base.key, func(tx *store.Tx, writer *index.Writer) error {
		doc, err := documentNamed(ctx, tx.Ent, base, name)
		if err != nil || doc.DeletedAt != nil && !purge {
			return err
		}
		changed, err := retire(ctx, tx, writer, doc, math.MaxInt32, documentversion.StatusDeleted)
		if err != nil {
			return err
		}
		if purge {
			err = tx.Ent.Document.DeleteOne(doc).Exec(ctx)
		} else {
			err = doc.Update().SetDeletedAt(time.Now()).Exec(ctx)
		}
		if err != nil {
			return err
		}
		return record(ctx, tx, "document.remove", doc, map[string]any{"purge": purge}, changed...)
	})
}

// retire ends the live and the pending versions below a number, and returns their IDs.
func retire(ctx context.Context, tx *store.Tx, writer *index.Writer, doc *ent.Document, below int, as documentversion.Status) ([]string, error) {
	ids, err := doc.QueryVersions().Where(documentversion.NumberLT(below),
		documentversion.Or(documentversion.StatusIn(pending...), documentversion.StatusEQ(documentversion.StatusLive))).IDs(ctx)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	if doc.LiveVersionID != nil {
		if err := writer.Remove(ctx, *doc.LiveVersionID); err != nil {
			return nil, err
		}
		if err := doc.Update().ClearLiveVersion().Exec(ctx); err != nil {
			return nil, err
		}
	}
	if err := forgetPasswords(ctx, tx, doc.TenantID, ids...); err != nil {
		return nil, err
	}
	return ids, tx.Ent.DocumentVersion.Update().Where(documentversion.IDIn(ids...)).SetStatus(as).Exec(ctx)
}

// expire frees what searches have been skipping since the document's time ran out.
func (s *Service) expire(ctx context.Context, due *ent.Document) error {
	return s.change(ctx, index.Base{Tenant: due.TenantID, Name: due.KnowledgeBase}, func(tx *store.Tx, writer *index.Writer) error {
		doc, err := tx.Ent.Document.Query().Where(document.ID(due.ID), document.LiveVersionID(*due.LiveVersionID)).WithLiveVersion().Only(ctx)
		if err != nil {
			return ent.MaskNotFound(err)
		}
		number := doc.Edges.LiveVersion.Number
		changed, err := retire(ctx, tx, writer, doc, number+1, documentversion.StatusExpired)
		if err != nil {
			return err
		}
		return record(ctx, tx, "document.expire", doc, map[string]any{"version": number}, changed...)
	})
}

// record audits a change to a document, and tells those who watch the versions that it touched.
func record(ctx context.Context, tx *store.Tx, action string, doc *ent.Document, detail map[string]any, versionIDs ...string) error {
	for _, versionID := range versionIDs {
		if err := tx.Notify(ctx, progressTopic, progressMessage(doc, versionID)); err != nil {
			return err
		}
	}
	detail["document"] = doc.Name
	return audit.Record(ctx, tx, action, subjectOf(doc.KnowledgeBase), detail)
}

func subjectOf(baseName string) string {
	return spec.Key{Kind: spec.KindKnowledgeBase, Name: baseName}.String()
}

func documentNamed(ctx context.Context, client *ent.Client, base *Base, name string) (*ent.Document, error) {
	doc, err := client.Document.Query().Where(document.KnowledgeBase(base.Name), document.Name(norm.NFC.String(jsonx.Clean(name)))).Only(ctx)
	if ent.IsNotFound(err) {
		return nil, fault.New(fault.NotFound, "the knowledge base %s has no document %.200q", base.Name, name)
	}
	return doc, err
}

// Document returns a document by name, even one that was removed.
func (s *Service) Document(ctx context.Context, baseName, name string) (*ent.Document, error) {
	base, err := s.Base(ctx, baseName)
	if err != nil {
		return nil, err
	}
	return documentNamed(ctx, s.DB.Ent, base, name)
}

// Documents selects the documents whose names contain a text.
func (s *Service) Documents(base *Base, containing string, removedToo bool) *ent.DocumentQuery {
	query := s.DB.Ent.Document.Query().Where(document.KnowledgeBase(base.Name))
	if containing != "" {
		query.Where(document.NameContainsFold(jsonx.Clean(containing)))
	}
	if !removedToo {
		query.Where(document.DeletedAtIsNil())
	}
	return query
}
