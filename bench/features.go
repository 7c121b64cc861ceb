package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// feature is timed at its usual size and at ten times that, each on a new server.
type feature struct {
	// name has a place for the size.
	name string
	size int
	// prepare returns the work to time.
	prepare func(p *plinth, size int) (work func() error, err error)
}

var features = []feature{
	{"apply %d new agents", 100, applyAgents},
	{"apply a graph of %d nodes", 100, applyGraph},
	{"run a graph of %d nodes", 100, running(func(n int) string { return chainAgent("big", n) })},
	{"run %d nodes in parallel", 100, running(func(n int) string { return fanAgent("big", n) })},
	{"run a loop of %d items", 1000, running(loop(`set: "${{ item * 2 }}"`))},
	{"run %d JavaScript steps", 100, running(loop(`code: {js: "return input * 2", input: "${{ item }}"}`))},
	{"run %d tool steps", 100, running(loop(`tool: {name: store.lookup, args: {key: "k${{ item }}"}}`))},
	{"load the trace of a loop of %d items", 1000, loadTrace},
	{"a conversation's turn after %d turns", 50, nextTurn},
	{"a turn through /v1, after %d turns", 50, chatWithHistory},
	{"list %d agents through /mcp, and call one", 20, callAmongAgents},
	{"follow a loop of %d items on a WebSocket", 1000, followLoop},
	{"plinth test, on %d cases", 50, testCases},
	{"plinth knowledge add, %d documents", 100, addDocuments},
	{"plinth knowledge search, in %d documents", 100, searchDocuments},
	{"plinth run, on a graph of %d nodes", 100, runCommand},
	{"1,000 runs by 64 callers, with %d stored", 100_000, afterRuns(thousandRuns)},
	{"plinth runs list, with %d stored", 100_000, afterRuns(func(p *plinth) error { return p.cli("runs", "list") })},
}

func timeFeatures(l *lab) error {
	l.row("feature\tmedian of 5\tat ten times the size")
	for _, f := range chosen(features, func(f feature) string { return f.name }) {
		var medians []time.Duration
		for _, size := range []int{f.size, 10 * f.size} {
			err := l.withDatabase(func(url string) error {
				median, err := l.timeFeature(f, size, url)
				medians = append(medians, median)
				return err
			})
			if err != nil {
				return fmt.Errorf(f.name+": %w", size, err)
			}
		}
		l.row(f.name+"\t%s\t%s", f.size, ms(medians[0]), ms(medians[1]))
	}
	return nil
}

func (l *lab) timeFeature(f feature, size int, databaseURL string) (time.Duration, error) {
	p, err := l.startWith(databaseURL, "")
	if err != nil {
		return 0, err
	}
	defer p.close()
	work, err := f.prepare(p, size)
	times := make([]time.Duration, 5)
	for i := 0; i < len(times) && err == nil; i++ {
		began := time.Now()
		err = work()
		times[i] = time.Since(began)
	}
	return percentile(times, 50), err
}

// cli runs a command against the server.
func (p *plinth) cli(args ...string) error {
	command := p.lab.command([]string{"PLINTH_URL=" + p.client.URL, "PLINTH_API_KEY=" + benchKey}, os.Getenv("PLINTH_BIN"), args...)
	command.Stderr = nil
	output, err := command.CombinedOutput()
	if err != nil || len(output) == 0 {
		return fmt.Errorf("plinth %s: %v: %.500s", args[0], fmt.Sprint(err), output)
	}
	return nil
}

func freshName() string { return "a" + strconv.FormatUint(rand.Uint64(), 36) }

func applyAgents(p *plinth, size int) (func() error, error) {
	return func() error {
		var content strings.Builder
		for range size {
			fmt.Fprintf(&content, "- {kind: Agent, name: %s, model: instant, tools: [store], instructions: Help with orders.}\n", freshName())
		}
		return p.apply(content.String())
	}, nil
}

func applyGraph(p *plinth, size int) (func() error, error) {
	return func() error { return p.apply(chainAgent(freshName(), size)) }, nil
}

func loop(step string) func(int) string {
	return func(size int) string {
		items := make([]string, size)
		for i := range items {
			items[i] = strconv.Itoa(i)
		}
		return fmt.Sprintf(`- {kind: Agent, name: big, tools: [store], graph: {nodes: {items: {steps: [{set: [%s]}]}, each: {needs: [items], forEach: "${{ nodes.items.output }}", concurrency: 8, steps: [{%s}]}}}}`,
			strings.Join(items, ", "), step)
	}
}

func running(agent func(size int) string) func(*plinth, int) (func() error, error) {
	return func(p *plinth, size int) (func() error, error) {
		return func() error {
			_, err := p.start(p.lab.ctx, message("big", "hello"))
			return err
		}, p.apply(agent(size))
	}
}

func runCommand(p *plinth, size int) (func() error, error) {
	return func() error { return p.cli("run", "big@dev", "hello") }, p.apply(chainAgent("big", size))
}

func loadTrace(p *plinth, size int) (func() error, error) {
	if err := p.apply(loop(`set: "${{ item * 2 }}"`)(size)); err != nil {
		return nil, err
	}
	result, err := p.start(p.lab.ctx, message("big", "hello"))
	return func() error {
		var out struct {
			Run struct{ Spans []struct{ ID string } }
		}
		err := p.do(`query($id: ID!) { run(id: $id) { spans { id parentID kind name status startedAt endedAt attributes } } }`, map[string]any{"id": result.ID}, &out)
		if err == nil && len(out.Run.Spans) < 2*size {
			return fmt.Errorf("the trace has only %d spans", len(out.Run.Spans))
		}
		return err
	}, err
}

func nextTurn(p *plinth, size int) (func() error, error) {
	turn := func() error {
		request := message("chat", "And what about order "+freshName()+"?")
		request["conversation"] = "long"
		_, err := p.start(p.lab.ctx, request)
		return err
	}
	err := p.apply("- {kind: Agent, name: chat, model: instant}")
	for i := 0; i < size && err == nil; i++ {
		err = turn()
	}
	return turn, err
}

func testCases(p *plinth, size int) (func() error, error) {
	cases := make([]string, size)
	for i := range cases {
		cases[i] = fmt.Sprintf(`{name: c%d, input: {message: m%[1]d}, expect: ["output.startsWith('m%[1]d')"]}`, i)
	}
	return func() error { return p.cli("test", "Agent/tested") },
		p.apply("- {kind: Agent, name: tested, model: instant, cases: [" + strings.Join(cases, ", ") + "]}")
}

// writeDocuments makes Markdown files of 1,000 words, whose frequencies fall off as in prose.
func writeDocuments(p *plinth, count int) (dir string, err error) {
	words := rand.NewZipf(rand.New(rand.NewPCG(1, uint64(count))), 1.1, 2, 50_000)
	dir, err = os.MkdirTemp(p.lab.dir, "documents")
	for i := 0; i < count && err == nil; i++ {
		var text bytes.Buffer
		for word := range 1000 {
			if word%200 == 0 {
				fmt.Fprintf(&text, "\n\n## Part %d\n\n", word/200)
			}
			fmt.Fprintf(&text, "w%d ", words.Uint64())
		}
		err = os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".md")), text.Bytes(), 0o600)
	}
	return dir, err
}

func fillBase(p *plinth, name, dir string) error {
	if err := p.apply("- {kind: KnowledgeBase, name: " + name + "}"); err != nil {
		return err
	}
	return p.cli("knowledge", "add", name, dir)
}

func addDocuments(p *plinth, size int) (func() error, error) {
	dir, err := writeDocuments(p, size)
	return func() error { return fillBase(p, freshName(), dir) }, err
}

func searchDocuments(p *plinth, size int) (func() error, error) {
	dir, err := writeDocuments(p, size)
	if err != nil {
		return nil, err
	}
	return func() error { return p.cli("knowledge", "search", "notes", "w3 w40 w500 w6000") }, fillBase(p, "notes", dir)
}

// copySQL stores $1 copies of each run, with its journal.
const copySQL = `
WITH copied AS (
	INSERT INTO runs (id, tenant_id, application_id, agent, version_id, pins, status, input, output, created_at, ended_at)
	SELECT id || n, tenant_id, application_id, agent, version_id, pins, status, input, output, created_at, ended_at FROM runs, generate_series(1, $1) n
)
INSERT INTO journal (run_id, seq, tenant_id, entry) SELECT run_id || n, seq, tenant_id, entry FROM journal, generate_series(1, $1) n`

// afterRuns makes a thousand real runs, and copies them in the database.
func afterRuns(work func(*plinth) error) func(*plinth, int) (func() error, error) {
	return func(p *plinth, size int) (func() error, error) {
		if err := errors.Join(p.apply(chainAgent("big", 1)), thousandRuns(p)); err != nil {
			return nil, err
		}
		conn, err := pgx.Connect(p.lab.ctx, p.databaseURL)
		if err != nil {
			return nil, err
		}
		defer func() { _ = conn.Close(p.lab.ctx) }()
		if _, err = conn.Exec(p.lab.ctx, copySQL, size/1000-1); err == nil {
			_, err = conn.Exec(p.lab.ctx, `VACUUM ANALYZE`)
		}
		return func() error { return work(p) }, err
	}
}

func thousandRuns(p *plinth) error {
	return repeat(p.lab.ctx, 1000, func(ctx context.Context, _ int) error {
		_, err := p.start(ctx, message("big", "hello"))
		return err
	})
}
