package gateway_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/ent/application"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/servertest"
	"github.com/plinth/plinth/internal/tenancy"
)

func awaitAnswer(t *testing.T, caller *client, code string) {
	t.Helper()
	require.Eventually(t, func() bool { return caller.post(whoAmI).code() == code }, eventually, often)
}

func TestADisabledApplicationIsRefusedOnEveryServerAndKeepsItsRuns(t *testing.T) {
	t.Parallel()
	first := servertest.Start(t)
	second, admin := servertest.Start(t, servertest.Beside(first)), keyed(t, first)
	first.Apply(twoAgents)
	shop, bystander := second.As(appKey(t, first, `role: APP`).Key), first.NewKey("robot", "ADMIN")
	runID := keyed(t, shop).text(startRun("sales@dev", ""))
	visitor := second.As(keyed(t, shop).text(`mutation { createBrowserToken(input: {agent: "sales@dev", user: "ada"}) { token } }`))
	stream := withKey(t, shop)
	stream.expect("connection_ack")

	const set = `mutation { setApplicationDisabled(application: %q, disabled: %t) { disabled } }`
	admin.data(fmt.Sprintf(set, "shop", true))
	require.Equal(t, websocket.CloseGoingAway, stream.closeCode())
	for _, caller := range []*servertest.Server{shop, visitor} {
		refusal := keyed(t, caller).post(whoAmI)
		require.Equal(t, http.StatusUnauthorized, refusal.status)
		require.Contains(t, refusal.body, "the application shop is disabled")
	}
	require.Equal(t, http.StatusUnauthorized, keyed(t, shop).fetch(http.MethodGet, "/v1/models", "").status)
	for name, code := range map[string]string{"robot": fault.Invalid, "console": fault.Invalid, "shpo": fault.NotFound} {
		require.Equal(t, code, keyed(t, bystander).post(fmt.Sprintf(set, name, true)).code(), name)
	}

	admin.data(fmt.Sprintf(set, "shop", false))
	awaitAnswer(t, keyed(t, shop), "")
	keyed(t, shop).data(`mutation { answer(id: "` + runID + `", text: "large") { id } }`)
	require.Contains(t, admin.data(`{ auditEntries(where: {action: "application.disable"}) { totalCount } }`), `"totalCount":1`)
}

func TestADisabledTenantAdmitsOnlyOperators(t *testing.T) {
	t.Parallel()
	first := servertest.Start(t)
	second, operator := servertest.Start(t, servertest.Beside(first)), keyed(t, first)
	acme := second.As(first.NewTenant("acme").Key)
	first.NewTenant("beta")
	ada := newMember(t, acme, "ada@example.com", "ADMIN")
	invitation := keyed(t, acme).text(`mutation { addMember(email: "bob@example.com", role: VIEWER) { link } }`)
	operator.data(`mutation {
		ada: addMember(tenant: "beta", email: "ada@example.com", role: VIEWER) { link }
		self: addMember(tenant: "acme", email: "admin@localhost", role: ADMIN) { link } }`)

	const set = `mutation { updateTenant(tenant: %q, input: {disabled: %t}) { disabled } }`
	require.Equal(t, fault.Forbidden, ada.post(fmt.Sprintf(set, "acme", true)).code())
	require.Equal(t, fault.Invalid, operator.post(fmt.Sprintf(set, "default", true)).code())
	operator.data(fmt.Sprintf(set, "acme", true))
	awaitAnswer(t, ada, fault.Unauthenticated)
	require.Contains(t, keyed(t, acme).post(whoAmI).body, "the tenant acme is disabled")
	require.Contains(t, newBrowser(t, acme).redeem(invitation, password).body, "the tenant acme is disabled")

	working, err := dbtest.Open(t, first.DatabaseURL).Ent.Application.Query().Where(application.Name("admin"), access.InEnabledTenant).Count(tenancy.All(t.Context()))
	require.NoError(t, err)
	require.Equal(t, 1, working, "what finds due schedules passes its rows over")

	const enter = `mutation { switchTenant(tenant: "acme") { name } }`
	require.Contains(t, ada.signIn("ada@example.com", password).body, `"name":"beta"`)
	require.Equal(t, fault.NotFound, ada.post(enter).code())
	person := newBrowser(t, first)
	require.Empty(t, person.redeem(operator.text(`mutation { createLink(email: "admin@localhost") }`), "").Errors)
	person.data(enter)
	require.Equal(t, "acme", person.text(`{ me { tenant { name } } }`))

	operator.data(fmt.Sprintf(set, "acme", false))
	awaitAnswer(t, keyed(t, acme), "")
	require.Empty(t, newBrowser(t, acme).redeem(invitation, password).Errors)
}
