package gateway_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/gateway"
	"github.com/plinth/plinth/internal/gqlclient"
	"github.com/plinth/plinth/internal/servertest"
)

func guestOf(t *testing.T, app *servertest.Server, input string) *servertest.Server {
	t.Helper()
	return app.As(keyed(t, app).text(`mutation { createBrowserToken(input: {` + input + `}) { token } }`))
}

func starting(input, selection string) string {
	return `mutation { startRun(input: {wait: true, ` + input + `}) { ` + selection + ` } }`
}

func upload(as *servertest.Server, data []byte, user string) (id, url string, err error) {
	var out struct{ UploadAttachment struct{ ID, URL string } }
	err = as.Do(`mutation($file: Upload!, $user: String) { uploadAttachment(file: $file, user: $user) { id url } }`,
		map[string]any{"file": gqlclient.File{Name: "照片.PNG", Data: data}, "user": user}, &out)
	return out.UploadAttachment.ID, out.UploadAttachment.URL, err
}

func TestABrowserTokenIsOneUserWithOneAgent(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, parrot)
	app := server.NewKey("shop", "APP")
	ada := keyed(t, guestOf(t, app, `agent: "客服@dev", user: "ada", claims: {tier: "gold"}`))
	bob := keyed(t, guestOf(t, app, `agent: "客服@dev", user: "bob"`))
	const chat = `agent: "客服", conversation: "c", idempotencyKey: "k"`
	own, bobs := ada.text(starting(chat, "id")), bob.text(starting(chat, "id"))
	require.Equal(t, own, ada.text(starting(chat, "id")))
	require.JSONEq(t, `{"run": {"output": {"user": "ada", "claims": {"tier": "gold"}, "input": {}}}}`, ada.data(`{ run(id: "`+own+`") { output } }`))

	require.JSONEq(t, `{"rateRun": {"rating": 1}}`, ada.data(`mutation { rateRun(id: "`+own+`", score: 1) { rating } }`))

	otherAgents := keyed(t, app).text(starting(`agent: "returns@dev", user: "ada", conversation: "internal", input: {message: "hi"}`, "id"))
	otherApps := keyed(t, server).text(starting(`agent: "客服@dev", user: "ada"`, "id"))
	listed := ada.data(`{ runs { totalCount } conversations { edges { node { key runs { edges { node { id } } } } } } }`)
	require.JSONEq(t, `{"runs": {"totalCount": 1}, "conversations": {"edges": [{"node": {"key": "c", "runs": {"edges": [{"node": {"id": "`+own+`"}}]}}}]}}`, listed)
	for _, id := range []string{bobs, otherAgents, otherApps} {
		for _, query := range []string{`{ run(id: %q) { id } }`, `mutation { cancelRun(id: %q) { id } }`, `mutation { answer(id: %q, text: "x") { id } }`,
			`mutation { rateRun(id: %q, score: 0) { id } }`} {
			require.Equal(t, fault.NotFound, ada.post(fmt.Sprintf(query, id)).code(), query)
		}
		require.Contains(t, ada.with("Accept", "text/event-stream").post(`subscription { runEvents(runID: "`+id+`") { type } }`).body, fault.NotFound)
	}
	waitID := strings.Split(keyed(t, app).data(`{ run(id: "`+otherAgents+`") { waitingFor { id } } }`), `"`)[7]
	require.Equal(t, fault.NotFound, ada.post(`mutation { answer(id: "`+waitID+`", text: "x") { id } }`).code())

	for _, query := range []string{
		starting(`agent: "clerk@dev"`, "id"), starting(`agent: "客服@1"`, "id"), starting(`agent: "客服", user: "bob"`, "id"),
		starting(`agent: "客服", claims: {tier: "boss"}`, "id"), starting(`agent: "客服", conversation: "internal"`, "id"),
		`{ run(id: "` + own + `") { spans { id } } }`, `{ run(id: "` + own + `") { ... on Run { claims } } }`, `{ node(id: "` + own + `") { id } }`,
		`{ runs(where: {tool: "orders.refund"}) { totalCount } }`,
		`mutation { replayRun(input: {runID: "` + own + `"}) { id } }`, `mutation { createBrowserToken(input: {agent: "客服@dev", user: "bob"}) { token } }`,
	} {
		require.Equal(t, fault.Forbidden, ada.post(query).code(), query)
	}
	require.Equal(t, http.StatusForbidden, ada.fetch("GET", "/v1/models", "").status)
	require.Equal(t, http.StatusForbidden, ada.fetch("POST", "/mcp", "{}").status)
}

func TestABrowserTokenAnswersAndCancelsButNeverApproves(t *testing.T) {
	t.Parallel()
	app := newShopfront(t, parrot).NewKey("shop", "APP")
	customer := keyed(t, guestOf(t, app, `agent: "returns@dev", user: "ada"`))
	id := customer.text(starting(`agent: "returns", input: {message: "It broke."}`, "id"))
	require.Contains(t, customer.data(`mutation { answer(id: "`+id+`", text: "A1", wait: true) { run { waitingFor { message } } } }`), "Are you sure?")
	require.Equal(t, "CANCELED", customer.text(`mutation { cancelRun(id: "`+id+`") { status } }`))
	require.Contains(t, customer.with("Accept", "text/event-stream").post(`subscription { runEvents(runID: "`+id+`") { type text } }`).body, "It broke.")

	// This approval is one that the application's own key may give.
	payee := keyed(t, guestOf(t, app, `agent: "refunds@dev", user: "ada"`))
	approve := `mutation { approve(id: "` + payee.text(starting(`agent: "refunds", input: {amount: 5}`, "id")) + `") { status } }`
	require.Equal(t, fault.Forbidden, payee.post(approve).code())
	require.Equal(t, "APPROVED", keyed(t, app).text(approve))
}

func TestABrowserTokenEndsWithItsTimeOrItsKey(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, parrot)
	app := server.NewKey("shop", "APP")
	for input, code := range map[string]string{
		`agent: "clerk@dev", user: ""`: fault.Invalid, `agent: "clerk@dev", user: "a", expiresIn: 86401`: fault.Invalid,
		`agent: "clerk@dev", user: "a", claims: [1]`: fault.Invalid, `agent: "nobody@dev", user: "a"`: fault.NotFound,
	} {
		require.Equal(t, code, keyed(t, app).post(`mutation { createBrowserToken(input: {`+input+`}) { token } }`).code(), input)
	}
	require.Contains(t, keyed(t, server).post(`mutation { createBrowserToken(input: {agent: "clerk@dev", user: "a"}) { token } }`).body, "an application's key")

	closed := keyed(t, server.As(keyed(t, server).text(`mutation { createKey(application: "blog", role: DEVELOPER) { key } }`)))
	require.Equal(t, fault.Forbidden, closed.post(`mutation { createBrowserToken(input: {agent: "clerk@dev", user: "a"}) { token } }`).code(), "dev is not open to its application")

	refused := func(guest *servertest.Server) func() bool {
		return func() bool { return fault.Is(guest.Do(`{ runs { totalCount } }`, nil, nil), fault.Unauthenticated) }
	}
	brief, lasting := guestOf(t, app, `agent: "clerk@dev", user: "ada", expiresIn: 1`), guestOf(t, app, `agent: "clerk@dev", user: "ada"`)
	require.Eventually(t, refused(brief), time.Minute, 50*time.Millisecond)
	lasting.Must(`{ runs { totalCount } }`, nil, nil)
	var keys struct {
		Keys struct {
			Edges []struct{ Node struct{ ID string } }
		}
	}
	server.Must(`{ keys(last: 2) { edges { node { id } } } }`, nil, &keys)
	keyed(t, server).data(`mutation { revokeKey(id: "` + keys.Keys.Edges[0].Node.ID + `") { id } }`)
	require.Eventually(t, refused(lasting), time.Minute, 50*time.Millisecond)
}

func TestAttachmentsReachTheModelAndStayWithTheirUser(t *testing.T) {
	t.Parallel()
	server := newShopfront(t, parrot)
	app := server.NewKey("shop", "APP")
	ada, bob := guestOf(t, app, `agent: "clerk@dev", user: "ada"`), guestOf(t, app, `agent: "clerk@dev", user: "bob"`)
	id, url, err := upload(ada, picture(t, 42), "")
	require.NoError(t, err)
	showing := starting(`agent: "clerk", conversation: "c", input: {message: "Look"}, attachments: ["`+id+`"]`, "output")
	require.Contains(t, keyed(t, ada).text(showing), "user: Look [42 wide]")
	require.Regexp(t, `^system: Be brief. \| user: Look \[42 wide\] .* user: Again\?$`,
		keyed(t, ada).text(starting(`agent: "clerk", conversation: "c", input: {message: "Again?"}`, "output")))
	require.Equal(t, fault.NotFound, keyed(t, bob).post(showing).code())

	for _, reader := range []*servertest.Server{ada, app, server} {
		require.Equal(t, string(picture(t, 42)), keyed(t, reader).fetch("GET", url, "").body)
	}
	for _, stranger := range []*servertest.Server{bob, server.NewKey("blog", "APP"), server.NewTenant("other")} {
		require.Equal(t, http.StatusNotFound, keyed(t, stranger).fetch("GET", url, "").status)
	}
	server.Apply(`{kind: Agent, name: named, model: seeing, graph: {nodes: {all: {steps: [{llm: {prompt: Look, images: '${{ has(input.url) ? [input.url] : run.images }}'}}]}}}}`)
	require.Contains(t, keyed(t, app).text(starting(`agent: "named@dev", user: "ada", attachments: ["`+id+`"]`, "output")), "[42 wide]")
	require.Contains(t, keyed(t, app).text(starting(`agent: "named@dev", user: "bob", input: {url: "`+url+`"}`, "error { message }")), "one of run.images")

	_, _, err = upload(bob, picture(t, 1), "ada")
	require.ErrorContains(t, err, "another user")
	_, _, err = upload(bob, []byte(`<svg xmlns="http://www.w3.org/2000/svg"/>`), "")
	require.ErrorContains(t, err, "must be PNG")
	_, _, err = upload(bob, append(picture(t, 1), bytes.Repeat([]byte{0}, 8<<20)...), "")
	require.ErrorContains(t, err, "at most 8 MiB")
	for width := 1; width <= 31; width++ {
		_, _, err = upload(bob, picture(t, width), "")
		require.Equal(t, width > 30, fault.Is(err, fault.LimitExceeded), "upload %d: %v", width, err)
	}
}

func TestOnlyListedSitesMayCallAndNeverWithACookie(t *testing.T) {
	t.Parallel()
	const shop, other = "https://shop.example", "https://other.example"
	server := servertest.Start(t, func(config *plinth.Config) { config.CORSOrigins = []string{"https://Shop.example:443/"} })
	for origin, allowed := range map[string]string{shop: shop, other: ""} {
		page := keyed(t, server).with("Origin", origin).with("Sec-Fetch-Site", "cross-site")
		preflight := page.with("Access-Control-Request-Headers", "authorization").fetch("OPTIONS", "/graphql", "")
		require.Equal(t, allowed, preflight.header.Get("Access-Control-Allow-Origin"))
		require.Empty(t, preflight.header.Get("Access-Control-Allow-Credentials"))
		require.Equal(t, origin == shop, strings.Contains(preflight.header.Get("Access-Control-Expose-Headers"), "X-Should-Retry"), "or an SDK in a page repeats failed runs")
		require.Equal(t, map[string]string{other: fault.Forbidden}[origin], page.post(`{ me { name } }`).code())

		socket, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimPrefix(server.URL, "http")+"/graphql", http.Header{"Origin": {origin}})
		require.NoError(t, response.Body.Close())
		if require.Equal(t, origin == shop, err == nil); err == nil {
			require.NoError(t, socket.Close())
		}
	}
	member := newMember(t, server, "ada@example.com", "ADMIN")
	require.Equal(t, fault.Unauthenticated, member.with("Origin", shop).post(`{ me { name } }`).code())

	for _, origin := range []string{"*", "null", "shop.example", "https://*.example", "https://shop.example/chat", "https://a@shop.example"} {
		_, err := gateway.ParseOrigins([]string{origin})
		require.ErrorContains(t, err, "is not a CORS origin", origin)
	}
}
