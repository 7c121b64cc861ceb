package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/plinth/plinth/internal/gqlclient"
)

const (
	benchKey  = "plk_key_of_the_benchmark"
	masterKey = "dGhpcnR5LXR3byBieXRlcyBmb3IgdGhlIGJlbmNoISE="
)

func init() {
	transport := http.DefaultTransport.(*http.Transport)
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = floodCallers, floodCallers
}

// plinth is the built binary with its default settings, called through GraphQL over HTTP.
type plinth struct {
	child
	lab         *lab
	client      *gqlclient.Client
	databaseURL string
	// startup is how long it took to answer its first query.
	startup time.Duration
}

func (l *lab) startPlinth(databaseURL string, env ...string) (*plinth, error) {
	address, err := l.freeAddress()
	if err != nil {
		return nil, err
	}
	p := &plinth{lab: l, databaseURL: databaseURL, child: l.command(append(env, "PLINTH_BOOTSTRAP_KEY="+benchKey, "PLINTH_MASTER_KEY="+masterKey), os.Getenv("PLINTH_BIN"),
		"serve", "--listen", address, "--data", filepath.Join(l.dir, "server"), "--database-url", databaseURL, "--log-level", "warn")}
	if p.client, err = gqlclient.New("http://"+address, benchKey); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := p.Start(); err != nil {
		return nil, err
	}
	if err := l.await(func() error { return p.do(`{ me { name } }`, nil, nil) }); err != nil {
		p.close()
		return nil, err
	}
	p.startup = time.Since(began)
	return p, nil
}

// startWith starts a server that has the stand-ins and some definitions, with its limits set high.
// The tool is idempotent since the peers, too, would call it again after a crash.
func (l *lab) startWith(databaseURL, definitions string, env ...string) (*plinth, error) {
	p, err := l.startPlinth(databaseURL, env...)
	if err != nil {
		return nil, err
	}
	err = p.apply(fmt.Sprintf(`
- {kind: Provider, name: local, protocol: openai, baseURL: "%s", scripted: true}
- {kind: Model, name: instant, provider: local, id: instant, capabilities: [tools], limits: {rpm: 100000000}}
- {kind: ToolServer, name: store, url: "%s/mcp", policy: {rpm: 100000000}, tools: {lookup: {approval: false, idempotent: true}}}
%s`, l.outside.streamingModel.URL, l.outside.tools.URL, definitions))
	for _, kind := range []string{"RPM", "TOKENS", "CONCURRENT_RUNS"} {
		if err == nil {
			err = p.do(`mutation($kind: LimitKind!) { setLimit(input: {kind: $kind, amount: 1000000000}) { id } }`, map[string]any{"kind": kind}, nil)
		}
	}
	if err != nil {
		p.close()
	}
	return p, err
}

func startWorkloads(l *lab, databaseURL string) (system, error) {
	return l.startWith(databaseURL, "- {kind: Agent, name: agent, model: instant, tools: [store]}\n"+chainAgent("chain", 10)+fanAgent("fan", 20))
}

func padStep(input string, i int) string {
	return fmt.Sprintf(`steps: [{set: "${{ %s }}%d%s"}]`, input, i, padding)
}

// In chainAgent, each step works on the output of the one before it.
func chainAgent(name string, length int) string {
	nodes := []string{"s0: {" + padStep("input.message", 0) + "}"}
	for i := 1; i < length; i++ {
		nodes = append(nodes, fmt.Sprintf("s%d: {needs: [s%d], %s}", i, i-1, padStep(fmt.Sprintf("nodes.s%d.output.substring(0, size(input.message))", i-1), i)))
	}
	return graphAgent(name, nodes...)
}

func fanAgent(name string, width int) string {
	var nodes, names []string
	for i := range width {
		nodes, names = append(nodes, fmt.Sprintf("s%d: {%s}", i, padStep("input.message", i))), append(names, "s"+strconv.Itoa(i))
	}
	return graphAgent(name, append(nodes, fmt.Sprintf(`join: {needs: [%s], steps: [{set: "${{ nodes.s%d.output }}"}]}`, strings.Join(names, ", "), width-1))...)
}

func graphAgent(name string, nodes ...string) string {
	return fmt.Sprintf("- {kind: Agent, name: %s, graph: {nodes: {%s}}}\n", name, strings.Join(nodes, ", "))
}

func (p *plinth) do(operation string, variables map[string]any, out any) error {
	return p.client.Do(p.lab.ctx, operation, variables, out)
}

func (p *plinth) apply(content string) error {
	var out struct {
		Apply struct{ Problems []struct{ Message string } }
	}
	err := p.do(`mutation($content: String!) { apply(input: {files: [{path: "bench.yaml", content: $content}]}) { problems { message } } }`, map[string]any{"content": content}, &out)
	if err == nil && len(out.Apply.Problems) > 0 {
		return fmt.Errorf("apply: %.500v", fmt.Sprint(out.Apply.Problems))
	}
	return err
}

type runResult struct {
	ID, Status string
	Output     json.RawMessage
	Error      *struct{ Message string }
}

// start runs an agent until it ends or waits. The request holds the fields of StartRunInput.
func (p *plinth) start(ctx context.Context, request map[string]any) (runResult, error) {
	var out struct{ StartRun runResult }
	err := p.client.Do(ctx, `mutation($request: StartRunInput!) { startRun(input: $request) { id status output error { message } } }`, map[string]any{"request": request}, &out)
	if err == nil && out.StartRun.Error != nil {
		err = fmt.Errorf("the run failed: %s", out.StartRun.Error.Message)
	}
	return out.StartRun, err
}

func message(agent, text string) map[string]any {
	return map[string]any{"agent": agent + "@dev", "input": map[string]string{"message": text}, "wait": true}
}

func (p *plinth) run(ctx context.Context, workload, input string) (answer string, err error) {
	result, err := p.start(ctx, message(workload, input))
	if err == nil {
		err = json.Unmarshal(result.Output, &answer)
	}
	return answer, err
}
