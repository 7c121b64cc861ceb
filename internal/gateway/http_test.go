package gateway_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth"
	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/servertest"
)

func TestARevokedKeyStopsWorkingOnEveryServer(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	var out struct{ CreateKey struct{ ID, Key string } }
	server.Must(`mutation { createKey(application: "shop") { id key } }`, nil, &out)
	here, there := keyed(t, server.As(out.CreateKey.Key)), keyed(t, servertest.Start(t, servertest.Beside(server)).As(out.CreateKey.Key))
	require.Equal(t, []string{"shop", "shop"}, []string{here.text(whoAmI), there.text(whoAmI)})

	require.NotEmpty(t, keyed(t, server).text(`mutation { revokeKey(id: "`+out.CreateKey.ID+`") { revokedAt } }`))
	refused := here.post(whoAmI)
	require.Equal(t, []any{http.StatusUnauthorized, fault.Unauthenticated}, []any{refused.status, refused.code()})
	require.Eventually(t, func() bool { return there.post(whoAmI).code() == fault.Unauthenticated }, time.Minute, 5*time.Millisecond)
}

func TestNoCredentialsGet401(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	stranger := newBrowser(t, server)
	require.Equal(t, http.StatusUnauthorized, stranger.post(whoAmI).status)
	require.Equal(t, http.StatusUnauthorized, stranger.with("Accept", "text/event-stream").post(whoAmI).status)
	toConsole := stranger.with("Sec-Fetch-Site", "same-origin").post(whoAmI)
	require.Equal(t, []any{http.StatusOK, fault.Unauthenticated}, []any{toConsole.status, toConsole.code()})
}

func TestAnotherSitesPageCannotUseTheCookie(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	browser := newMember(t, server, "dev@example.com", "VIEWER")
	browser.with("Origin", server.URL).data(whoAmI)
	require.Equal(t, fault.Forbidden, browser.with("Origin", "https://example.com").post(whoAmI).code())
	require.Equal(t, fault.Forbidden, browser.with("Sec-Fetch-Site", "same-site").post(whoAmI).code())
	require.Equal(t, fault.Invalid, browser.with("Content-Type", "text/plain").post(whoAmI).code())
	require.Equal(t, fault.Invalid, browser.send(http.MethodGet, nil).code())
}

func TestBadRequestsGetCodedErrors(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	admin := keyed(t, server)
	for query, code := range map[string]string{
		`{ me `:                         "GRAPHQL_PARSE_FAILED",
		`{ nothing }`:                   "GRAPHQL_VALIDATION_FAILED",
		strings.Repeat("{ me ", 20_000): "GRAPHQL_PARSE_FAILED",
		`{` + strings.Repeat(" __typename", 20_000) + `}`:                        "GRAPHQL_PARSE_FAILED",
		`{ runs(after: "not a cursor") { totalCount } }`:                         fault.Invalid,
		`{ runs(where: {createdAtGT: "yesterday"}) { totalCount } }`:             fault.Invalid,
		`{ runs(where: {agent: "nul\u0000"}) { totalCount } }`:                   fault.Invalid,
		`{ runs(where: {not: {}}) { totalCount } }`:                              fault.Invalid,
		`{ runs(first: 1, last: 1) { totalCount } }`:                             fault.Invalid,
		`{ runs(first: 1001) { totalCount } }`:                                   fault.LimitExceeded,
		`{ conversations { edges { node { runs(last: -1) { totalCount } } } } }`: fault.LimitExceeded,
	} {
		answer := admin.post(query)
		require.Equal(t, code, answer.code(), "%.80s: %.200s", query, answer.body)
	}
	require.Equal(t, fault.Invalid, admin.send(http.MethodPost, strings.NewReader(`{"query": `)).code())
	require.Equal(t, fault.Invalid, admin.with("Accept", "text/event-stream").send(http.MethodPost, strings.NewReader(`{"query": `)).code())
	require.Equal(t, fault.LimitExceeded, admin.with("Expect", "100-continue").send(http.MethodPost, bytes.NewReader(make([]byte, 16<<20+1))).code())
	require.Equal(t, fault.Unauthenticated, newBrowser(t, server).signIn("a@example.com", strings.Repeat("x", 5000)).code())
}

func TestConnectionsArePaged(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	ids := seed(t, server, 60)
	admin := keyed(t, server)
	rows := func(query string, variables ...string) int {
		return strings.Count(admin.data(query, variables...), `"run_`)
	}
	for _, shape := range []string{`{ runs%s { edges { node { id } } } }`, `{ conversations { edges { node { runs%s { edges { node { id } } } } } } }`} {
		sized := func(arguments string) string { return fmt.Sprintf(shape, arguments) }
		require.Equal(t, 50, rows(sized(``)))
		require.Equal(t, 50, rows(sized(`(first: null)`)))
		require.Equal(t, 50, rows(`query($n: Int) `+sized(`(first: $n)`)))
		require.Equal(t, 50, rows(`query($n: Int, $m: Int) `+sized(`(first: $n, last: $m)`), `{"n": null}`))
		require.Equal(t, 3, rows(`query($n: Int, $m: Int) `+sized(`(first: $n, last: $m)`), `{"m": 3}`))
		require.Equal(t, 60, rows(sized(`(first: 1000)`)))
		require.Equal(t, fault.LimitExceeded, admin.post(`query($n: Int) `+sized(`(first: $n)`), `{"n": 1001}`).code())
	}
	require.Contains(t, admin.data(`{ runs(first: 1) { edges { node { id output } } } }`), ids["Run"]+`","output":{"n":123456789012345678901234567890}`)
	var page struct {
		Runs struct{ PageInfo struct{ EndCursor string } }
	}
	server.Must(`{ runs { edges { cursor } pageInfo { endCursor } } }`, nil, &page)
	require.Equal(t, 10, rows(`{ runs(after: "`+page.Runs.PageInfo.EndCursor+`") { edges { node { id } } } }`))
}

type lockedBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(data)
}

func TestInternalErrorsReachOnlyTheLog(t *testing.T) {
	t.Parallel()
	var log lockedBuffer
	server := servertest.Start(t, func(config *plinth.Config) { config.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
	_, err := dbtest.Open(t, server.DatabaseURL).Pool.Exec(t.Context(), `ALTER TABLE conversations RENAME TO gone`)
	require.NoError(t, err)
	answer := keyed(t, server).post(`{ conversations(first: 1) { totalCount } }`)
	require.Equal(t, fault.Internal, answer.code())
	require.NotContains(t, answer.body, "does not exist")
	log.Lock()
	defer log.Unlock()
	require.Regexp(t, regexp.MustCompile(`err_\w{26}`).FindString(answer.body)+` .*does not exist`, log.text.String())
}

func TestAnOperationAnswersOverSSE(t *testing.T) {
	t.Parallel()
	answer := keyed(t, servertest.Start(t)).with("Accept", "text/event-stream").post(whoAmI)
	require.Equal(t, ":\n\nevent: next\ndata: {\"data\":{\"me\":{\"name\":\"admin@localhost\"}}}\n\nevent: complete\n\n", answer.body)
}

func TestAnSSEStreamIsCutNotCompletedByRevocationOrShutdown(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	var out struct{ CreateKey struct{ ID, Key string } }
	server.Must(`mutation { createKey(application: "dashboard", role: VIEWER) { id key } }`, nil, &out)
	readUntil := func(key string, end func()) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/graphql", strings.NewReader(`{"query": "subscription { spans { id } }"}`))
		require.NoError(t, err)
		request.Header = keyed(t, server.As(key)).with("Accept", "text/event-stream").header
		response, err := (&http.Client{Timeout: time.Minute}).Do(request)
		require.NoError(t, err)
		defer func() { require.NoError(t, response.Body.Close()) }()
		end()
		events, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(events)
	}
	revoke := func() { server.Must(`mutation { revokeKey(id: "`+out.CreateKey.ID+`") { id } }`, nil, nil) }
	require.NotContains(t, readUntil(out.CreateKey.Key, revoke), "event:")
	require.NotContains(t, readUntil(server.Key, server.Stop), "event:")
}

func TestALargeAnswerIsCompressedForTheConsoleAlone(t *testing.T) {
	t.Parallel()
	const query = `{ __schema { types { name description fields { name description } inputFields { name description } } } }`
	program := keyed(t, servertest.Start(t))
	console := program.with("Sec-Fetch-Site", "same-origin")
	// By itself, Go's client asks for gzip and unpacks it.
	require.Equal(t, program.data(query), console.data(query))
	for caller, encoding := range map[*client]string{program: "", console: "gzip"} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, caller.url+"/graphql", strings.NewReader(`{"query": "`+query+`"}`))
		require.NoError(t, err)
		request.Header = caller.with("Accept-Encoding", "gzip").header
		response, err := caller.http.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, encoding, response.Header.Get("Content-Encoding"))
	}
}
