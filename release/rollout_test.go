package release_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/cli"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/gqlclient"
)

func TestTwoServersWithdrawAFailingCanaryOnce(t *testing.T) {
	first := newDesk(t)
	servers := []desk{first, first.another()}
	signer, err := standardwebhooks.NewWebhookRaw([]byte("a signing secret"))
	require.NoError(t, err)
	delivered := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if assert.NoError(t, err) && assert.NoError(t, signer.Verify(body, r.Header)) && bytes.Contains(body, []byte(`"rollout.rollback"`)) {
			delivered <- string(body)
		}
	}))
	defer hook.Close()
	first.Must(`mutation { setSecret(name: "hook", value: "a signing secret") { id } }`, nil, nil)
	id := first.canary(deskAgent(2), vars{"stages": []int{10}, "notify": vars{"url": hook.URL, "secret": "hook"}})
	require.Equal(t, "TRAFFIC", first.rollout(id).WaitingFor)
	first.eventually(func() bool { return servers[1].run(nil).RolloutID == id })

	began, failed := time.Now(), 0
	for n, outside := 0, 0; outside < len(servers); n++ {
		run := servers[n%2].run(vars{"user": strconv.Itoa(n), "input": vars{"failOn": 2}})
		require.Equal(t, run.Arm == "CANARY", run.Status == "FAILED")
		if outside++; run.RolloutID != "" {
			outside = 0
		}
		if run.Arm == "CANARY" {
			failed++
		}
		require.LessOrEqual(t, failed, 30)
	}
	t.Logf("withdrawn after %d canary runs and %s", failed, time.Since(began))

	ended := servers[1].rollout(id)
	require.Equal(t, "ROLLED_BACK", ended.Status)
	require.Contains(t, ended.Explanation, "had a failed run")
	require.Len(t, ended.WorstRuns, 3)
	require.Equal(t, "ROLLED_BACK", first.reviewStatus(ended.ReviewID))
	require.True(t, fault.Is(first.promote(ended.ReviewID), fault.Conflict))
	require.Contains(t, <-delivered, ended.Explanation)
	var log struct {
		AuditEntries struct {
			Edges []struct {
				Node struct {
					Actor  string
					Detail struct{ Text string }
				}
			}
		}
	}
	first.Must(`{ auditEntries(where: {action: "rollout.rollback"}) { edges { node { actor detail } } } }`, nil, &log)
	require.Len(t, log.AuditEntries.Edges, 1)
	require.Equal(t, "system", log.AuditEntries.Edges[0].Node.Actor)
	require.Equal(t, ended.Explanation, log.AuditEntries.Edges[0].Node.Detail.Text)
}

func TestAGoodCanaryRampsUpAcrossARestartAndIsPromoted(t *testing.T) {
	d := newDesk(t)
	id := d.canary(deskAgent(2), vars{"stages": []int{10, 50}, "stageUnits": 3, "promoteUnits": 6, "stageSeconds": 0})
	early := usersOf(id, 10, true, 3)
	require.NoError(t, d.steer("pause", id))
	require.JSONEq(t, "1", string(d.run(vars{"user": usersOf(id, 50, false, 1)[0]}).Output))
	for _, user := range early {
		require.JSONEq(t, "2", string(d.run(vars{"user": user}).Output))
	}
	require.Equal(t, 10, d.until(id, hasScored(4)).Share, "a pause holds the stage")
	require.NoError(t, d.steer("resume", id))
	d.run(vars{"user": early[0]})
	d.Stop()

	d = d.another()
	d.until(id, func(r rolloutView) bool { return r.Share == 50 })
	require.Equal(t, "CANARY", d.run(vars{"user": early[0]}).Arm)
	require.Equal(t, "UNITS", d.until(id, hasScored(6)).WaitingFor, "a user counts once")
	for _, user := range usersOf(id, 50, true, 6) {
		d.run(vars{"user": user})
	}
	ended := d.until(id, hasStatus("PROMOTED"))
	var timeline []string
	for _, event := range ended.Events {
		timeline = append(timeline, event.Kind)
	}
	require.Equal(t, []string{"STARTED", "PAUSED", "RESUMED", "ADVANCED", "PROMOTED"}, timeline)
	require.Equal(t, ended.Comparison.Canary.Runs, ended.History[len(ended.History)-1].Canary.Runs)
	d.eventually(func() bool { return d.run(nil).RolloutID == "" })
	require.JSONEq(t, "2", string(d.run(nil).Output))

	d.Must(`mutation { rollback(subject: "Agent/desk") { affectedAgents } }`, nil, nil)
	require.JSONEq(t, "1", string(d.run(nil).Output))
}

func TestACanaryThatRefusesProductionsInputsIsCaught(t *testing.T) {
	d := newDesk(t)
	strict := strings.Replace(deskAgent(2), "graph:\n", "graph:\n  inputSchema: {type: object, additionalProperties: false}\n", 1)
	id := d.canary(strict, vars{"stages": []int{10}})
	require.NoError(t, d.steer("pause", id))
	for _, user := range usersOf(id, 10, true, 6) {
		d.run(vars{"user": user, "input": vars{"message": "hello"}})
	}
	d.until(id, hasStatus("ROLLED_BACK"))
}

func TestARolloutKeepsOtherChangesAway(t *testing.T) {
	d := newDesk(t)
	ten := vars{"stages": []int{10}}
	other := strings.Replace(deskAgent(1), "name: desk", "name: other", 1)
	unrelated := d.approved(other)
	_, err := d.tryCanary(unrelated, ten)
	require.ErrorContains(t, err, "nothing to compare")

	d.release(deskAgent(2))
	id := d.canary(deskAgent(3), ten)
	own := d.rollout(id).ReviewID
	_, err = d.tryCanary(own, ten)
	require.ErrorContains(t, err, "is in a canary")
	require.ErrorContains(t, d.promote(own), "is in a canary")
	later := d.approved(deskAgent(4))
	require.ErrorContains(t, d.promote(later), "is in a canary")
	require.NoError(t, d.promote(unrelated))
	require.Equal(t, "RUNNING", d.rollout(id).Status)

	require.NoError(t, d.steer("abort", id))
	for _, verb := range []string{"pause", "resume", "advance", "promote", "abort"} {
		require.ErrorContains(t, d.steer(verb, id), "rolled back already")
	}

	id = d.canary(deskAgent(5), ten)
	d.Must(`mutation($id: ID!) { rejectReview(id: $id) { id } }`, vars{"id": d.rollout(id).ReviewID}, nil)
	require.Contains(t, d.rollout(id).Explanation, "no longer approved")
}

func TestARollbackTakesBackTheCanaryFirst(t *testing.T) {
	d := newDesk(t)
	d.release(deskAgent(2))
	id := d.canary(deskAgent(3), vars{"stages": []int{10}})
	user := vars{"user": usersOf(id, 10, true, 1)[0]}
	waiting := d.run(vars{"user": user["user"], "input": vars{"approval": true}})

	_, preview, _ := d.command("rollback Agent/desk --dry-run")
	require.Contains(t, preview, "This would withdraw the canary "+id)
	require.Equal(t, "RUNNING", d.rollout(id).Status)
	code, printed, stderr := d.command("rollback Agent/desk --cancel-waiting")
	require.Zero(t, code, stderr)
	require.Contains(t, printed, "Withdrew the canary "+id+" of Agent/desk")
	require.Contains(t, printed, "Canceled: "+waiting.ID)
	require.Contains(t, d.rollout(id).Explanation, "rollback of Agent/desk")
	require.JSONEq(t, "2", string(d.run(user).Output))
	require.Equal(t, "PENDING", d.shipAlone(deskAgent(3)))

	late := d.Do(`mutation($id: ID!) { rollback(subject: "Agent/desk", rolloutID: $id) { affectedAgents } }`, vars{"id": id}, nil)
	require.True(t, fault.Is(late, fault.Conflict), "whoever meant the canary must not undo a promotion")
	require.JSONEq(t, "2", string(d.run(user).Output))
	_, printed, _ = d.command("rollback Agent/desk")
	require.Contains(t, printed, "Undid the promotion")
	require.JSONEq(t, "1", string(d.run(user).Output))
}

func TestARollbackWithdrawsTheCanaryThatRestsOnIt(t *testing.T) {
	d := newDesk(t)
	const helper = "{kind: Graph, name: helper, nodes: {a: {steps: [{set: %d}]}}}"
	const front = "{kind: Agent, name: front, description: v%d, cases: [{name: runs}], graph: {nodes: {a: {steps: [{call: {graph: helper}}]}}}}"
	require.Equal(t, "PROMOTED", d.shipAlone(fmt.Sprintf("["+helper+", "+front+"]", 1, 1)))
	require.Equal(t, "PROMOTED", d.shipAlone(fmt.Sprintf(helper, 2)))
	id := d.canary(fmt.Sprintf(front, 2), vars{"stages": []int{10}})

	_, printed, _ := d.command("rollback Graph/helper")
	require.Regexp(t, "Withdrew the canary "+id+` of Agent/front.*\nUndid the promotion(.|\n)*Graph/helper +2 +1`, printed)
	require.Equal(t, "ROLLED_BACK", d.reviewStatus(d.rollout(id).ReviewID))
	require.Equal(t, "PENDING", d.shipAlone(fmt.Sprintf(front, 2)))
}

// shipAlone gives the status at which a lone author's ship stops.
func (d desk) shipAlone(yaml string) string {
	return team{Server: d.Server, t: d.t}.ship(yaml).Status
}

func TestRolloutsKeepToTheirTenantAndItsRoles(t *testing.T) {
	d := newDesk(t)
	review := d.approved(deskAgent(2))
	stranger, viewer := d.on(d.NewTenant("other")), d.on(d.NewKey("wall", "VIEWER"))
	app, developer := d.on(d.NewKey("shop", "APP")), d.on(d.NewKey("ci", "DEVELOPER"))
	stranger.release(deskAgent(1))
	half := vars{"stages": []int{50}}
	hooked := vars{"stages": []int{50}, "notify": vars{"url": d.URL, "secret": "none"}}
	for _, c := range []struct {
		caller desk
		policy vars
		code   string
	}{
		{stranger, half, fault.NotFound}, {viewer, half, fault.Forbidden}, {developer, hooked, fault.Forbidden},
		{d, hooked, fault.Invalid}, {d, vars{"stages": []int{51}}, fault.Invalid},
	} {
		_, err := c.caller.tryCanary(review, c.policy)
		require.True(t, fault.Is(err, c.code), err)
	}
	id, err := developer.tryCanary(review, half)
	require.NoError(t, err)

	user := vars{"user": usersOf(id, 50, true, 1)[0]}
	require.Empty(t, stranger.run(user).RolloutID)
	for _, verb := range []string{"pause", "resume", "advance", "promote", "abort"} {
		require.True(t, fault.Is(stranger.steer(verb, id), fault.NotFound))
		require.True(t, fault.Is(viewer.steer(verb, id), fault.Forbidden))
	}
	require.Equal(t, "RUNNING", viewer.rollout(id).Status)
	require.True(t, fault.Is(app.Do(`{ rollouts { id } }`, nil, nil), fault.Forbidden))
	var listed struct{ Rollouts []any }
	stranger.Must(`{ rollouts { id } }`, nil, &listed)
	require.Empty(t, listed.Rollouts)
	for _, err := range gqlclient.Subscribe[any](t.Context(), stranger.Client, `subscription($id: ID!) { rolloutMetrics(id: $id) { id } }`, vars{"id": id}) {
		require.True(t, fault.Is(err, fault.NotFound))
	}

	own, foreign := app.run(user), d.run(user)
	require.NoError(t, app.rate(own.ID, 1))
	require.True(t, fault.Is(app.rate(own.ID, 5), fault.Invalid))
	require.True(t, fault.Is(app.rate(foreign.ID, 0), fault.NotFound))
	require.True(t, fault.Is(stranger.rate(own.ID, 0), fault.NotFound))
	require.True(t, fault.Is(viewer.rate(own.ID, 0), fault.Forbidden))
}

func (d desk) command(line string) (code int, stdout, stderr string) {
	var out, errs bytes.Buffer
	env := map[string]string{"PLINTH_URL": d.URL, "PLINTH_API_KEY": d.Key, "PLINTH_DATA": d.t.TempDir()}
	code = cli.Run(d.t.Context(), cli.Env{Args: strings.Fields(line), Stdout: &out, Stderr: &errs, Getenv: func(name string) string { return env[name] }})
	return code, out.String(), errs.String()
}

func TestRolloutCommands(t *testing.T) {
	d := newDesk(t)
	review := d.approved(deskAgent(2))
	for line, message := range map[string]string{
		"rollout show Agent/desk":                         "has had no canary",
		"promote " + review + " --manual":                 "--manual needs --canary",
		"promote " + review + " --canary 60":              "from 1 to 50",
		"promote " + review + " --canary 5 --guard x":     `--guard takes failures, tool-errors, bad-ratings, slow-runs, costly-runs or validator-failures, not "x"`,
		"promote " + review + " --canary 5 --sticky-by x": "--sticky-by takes conversation, user or run",
	} {
		code, _, stderr := d.command(line)
		require.Equal(t, 1, code, line)
		require.Contains(t, stderr, message)
	}
	var printed struct {
		ID, Status string
		Share      int
	}
	expect := func(line, status string, share int) {
		t.Helper()
		code, stdout, stderr := d.command(line + " --json")
		require.Zero(t, code, stderr)
		require.NoError(t, json.Unmarshal([]byte(stdout), &printed))
		require.Equal(t, []any{status, share}, []any{printed.Status, printed.Share})
	}
	expect("promote "+review+" --canary 10,50 --manual --sticky-by user --guard failures,slow-runs --stage-units 1 --promote-units 1 --stage-time 0", "RUNNING", 10)
	expect("rollout pause Agent/desk", "PAUSED", 10)
	expect("rollout advance Agent/desk", "PAUSED", 50)
	expect("rollout resume "+printed.ID, "RUNNING", 50)
	d.run(vars{"user": usersOf(printed.ID, 50, false, 1)[0]})
	d.run(vars{"user": usersOf(printed.ID, 50, true, 1)[0], "conversation": "c"})
	require.Equal(t, "PERSON", d.until(printed.ID, hasScored(2)).WaitingFor)
	_, shown, _ := d.command("rollout show agent/desk")
	require.Contains(t, shown, "1.0 of 40")
	require.Contains(t, shown, "waits for a person")
	expect("rollout promote Agent/desk", "PROMOTED", 100)
	expect("rollout show Agent/desk --watch", "PROMOTED", 100)

	expect("promote "+d.approved(deskAgent(3))+" --canary 50", "RUNNING", 50)
	watched := make(chan []any)
	go func() {
		code, stdout, _ := d.command("rollout show Agent/desk --watch")
		watched <- []any{code, strings.Contains(stdout, "Aborted by hand")}
	}()
	expect("rollout abort Agent/desk", "ROLLED_BACK", 0)
	require.Equal(t, []any{1, true}, <-watched)
}
