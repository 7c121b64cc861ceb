package gateway_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth"
)

// statementLog keeps the count of SQL statements that the server last logged for an operation named Counted.
type statementLog struct {
	slog.Handler
	last *atomic.Int64
}

func (statementLog) Enabled(context.Context, slog.Level) bool { return true }

func (l statementLog) Handle(_ context.Context, record slog.Record) error {
	attributes := map[string]slog.Value{}
	record.Attrs(func(attribute slog.Attr) bool {
		attributes[attribute.Key] = attribute.Value
		return true
	})
	if attributes["name"].String() == "Counted" {
		l.last.Store(attributes["statements"].Int64())
	}
	return nil
}

const listedRows = 60

// copies lengthens the lists. In each copy of a table's rows, these columns get the copy's number on their end.
var copies = [][2]string{
	{"applications", "id name"},
	{"api_keys", "id application_id hash"},
	{"accounts", "id email"},
	{"members", "id account_id"},
	{"definitions", "id name"},
	{"versions", "id definition_id"},
	{"channels", "id definition_id version_id"},
	{"conversations", "id key"},
	{"runs", "id conversation_id version_id application_id"},
	{"waits", "id run_id span_id"},
	{"calls", "id run_id application_id"},
	{"reviews", "id gate_id"},
	{"promotions", "id review_id"},
	{"suites", "id review_id"},
	{"rollouts", "id review_id"},
	{"schedules", "id subject last_suite_id"},
	{"alerts", "id suite_id"},
	{"document_versions", "id document_id"},
	{"documents", "id name live_version_id"},
}

// TestNoQueryMakesAStatementPerRow asks for every field and edge of every long list.
func TestNoQueryMakesAStatementPerRow(t *testing.T) {
	t.Parallel()
	log := statementLog{slog.DiscardHandler, new(atomic.Int64)}
	w := newBareWorld(t, func(config *plinth.Config) { config.Logger = slog.New(log) })
	owner := w.furnish(w.server, ownerTag)
	client := owner.callers[builder]
	owner.scope().value("pending") // one that the caller wrote, and might approve
	execSQL(t, w.server, copyingSQL())
	more := "- {kind: Model, name: vectors, provider: " + ownerTag + "-vendor, id: v, type: embedding}\n- {kind: Agent, name: old, model: " + ownerTag + "-model}\n"
	for i := range listedRows {
		more += fmt.Sprintf("- {kind: KnowledgeBase, name: base%d, embedding: vectors}\n- {kind: ToolServer, name: tools%[1]d, url: %q}\n", i, w.tools.URL)
	}
	w.server.Apply(more)
	execSQL(t, w.server, copySQL("versions", `'id', t.id || n, 'number', 1 + n`, `t.definition_id = (SELECT id FROM definitions WHERE name = 'old')`))

	statements := func(selection string) (count int64, rows int) {
		answer := client.data(`query Counted { list: ` + selection + ` }`)
		return log.last.Load(), strings.Count(answer, `"row":`)
	}
	count, _ := statements(`runs(first: 10) { edges { node { id } } pageInfo { hasNextPage endCursor } }`)
	require.EqualValues(t, 1, count, "pageInfo counts no rows")

	for _, list := range []string{
		"applications", "keys", "members", "definitions", "conversations", "runs", "waits", "calls", "reviews", "promotions", "suites", "rollouts",
		"schedules", "alerts", "knowledgeBases", "toolNamespaces", owner.scope().expand(`documents(knowledgeBase: "$base")`), `versions(subject: "Agent/old")`,
	} {
		name, arguments, _ := strings.Cut(strings.TrimSuffix(list, ")"), "(")
		field := schema.Query.Fields.ForName(name)
		if field.Arguments.ForName("first") != nil {
			arguments += fmt.Sprintf(" first: %d", listedRows)
		}
		if arguments != "" {
			name += "(" + arguments + ")"
		}
		// Each field is asked for alone, so that one statement per row stands out.
		for _, path := range pathsOf(rowType(field.Type.Name())) {
			selection := "{ row: __typename " + path + " }"
			if field.Type.Name() != rowType(field.Type.Name()) {
				selection = "{ edges { node " + selection + " } }"
			}
			count, rows := statements(name + selection)
			require.GreaterOrEqual(t, rows, listedRows, list)
			// Rows that arrive late share a further statement, so the count is small but not fixed.
			assert.Less(t, count, int64(listedRows), "%s %s", list, path)
		}
	}
}

// pathsOf selects a type's plain fields together, and each of its other fields with all that lies within two more steps.
func pathsOf(name string) (paths []string) {
	var plain []string
	for _, field := range schema.Types[name].Fields {
		if target := field.Type.Name(); schema.Types[target].IsLeafType() {
			plain = append(plain, field.Name)
		} else {
			paths = append(paths, call(field)+within(2, target))
		}
	}
	return append(paths, strings.Join(plain, " "))
}

func within(steps int, name string) string {
	switch {
	case steps == 0 || schema.Types[name].IsLeafType():
		return stub(name)
	case name != rowType(name):
		return " { totalCount edges { node" + within(steps, rowType(name)) + " } }"
	}
	fields := []string{"__typename"}
	for _, field := range schema.Types[name].Fields {
		// To stay within the limit on a query's cost, the last step is only to a single row.
		if target := field.Type.Name(); steps > 1 || !schema.Types[target].IsLeafType() && field.Type.Elem == nil {
			fields = append(fields, strings.Replace(call(field), "first: 5", "first: 1", 1)+within(steps-1, target))
		}
	}
	return " { " + strings.Join(fields, " ") + " }"
}

func copySQL(table, changes, where string) string {
	return fmt.Sprintf(`INSERT INTO %s SELECT copy.* FROM %[1]s t, generate_series(1, %d) n, jsonb_populate_record(t, jsonb_build_object(%s)) copy WHERE %s`,
		table, listedRows, changes, where)
}

// copyingSQL is one statement, so that the copies may refer to one another.
func copyingSQL() string {
	var steps []string
	for _, c := range copies {
		var changes []string
		for column := range strings.FieldsSeq(c[1]) {
			changes = append(changes, fmt.Sprintf(`'%s', t.%[1]s || 'c' || n`, column))
		}
		if c[0] == "api_keys" {
			changes = append(changes, `'account_id', NULL`)
		}
		steps = append(steps, "copied_"+c[0]+" AS ("+copySQL(c[0], strings.Join(changes, ", "), "true")+")")
	}
	return "WITH " + strings.Join(steps, ", ") + " SELECT"
}
