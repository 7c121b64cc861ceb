package tools

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/definition"
	"github.com/plinth/plinth/ent/version"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/batch"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/spec"
)

// recentVersions is how far back Changes looks.
const recentVersions = 20

// Change is a tool that a server added, removed or now describes differently.
type Change struct {
	Tool string
	// Before is nil for an added tool, and After for a removed one.
	Before, After *spec.DiscoveredTool
	Version       int
	At            time.Time
}

// Changes lists how the tools of one of the caller's own servers changed lately, newest first.
func (r *Registry) Changes(ctx context.Context, namespace string) ([]*Change, error) {
	if err := access.Require(ctx, access.Tool, access.Read); err != nil {
		return nil, err
	}
	versions, err := batch.Load(ctx, "recent tool server versions", namespace, r.recentVersionsOf)
	if err != nil {
		return nil, err
	}
	servers := make([]spec.ToolServer, len(versions))
	var changes []*Change
	for i, stored := range versions {
		if err := jsonx.Unmarshal(stored.Content, &servers[i]); err != nil {
			return nil, err
		}
		if i == 0 {
			continue
		}
		for _, change := range Compare(servers[i].Discovered, servers[i-1].Discovered) {
			change.Version, change.At = versions[i-1].Number, versions[i-1].CreatedAt
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (r *Registry) recentVersionsOf(ctx context.Context, namespaces []string) (map[string][]*ent.Version, error) {
	versions, err := r.config.DB.Ent.Version.Query().
		Where(version.HasDefinitionWith(definition.Kind(string(spec.KindToolServer)), definition.NameIn(namespaces...)), func(q *sql.Selector) {
			q.Where(sql.ExprP(fmt.Sprintf(`%s > (SELECT max(number) FROM versions newest WHERE newest.definition_id = %s) - %d`,
				q.C(version.FieldNumber), q.C(version.FieldDefinitionID), recentVersions)))
		}).WithDefinition().Order(ent.Desc(version.FieldNumber)).All(ctx)
	return batch.Group(versions, func(v *ent.Version) string { return v.Edges.Definition.Name }), err
}

// Compare lists the tools that differ between two listings, by name.
func Compare(before, after []spec.DiscoveredTool) []*Change {
	pairs := map[string]*Change{}
	for _, tool := range slices.Concat(before, after) {
		pairs[tool.Name] = &Change{Tool: tool.Name}
	}
	for _, tool := range before {
		pairs[tool.Name].Before = &tool
	}
	for _, tool := range after {
		pairs[tool.Name].After = &tool
	}
	var changes []*Change
	for _, name := range sortedKeys(pairs) {
		a, b := pairs[name].Before, pairs[name].After
		if a == nil || b == nil || a.Description != b.Description || a.Destructive != b.Destructive || !bytes.Equal(a.InputSchema, b.InputSchema) {
			changes = append(changes, pairs[name])
		}
	}
	return changes
}
