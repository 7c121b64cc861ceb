package gateway_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/servertest"
)

const whoAmI = `{ me { name } }`

func TestALinkSetsAPasswordThatSignsInAndOut(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	link := keyed(t, server).text(`mutation { addMember(email: " Dev@Example.com", role: DEVELOPER) { link } }`)
	first := newBrowser(t, server)
	require.Equal(t, access.PasswordRequired, first.redeem(link, "").code())
	require.Equal(t, fault.Invalid, first.redeem(link, "short").code())
	require.Empty(t, first.redeem(link, password).Errors)
	require.Equal(t, "dev@example.com", first.text(whoAmI))
	require.Equal(t, fault.Unauthenticated, newBrowser(t, server).redeem(link, "another password").code())

	second := newBrowser(t, server)
	require.Equal(t, second.signIn("nobody@example.com", password).body, second.signIn("dev@example.com", "wrong").body)
	require.Equal(t, fault.Unauthenticated, second.signIn("admin@localhost", "").code(), "an account without a password")
	signedIn := second.signIn("DEV@example.com", password)
	require.Contains(t, signedIn.body, `"definition:write"`)
	require.NotContains(t, signedIn.body, `"secret:write"`)
	cookie, err := http.ParseSetCookie(signedIn.header.Get("Set-Cookie"))
	require.NoError(t, err)
	require.Equal(t, []any{true, http.SameSiteLaxMode}, []any{cookie.HttpOnly, cookie.SameSite})

	copied := newBrowser(t, server).with("Cookie", cookie.Name+"="+cookie.Value)
	copied.data(whoAmI)
	second.data(`mutation { signOut }`)
	require.Equal(t, fault.Unauthenticated, copied.post(whoAmI).code())
	first.data(whoAmI)

	reset := keyed(t, server).text(`mutation { createLink(email: "dev@example.com", setPassword: true) }`)
	require.Empty(t, second.redeem(reset, "a new password").Errors)
	require.Equal(t, fault.Unauthenticated, first.post(whoAmI).code(), "a new password ends other sessions")
	require.Equal(t, fault.Unauthenticated, first.signIn("dev@example.com", password).code())
}

func TestASignInLinkWorksOnceAndExpires(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	operator, browser := keyed(t, server), newBrowser(t, server)
	create := `mutation { createLink(email: "admin@localhost", next: "/runs/run_1?span=2") }`
	link := operator.text(create)
	require.Regexp(t, `^/welcome#token=\w{26}&next=%2Fruns%2Frun_1%3Fspan%3D2$`, link)
	require.Equal(t, fault.Unauthenticated, browser.with("Cookie", "plinth_session="+link[15:41]).post(whoAmI).code(), "a link is no session")
	require.Empty(t, browser.redeem(link, "").Errors)
	require.Equal(t, fault.Unauthenticated, newBrowser(t, server).redeem(link, "").code())
	for _, next := range []string{"//example.com", "https://example.com", `/\\example.com`} {
		require.Equal(t, fault.Invalid, operator.post(`mutation { createLink(email: "admin@localhost", next: "`+next+`") }`).code())
	}

	link = operator.text(create)
	_, err := dbtest.Open(t, server.DatabaseURL).Pool.Exec(t.Context(), `UPDATE sign_ins SET expires_at = now() - interval '1 second'`)
	require.NoError(t, err)
	require.Equal(t, fault.Unauthenticated, browser.post(whoAmI).code())
	require.Equal(t, fault.Unauthenticated, browser.redeem(link, "").code())
}

func TestFailedSignInsAreThrottledAcrossServers(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	browser := newMember(t, server, "dev@example.com", "VIEWER")
	other := newBrowser(t, servertest.Start(t, servertest.Beside(server)))
	for range 5 {
		require.Equal(t, fault.Unauthenticated, browser.signIn("dev@example.com", "wrong").code())
		require.Equal(t, fault.Unauthenticated, other.signIn("dev@example.com", "wrong").code())
	}
	require.Equal(t, fault.RateLimited, other.signIn("dev@example.com", password).code())

	pool := dbtest.Open(t, server.DatabaseURL).Pool
	_, err := pool.Exec(t.Context(), `UPDATE sign_in_attempts SET attempts = 100`)
	require.NoError(t, err)
	require.Equal(t, fault.RateLimited, other.signIn("another@example.com", password).code(), "the client's own limit")
	_, err = pool.Exec(t.Context(), `UPDATE sign_in_attempts SET resets_at = now()`)
	require.NoError(t, err)
	require.Empty(t, other.signIn("dev@example.com", password).Errors)
}

func TestMembershipChangesReachOpenSessionsEverywhere(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	browser := newMember(t, server, "dev@example.com", "ADMIN")
	browser.url = servertest.Start(t, servertest.Beside(server)).URL
	require.Equal(t, fault.Forbidden, browser.post(`mutation { removeMember(email: "dev@example.com") }`).code())

	keyed(t, server).data(`mutation { setMemberRole(email: "dev@example.com", role: VIEWER) { role } }`)
	require.Eventually(t, func() bool { return browser.text(`{ me { role } }`) == "VIEWER" }, time.Minute, 5*time.Millisecond)
	keyed(t, server).data(`mutation { removeMember(email: "dev@example.com") }`)
	require.Eventually(t, func() bool { return browser.post(whoAmI).code() == fault.Unauthenticated }, time.Minute, 5*time.Millisecond)
	require.Equal(t, fault.Unauthenticated, browser.signIn("dev@example.com", password).code())

	require.JSONEq(t, `{"auditEntries": {"edges": [
		{"node": {"actor": "admin@localhost", "action": "member.remove", "detail": null}},
		{"node": {"actor": "admin@localhost", "action": "member.role", "detail": {"from": "admin", "to": "viewer"}}},
		{"node": {"actor": "dev@example.com", "action": "member.sign_in", "detail": {"method": "new password"}}},
		{"node": {"actor": "admin@localhost", "action": "member.add", "detail": {"role": "admin"}}}]}}`,
		keyed(t, server).data(`{ auditEntries(where: {subject: "Member/dev@example.com"}) { edges { node { actor action detail } } } }`))
}

func TestOnlyAnOperatorControlsAnAccountThatSpansTenants(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	operator, acme := keyed(t, server), keyed(t, server.NewTenant("acme"))
	browser := newMember(t, server, "dev@example.com", "ADMIN")
	require.Equal(t, fault.NotFound, browser.post(`mutation { switchTenant(tenant: "acme") { role } }`).code())
	require.Equal(t, fault.NotFound, browser.post(`mutation { addMember(email: "dev@example.com", role: ADMIN, tenant: "acme") { link } }`).code())
	require.Equal(t, fault.Forbidden, acme.post(`mutation { addMember(email: "dev@example.com", role: VIEWER) { link } }`).code())

	require.Empty(t, operator.text(`mutation { addMember(email: "dev@example.com", role: VIEWER, tenant: "acme") { link } }`))
	require.Equal(t, fault.Forbidden, acme.post(`mutation { createLink(email: "dev@example.com") }`).code())
	operatorKey := operator.data(`{ keys { edges { node { id } } } }`)[len(`{"keys":{"edges":[{"node":{"id":"`):][:30]
	for _, againstTheOperator := range []string{
		`createLink(email: "admin@localhost")`, `removeMember(email: "admin@localhost")`,
		`setMemberRole(email: "admin@localhost", role: VIEWER) { id }`, `revokeKey(id: "` + operatorKey + `") { id }`,
		`createTenant(name: "mine") { key }`, `updateTenant(input: {privateRanges: []}) { id }`,
	} {
		require.Equal(t, fault.Forbidden, browser.post(`mutation { `+againstTheOperator+` }`).code(), againstTheOperator)
	}

	browser.data(`mutation { switchTenant(tenant: "acme") { role } }`)
	require.JSONEq(t, `{"me": {"role": "VIEWER", "tenant": {"name": "acme"}, "tenants": [{"name": "acme"}, {"name": "default"}]}}`,
		browser.data(`{ me { role tenant { name } tenants { name } } }`))
}

func TestTenantSettingsAreCheckedAndTakeEffect(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	operator, acme := keyed(t, server), keyed(t, server.NewTenant("acme"))
	settings := `{ me { tenant { timeZone privateRanges } } }`
	require.JSONEq(t, `{"me": {"tenant": {"timeZone": "UTC", "privateRanges": []}}}`, acme.data(settings))
	acme.data(`mutation { updateTenant(input: {timeZone: "Asia/Shanghai"}) { id } }`)
	operator.data(`mutation { updateTenant(tenant: "acme", input: {privateRanges: ["10.1.2.3/16"]}) { id } }`)
	require.JSONEq(t, `{"me": {"tenant": {"timeZone": "Asia/Shanghai", "privateRanges": ["10.1.0.0/16"]}}}`, acme.data(settings))
	operator.data(`mutation { updateTenant(tenant: "acme", input: {privateRanges: []}) { id } }`)
	require.Contains(t, acme.data(settings), `"privateRanges":[]`)

	const move = `mutation { updateTenant(tenant: "acme", input: {timeZone: "Asia/Tokyo"}) { id } }`
	operator.data(`mutation { setLimit(tenant: "acme", input: {kind: COST, period: DAY, amount: 1}) { id } }`)
	require.Equal(t, fault.Forbidden, acme.post(move).code(), "an earlier midnight would renew the operator's budget")
	operator.data(move)
	acme.data(move)

	require.Equal(t, fault.Forbidden, acme.post(`{ tenants { name } }`).code())
	require.JSONEq(t, `{"tenants": [{"name": "acme"}, {"name": "default"}]}`, operator.data(`{ tenants { name } }`))
	for mutation, code := range map[string]string{
		`updateTenant(input: {timeZone: "Mars/Olympus"}) { id }`:    fault.Invalid,
		`updateTenant(input: {privateRanges: ["10.0.0.1"]}) { id }`: fault.Invalid,
		`createTenant(name: "acme") { key }`:                        fault.Conflict,
		`createTenant(name: "two words") { key }`:                   fault.Invalid,
		`createKey(application: "console") { key }`:                 fault.Invalid,
		`addMember(email: "not an address", role: VIEWER) { link }`: fault.Invalid,
		`addMember(email: "a@example.com", role: APP) { link }`:     fault.Invalid,
		`addMember(email: "admin@localhost", role: ADMIN) { link }`: fault.Conflict,
	} {
		require.Equal(t, code, operator.post(`mutation { `+mutation+` }`).code(), mutation)
	}
}

func TestCredentialsAreStoredOnlyAsHashes(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	app := server.NewKey("shop", "APP")
	session, err := http.ParseSetCookie(newMember(t, server, "dev@example.com", "VIEWER").signIn("dev@example.com", password).header.Get("Set-Cookie"))
	require.NoError(t, err)
	var dump string
	require.NoError(t, dbtest.Open(t, server.DatabaseURL).Pool.QueryRow(t.Context(), `SELECT schema_to_xml('public', true, false, '')::text`).Scan(&dump))
	require.Contains(t, dump, "$argon2id$v=19$")
	for _, credential := range []string{server.Key, app.Key, password, session.Value} {
		require.NotContains(t, dump, credential)
	}
}
