package engine

import (
	"cmp"
	"context"
	"time"

	"entgo.io/ent/dialect/sql"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/definition"
	"github.com/plinth/plinth/ent/predicate"
	entrun "github.com/plinth/plinth/ent/run"
	"github.com/plinth/plinth/ent/version"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/tenancy"
)

// OfVersion finds the runs of the agent versions that have a number.
// It looks them up first, so that PostgreSQL knows how rare they are among runs, and can use the index by agent.
func (e *Engine) OfVersion(ctx context.Context, number int) (predicate.Run, error) {
	if number != int(int32(number)) {
		return entrun.VersionIDIn(), nil
	}
	versions, err := e.DB.Ent.Version.Query().Where(version.Number(number)).Select(version.FieldDefinitionID).
		WithDefinition(func(of *ent.DefinitionQuery) { of.Select(definition.FieldName) }).All(ctx)
	var ids, agents []string
	for _, found := range versions {
		ids, agents = append(ids, found.ID), append(agents, found.Edges.Definition.Name)
	}
	return entrun.And(entrun.AgentIn(agents...), entrun.VersionIDIn(ids...)), err
}

// CalledTool finds the runs with a finished call to a tool.
func CalledTool(ctx context.Context, name string) (predicate.Run, error) {
	tenantID, _ := tenancy.From(ctx)
	return where(func(runs *sql.Selector, b *sql.Builder) {
		b.WriteString(`EXISTS (SELECT FROM calls WHERE calls.tenant_id = `).Arg(tenantID).WriteString(` AND kind = 'TOOL' AND name = `).Arg(name).
			WriteString(` AND run_id = ` + runs.C("id") + `)`)
	}), access.Require(ctx, access.Trace, access.Read) // which tools a run called is part of its trace
}

// Search applies a filter. A run's ID is made with it, so a range of time is one of IDs too, which have the index.
func Search(filter *ent.RunWhereInput) func(*ent.RunQuery) (*ent.RunQuery, error) {
	const slack = time.Minute
	return func(runs *ent.RunQuery) (*ent.RunQuery, error) {
		if filter == nil {
			return runs, nil
		}
		if from := cmp.Or(filter.CreatedAtGTE, filter.CreatedAtGT); from != nil {
			runs.Where(entrun.IDGTE(id.At("run", from.Add(-slack))))
		}
		if to := cmp.Or(filter.CreatedAtLTE, filter.CreatedAtLT); to != nil {
			runs.Where(entrun.IDLT(id.At("run", to.Add(slack))))
		}
		return filter.Filter(runs)
	}
}

// FailedWith finds the runs that failed with a code. It is the first thing in a stored error, so none is parsed.
func FailedWith(code string) predicate.Run {
	start, _ := jsonx.Marshal(code) // a string always encodes
	return where(func(runs *sql.Selector, b *sql.Builder) {
		b.WriteString(`(` + runs.C("status") + ` IN ('FAILED', 'CANCELED') AND starts_with(` + runs.C("failure") + `::text, `).
			Arg(`{"code":` + string(start)).WriteString(`))`)
	})
}

// Mentions finds the runs whose input or output has a text, which it spells as their JSON does.
func Mentions(text string) predicate.Run {
	quoted, _ := jsonx.Marshal(jsonx.Clean(text)) // a string always encodes
	return where(func(runs *sql.Selector, b *sql.Builder) {
		b.WriteString(`strpos(lower(concat_ws(chr(10), ` + runs.C("input") + `::text, ` + runs.C("output") + `::text)), lower(`).
			Arg(string(quoted[1 : len(quoted)-1])).WriteString(`)) > 0`)
	})
}

// ActiveSince finds the runs that had not ended before a moment.
func ActiveSince(moment time.Time) predicate.Run {
	return entrun.Or(entrun.EndedAtIsNil(), entrun.EndedAtGTE(moment))
}

func where(write func(runs *sql.Selector, b *sql.Builder)) predicate.Run {
	return func(runs *sql.Selector) { runs.Where(sql.P(func(b *sql.Builder) { write(runs, b) })) }
}
