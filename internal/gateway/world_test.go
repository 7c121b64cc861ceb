package gateway_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/servertest"
	"github.com/plinth/plinth/internal/store"
)

const (
	// A tenant's tag is in all its names and texts. The three are equally unlike, so that a hint treats them alike.
	ownerTag, otherTag, unknownTag = "oooooo", "uuuuuu", "iiiiii"
	// confidential marks prompts, tool arguments and other applications' runs, none of which an application may read.
	confidential = "confidential"
	// secretValue has spaces, at which the stand-in model splits its stream.
	secretValue = `sk-MARKER1 MARKER2/"é"+MARKER3`
)

const furniture = `
- {kind: Provider, name: TAG-vendor, baseURL: "MODEL", apiKey: {secret: TAG-key}}
- {kind: Model, name: TAG-model, provider: TAG-vendor, id: TAG-1, capabilities: [tools, vision]}
- {kind: ModelRoute, name: TAG-route, rules: [{models: [TAG-model]}]}
- {kind: KnowledgeBase, name: TAG-base}
- {kind: ToolServer, name: TAG-tools, transport: http, url: "TOOLS", share: ["*"]}
- kind: ToolServer
  name: orders
  transport: http
  url: "TOOLS"
  headers: {Authorization: {secret: TAG-token, prefix: "Bearer "}}
  tools: {guarded: {approval: true}}
- kind: Agent
  name: TAG-agent
  model: TAG-route
  instructions: TAG confidential
  tools: [orders]
  knowledge: [TAG-base]
  cases: [{name: TAG-case, input: {message: hi}}]
- {kind: Agent, name: TAG-asker, graph: {nodes: {a: {steps: [{ask: {message: TAG}}]}}}, cases: [{name: runs, answers: [x]}]}`

// world is two furnished tenants on one server. The owner is the operator's.
type world struct {
	t            *testing.T
	server       *servertest.Server
	db           *store.DB
	model, tools *echoingServer
	owner, other *tenant
	// statements keeps what fromEach has put together.
	statements map[string]string
}

type tenant struct {
	*world
	tag, id string
	callers map[audience]*client
	kept    map[string]string
	made    int
}

func newBareWorld(t *testing.T, options ...servertest.Option) *world {
	w := &world{t: t, server: servertest.Start(t, options...), model: startEchoingModel(t), tools: startEchoingTools(t), statements: map[string]string{}}
	w.db = dbtest.Open(t, w.server.DatabaseURL)
	return w
}

func newWorld(t *testing.T, options ...servertest.Option) *world {
	w := newBareWorld(t, options...)
	person := w.session(w.server, "admin@localhost") // with a key, acme's audit log would rightly name a row of the owner
	acme := w.server.As(person.text(`mutation { createTenant(name: "acme") { key } }`))
	person.data(`mutation { updateTenant(tenant: "acme", input: {privateRanges: ["127.0.0.1/32"]}) { id } }`)
	w.owner, w.other = w.furnish(w.server, ownerTag), w.furnish(acme, otherTag)
	w.owner.callers[operator] = person
	return w
}

func (w *world) session(as *servertest.Server, email string) *client {
	browser := newBrowser(w.t, as)
	require.Empty(w.t, browser.redeem(keyed(w.t, as).text(`mutation { createLink(email: "`+email+`") }`), "").Errors)
	return browser
}

func (w *world) furnish(as *servertest.Server, tag string) *tenant {
	t := w.t
	for _, name := range []string{"key", "token"} {
		as.Must(`mutation($name: String!, $value: String!) { setSecret(name: $name, value: $value) { id } }`, map[string]any{"name": tag + "-" + name, "value": secretValue + name}, nil)
	}
	ship(t, as, strings.NewReplacer("TAG", tag, "MODEL", w.model.URL, "TOOLS", w.tools.URL).Replace(furniture))
	n := &tenant{world: w, tag: tag, id: keyed(t, as).text(`{ me { tenant { id } } }`), kept: map[string]string{"tag": tag}, callers: map[audience]*client{
		builder: keyed(t, as.NewKey(tag+"-builder", "ADMIN")), app: keyed(t, as.NewKey(tag+"-shop", "APP")),
	}}
	for _, role := range []audience{admin, developer, reviewer, viewer} {
		email := tag + "-" + role.String() + "@example.com"
		keyed(t, as).data(`mutation { addMember(email: "` + email + `", role: ` + strings.ToUpper(role.String()) + `) { link } }`)
		n.callers[role] = w.session(as, email)
	}
	n.callers[guest] = keyed(t, as.As(n.callers[app].text(`mutation { createBrowserToken(input: {agent: "`+tag+`-agent", user: "ada"}) { token } }`)))
	keyed(t, as.NewKey(confidential, "APP")).data(`mutation { startRun(input: {agent: "` + tag + `-asker", user: "ada", conversation: "` + confidential + `", wait: true}) { id } }`)
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		n.scope().value(name)
	}
	w.settle()
	return n
}

// scope gives the values of placeholders, and makes a fresh one once.
type scope struct {
	*tenant
	values map[string]string
}

func (n *tenant) scope() scope { return scope{n, map[string]string{}} }

func (s scope) expand(text string) string { return os.Expand(text, s.value) }

func (s scope) value(name string) string {
	if _, isFile := uploads[name]; isFile {
		return "$" + name
	}
	recipe, made := fresh[name], s.values
	if name == "tag" || kept[name] != "" {
		recipe, made, s.values = kept[name], s.kept, map[string]string{}
	}
	if _, done := made[name]; done {
		return made[name]
	}
	if name == "new" {
		s.made++
		recipe = fmt.Sprintf("$tag-new%d", s.made)
	}
	require.NotEmpty(s.t, recipe, "$%s is in neither kept nor fresh", name)
	made[name] = s.follow(s.expand(recipe))
	return made[name]
}

func (s scope) follow(recipe string) string {
	by, operation, _ := strings.Cut(recipe, ": ")
	if by == "sql" {
		return s.texts(strings.ReplaceAll(operation, "TENANT", "'"+s.id+"'"))[0]
	}
	for role, caller := range s.callers {
		if role.String() == by {
			answer := caller.operate(operation)
			require.Empty(s.t, answer.Errors, operation)
			if strings.Contains(operation, "knowledgeBase") { // the other recipes have done their work when they answer
				s.settle()
			}
			return lastText(s.t, answer.Data)
		}
	}
	return recipe
}

func (w *world) texts(query string) []string {
	rows, err := w.db.Pool.Query(w.t.Context(), query)
	require.NoError(w.t, err)
	found, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(w.t, err, query)
	return found
}

// fromEach runs a query, in which TABLE stands for the table, on every table that has all the columns.
func (w *world) fromEach(query string, columns ...string) []string {
	if statement := w.statements[query]; statement != "" {
		return w.texts(statement)
	}
	tables := w.texts(`
		SELECT table_name FROM information_schema.columns JOIN pg_tables ON schemaname = table_schema AND tablename = table_name WHERE table_schema = 'public'
		GROUP BY 1 HAVING array_agg(column_name::text) @> '{` + strings.Join(columns, ",") + `}' ORDER BY 1`)
	for i, table := range tables {
		tables[i] = "(" + strings.ReplaceAll(query, "TABLE", table) + ")"
	}
	w.statements[query] = strings.Join(tables, " UNION ALL ")
	return w.texts(w.statements[query])
}

// ids lists the IDs of all the tenant's rows.
func (n *tenant) ids() []string {
	return n.fromEach(`SELECT id::text FROM TABLE WHERE tenant_id = '`+n.id+`' AND id::text ~ '^[a-z]+_'`, "id", "tenant_id")
}

// digest changes with any of the tenant's rows, but for those that change by the clock.
func (n *tenant) digest() []string {
	return slices.DeleteFunc(n.fromEach(`SELECT 'TABLE ' || coalesce(sum(hashtext(t::text)), 0) FROM TABLE t WHERE tenant_id = '`+n.id+`'`, "tenant_id"),
		func(line string) bool { return changesByTheClock.MatchString(line) })
}

// settle waits until no run or job is under way, but for the analyses of open rollouts, which never stop.
func (w *world) settle() {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		busy := w.texts(`SELECT id FROM runs WHERE status IN ('QUEUED', 'RUNNING')
			UNION ALL SELECT kind FROM river_job WHERE state IN ('available', 'running') AND kind <> 'analyse_rollout'`)
		if len(busy) == 0 {
			return
		}
		require.True(w.t, time.Now().Before(deadline), busy)
	}
}
