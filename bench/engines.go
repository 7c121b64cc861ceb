package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// padding brings each step's output to about 200 bytes.
var padding = strings.Repeat("x", 190)

type workload struct {
	name, title string
	// steps is how many each run must store.
	steps int
	// answer is what a run on the input must give.
	answer func(input string) string
}

var workloads = []workload{
	{"chain", "10 steps in a row", 10, func(input string) string { return input + "9" + padding }},
	{"fan", "20 in parallel, then a join", 21, func(input string) string { return input + "19" + padding }},
	{"agent", "model, MCP tool, model", 3, func(input string) string { return input + padding }},
}

// system is a running engine or proxy.
type system interface {
	run(ctx context.Context, workload, input string) (answer string, err error)
	pids() []int
	close()
}

type contender struct {
	name  string
	start func(l *lab, databaseURL string) (system, error)
	// countSteps is a query for the steps that it has stored, if it stores any.
	countSteps string
}

const (
	plinthSteps    = `SELECT count(*) FROM journal WHERE entry->>'status' = 'SUCCEEDED' AND entry->>'type' IN ('set', 'chat', 'call')`
	langGraphSteps = `SELECT count(*) FROM checkpoint_writes WHERE channel IN ('output', 'parts', 'messages')`
)

var engines = []contender{
	{"Plinth", startWorkloads, plinthSteps},
	{"DBOS", startDBOS, `SELECT count(*) FROM dbos.operation_outputs`},
	{"LangGraph JS", startLangGraphJS, langGraphSteps},
	{"LangGraph Python", startLangGraphPython, langGraphSteps},
}

func compareEngines(l *lab) error {
	return l.compare(chosen(workloads, func(w workload) string { return w.name }), engines)
}

// compareOnSlowDisk has PostgreSQL sleep 1 ms before each flush of its log. As
// on a network disk, the commits that arrive meanwhile share the next flush.
func compareOnSlowDisk(l *lab) error {
	configure := func(statements ...string) (err error) {
		for _, statement := range append(statements, `SELECT pg_reload_conf()`) {
			_, failure := l.admin.Exec(l.ctx, statement)
			err = errors.Join(err, failure)
		}
		return err
	}
	if err := configure(`ALTER SYSTEM SET commit_delay = 1000`, `ALTER SYSTEM SET commit_siblings = 0`); err != nil {
		return err
	}
	return errors.Join(compareEngines(l), compareProxies(l), configure(`ALTER SYSTEM RESET commit_delay`, `ALTER SYSTEM RESET commit_siblings`))
}

func (l *lab) compare(workloads []workload, contenders []contender) error {
	l.row("workload\tsystem\t%s\tthe first's rate over this", figuresHeading)
	for _, w := range workloads {
		var first float64
		for i, c := range chosen(contenders, func(c contender) string { return c.name }) {
			err := l.withDatabase(func(url string) error {
				f, err := l.try(c, w, url)
				if i == 0 {
					first = f.rate
				}
				if err == nil {
					l.row("%s\t%s\t%s\t%.1f", w.title, c.name, f, first/f.rate)
				}
				return err
			})
			if err != nil {
				return fmt.Errorf("%s, %s: %w", c.name, w.title, err)
			}
		}
	}
	return nil
}

// try measures one system, and checks that it stored every step of every run.
func (l *lab) try(c contender, w workload, databaseURL string) (f figures, err error) {
	s, err := c.start(l, databaseURL)
	if err != nil {
		return f, err
	}
	defer s.close()
	if f, err = l.measure(s, w); err != nil || c.countSteps == "" {
		return f, err
	}
	conn, err := pgx.Connect(l.ctx, databaseURL)
	if err != nil {
		return f, err
	}
	defer func() { _ = conn.Close(l.ctx) }()
	var stored int
	if err = conn.QueryRow(l.ctx, c.countSteps).Scan(&stored); err == nil && stored != f.runs*w.steps {
		err = fmt.Errorf("%d steps were stored, not %d", stored, f.runs*w.steps)
	}
	return f, err
}
