package gateway_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/servertest"
)

const twoAgents = `
kind: Agent
name: sales
graph: {nodes: {ask: {steps: [{ask: {message: "Which size?"}}]}}}
---
kind: Agent
name: payroll
graph: {nodes: {ask: {steps: [{ask: {message: "Whose salary?"}}]}}}
`

// appKey makes a key of the application shop that may run dev versions.
func appKey(t *testing.T, admin *servertest.Server, arguments string) *servertest.Server {
	key := keyed(t, admin).text(`mutation { createKey(application: "shop", ` + arguments + `) { key } }`)
	keyed(t, admin).data(`mutation { openChannels(application: "shop", channels: ["dev"]) { id } }`)
	return admin.As(key)
}

func startRun(agent, conversation string) string {
	return fmt.Sprintf(`mutation { startRun(input: {agent: %q, conversation: %q, wait: true}) { id } }`, agent, conversation)
}

func TestAScopedKeyRunsAndSeesOnlyItsAgents(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	server.Apply(twoAgents)
	whole, scoped := keyed(t, appKey(t, server, `agents: []`)), keyed(t, appKey(t, server, `agents: ["sales"]`))
	hidden, own := whole.text(startRun("payroll@dev", "hr")), scoped.text(startRun("sales@dev", "shopping"))

	for _, query := range []string{startRun("payroll@dev", ""), startRun("payroll", ""), startRun("unknown@dev", ""), startRun("sales@dev", "hr")} {
		require.Equal(t, fault.Forbidden, scoped.post(query).code(), query)
	}
	for _, query := range []string{`{ run(id: %q) { id } }`, `mutation { answer(id: %q, text: "x") { id } }`, `mutation { cancelRun(id: %q) { id } }`} {
		require.Equal(t, fault.NotFound, scoped.post(fmt.Sprintf(query, hidden)).code(), query)
	}
	for _, list := range []string{"runs", "waits", "conversations"} {
		require.Contains(t, whole.data(`{ `+list+` { totalCount } }`), `"totalCount":2`, list)
		require.Contains(t, scoped.data(`{ `+list+` { totalCount } }`), `"totalCount":1`, list)
	}
	scoped.data(`mutation { answer(id: "` + own + `", text: "large") { id } }`)

	for _, arguments := range []string{`role: ADMIN, agents: ["sales"]`, `agents: ["sales@dev"]`, `agents: [""]`, `expiresAt: "2001-01-01T00:00:00Z"`} {
		require.Equal(t, fault.Invalid, keyed(t, server).post(`mutation { createKey(application: "shop", `+arguments+`) { id } }`).code(), arguments)
	}
}

func TestRevocationAndExpiryEndSubscriptionsOnEveryServer(t *testing.T) {
	t.Parallel()
	first := servertest.Start(t)
	second := servertest.Start(t, servertest.Beside(first))
	first.Apply(twoAgents)
	watch := func(key, runID string) *socket {
		s := withKey(t, second.As(key))
		s.expect("connection_ack")
		s.say(`{"type": "subscribe", "id": "1", "payload": {"query": "subscription { runEvents(runID: \"` + runID + `\") { type } }"}}`)
		require.Contains(t, s.expect("next"), "WAITING")
		return s
	}
	requireEnded := func(s *socket, key string) {
		var err error
		for err == nil { // a `complete` may come first
			_, _, err = s.ReadMessage()
		}
		require.True(t, websocket.IsCloseError(err, websocket.CloseGoingAway), err)
		require.Equal(t, fault.Unauthenticated, keyed(t, second.As(key)).post(whoAmI).code())
	}

	revoked := appKey(t, first, `role: APP`)
	runID := keyed(t, revoked).text(startRun("sales@dev", ""))
	subscription := watch(revoked.Key, runID)
	var listed struct {
		Keys struct {
			Edges []struct{ Node struct{ ID string } }
		}
	}
	first.Must(`{ keys(last: 1) { edges { node { id } } } }`, nil, &listed)
	keyed(t, first).data(`mutation { revokeKey(id: "` + listed.Keys.Edges[0].Node.ID + `") { id } }`)
	began := time.Now()
	requireEnded(subscription, revoked.Key)
	t.Logf("the other server ended the subscription after %s", time.Since(began))

	expiry := time.Now().Add(3 * time.Second)
	expiring := appKey(t, first, `expiresAt: "`+expiry.Format(time.RFC3339Nano)+`"`)
	requireEnded(watch(expiring.Key, runID), expiring.Key)
	require.WithinRange(t, time.Now(), expiry.Add(-time.Millisecond), expiry.Add(time.Minute))
}

func TestALeakedKeyIsRevokedByItsText(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	leaked := server.NewKey("shop", "APP")
	revoke := `mutation { revokeKey(id: "` + leaked.Key + `") { id } }`
	elsewhere := keyed(t, server.NewTenant("acme")).post(revoke)
	require.Equal(t, fault.NotFound, elsewhere.code())
	require.NotContains(t, elsewhere.body, leaked.Key)
	keyed(t, leaked).data(whoAmI)
	keyed(t, server).data(revoke)
	require.Equal(t, fault.Unauthenticated, keyed(t, leaked).post(whoAmI).code())
}

func TestAnInvitationIsPendingUntilAcceptedAndEndsWhenMadeAgain(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t).NewTenant("acme")
	admin := keyed(t, server)
	const state = `{ members { edges { node { invitedUntil signedInAt } } } }`
	misdirected := admin.text(`mutation { addMember(email: "ada@example.com", role: VIEWER) { link } }`)
	require.Regexp(t, `"invitedUntil":"\d.*"signedInAt":null`, admin.data(state))

	again := admin.text(`mutation { createLink(email: "ada@example.com", setPassword: true) }`)
	require.Equal(t, fault.Unauthenticated, newBrowser(t, server).redeem(misdirected, password).code())
	require.Empty(t, newBrowser(t, server).redeem(again, password).Errors)
	require.Regexp(t, `"invitedUntil":null,"signedInAt":"\d`, admin.data(state))
}

func TestAnOperatorMakesAndUnmakesOthers(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	ada, operator := newMember(t, server, "ada@example.com", "ADMIN"), keyed(t, server)
	const set, tenants = `mutation { setOperator(email: %q, operator: %t) { id } }`, `{ tenants { id } }`
	require.Equal(t, fault.Forbidden, ada.post(tenants).code())
	operator.data(fmt.Sprintf(set, "ada@example.com", true))
	require.Equal(t, fault.Forbidden, ada.post(fmt.Sprintf(set, "ada@example.com", false)).code())
	ada.data(fmt.Sprintf(set, "admin@localhost", false))
	require.Equal(t, fault.Forbidden, operator.post(tenants).code())
}
