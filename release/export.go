package release

import (
	"context"
	"encoding/json"
	"time"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/spec"
)

// Document is a definition's newest version with its live fields, as a file would hold it.
type Document struct {
	Kind, Name string
	// Version and Hash are dev's. Test and Prod are nil where that channel has no version.
	Version    int
	Hash       string
	Test, Prod *int
	UpdatedAt  time.Time

	definition spec.Definition
}

// YAML gives the document as text that applies without a change.
func (d *Document) YAML() (string, error) { return spec.Format(d.definition) }

// Content gives the same as JSON.
func (d *Document) Content() (json.RawMessage, error) { return jsonx.Marshal(d.definition) }

// SkillFiles gives a Skill as an Agent Skills folder, and nothing for other kinds.
func (d *Document) SkillFiles() ([]spec.File, error) {
	if skill, isSkill := d.definition.(*spec.Skill); isSkill {
		return spec.SkillFiles(skill)
	}
	return nil, nil
}

// Export returns the caller's definitions that are not archived. An empty kind or name matches all.
func (c *Catalog) Export(ctx context.Context, kind, name string) (documents []*Document, err error) {
	for _, object := range []string{access.Definition, access.Endpoint} {
		if err := access.Require(ctx, object, access.Read); err != nil {
			return nil, err
		}
	}
	wanted := spec.Key{Name: name}
	if kind != "" {
		if wanted.Kind, err = spec.ParseKind(kind); err != nil {
			return nil, err
		}
	}
	stored, err := c.read(ctx)
	if err != nil {
		return nil, err
	}
	if kind != "" && name != "" && !stored[wanted].active() {
		return nil, stored.errUnknown(wanted)
	}
	for _, key := range stored.documents((*record).active).Keys() {
		if (kind == "" || key.Kind == wanted.Kind) && (name == "" || key.Name == name) {
			documents = append(documents, stored[key].export())
		}
	}
	return documents, nil
}

func (r *record) export() *Document {
	number := func(channel string) *int {
		if stored := r.channels[channel]; stored != nil {
			return &stored.Number
		}
		return nil
	}
	document := &Document{
		Kind: r.Kind, Name: r.Name, Version: r.channels[Dev].Number, Hash: r.channels[Dev].Hash,
		Test: number(Test), Prod: number(Prod), UpdatedAt: r.UpdatedAt, definition: r.document,
	}
	if server, isServer := r.document.(*spec.ToolServer); isServer {
		document.definition = withTools(server, nil)
	}
	return document
}
