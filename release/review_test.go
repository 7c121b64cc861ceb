package release_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/scripted"
)

func TestAChangeReachesProdThroughItsGateAndAnotherReviewer(t *testing.T) {
	m := newTeam(t)
	first := m.release(greeting("hello") + agentWith("desk", "greet"))
	require.True(t, first.SelfApproved)
	require.Equal(t, true, m.auditOf("Review/" + first.ID)[2].Detail["selfApproved"])
	alice, bob := m.as("alice", "ADMIN"), m.as("bob", "REVIEWER")

	alice.Apply(greeting("go away"))
	stopped := alice.submit("skills/greet")
	require.Equal(t, "FAILED", stopped.Status)
	require.Equal(t, []string{"Skill/greet says hello: FAILED KEPT REGRESSED", "Agent/desk greets: PASSED KEPT UNCHANGED"}, stopped.Gate.lines())
	require.Equal(t, []string{`not true: output.contains("hello")`}, stopped.Gate.Results[0].Candidate.Failures)
	bob.refuses(fault.Conflict, "stopped by its gate", approve, stopped.ID)
	alice.refuses(fault.Conflict, "stopped by its gate", promote, stopped.ID)
	require.Equal(t, "hello", m.says("desk@test"))

	alice.Apply(greeting("hello again"))
	passed := alice.submit("Skill/greet")
	require.Equal(t, []string{"PENDING", "SUPERSEDED"}, []string{passed.Status, m.gated(stopped.ID).Status})
	require.Equal(t, []string{"desk"}, passed.AffectedAgents)
	require.Equal(t, []string{"dev", "test"}, passed.Items[0].After.Channels)
	require.Equal(t, passed.ID, alice.submit("Skill/greet").ID)
	require.Equal(t, []any{"hello", "hello again"}, []any{m.says("desk"), m.says("desk@test")})
	alice.refuses(fault.Conflict, "waits for a reviewer", promote, passed.ID)
	alice.refuses(fault.Forbidden, "bob", approve, passed.ID)
	m.as("carol", "DEVELOPER").refuses(fault.Forbidden, "review:write", approve, passed.ID)

	ask[review](bob, `mutation { commentOnReview(id: %q, text: "好 <b>", subject: "skill/greet") { id } }`, passed.ID)
	require.Equal(t, "bob", ask[review](bob, approve, passed.ID).DecidedBy)
	alice.Apply(greeting("hello, but unreviewed"))
	promoted := ask[review](alice, promote, passed.ID)
	require.Equal(t, "hello again", m.says("desk"))
	require.Equal(t, "{COMMENTED 好 <b> Skill/greet}", fmt.Sprint(promoted.Events[2]))
	alice.refuses(fault.Conflict, "promoted already", promote, passed.ID)

	var steps []string
	for _, entry := range m.auditOf("Review/" + passed.ID) {
		steps = append(steps, entry.Actor+" "+entry.Action)
	}
	require.Equal(t, []string{"alice review.submit", "system gate.pass", "bob review.comment", "bob review.approve", "alice review.promote"}, steps)
}

func TestABundleHasItsUnreleasedDependenciesAndNeedsCases(t *testing.T) {
	m := newTeam(t)
	m.Apply(`{kind: Skill, name: greet, description: Greets., instructions: "Say: hello"}`)
	m.Apply(agentWith("desk", "greet"))
	stopped := m.submit("Agent/desk")
	require.Equal(t, []string{"greet@1", "desk@1"}, stopped.itemNames())
	require.Equal(t, "FAILED", stopped.Status)
	require.Contains(t, stopped.Problems[0], "Skill/greet has no cases")

	m.release(greeting("hello") + agentWith("desk", "greet"))
	require.Empty(t, m.ship(greeting("hello")).ID)
	m.Apply(greeting("hello, unfinished") + "\n- {kind: Agent, name: desk, model: chat, skills: [greet], cases: [{name: runs, input: {message: hi}}]}")
	held := m.submit("Agent/desk", "Skill/greet@prod")
	require.Equal(t, []string{"desk@2"}, held.itemNames())
	require.Equal(t, "PENDING", held.Status)
	require.Equal(t, []string{"Agent/desk runs: PASSED ADDED UNCHANGED", "Agent/desk greets: FAILED DROPPED REGRESSED"}, held.Gate.lines())
	require.Equal(t, "REJECTED", ask[review](m, `mutation { rejectReview(id: %q) { status } }`, held.ID).Status)
	m.refuses(fault.Conflict, "was rejected", approve, held.ID)

	for subject, cause := range map[string]string{"desk": "KIND/NAME", "Agnet/desk": "Agent", "Provider/vendor": "needs no release"} {
		m.refuses(fault.Invalid, cause, `mutation { submitReview(subjects: [%q]) { id } }`, subject)
	}
	m.refuses(fault.NotFound, "desk", `mutation { submitReview(subjects: ["Agent/dsek"]) { id } }`)
	m.refuses(fault.Conflict, "nothing to review", `mutation { submitReview(subjects: ["Model/chat"]) { id } }`)
}

func TestTheGateRunsAgainOnlyWhenWhatItTestedHasMoved(t *testing.T) {
	m := newTeam(t)
	m.release(greeting("hello") + agentWith("desk", "greet"))
	m.Apply(greeting("hello there"))
	waiting := m.submit("Skill/greet")
	m.release("{kind: Agent, name: other, model: chat, cases: [{name: runs}]}")
	require.Equal(t, "APPROVED", ask[review](m, approve, waiting.ID).Status)

	m.Apply(`{kind: Agent, name: strict, model: chat, skills: [{name: greet, required: true}], cases: [{name: exact, expect: ['output == "hello"']}]}`)
	strict := m.submit("Agent/strict", "Skill/greet@prod")
	ask[review](m, `mutation { shipReview(id: %q) { id } }`, strict.ID)
	m.refuses(fault.Conflict, "production has moved", promote, waiting.ID)
	again := m.gated(waiting.ID)
	require.Equal(t, []string{"FAILED", ""}, []string{again.Status, again.DecidedBy})
	require.Contains(t, again.Gate.lines(), "Agent/strict exact: FAILED KEPT REGRESSED")
	require.Equal(t, "hello", m.says("desk"))
}

func TestACommitsAuthorCannotApproveIt(t *testing.T) {
	m := newTeam(t)
	me := ask[struct{ Name string }](m, `{ me { name } }`).Name
	shipFrom := func(by team, author, words string) review {
		var data struct{ Ship struct{ Review review } }
		by.Must(`mutation($files: [DefinitionFile!]!, $author: String!) { ship(input: {files: $files, commit: "abc123", commitAuthor: $author}) { review { `+reviewFields+` } } }`,
			vars{"files": files(greeting(words)).Files, "author": author}, &data)
		return data.Ship.Review
	}
	bob := m.as("bob", "ADMIN")
	fromCI := shipFrom(m.as("ci", "DEVELOPER"), " "+me, "hello")
	require.Equal(t, []string{"PENDING", "abc123"}, []string{fromCI.Status, fromCI.Items[0].After.Commit})
	require.ElementsMatch(t, []string{"ci", me}, fromCI.Authors)
	m.refuses(fault.Forbidden, "bob", approve, fromCI.ID)
	require.False(t, ask[review](bob, approve, fromCI.ID).SelfApproved)

	// Naming the only other reviewer as the author does not get around them.
	require.Equal(t, "PENDING", shipFrom(m, "BOB", "hello again").Status)
}

func TestAnOutageBlocksTheGateAndCanBeRerun(t *testing.T) {
	m := newTeam(t)
	m.release(greeting("hello"))
	m.down.Store(true)
	blocked := m.ship(greeting("hello again"))
	require.Equal(t, []string{"FAILED", "ERROR"}, []string{blocked.Status, blocked.Gate.Status})
	require.Equal(t, []string{"Skill/greet says hello: ERROR KEPT"}, blocked.Gate.lines())
	require.Contains(t, blocked.Gate.Results[0].Candidate.Failures[0], "MODEL_AUTH")

	m.down.Store(false)
	const rerun = `mutation { rerunSuite(id: %q, wait: true) { status } }`
	require.Equal(t, "PASSED", ask[suite](m, rerun, blocked.Gate.ID).Status)
	require.Equal(t, "PENDING", m.gated(blocked.ID).Status)
	m.refuses(fault.Conflict, "only cases that ended in ERROR", rerun, blocked.Gate.ID)
}

func TestAppKeysRunOnlyTheChannelsOpenedToThem(t *testing.T) {
	m := newTeam(t)
	m.release(greeting("hello") + agentWith("desk", "greet"))
	shop := m.through(m.As(ask[struct{ Key string }](m, `mutation { createKey(application: "shop", role: APP) { key } }`).Key))
	const start, open = `mutation { startRun(input: {agent: %q}) { id } }`, `mutation { openChannels(application: "shop", channels: [%s]) { channels } }`
	require.Equal(t, []any{"hello", "hello"}, []any{shop.says("desk"), shop.says("desk@prod")})
	for _, reference := range []string{"desk@dev", "desk@test", "desk@1"} {
		shop.refuses(fault.Forbidden, "plinth key channels shop", start, reference)
	}
	m.as("dev", "DEVELOPER").refuses(fault.Forbidden, "key:write", open, `"dev"`)
	m.refuses(fault.Invalid, "no channel", open, `"staging"`)
	ask[any](m, open, `"test"`)
	require.Equal(t, "hello", shop.says("desk@test"))
	shop.refuses(fault.Forbidden, "dev", start, "desk@dev")
	ask[any](m, open, ``)
	shop.refuses(fault.Forbidden, "test", start, "desk@test")
}

func TestReleasesStayWithinTheirTenantAndRoles(t *testing.T) {
	m := newTeam(t)
	shipped := m.release(greeting("hello") + agentWith("desk", "greet"))
	schedule := ask[struct{ ID string }](m, `mutation { setSchedule(input: {every: "1h"}) { id } }`).ID
	stranger, viewer, app := m.through(m.NewTenant("other")), m.as("wall", "VIEWER"), m.as("shop", "APP")
	for operation, id := range map[string]string{
		`{ review(id: %q) { id } }`: shipped.ID, `{ suite(id: %q) { id } }`: shipped.Gate.ID, `{ versions(subject: %q) { id } }`: "Skill/greet",
		`{ rollbackPreview(subject: %q) { affectedAgents } }`: "Skill/greet", `{ runAsCase(id: %q) { name } }`: app.run("desk", "hi").ID,
	} {
		stranger.refuses(fault.NotFound, "there is no", operation, id)
		app.refuses(fault.Forbidden, "permission", operation, id)
		ask[any](viewer, operation, id)
	}
	for operation, id := range map[string]string{
		`approveReview(id: %q) { id }`: shipped.ID, `rejectReview(id: %q) { id }`: shipped.ID, `promote(reviewID: %q) { id }`: shipped.ID,
		`shipReview(id: %q) { id }`: shipped.ID, `rerunGate(id: %q) { id }`: shipped.ID, `commentOnReview(id: %q, text: "x") { id }`: shipped.ID,
		`startBacktest(reviewID: %q) { id }`: shipped.ID, `rerunSuite(id: %q) { id }`: shipped.Gate.ID, `deleteSchedule(id: %q)`: schedule,
		`rollback(subject: %q) { affectedAgents }`: "Skill/greet", `startTests(subject: %q) { id }`: "Skill/greet", `submitReview(subjects: [%q]) { id }`: "Skill/greet",
	} {
		stranger.refuses(fault.NotFound, "there is no", "mutation { "+operation+" }", id)
		viewer.refuses(fault.Forbidden, "permission", "mutation { "+operation+" }", id)
	}
	for _, list := range []string{"reviews", "suites", "promotions", "schedules"} {
		require.Empty(t, ask[[]any](stranger, `{ %s { id } }`, list))
		require.NotEmpty(t, ask[[]any](viewer, `{ %s { id } }`, list))
		app.refuses(fault.Forbidden, "permission", `{ %s { id } }`, list)
	}
	require.Len(t, ask[[]any](m, `{ reviews(after: %q) { id } }`, shipped.ID), 1)
	require.Equal(t, []review{{ID: shipped.ID}}, ask[[]review](m, `{ reviews(subject: "agent/desk", statuses: [PROMOTED]) { id } }`))
}

func TestABackupsAnswerIsNoVerdictOnTheModelThatWasDown(t *testing.T) {
	m := newTeam(t)
	var primaryDown, backupDiffers atomic.Bool
	m.script(func(r scripted.Request) scripted.Reply {
		if r.Model != "chat-1" && primaryDown.Load() {
			return scripted.Reply{Status: http.StatusServiceUnavailable}
		}
		return scripted.Reply{Text: map[bool]string{false: "hello", true: "hi"}[backupDiffers.Load()]}
	})
	const routed = `
- {kind: Model, name: primary, provider: vendor, id: %s}
- {kind: ModelRoute, name: route, rules: [{models: [primary, chat]}]}
- {kind: Agent, name: desk, model: route, cases: [{name: greets, input: {message: hi}, expect: ['output == "hello"']}]}`
	m.release(fmt.Sprintf(routed, "old"))
	primaryDown.Store(true)
	require.Equal(t, "PASSED", m.test("Agent/desk").Status)

	untried := m.ship(fmt.Sprintf(routed, "new"))
	require.Equal(t, []string{"FAILED", "ERROR"}, []string{untried.Status, untried.Gate.Status})
	require.Contains(t, untried.Gate.Results[0].Candidate.Failures[0], "in place of the changed Model primary")

	backupDiffers.Store(true)
	require.Equal(t, "ERROR", m.test("Agent/desk@prod").Status)
}

func TestTheGateTriesAChangedBackupThatNoCaseReaches(t *testing.T) {
	m := newTeam(t)
	var backupCalls atomic.Int32
	m.script(func(r scripted.Request) scripted.Reply {
		if r.Model != "chat-1" {
			backupCalls.Add(1)
		}
		return scripted.Reply{Text: "hello", Status: map[string]int{"misspelt": http.StatusNotFound, "down": http.StatusServiceUnavailable}[r.Model]}
	})
	const routed = `
- {kind: Model, name: backup, provider: vendor, id: %s}
- {kind: ModelRoute, name: route, rules: [{models: [chat, backup]}]}
- {kind: Agent, name: desk, model: route, cases: [{name: one, input: {message: hi}}, {name: two, input: {message: hi}}]}`
	m.release(fmt.Sprintf(routed, "old"))
	m.release(fmt.Sprintf(routed, "new"))
	require.EqualValues(t, 1, backupCalls.Load())

	refused := m.ship(fmt.Sprintf(routed, "misspelt"))
	require.Equal(t, []string{"FAILED", "FAILED"}, []string{refused.Status, refused.Gate.Status})
	require.Contains(t, refused.Gate.Results[0].Candidate.Failures[0], "the changed Model backup fails a test call")
	require.Equal(t, "ERROR", m.ship(fmt.Sprintf(routed, "down")).Gate.Status)
}
