package gateway_test

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth"
	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/id"
	"github.com/plinth/plinth/internal/servertest"
)

var runIDs = regexp.MustCompile(`run_\w+`)

func findRuns(t *testing.T, server *servertest.Server, where string) []string {
	t.Helper()
	return runIDs.FindAllString(keyed(t, server).data(`{ runs(first: 1000, where: {`+where+`}) { edges { node { id } } } }`), -1)
}

func TestUsageAndSearch(t *testing.T) {
	t.Parallel()
	server, model := servertest.Start(t), newVendor(t, nil)
	acme := server.NewTenant("acme")
	acme.Apply(meteredAgents)
	theirs := awaitRun(t, acme, "clock", "").ID
	server.Apply(model.definitions())
	shop, admin := server.NewKey("shop", "DEVELOPER"), keyed(t, server)
	awaitRun(t, shop, "chat", "")
	awaitRun(t, shop, "chat", "")
	broken, clock := awaitRun(t, shop, "broken", `user: "ann"`).ID, awaitRun(t, server, "clock", "").ID
	server.Apply(`{kind: Agent, name: chat, model: large, instructions: Answer kindly.}`)
	second := awaitRun(t, server, "chat", "").ID

	for where, found := range map[string][]string{
		`tool: "time.now"`:          {clock},
		`tool: "large"`:             nil,
		`errorCode: "OUT_OF_STOCK"`: {broken},
		`text: "no such text"`:      nil,
		`text: "%"`:                 nil,
		`agent: "clock", activeSince: "2020-01-01T00:00:00Z"`: {clock},
		`activeSince: "2999-01-01T00:00:00Z"`:                 nil,
		`errorCode: "OUT_OF"`:                                 nil,
		`agent: "clock", createdAtGT: "2020-01-01T00:00:00Z", createdAtLT: "2999-01-01T00:00:00Z"`: {clock},
		`createdAtLT: "1920-01-01T00:00:00Z"`:                                                      nil,
		`versionNumber: 2`:                                                                         {second},
		`user: "ann", status: FAILED, agent: "broken", versionNumber: 1`:                           {broken},
		`or: [{tool: "time.now"}, {errorCode: "OUT_OF_STOCK"}]`:                                    {clock, broken},
		`agent: "clock", not: {tool: "time.now"}`:                                                  nil,
	} {
		require.Equal(t, found, findRuns(t, server, where), where)
	}
	require.Equal(t, []string{theirs}, findRuns(t, acme, `tool: "time.now"`))

	usage := func(input, fields string) string {
		return fmt.Sprintf(`{ usage(input: {from: %q, %s}) { %s } }`, time.Now().Add(-time.Hour).Format(time.RFC3339), input, fields)
	}
	for query, rows := range map[string]string{
		usage(``, `at agent count errors inputTokens outputTokens cost`):                 `{"at": null, "agent": null, "count": 5, "errors": 1, "inputTokens": 30, "outputTokens": 3000, "cost": 3}`,
		usage(`groupBy: [AGENT], application: "shop"`, `agent count cost`):               `{"agent": "chat", "count": 2, "cost": 2}, {"agent": "broken", "count": 1, "cost": 0}`,
		usage(`groupBy: [MODEL, TENANT]`, `tenant model count cost`):                     `{"tenant": "default", "model": "large", "count": 3, "cost": 3}`,
		usage(`groupBy: [APPLICATION], agent: "broken"`, `application p95Ms`):            `{"application": "shop", "p95Ms": null}`,
		usage(`groupBy: [TENANT], allTenants: true`, `tenant count`):                     `{"tenant": "default", "count": 5}, {"tenant": "acme", "count": 1}`,
		usage(`to: "`+time.Now().Add(-30*time.Minute).Format(time.RFC3339)+`"`, `count`): ``,
	} {
		require.JSONEq(t, `{"usage": [`+rows+`]}`, admin.data(query), query)
	}
	require.Regexp(t, `"medianMs":\d`, admin.data(usage(``, `medianMs`)))
	require.JSONEq(t, `{"usage": []}`, keyed(t, acme).data(usage(`groupBy: [MODEL]`, `count`)))
	require.Equal(t, fault.Forbidden, keyed(t, acme).post(usage(`allTenants: true`, `count`)).code())

	admin.data(`mutation { updateTenant(input: {timeZone: "Asia/Shanghai"}) { id } }`)
	days := decoded[struct{ Usage []struct{ At time.Time } }](t, admin.data(usage(`interval: DAY`, `at`)))
	require.Equal(t, 16, days.Usage[0].At.UTC().Hour(), "midnight in the tenant's zone")
}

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

func TestNoQueryMakesAStatementPerRow(t *testing.T) {
	t.Parallel()
	log := statementLog{slog.DiscardHandler, new(atomic.Int64)}
	server := servertest.Start(t, func(config *plinth.Config) { config.Logger = slog.New(log) })
	server.Apply(meteredAgents + "---\n{kind: KnowledgeBase, name: help}")
	client := keyed(t, server)
	const rows = 100
	for i := range rows {
		awaitRun(t, server, "careful", fmt.Sprintf(`conversation: "c%d"`, i/2))
	}
	execSQL(t, server, `
		INSERT INTO documents (id, tenant_id, knowledge_base, name) SELECT 'doc_' || id, tenant_id, 'help', id FROM runs;
		INSERT INTO document_versions (id, tenant_id, document_id, number, status)
		SELECT 'dver_' || id || n, tenant_id, id, n, 'FAILED' FROM documents, generate_series(1, 2) n;
		INSERT INTO suites (id, tenant_id, purpose, subject, status, started_by) SELECT 'ste_' || id, tenant_id, 'TEST', 'Agent/echo', 'PASSED', 'ann' FROM runs`)
	require.Contains(t, client.data(`{ documents(knowledgeBase: "help", first: 1) { edges { node { newestVersion { number } } } } }`), `"number":2`)
	statements := func(selection string) int64 {
		client.data(`query Counted { ` + selection + ` }`)
		return log.last.Load()
	}
	require.EqualValues(t, 1, statements(`runs(first: 10) { edges { node { id } } pageInfo { hasNextPage endCursor } }`), "pageInfo counts no rows")
	require.Contains(t, client.data(`{ runs(first: 10) { pageInfo { hasNextPage } } }`), "true")
	for _, selection := range []string{
		`runs(first: 100) { edges { node { version { number } application { name } conversation { key } waits { id } } } }`,
		`runs(first: 100) { edges { node { spans { id } spanCount citations { text } } } }`,
		`runs(first: 100) { edges { node { graph { name } waitingFor { id canDecide } } } }`,
		`runs(first: 100) { edges { node { waitingFor { run { application { name } } } } } }`,
		`waits(first: 100) { edges { node { run { agent } laterRuns { id version { number } } } } }`,
		`conversations(first: 100) { edges { node { runs(first: 5) { totalCount edges { node { id } } } } } }`,
		`suites(first: 100) { results { name } }`,
		`documents(knowledgeBase: "help", first: 100) { edges { node { newestVersion { status } } } }`,
	} {
		// Rows that arrive late share a second statement, so the count is small but not fixed.
		require.Less(t, statements(selection), int64(rows/4), selection)
	}
}

func TestRetentionSparesWhatIsStillNeeded(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	acme, admin, db := server.NewTenant("acme"), keyed(t, server), dbtest.Open(t, server.DatabaseURL)
	server.Apply(meteredAgents)
	acme.Apply(meteredAgents)
	theirs := awaitRun(t, acme, "clock", "").ID
	for range 200 {
		awaitRun(t, server, "echo", `conversation: "long"`)
	}
	awaitRun(t, server, "clock", "")
	awaitRun(t, server, "broken", "")
	awaitRun(t, server, "echo", `conversation: "open"`)
	awaitRun(t, server, "careful", `conversation: "open"`)
	number := func(query string) (n int) {
		require.NoError(t, db.Pool.QueryRow(t.Context(), query).Scan(&n))
		return n
	}
	require.Less(t, number(`SELECT max(size) FROM (SELECT sum(length(entry::text)) AS size FROM journal GROUP BY run_id) runs`), 4096, "a late turn stores no copy of the earlier ones")

	// IDs tell a run's age too: their first characters become those of 40 days ago.
	aged := func(column string) string {
		return fmt.Sprintf(`%s = overlay(%[1]s PLACING '%s' FROM 5)`, column, id.At("", time.Now().AddDate(0, 0, -40))[1:5])
	}
	execSQL(t, server, `
		WITH moved AS (UPDATE waits SET `+aged("run_id")+`, `+aged("span_id")+`)
		UPDATE runs SET `+aged("id")+`, created_at = created_at - interval '40 days', ended_at = ended_at - interval '40 days';
		UPDATE journal SET `+aged("run_id")+`; UPDATE calls SET `+aged("run_id")+`, `+aged("id")+`;
		UPDATE conversations SET created_at = created_at - interval '40 days'`)
	recent, open := awaitRun(t, server, "echo", "").ID, findRuns(t, server, `agent: "careful"`)[0]
	apply := func(days int) string {
		return admin.data(fmt.Sprintf(`mutation { setTenantPolicy(input: {retentionDays: %d}) { retentionDays } applyRetention }`, days))
	}
	require.Contains(t, apply(0), `"applyRetention":0`)
	require.Contains(t, apply(50), `"applyRetention":0`)
	entries := number(`SELECT count(*) FROM audit_entries`)
	require.Contains(t, apply(30), `"applyRetention":202`)

	kept := findRuns(t, server, `idNEQ: ""`)
	require.Len(t, kept, 3, "the recent run, the waiting one, and the turn before that")
	require.Subset(t, kept, []string{recent, open})
	require.Equal(t, theirs[8:], findRuns(t, acme, `tool: "time.now"`)[0][8:])
	require.Equal(t, []int{4, 1, 1, entries + 2}, []int{
		number(`SELECT count(DISTINCT run_id) FROM journal`), number(`SELECT count(*) FROM calls`),
		number(`SELECT count(*) FROM conversations`), number(`SELECT count(*) FROM audit_entries`),
	})
	require.Equal(t, "SUCCEEDED", admin.text(`mutation { approve(id: "`+open+`", wait: true) { run { status } } }`))
}
