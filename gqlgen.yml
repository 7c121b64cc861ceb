# `go generate ./graph` reads this. graph/ent.graphql comes from `go generate ./ent`.
schema:
  - graph/ent.graphql
  - graph/access.graphql
  - graph/browser.graphql
  - graph/definitions.graphql
  - graph/limits.graphql
  - graph/models.graphql
  - graph/knowledge.graphql
  - graph/releases.graphql
  - graph/rollouts.graphql
  - graph/overview.graphql
  - graph/runs.graphql
  - graph/tools.graphql

exec:
  layout: follow-schema
  dir: graph
  package: graph

resolver:
  layout: follow-schema
  dir: graph
  package: graph
  omit_template_comment: true

model:
  filename: graph/models.gen.go
  package: graph

autobind:
  - github.com/plinth/plinth/ent

omit_complexity: true
omit_getters: true
omit_root_models: true
omit_gqlgen_version_in_file_notice: true
skip_mod_tidy: true
skip_validation: true

models:
  ID:
    model: github.com/99designs/gqlgen/graphql.ID
  Int:
    model:
      - github.com/99designs/gqlgen/graphql.Int
      - github.com/99designs/gqlgen/graphql.Int64
  JSON:
    model: github.com/plinth/plinth/internal/gateway.JSON
  Node:
    model: github.com/plinth/plinth/ent.Noder

  # definitions.graphql
  ApplyInput:
    model: github.com/plinth/plinth/release.Request
  DefinitionFile:
    model: github.com/plinth/plinth/spec.File
  ApplyResult:
    model: github.com/plinth/plinth/release.Result
  DefinitionProblem:
    model: github.com/plinth/plinth/spec.Problem
  DefinitionAction:
    model: github.com/plinth/plinth/release.Action
  DefinitionChange:
    model: github.com/plinth/plinth/release.Change
  DefinitionDocument:
    model: github.com/plinth/plinth/release.Document
  SkillFile:
    model: github.com/plinth/plinth/spec.File

  # releases.graphql
  DefinitionVersion:
    model: github.com/plinth/plinth/release.Version
  SuitePurpose:
    model: github.com/plinth/plinth/ent/suite.Purpose
  Suite:
    model: github.com/plinth/plinth/release.Suite
  SuiteSummary:
    model: github.com/plinth/plinth/release.Summary
  CaseChange:
    model: github.com/plinth/plinth/ent/caseresult.Change
  CaseResult:
    model: github.com/plinth/plinth/release.CaseResult
  CaseOutcome:
    model: github.com/plinth/plinth/release.Outcome
  ReviewStatus:
    model: github.com/plinth/plinth/ent/review.Status
  Review:
    model: github.com/plinth/plinth/release.Review
  ApprovalRight:
    model: github.com/plinth/plinth/release.ApprovalRight
  ReviewItem:
    model: github.com/plinth/plinth/release.ReviewItem
  ReviewEventKind:
    model: github.com/plinth/plinth/ent/reviewevent.Kind
  Shipment:
    model: github.com/plinth/plinth/release.Shipment
  ProdMove:
    model: github.com/plinth/plinth/release.Move
  Promotion:
    model: github.com/plinth/plinth/release.Promotion
  Rollback:
    model: github.com/plinth/plinth/release.Rollback
  DependentPromotion:
    model: github.com/plinth/plinth/release.Dependent
  CaseDraft:
    model: github.com/plinth/plinth/release.CaseDraft
  ScheduleInput:
    model: github.com/plinth/plinth/release.ScheduleInput
  Schedule:
    model: github.com/plinth/plinth/release.Schedule
  AlertKind:
    model: github.com/plinth/plinth/ent/alert.Kind
  Verdict:
    model: github.com/99designs/gqlgen/graphql.String
  Comparison:
    model: github.com/99designs/gqlgen/graphql.String

  # access.graphql
  Role:
    model: github.com/plinth/plinth/internal/tenancy.Role
  Me:
    model: github.com/plinth/plinth/internal/access.Principal
  NewTenant:
    model: github.com/plinth/plinth/internal/access.NewTenant
  NewKey:
    model: github.com/plinth/plinth/internal/access.NewKey
  NewMember:
    model: github.com/plinth/plinth/internal/access.NewMember
  MasterKey:
    model: github.com/plinth/plinth/internal/secrets.KeyStatus
  AuditPage:
    model: github.com/plinth/plinth/internal/audit.Page
  Wait:
    model: github.com/plinth/plinth/ent.Wait
    fields:
      detail: {resolver: true}
  UpdateTenantInput:
    model: github.com/plinth/plinth/internal/access.UpdateTenantInput

  # browser.graphql
  BrowserTokenInput:
    model: github.com/plinth/plinth/internal/access.BrowserTokenInput
  BrowserToken:
    model: github.com/plinth/plinth/internal/access.BrowserToken
  Attachment:
    model: github.com/plinth/plinth/engine.Attachment

  # tools.graphql
  ToolSource:
    model: github.com/plinth/plinth/tools.Source
  ToolHealth:
    model: github.com/plinth/plinth/tools.Health
  ToolBreakerState:
    model: github.com/plinth/plinth/tools.BreakerState
  ToolGrantStatus:
    model: github.com/plinth/plinth/ent/toolgrant.Status
  ToolNamespace:
    model: github.com/plinth/plinth/tools.Namespace
  ToolPolicy:
    model: github.com/plinth/plinth/tools.Policy
  Tool:
    model: github.com/plinth/plinth/tools.Entry
  ToolFailure:
    model: github.com/plinth/plinth/tools.Failure
  ToolChange:
    model: github.com/plinth/plinth/tools.Change
  ToolDescription:
    model: github.com/plinth/plinth/spec.DiscoveredTool
  TryToolInput:
    model: github.com/plinth/plinth/tools.TryInput
  ToolAttempt:
    model: github.com/plinth/plinth/tools.Attempt
  ToolError:
    model: github.com/plinth/plinth/internal/fault.Error
  ToolGrant:
    model: github.com/plinth/plinth/tools.Grant

  # limits.graphql
  LimitKind:
    model: github.com/plinth/plinth/internal/limits.Kind
  LimitPeriod:
    model: github.com/plinth/plinth/internal/limits.Period
  Limit:
    model: github.com/plinth/plinth/internal/limits.Limit
  SetLimitInput:
    model: github.com/plinth/plinth/internal/limits.SetLimitInput
  TenantPolicy:
    model: github.com/plinth/plinth/internal/limits.Policy
  TenantPolicyInput:
    model: github.com/plinth/plinth/internal/limits.PolicyInput
  SharedModel:
    model: github.com/plinth/plinth/providers/sharing.Model
  CallFailure:
    model: github.com/plinth/plinth/internal/usage.Failure
  UsageDimension:
    model: github.com/plinth/plinth/internal/usage.Dimension
  UsageInterval:
    model: github.com/plinth/plinth/internal/usage.Interval
  UsageInput:
    model: github.com/plinth/plinth/internal/usage.Input
  UsageRow:
    model: github.com/plinth/plinth/internal/usage.Row

  # models.graphql
  ModelHealth:
    model: github.com/plinth/plinth/providers.Health
  ModelOverview:
    model: github.com/plinth/plinth/providers/monitor.Overview
  ProviderStatus:
    model: github.com/plinth/plinth/providers/monitor.ProviderStatus
  ModelStatus:
    model: github.com/plinth/plinth/providers/monitor.ModelStatus
  ModelUsage:
    model: github.com/plinth/plinth/providers/monitor.Usage
  RouteStatus:
    model: github.com/plinth/plinth/providers/monitor.RouteStatus
  RouteRuleStatus:
    model: github.com/plinth/plinth/providers/monitor.RouteRuleStatus
  ModelSwitch:
    model: github.com/plinth/plinth/providers/monitor.Switch
  ModelTest:
    model: github.com/plinth/plinth/providers/monitor.TestResult

  # knowledge.graphql
  KnowledgeBase:
    model: github.com/plinth/plinth/knowledge.Base
  VectorIndex:
    model: github.com/plinth/plinth/knowledge.VectorIndex
  StoredPassage:
    model: github.com/plinth/plinth/knowledge/index.Passage
  Passage:
    model: github.com/plinth/plinth/knowledge.Passage
  SearchStage:
    model: github.com/plinth/plinth/knowledge.Stage
  SearchCandidate:
    model: github.com/plinth/plinth/knowledge.Candidate
  SearchLeg:
    model: github.com/plinth/plinth/knowledge.Leg
  SearchResult:
    model: github.com/plinth/plinth/knowledge.Result
  SearchKnowledgeInput:
    model: github.com/plinth/plinth/knowledge.SearchInput
  EvaluationScore:
    model: github.com/plinth/plinth/knowledge.Score
  AddDocumentInput:
    model: github.com/plinth/plinth/graph.AddDocumentInput
  EvaluateKnowledgeInput:
    model: github.com/plinth/plinth/graph.EvaluateKnowledgeInput
  Evaluation:
    model: github.com/plinth/plinth/ent.Evaluation
    fields:
      scores: {resolver: true}

  # runs.graphql
  RunError:
    model: github.com/plinth/plinth/internal/fault.Error
  Span:
    model: github.com/plinth/plinth/engine.Span
  SpanKind:
    model: github.com/plinth/plinth/engine.SpanKind
  SpanStatus:
    model: github.com/plinth/plinth/engine.SpanStatus
  GraphNode:
    model: github.com/plinth/plinth/engine.GraphNode
  RunEvent:
    model: github.com/plinth/plinth/engine.RunEvent
  RunEventType:
    model: github.com/plinth/plinth/engine.RunEventType
  StartRunInput:
    model: github.com/plinth/plinth/engine.StartRunInput
  ReplayRunInput:
    model: github.com/plinth/plinth/engine.ReplayRunInput
  Outcome:
    model: github.com/plinth/plinth/engine.Outcome
  Run:
    model: github.com/plinth/plinth/ent.Run
    fields:
      graph: {resolver: true}

  # rollouts.graphql
  Rollout:
    model: github.com/plinth/plinth/release.Rollout
  RolloutStatus:
    model: github.com/plinth/plinth/ent/rollout.Status
  RolloutEvent:
    model: github.com/plinth/plinth/release.RolloutEvent
  RolloutEventKind:
    model: github.com/plinth/plinth/release.RolloutEventKind
  RolloutAbort:
    model: github.com/plinth/plinth/release.RolloutAbort
  RolloutBadRun:
    model: github.com/plinth/plinth/release.BadRun
  RolloutWebhookInput:
    model: github.com/plinth/plinth/spec.Webhook
  RolloutPolicyInput:
    model: github.com/plinth/plinth/release/canary.Request
  RolloutPolicy:
    model: github.com/plinth/plinth/release/canary.Policy
  RolloutProgress:
    model: github.com/plinth/plinth/release/canary.Progress
  RolloutWait:
    model: github.com/plinth/plinth/release/canary.Step
  RolloutComparison:
    model: github.com/plinth/plinth/release/canary.Comparison
  RolloutArm:
    model: github.com/plinth/plinth/release/canary.Arm
  RolloutEvidence:
    model: github.com/plinth/plinth/release/canary.Evidence
  Estimate:
    model: github.com/plinth/plinth/release/canary.Estimate
  StickyBy:
    model: github.com/plinth/plinth/release/canary.StickyBy
  GuardedMetric:
    model: github.com/plinth/plinth/release/canary.Metric
