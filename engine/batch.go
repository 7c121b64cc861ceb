package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/ent"
)

// shipment is one statement that stores new runs, and the rows of runs whose epoch
// is still this server's, which it checks under lock. Sending it again changes nothing.
type shipment struct {
	created, ended []*ent.Run
	held           []*run
	journal        []journalRow
	calls          []callRow
	arguments      []any
}

// writeBatch returns, for each run whose rows are now stored, whether someone asked to cancel it.
func writeBatch(ctx context.Context, conn *pgx.Conn, parcels []*parcel, again bool) (map[string]bool, error) {
	var b shipment
	for _, p := range parcels {
		b.add(p, again)
	}
	statement := b.statement()
	rows, _ := conn.Query(ctx, statement, b.arguments...)
	var (
		id       string
		canceled bool
	)
	stored := make(map[string]bool, len(parcels))
	_, err := pgx.ForEachRow(rows, []any{&id, &canceled}, func() error {
		stored[id] = canceled
		return nil
	})
	return stored, err
}

func (b *shipment) add(p *parcel, again bool) {
	if p.create != nil {
		b.created = append(b.created, p.create)
	} else if p.end != nil {
		b.ended = append(b.ended, p.end)
	}
	// A batch that is sent again may have stored its new runs the first time.
	if p.create == nil || again {
		b.held = append(b.held, p.run)
	}
	for i, entry := range p.rows {
		b.journal = append(b.journal, journalRow{p.run.Run, p.lastSeq - len(p.rows) + i + 1, entry})
	}
	for i := range p.calls {
		b.calls = append(b.calls, callRow{p.run.Run, &p.calls[i]})
	}
}

// statement has only the parts that have rows, since PostgreSQL pays to set each one up.
// `IS TRUE` makes the planner hash a subquery whatever size it expects.
func (b *shipment) statement() string {
	var parts, mine []string
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	if len(b.created) > 0 {
		names, source := unnest(b, newRunColumns, b.created)
		add(`created AS (INSERT INTO runs (%s) SELECT * FROM %s ON CONFLICT DO NOTHING RETURNING id)`, names, source)
		mine = append(mine, `SELECT id, false AS cancel_requested FROM created`)
	}
	if len(b.held) > 0 {
		_, source := unnest(b, heldColumns, b.held)
		add(`held AS (SELECT r.* FROM %s, LATERAL (SELECT id, cancel_requested FROM runs WHERE id = sent.id AND epoch = sent.epoch FOR NO KEY UPDATE) r)`, source)
		mine = append(mine, `SELECT * FROM held`)
	}
	add(`mine AS (%s)`, strings.Join(mine, " UNION ALL "))
	if len(b.ended) > 0 {
		ids := len(b.arguments) + 1
		names, source := unnest(b, endingColumns, b.ended)
		_, changed, _ := strings.Cut(names, ", ")
		add(`ended AS (UPDATE runs SET (owner, %s) = (NULL, sent.%s) FROM %s WHERE runs.id = ANY($%d) AND runs.id = sent.id AND (sent.id IN (SELECT id FROM held)) IS TRUE)`,
			changed, strings.ReplaceAll(changed, ", ", ", sent."), source, ids)
	}
	const appendMine = `%s AS (INSERT INTO %s (%s) SELECT * FROM %s WHERE (sent.run_id IN (SELECT id FROM mine)) IS TRUE ON CONFLICT DO NOTHING)`
	names, source := unnest(b, journalColumns, b.journal)
	add(appendMine, "appended", "journal", names, source)
	if len(b.calls) > 0 {
		names, source := unnest(b, callColumns, b.calls)
		add(appendMine, "indexed", "calls", names, source)
	}
	return "WITH " + strings.Join(parts, ",\n") + "\nSELECT id, cancel_requested FROM mine"
}

// column sends one field of many rows as an array.
type column[Row any] struct {
	name, sqlType string
	values        func([]Row) any
}

func columnOf[Row, Value any](name, sqlType string, field func(Row) Value) column[Row] {
	return column[Row]{name, sqlType, func(rows []Row) any {
		values := make([]Value, len(rows))
		for i, row := range rows {
			values[i] = field(row)
		}
		return values
	}}
}

// jsonColumn sends bytes, which pgx would check and compact again as a RawMessage.
func jsonColumn[Row any](name string, field func(Row) json.RawMessage) column[Row] {
	return columnOf(name, "json", func(row Row) []byte { return field(row) })
}

// unnest adds rows to the arguments, and returns the names of their columns and the table `sent` that has them.
func unnest[Row any](b *shipment, columns []column[Row], rows []Row) (names, source string) {
	each, arrays := make([]string, len(columns)), make([]string, len(columns))
	for i, c := range columns {
		b.arguments = append(b.arguments, c.values(rows))
		each[i], arrays[i] = c.name, "$"+strconv.Itoa(len(b.arguments))+"::"+c.sqlType+"[]"
	}
	names = strings.Join(each, ", ")
	return names, "unnest(" + strings.Join(arrays, ", ") + ") AS sent(" + names + ")"
}
