package gateway_test

import (
	"regexp"
	"time"
)

// This file says who may do what, apart from the server's own policy. isolation_test.go holds the schema to it.

// audience is a set of callers.
type audience uint

const (
	admin audience = 1 << iota
	developer
	reviewer
	viewer
	operator
	app
	guest // a browser token
	stranger
	builder // makes the fixtures, so that no one who is tried is an author

	admins     = admin | operator
	developers = admins | developer
	reviewers  = admins | reviewer
	doers      = developers | reviewer
	members    = doers | viewer
	callers    = doers | app | guest
	readers    = members | app | guest
)

func (a audience) String() string {
	return map[audience]string{
		admin: "admin", developer: "developer", reviewer: "reviewer", viewer: "viewer", operator: "operator",
		app: "app", guest: "guest", stranger: "stranger", builder: "builder",
	}[a]
}

// rule says who may use a field, and gives arguments with which the first of them succeeds.
// " | " separates several sets of arguments. A $name is a value from kept or fresh.
type rule struct {
	who       audience
	arguments string
}

const files = `input: {files: [{path: "a.yaml", content: "{kind: Agent, name: $new, graph: {nodes: {a: {steps: [{set: 1}]}}}, cases: [{name: runs}]}"}]}`

var (
	yesterday = `"` + time.Now().AddDate(0, 0, -1).Format(time.RFC3339) + `"`
	usage     = `input: {from: ` + yesterday + `, `
)

var queries = map[string]rule{
	"me":           {members | app, ``},
	"node":         {members | app, `id: "$run"`},
	"nodes":        {members | app, `ids: ["$run", "$application"]`},
	"applications": {members | app, ``},
	"tenants":      {operator, ``},
	"masterKey":    {operator, ``},
	"members":      {members, ``},
	"groupRoles":   {members, `tenant: "$tenant"`},
	"keys":         {admins, ``},
	"secrets":      {developers, ``},
	"auditEntries": {reviewers, ``},
	"auditCSV":     {reviewers, ``},

	"run":           {readers, `id: "$run" | id: "$heldRun"`},
	"runs":          {readers, ``},
	"conversations": {readers, ``},
	"waits":         {members | app, ``},
	"calls":         {members, ``},
	"callFailures":  {members, `from: ` + yesterday},
	"span":          {members, `id: "$span"`},
	"agentGraph":    {members, `agent: "$agent"`},

	"definitions":    {members, ``},
	"diff":           {members, files},
	"export":         {members, ` | kind: "Agent", name: "$agent"`},
	"modelOverview":  {members, ``},
	"modelSwitches":  {members, ``},
	"toolNamespaces": {members, ``},
	"toolNamespace":  {members, `name: "$tools"`},
	"toolGrants":     {members, ``},

	"knowledgeBases":  {members, ``},
	"knowledgeBase":   {members, `name: "$base"`},
	"documents":       {members, `knowledgeBase: "$base"`},
	"document":        {members, `knowledgeBase: "$base", name: "$document"`},
	"searchKnowledge": {members, `input: {knowledgeBase: "$base", query: "parcels", previews: true}`},

	"versions":        {members, `subject: "Agent/$agent"`},
	"suite":           {members, `id: "$suite"`},
	"suites":          {members, ` | subject: "Agent/$agent"`},
	"review":          {members, `id: "$review"`},
	"reviews":         {members, ` | subject: "Agent/$agent"`},
	"promotions":      {members, ` | subject: "Agent/$agent"`},
	"rollbackPreview": {members, `subject: "Agent/$agent"`},
	"runAsCase":       {members, `id: "$run"`},
	"schedules":       {members, ``},
	"alerts":          {members, ``},
	"rollout":         {members, `id: "$keptRollout"`},
	"rollouts":        {members, ` | reviewID: "$rolloutReview"`},

	"limits":       {members, `tenant: "$tenant"`},
	"tenantPolicy": {members, `tenant: "$tenant"`},
	"sharedModels": {members, `tenant: "$tenant"`},
	"usage":        {members, usage + `groupBy: [APPLICATION, AGENT]} | ` + usage + `groupBy: [MODEL], agent: "$agent", application: "$shop"}`},
}

var mutations = map[string]rule{
	"signIn":     {stranger, ``},
	"redeemLink": {stranger, ``},
	"signOut":    {stranger, ``},

	"switchTenant":           {members, `tenant: "$tenant"`},
	"createTenant":           {operator, `name: "$new"`},
	"updateTenant":           {admins, `tenant: "$tenant", input: {timeZone: "Asia/Shanghai"}`},
	"addMember":              {admins, `tenant: "$tenant", email: "$new@example.com", role: VIEWER`},
	"setMemberRole":          {admins, `email: "$member", role: ADMIN`},
	"removeMember":           {admins, `email: "$member"`},
	"createLink":             {admins, `email: "$member"`},
	"setOperator":            {operator, `email: "$member", operator: true`},
	"setGroupRole":           {operator, `tenant: "$tenant", group: "$new", role: VIEWER`},
	"createKey":              {admins, `application: "$new"`},
	"revokeKey":              {admins, `id: "$key"`},
	"openChannels":           {admins, `application: "$shop", channels: ["dev"]`},
	"setApplicationDisabled": {admins, `application: "$shop", disabled: false`},
	"setSecret":              {admins, `name: "$new", value: "a value"`},
	"deleteSecret":           {admins, `name: "$secret"`},
	"rotateMasterKey":        {operator, ``},
	"createBrowserToken":     {app, `input: {agent: "$agent", user: "ada"}`},

	"startRun":         {callers, `input: {agent: "$agent", user: "ada", input: {message: "hi"}, attachments: ["$attachment"], wait: true}`},
	"uploadAttachment": {callers, `file: $image, user: "ada"`},
	"cancelRun":        {callers, `id: "$held"`},
	"answer":           {callers, `id: "$asking", text: "x"`},
	"approve":          {reviewers, `id: "$held" | id: "$approval"`},
	"reject":           {reviewers, `id: "$held"`},
	"settleOutcome":    {reviewers, `id: "$inDoubt", outcome: FAIL`},
	"replayRun":        {doers, `input: {runID: "$run"}`},

	"apply":            {developers, files},
	"testModel":        {doers, `name: "$model"`},
	"refreshTools":     {developers, `namespace: "$tools"`},
	"tryTool":          {developers, `input: {name: "$tools.text"}`},
	"requestToolGrant": {developers, `owner: "acme", namespace: "` + otherTag + `-tools"`},
	"decideToolGrant":  {admins, `id: "$request", approve: true`},
	"revokeToolGrant":  {admins, `id: "$grant"`},

	"addDocument":       {developers, `input: {knowledgeBase: "$base", name: "$new.md", text: "text"}`},
	"removeDocument":    {developers, `knowledgeBase: "$base", name: "$spareDocument"`},
	"restoreDocument":   {developers, `knowledgeBase: "$base", name: "$spareDocument", version: 1`},
	"evaluateKnowledge": {developers, `input: {knowledgeBase: "$base", name: "$new", corpus: $corpus, queries: $queries, qrels: $qrels}`},

	"startTests":      {doers, `subject: "Agent/$agent"`},
	"startBacktest":   {doers, `subject: "Agent/$revised" | reviewID: "$revision"`},
	"rerunSuite":      {doers, `id: "$hiddenSuite"`},
	"submitReview":    {developers, `subjects: ["Agent/$draft"]`},
	"rerunGate":       {doers, `id: "$pending"`},
	"commentOnReview": {doers, `id: "$review", text: "x"`},
	"approveReview":   {reviewers, `id: "$pending"`},
	"rejectReview":    {reviewers, `id: "$pending"`},
	"promote":         {doers, `reviewID: "$approved"`},
	"ship":            {developers, files},
	"shipReview":      {developers, `id: "$pending"`},
	"rollback":        {doers, `subject: "Agent/$released", promotionID: "$promotion" | subject: "Agent/$released", rolloutID: "$rollout"`},
	"addCase":         {developers, `runID: "$run"`},
	"setSchedule":     {doers, `input: {subject: "Agent/$agent", every: "24h"}`},
	"deleteSchedule":  {doers, `id: "$schedule"`},
	"dismissAlert":    {doers, `id: "$alert"`},

	"startRollout":   {doers, `reviewID: "$approvedRevision", policy: {stages: [10, 50]}`},
	"pauseRollout":   {doers, `id: "$rollout"`},
	"resumeRollout":  {doers, `id: "$paused"`},
	"advanceRollout": {doers, `id: "$rollout"`},
	"promoteRollout": {doers, `id: "$rollout"`},
	"abortRollout":   {doers, `id: "$rollout"`},
	"rateRun":        {callers, `id: "$run", score: 1`},

	"setLimit":        {admins, `tenant: "$tenant", input: {kind: TOKENS, application: "$shop", period: DAY, amount: 1e9}`},
	"removeLimit":     {admins, `tenant: "$tenant", id: "$limit"`},
	"setTenantPolicy": {admins, `tenant: "$tenant", input: {retentionDays: 30}`},
	"applyRetention":  {admins, `tenant: "$tenant"`},
	"shareModel":      {operator, `model: "$model", tenant: "$bystander"`},
	"unshareModel":    {operator, `model: "$sharedModel", tenant: "$bystander"`},
}

var subscriptions = map[string]rule{
	"runEvents":        {readers, `runID: "$run"`},
	"spans":            {members, ``},
	"documentProgress": {members, `knowledgeBase: "$base"`},
	"rolloutMetrics":   {members, `id: "$keptRollout"`},
	"suiteProgress":    {members, `id: "$suite"`},
}

// restrictedTypes are closed to some members, by whatever path.
var restrictedTypes = map[string]audience{"APIKey": admins, "Secret": developers, "AuditEntry": reviewers}

// openToApps is all that an application's key may select. Every other field must refuse it.
var openToApps = map[string]string{
	"Me":           "name role operator permissions tenant tenants",
	"Tenant":       "id name timeZone privateRanges disabled createdAt",
	"Application":  "id name channels disabled createdAt",
	"Version":      "id definitionID number hash createdAt",
	"Conversation": "id applicationID application user key summary createdAt runs",
	"Run": `id applicationID application agent versionID version channel user claims conversationID conversation idempotencyKey interactive origin
		replayOfID replay status input images output error citations createdAt endedAt inputTokens outputTokens cost waits waitingFor rating rolloutID arm`,
	"Wait":         "id runID run spanID kind message detail roles status expiresAt createdAt decidedAt decidedBy comment answer canDecide laterRuns",
	"RunEvent":     "type seq text spanID attempt offset status output error",
	"RunError":     "code message outcomeUnknown",
	"Passage":      "id knowledgeBase document version page headings text score metadata citation url images",
	"Attachment":   "id url mediaType size",
	"BrowserToken": "token expiresAt",
	"PageInfo":     "hasNextPage hasPreviousPage startCursor endCursor",
}

// emptyForApps may be selected, but is null. tryAppStream checks it.
const emptyForApps = "RunEvent.span"

// A recipe is a text, or a caller and an operation whose last string is the value.
// Those of kept are followed once for each tenant, and those of fresh for each rule. $new is a new name.
var kept = map[string]string{
	"agent": "$tag-agent", "model": "$tag-model", "tools": "$tag-tools", "base": "$tag-base", "shop": "$tag-shop",

	"tenant":        `admin: { me { tenant { name } } }`,
	"application":   `app: { applications { edges { node { id } } } }`,
	"document":      `builder: mutation { addDocument(input: {knowledgeBase: "$base", name: "$tag.md", text: "# $tag\n\nOf parcels.", metadata: {a: "$tag"}}) { document { name } } }`,
	"evaluation":    `builder: mutation { evaluateKnowledge(input: {knowledgeBase: "$base", name: "$tag", corpus: $corpus, queries: $queries, qrels: $qrels}) { id } }`,
	"attachment":    `app: mutation { uploadAttachment(file: $image, user: "ada") { id } }`,
	"run":           `app: mutation { startRun(input: {agent: "$agent", user: "ada", conversation: "$tag", input: {message: "search", after: "$document"}, wait: true}) { id } }`,
	"heldRun":       "$held",
	"span":          `admin: { run(id: "$run") { spans { id } } }`,
	"review":        `admin: { reviews(statuses: [PROMOTED]) { id } }`,
	"suite":         `admin: { review(id: "$review") { gate { id } } }`,
	"keptAlert":     "$alert",
	"keptPlan":      "$schedule",
	"keptLimit":     "$limit",
	"keptRollout":   "$rollout",
	"rolloutReview": `admin: { rollout(id: "$keptRollout") { reviewID } }`,
}

var fresh = map[string]string{
	"member": `builder: mutation { addMember(email: "$new@example.com", role: VIEWER) { member { account { email } } } }`,
	"key":    `builder: mutation { createKey(application: "$new") { id } }`,
	"secret": `builder: mutation { setSecret(name: "$new", value: "a value") { name } }`,

	"asking":   `app: mutation { startRun(input: {agent: "$tag-asker", wait: true}) { id } }`,
	"held":     `app: mutation { startRun(input: {agent: "$agent", user: "ada", input: {message: "orders.guarded"}, wait: true}) { id } }`,
	"approval": `app: { run(id: "$held") { waitingFor { id } } }`,
	"inDoubt":  `sql: UPDATE waits SET kind = 'OUTCOME' WHERE id = '$approval' RETURNING id`,

	"request": `sql: WITH asking AS (INSERT INTO tenants (id, name) VALUES ('ten_$new', '$new') RETURNING id)
		INSERT INTO tool_grants (id, tenant_id, consumer_id, namespace) SELECT 'grt_$new', TENANT, id, '$tools' FROM asking RETURNING id`,
	"grant": `builder: mutation { decideToolGrant(id: "$request", approve: true) { id } }`,

	"spareDocument": `builder: mutation { addDocument(input: {knowledgeBase: "$base", name: "$new.md", text: "text"}) { document { name } } }`,

	"draft":     `builder: mutation { apply(` + files + `) { changes { name } } }`,
	"pending":   `builder: mutation { submitReview(subjects: ["Agent/$draft"], wait: true) { id } }`,
	"approved":  `reviewer: mutation { approveReview(id: "$pending") { id } }`,
	"released":  `builder: mutation { promote(reviewID: "$approved") { items { name } } }`,
	"promotion": `builder: { promotions(subject: "Agent/$released") { id } }`,
	"revised": `builder: mutation { startRun(input: {agent: "$released", wait: true}) { id }
		apply(input: {files: [{path: "a.yaml", content: "{kind: Agent, name: $released, graph: {nodes: {a: {steps: [{set: 2}]}}}, cases: [{name: runs}]}"}]}) { changes { name } } }`,
	"revision":         `builder: mutation { submitReview(subjects: ["Agent/$revised"], wait: true) { id } }`,
	"approvedRevision": `reviewer: mutation { approveReview(id: "$revision") { id } }`,
	"rollout":          `builder: mutation { startRollout(reviewID: "$approvedRevision", policy: {stages: [10, 50]}) { id } }`,
	"paused":           `builder: mutation { pauseRollout(id: "$rollout") { id } }`,

	"limit":       `builder: mutation { setLimit(input: {kind: COST, period: MONTH, amount: 1e6}) { id } }`,
	"bystander":   `operator: mutation { createTenant(name: "$new") { tenant { name } } }`,
	"sharedModel": `operator: mutation { shareModel(model: "$model", tenant: "$bystander") { name } }`,

	"tested":      `builder: mutation { startTests(subject: "Agent/$draft", wait: true) { id } }`,
	"hiddenSuite": `sql: WITH hidden AS (UPDATE case_results SET status = 'ERROR' WHERE suite_id = '$tested') UPDATE suites SET status = 'ERROR' WHERE id = '$tested' RETURNING id`,
	"schedule":    `builder: mutation { setSchedule(input: {subject: "Agent/$tag-asker", every: "24h"}) { id } }`,
	"alert":       `sql: INSERT INTO alerts (id, tenant_id, kind, subject, message, suite_id, dismissed_by) VALUES ('alr_$new', TENANT, 'REGRESSION', '$new', '$tag', '$suite', '') RETURNING id`,
}

// uploads are the files that a placeholder of the same name sends.
var uploads = map[string]string{
	"image":   "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;",
	"corpus":  `{"_id": "d", "text": "parcels"}`,
	"queries": `{"_id": "q", "text": "parcels"}`,
	"qrels":   "query-id\tcorpus-id\tscore\nq\td\t1\n",
}

// changesByTheClock matches the tables that a refused operation is not blamed for.
var changesByTheClock = regexp.MustCompile(`^(rollouts|rollout_points|allowances|limits) `)
