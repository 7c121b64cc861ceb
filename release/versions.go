package release

import (
	"context"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/review"
	"github.com/plinth/plinth/ent/version"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/batch"
	"github.com/plinth/plinth/spec"
)

// Version is one immutable state of a definition. It has no live fields.
type Version struct {
	*ent.Version
	Kind, Name string
	catalog    *Catalog
}

// showVersion needs the version's definition loaded.
func (c *Catalog) showVersion(row *ent.Version) *Version {
	return &Version{Version: row, Kind: row.Edges.Definition.Kind, Name: row.Edges.Definition.Name, catalog: c}
}

// Versions lists a definition's history.
func (c *Catalog) Versions(ctx context.Context, subject string, page Page) ([]*Version, error) {
	selection, err := page.selection(ctx)
	if err != nil {
		return nil, err
	}
	loaded, err := c.snapshots.Get(ctx, access.From(ctx).TenantID)
	if err != nil {
		return nil, err
	}
	key, err := loaded.find(subject)
	if err != nil {
		return nil, err
	}
	rows, err := c.db.Ent.Version.Query().Where(version.DefinitionID(loaded.records[key].ID), selection).WithDefinition().Limit(page.First).All(ctx)
	return each(rows, c.showVersion), err
}

// YAML gives the version as a document.
func (v *Version) YAML() (string, error) {
	definition, err := v.catalog.versioned(spec.Kind(v.Kind), v.Version)
	if err != nil {
		return "", err
	}
	return spec.Format(definition)
}

// Channels lists those that point at the version.
func (v *Version) Channels(ctx context.Context) (names []string, err error) {
	loaded, err := v.catalog.snapshots.Get(ctx, v.TenantID)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{Dev, Test, Prod} {
		if r := loaded.records[keyOf(v.Version)]; r != nil && r.channels[name] != nil && r.channels[name].ID == v.ID {
			names = append(names, name)
		}
	}
	return names, nil
}

// content is what versions of a definition have in common if they are the same under different numbers.
type content struct{ definitionID, hash string }

// Withdrawn reports whether this content was rolled back once, under any number.
func (v *Version) Withdrawn(ctx context.Context) (bool, error) {
	return batch.Load(ctx, "withdrawn content", content{v.DefinitionID, v.Hash}, v.catalog.withdrawnOf)
}

func (c *Catalog) withdrawnOf(ctx context.Context, contents []content) (map[content]bool, error) {
	undone, err := c.db.Ent.Review.Query().Where(review.StatusEQ(review.StatusRolledBack)).Select(review.FieldVersions, review.FieldReplaced).All(ctx)
	if err != nil || len(undone) == 0 {
		return nil, err
	}
	var brought []string
	for _, row := range undone {
		for _, id := range row.Versions {
			if row.Replaced[id] != id {
				brought = append(brought, id)
			}
		}
	}
	rows, err := c.db.Ent.Version.Query().Where(amongIDs(brought), version.HashIn(each(contents, func(of content) string { return of.hash })...)).
		Select(version.FieldDefinitionID, version.FieldHash).All(ctx)
	withdrawn := map[content]bool{}
	for _, row := range rows {
		withdrawn[content{row.DefinitionID, row.Hash}] = true
	}
	return withdrawn, err
}
