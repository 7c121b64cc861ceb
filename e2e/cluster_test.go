package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/gqlclient"
)

const (
	operatorKey  = "a-bootstrap-key-that-only-these-tests-use"
	metricsToken = "a-metrics-token-of-these-tests"
	// takeoverPromise is how soon the runs of a dead or frozen server are going again.
	takeoverPromise = 10 * time.Second
)

type node struct {
	*process
	api *gqlclient.Client
}

// cluster is three servers on one database, with the agent `pay` applied.
type cluster struct {
	t      *testing.T
	shell  shell
	ledger *ledger

	mu    sync.Mutex
	nodes []node
	// accepted has the ID of each run that a server confirmed, by its payment.
	accepted map[string]string
}

func newCluster(t *testing.T, databaseURL string, env ...string) *cluster {
	t.Helper()
	c := &cluster{t: t, ledger: newLedger(t), accepted: map[string]string{}}
	c.shell = newShell(t).with("PLINTH_DATABASE_URL="+databaseURL, "PLINTH_MASTER_KEY="+masterKey, "PLINTH_BOOTSTRAP_KEY="+operatorKey, "PLINTH_METRICS_TOKEN="+metricsToken).with(env...)
	// They start at once, so they also race for the first start.
	for _, starting := range []*process{c.startServer(), c.startServer(), c.startServer()} {
		c.nodes = append(c.nodes, c.connect(starting))
	}
	c.shell.apply(c.ledger.definitions)
	for _, each := range c.nodes {
		eventually(t, "every server knows the agent", func() bool {
			return each.api.Do(t.Context(), `{ agentGraph(agent: "pay@dev") { name } }`, nil, nil) == nil
		})
	}
	return c
}

func (c *cluster) startServer() *process { return c.shell.start("serve", "--drain-timeout", "6s") }

func (c *cluster) connect(server *process) node {
	api, err := gqlclient.New(server.expect(`serving at (\S+)\n`), operatorKey)
	require.NoError(c.t, err)
	return node{server, api}
}

func (c *cluster) pay(ctx context.Context, on node, p payment) error {
	var data struct{ StartRun run }
	err := on.api.Do(ctx, `mutation($input: JSON, $key: String) { startRun(input: {agent: "pay@dev", input: $input, idempotencyKey: $key}) { id } }`,
		map[string]any{"input": p, "key": p.Payment}, &data)
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.accepted[p.Payment] = data.StartRun.ID
	}
	return err
}

// hold starts runs on a server, and gives their payments once each hangs in a call to the tool.
func (c *cluster) hold(on int, tool string) (payments []string) {
	c.t.Helper()
	for i := range 5 {
		name := fmt.Sprintf("held-%d-%s-%d", on, tool, i)
		require.NoError(c.t, c.pay(c.t.Context(), c.nodes[on], payment{Payment: name, HoldAt: tool}))
		eventually(c.t, name+" is held", func() bool { return c.ledger.count(tool, name) == 1 })
		payments = append(payments, name)
	}
	return payments
}

// load keeps starting runs on every server, up to 1,000 each, until stop is called.
func (c *cluster) load() (stop func()) {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	var clients sync.WaitGroup
	for n, each := range c.nodes {
		clients.Go(func() {
			for i := 0; i < 1000 && ctx.Err() == nil; i++ {
				_ = c.pay(ctx, each, payment{Payment: fmt.Sprintf("load-%d-%d", n, i)}) // a refused run was not accepted
				time.Sleep(30 * time.Millisecond)
			}
		})
	}
	return func() {
		cancel()
		clients.Wait()
	}
}

func (c *cluster) acceptedSoFar() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.accepted)
}

func (c *cluster) runOf(payment string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.accepted[payment]
}

func (c *cluster) awaitMoreRuns(count int) {
	c.t.Helper()
	count += len(c.acceptedSoFar())
	eventually(c.t, "more runs are accepted", func() bool { return len(c.acceptedSoFar()) >= count })
}

// settled waits until a payment's run has ended or waits for a person. It asks the server that no test harms.
func (c *cluster) settled(payment string) run {
	c.t.Helper()
	var data struct{ Run run }
	variables := map[string]any{"id": c.runOf(payment)}
	eventually(c.t, payment+" has settled", func() bool {
		require.NoError(c.t, c.nodes[2].api.Do(c.t.Context(), `query($id: ID!) { run(id: $id) { id status output error { code message outcomeUnknown } waitingFor { id kind } } }`, variables, &data))
		return data.Run.Status != "QUEUED" && data.Run.Status != "RUNNING"
	})
	return data.Run
}

// requireEachPaidOnce plays the person who looks a lost call up in the ledger.
func (c *cluster) requireEachPaidOnce() {
	c.t.Helper()
	for name := range c.acceptedSoFar() {
		result := c.settled(name)
		if result.Status == "WAITING" {
			require.Equal(c.t, "OUTCOME", result.WaitingFor[0].Kind)
			outcome := "HAPPENED"
			if c.ledger.count(charge, name) == 0 {
				outcome = "RETRY"
			}
			const settle = `mutation($id: ID!, $outcome: Outcome!) { settleOutcome(id: $id, outcome: $outcome, wait: true) { id } }`
			require.NoError(c.t, c.nodes[2].api.Do(c.t.Context(), settle, map[string]any{"id": result.ID, "outcome": outcome}, nil))
			result = c.settled(name)
		}
		require.Equal(c.t, 1, c.ledger.count(charge, name), name)
		if c.ledger.count(cut, name) > 0 && result.Status == "FAILED" {
			require.True(c.t, result.Error.OutcomeUnknown, "%s: %+v", name, result.Error)
			continue
		}
		require.Equal(c.t, "SUCCEEDED", result.Status, "%s: %+v", name, result.Error)
		require.JSONEq(c.t, strconv.Quote(name), string(result.Output))
		require.Positive(c.t, c.ledger.count(notify, name), name)
	}
}

// This one runs alone, so that the other tests' servers take none of the promised time.
func TestRunsOfAKilledAndAFrozenServerGoOnElsewhere(t *testing.T) {
	const killed, frozen = 0, 1
	c := newCluster(t, dbtest.URL(t))
	held := map[string][]string{}
	for _, tool := range []string{look, charge, notify} {
		held[tool] = append(c.hold(killed, tool), c.hold(frozen, tool)...)
	}
	stopLoad := c.load()
	c.awaitMoreRuns(30)

	c.nodes[killed].signal(syscall.SIGKILL)
	c.nodes[frozen].signal(syscall.SIGSTOP)
	struck := time.Now()
	for _, tool := range []string{look, notify} {
		for _, name := range held[tool] {
			eventually(t, name+" is going again", func() bool { return c.ledger.count(tool, name) == 2 })
		}
	}
	t.Logf("all held runs were going again after %s", time.Since(struck))
	require.Less(t, time.Since(struck), takeoverPromise)
	for _, name := range held[charge] {
		require.Equal(t, "WAITING", c.settled(name).Status, "no one knows whether %s was charged", name)
	}

	// The frozen server wakes to the results of its calls, and must not act on them.
	c.ledger.releaseAll()
	c.nodes[frozen].signal(syscall.SIGCONT)
	eventually(t, "the woken server takes runs again", func() bool {
		return c.pay(t.Context(), c.nodes[frozen], payment{Payment: fmt.Sprint("woken-", time.Now().UnixNano())}) == nil
	})
	c.awaitMoreRuns(30)
	stopLoad()
	c.nodes[frozen].stop()
	c.requireEachPaidOnce()
}

func TestDatabaseRestartsUnderLoadLoseNothing(t *testing.T) {
	t.Parallel()
	db := startDatabase(t)
	c := newCluster(t, db.url)
	held := c.hold(0, charge)
	stopLoad := c.load()

	for _, signal := range []syscall.Signal{cleanShutdown, crash} {
		c.awaitMoreRuns(45)
		db.restart(signal, c.ledger.releaseAll) // these results arrive while nothing can be stored
	}
	c.awaitMoreRuns(45)
	stopLoad()

	for _, each := range c.nodes {
		eventually(t, "every server is ready", func() bool { return isReady(each.api.URL) })
	}
	for _, name := range held {
		require.Equal(t, "SUCCEEDED", c.settled(name).Status, "the result of %s was known", name)
	}
	c.requireEachPaidOnce()
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	c := newCluster(t, dbtest.URL(t))
	leaving := c.nodes[0]
	c.hold(0, charge)
	stuck := c.hold(0, look)
	stopLoad := c.load()
	c.awaitMoreRuns(30)

	leaving.signal(syscall.SIGTERM)
	eventually(t, "the server is no longer ready", func() bool { return !isReady(leaving.api.URL) })
	c.ledger.release[charge]()
	require.Zero(t, leaving.wait())
	stopLoad()

	for name := range c.acceptedSoFar() {
		require.Equal(t, "SUCCEEDED", c.settled(name).Status, "%s needs no person", name)
	}
	require.Equal(t, 2, c.ledger.count(look, stuck[0]), "it was handed on")
	c.requireEachPaidOnce()
}

func isReady(url string) bool {
	response, err := http.Get(url + "/readyz")
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}
