package e2e

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/plinth/plinth/internal/gqlclient"
	"github.com/plinth/plinth/internal/scripted"
)

var (
	chaosRuns = flag.Int("chaos.runs", 400, "how many runs TestChaos starts")
	chaosSeed = flag.Uint64("chaos.seed", 1, "the seed of its faults")
)

// chaosDefinitions adds retries and a streamed reply to the agent `pay`.
const chaosDefinitions = `
- {kind: Provider, name: vendor, protocol: openai, baseURL: "%s", scripted: true, breaker: {failures: 1000}}
- {kind: Model, name: flaky, provider: vendor, id: flaky}
- {kind: Model, name: steady, provider: vendor, id: steady}
- {kind: ModelRoute, name: chat, rules: [{models: [flaky, steady]}]}
- kind: Agent
  name: pay
  model: chat
  tools: [ledger]
  graph:
    nodes:
      pay:
        retry: {max: 3, backoff: 10ms}
        steps:
          - tool: {name: ledger.look, args: "${{ input }}"}
          - tool: {name: ledger.charge, args: "${{ input }}"}
          - tool: {name: ledger.notify, args: "${{ input }}"}
          - llm: {prompt: "${{ input.payment }}", reply: true}
`

// chaos keeps a cluster busy, as clients that retry would, while faults strike it.
type chaos struct {
	*cluster
	db          database
	subscribers errgroup.Group
	// calm closes after the last fault. Stalled subscribers read nothing until then.
	calm     chan struct{}
	payments int

	dice   sync.Mutex
	random *rand.Rand
}

func (c *chaos) roll(sides int) int {
	c.dice.Lock()
	defer c.dice.Unlock()
	return c.random.IntN(sides)
}

func (c *chaos) anyNode() node {
	i := c.roll(3)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[i]
}

// echo repeats the prompt. The flaky model often fails, at times after wrong text.
func (c *chaos) echo(r scripted.Request) scripted.Reply {
	failures := []scripted.Reply{{Status: 500}, {Status: 429}, {Text: "never mind ", Cut: true}, {Text: "never mind ", Error: "overloaded"}}
	if i := c.roll(5 * len(failures)); r.Model == "flaky" && i < len(failures) {
		return failures[i]
	}
	return scripted.Reply{Text: r.LastUser(), Pace: 5 * time.Millisecond}
}

// busy starts a number of runs, and lets the fault strike when a third of them are accepted.
func (c *chaos) busy(runs int, fault func()) {
	var clients errgroup.Group
	first, strikeAt := c.payments, len(c.acceptedSoFar())+runs/3
	c.payments += runs
	const width = 16
	for client := range width {
		clients.Go(func() (err error) {
			for i := client; i < runs && err == nil; i += width {
				p := payment{Payment: fmt.Sprint("payment number ", first+i), FailAt: []string{look, notify, "", "", "", ""}[c.roll(6)]}
				if i == 0 && first > 0 {
					p.Padding = strings.Repeat("x", 1<<20) // its events overflow a stalled subscriber's socket
				} else if c.roll(20) == 0 {
					p.CutAt = charge
				}
				err = c.order(p)
			}
			return err
		})
	}
	eventually(c.t, "runs are accepted", func() bool { return len(c.acceptedSoFar()) >= strikeAt })
	fault()
	require.NoError(c.t, clients.Wait())
}

// order tries servers until one accepts the payment. One run in five gets a subscriber.
func (c *chaos) order(p payment) (err error) {
	for deadline := time.Now().Add(patience); c.t.Context().Err() == nil && time.Now().Before(deadline); time.Sleep(pollEvery) {
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		err = c.pay(ctx, c.anyNode(), p)
		if cancel(); err == nil {
			break
		}
	}
	if roll := c.roll(20); err == nil && p.CutAt == "" && (roll < 4 || p.Padding != "") {
		c.subscribers.Go(func() error { return c.follow(p.Payment, roll == 0 || p.Padding != "") })
	}
	return err
}

// follow resumes on any server until the run ends, and checks that it got each row once and the right text.
func (c *chaos) follow(payment string, stalls bool) error {
	type event struct {
		RunEvents struct {
			Type, Text string
			Seq        int
		}
	}
	const subscription = `subscription($id: ID!, $after: Int) { runEvents(runID: $id, after: $after) { type seq text span { input again: input } } }`
	seq, text := 0, ""
	for ; c.t.Context().Err() == nil; time.Sleep(pollEvery) {
		for each, err := range gqlclient.Subscribe[event](c.t.Context(), c.anyNode().api, subscription, map[string]any{"id": c.runOf(payment), "after": seq}) {
			e := each.RunEvents
			switch {
			case err != nil:
			case e.Type == "RESET":
				text = ""
			case e.Type == "TEXT":
				text += e.Text
			case e.Seq != seq+1:
				return fmt.Errorf("%s: row %d came after row %d", payment, e.Seq, seq)
			case e.Type == "END" && text != payment:
				return fmt.Errorf("%s: the text is %q", payment, text)
			case e.Type == "END":
				return nil
			default:
				seq++
			}
			if stalls {
				select {
				case <-c.calm:
				case <-c.t.Context().Done():
				}
			}
		}
	}
	return fmt.Errorf("%s: the stream never ended", payment)
}

// kill spares the third server, whose goroutines and memory are compared at the end.
func (c *chaos) kill() {
	i := c.roll(2)
	c.nodes[i].signal(syscall.SIGKILL)
	replacement := c.connect(c.startServer())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes[i] = replacement
}

// freeze stops a server until the others have taken its lease away.
func (c *chaos) freeze() {
	conn, err := pgx.Connect(c.t.Context(), c.db.url)
	require.NoError(c.t, err)
	defer func() { require.NoError(c.t, conn.Close(c.t.Context())) }()
	frozen := c.anyNode()
	frozen.signal(syscall.SIGSTOP)
	eventually(c.t, "two leases are left", func() bool {
		var leases int
		require.NoError(c.t, conn.QueryRow(c.t.Context(), `SELECT count(*) FROM leases`).Scan(&leases))
		return leases <= 2
	})
	frozen.signal(syscall.SIGCONT)
}

func (c *chaos) restartDatabase() {
	c.db.restart([]syscall.Signal{cleanShutdown, crash}[c.roll(2)], func() {})
	c.awaitReady()
}

func (c *chaos) awaitReady() {
	for _, each := range c.nodes {
		eventually(c.t, "every server is ready", func() bool { return isReady(each.api.URL) })
	}
}

type vitals struct{ goroutines, files, heapMB int }

// vitals are the third server's, once the connections that it merely keeps for reuse are closed.
func (c *chaos) vitals(model *httptest.Server) vitals {
	model.CloseClientConnections()
	c.ledger.CloseClientConnections()
	http.DefaultClient.CloseIdleConnections()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.nodes[2].api.URL+"/metrics", nil)
	require.NoError(c.t, err)
	request.Header.Set("Authorization", "Bearer "+metricsToken)
	response, err := http.DefaultClient.Do(request)
	require.NoError(c.t, err)
	defer func() { require.NoError(c.t, response.Body.Close()) }()
	page, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	gauge := func(name string) int {
		line := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(page)
		require.NotNil(c.t, line, "/metrics has no %s", name)
		value, err := strconv.ParseFloat(string(line[1]), 64)
		require.NoError(c.t, err)
		return int(value)
	}
	return vitals{gauge("go_goroutines"), gauge("process_open_fds"), gauge("go_memstats_heap_alloc_bytes") >> 20}
}

func TestChaos(t *testing.T) {
	t.Parallel()
	db := startDatabase(t)
	// With little garbage in the heap, its size shows a leak.
	c := &chaos{cluster: newCluster(t, db.url, "GOGC=25"), db: db, calm: make(chan struct{}), random: rand.New(rand.NewPCG(*chaosSeed, 0))}
	model := httptest.NewServer(scripted.New(c.echo))
	t.Cleanup(model.Close)
	c.shell.apply(fmt.Sprintf(chaosDefinitions, model.URL))
	for _, each := range c.nodes {
		eventually(t, "every server knows the new version", func() bool {
			var data struct{ AgentGraph []struct{ Steps []string } }
			require.NoError(t, each.api.Do(t.Context(), `{ agentGraph(agent: "pay@dev") { steps } }`, nil, &data))
			return data.AgentGraph[0].Steps[3] == "llm"
		})
	}
	const warmUp = 100
	c.busy(warmUp, func() {})
	c.requireEachPaidOnce()
	baseline := c.vitals(model)

	faults := []func(){c.kill, c.freeze, c.restartDatabase}
	order := rand.New(rand.NewPCG(*chaosSeed, 1))
	for left := len(faults) * max(1, *chaosRuns/4000); left > 0; {
		for _, i := range order.Perm(len(faults)) {
			c.busy((*chaosRuns-c.payments)/left, faults[i])
			left--
		}
	}
	close(c.calm)
	c.awaitReady()
	require.Len(t, c.acceptedSoFar(), *chaosRuns)
	c.requireEachPaidOnce()
	require.NoError(t, c.subscribers.Wait())

	// The margins allow for a database pool that has grown, and for garbage.
	var after vitals
	defer func() { t.Logf("%d runs; before the faults %+v, after them %+v", *chaosRuns, baseline, after) }()
	eventually(t, "the server is back at its baseline", func() bool {
		after = c.vitals(model)
		return after.goroutines <= baseline.goroutines+5 && after.files <= baseline.files+10 && after.heapMB <= baseline.heapMB+8
	})
}
