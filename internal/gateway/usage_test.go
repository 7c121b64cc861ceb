package gateway_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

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
		`versionNumber: 3`:                                                                         nil,
		`versionNumber: 9999999999`:                                                                nil,
		`agent: "clock", not: {versionNumber: 3}`:                                                  {clock},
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

func TestFailedCallsAreGroupedLatestFirst(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	acme := server.NewTenant("acme")
	const agents = `
- {kind: Agent, name: lost, tools: [time], graph: {nodes: {look: {onError: continue, steps: [{tool: {name: time.now, args: {timeZone: "${{ input.message }}"}}}]}}}}
- {kind: Provider, name: gone, baseURL: "http://127.0.0.1:1"}
- {kind: Model, name: large, provider: gone, id: large-1}
- {kind: Agent, name: chat, model: large, instructions: Answer.}`
	server.Apply(agents)
	setLimit(t, server, `kind: TOKENS, amount: 1`)
	awaitRun(t, server, "chat", "")
	awaitRun(t, server, "lost", "")
	latest := awaitRun(t, server, "lost", "")
	require.Equal(t, "SUCCEEDED", latest.Status, "the run got over its failed call")

	type failure struct {
		Name, Code, LatestRunID, LatestSpanID string
		Count                                 int
	}
	since := func(as *servertest.Server, from time.Time) []failure {
		return decoded[struct{ CallFailures []failure }](t, keyed(t, as).data(
			`{ callFailures(from: "`+from.Format(time.RFC3339Nano)+`") { name code count latestRunID latestSpanID } }`)).CallFailures
	}
	found := since(server, time.Time{})
	require.Len(t, found, 2)
	require.Equal(t, []any{"time.now", 2, latest.ID, "large", "BUDGET_EXCEEDED"}, []any{found[0].Name, found[0].Count, found[0].LatestRunID, found[1].Name, found[1].Code})
	require.Equal(t, found[0].Code, keyed(t, server).text(`{ span(id: "`+found[0].LatestSpanID+`") { error { code } } }`))
	require.Empty(t, since(server, time.Now()))
	require.Empty(t, since(acme, time.Time{}))
}

func TestRetentionRemovesIdleAttachmentsAndTriedTools(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	acme, admin := server.NewTenant("acme"), keyed(t, server)
	server.Apply(meteredAgents)
	for _, user := range []string{"idle", "returning", "waiting", "new"} {
		require.Empty(t, admin.operate(`mutation { uploadAttachment(file: $image, user: "`+user+`") { id } }`).Errors)
	}
	require.Empty(t, keyed(t, acme).operate(`mutation { uploadAttachment(file: $image, user: "elsewhere") { id } }`).Errors)
	awaitRun(t, server, "careful", `user: "waiting"`)
	for _, user := range []string{"idle", "new"} {
		admin.data(`mutation { tryTool(input: {name: "time.now", user: "` + user + `"}) { output } }`)
	}
	execSQL(t, server, `
		UPDATE attachments SET created_at = now() - interval '40 days', used_at = CASE end_user WHEN 'returning' THEN now() END WHERE end_user <> 'new';
		UPDATE calls SET started_at = now() - interval '40 days' WHERE end_user = 'idle'`)
	admin.data(`mutation { setTenantPolicy(input: {retentionDays: 30}) { retentionDays } applyRetention }`)

	var files, tries []string
	require.NoError(t, dbtest.Open(t, server.DatabaseURL).Pool.QueryRow(t.Context(),
		`SELECT ARRAY(SELECT end_user FROM attachments ORDER BY 1), ARRAY(SELECT end_user FROM calls)`).Scan(&files, &tries))
	require.Equal(t, []string{"elsewhere", "new", "returning", "waiting"}, files)
	require.Equal(t, []string{"new"}, tries)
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
