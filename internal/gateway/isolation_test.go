package gateway_test

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/plinth/plinth"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/id"
)

var roots = []struct {
	keyword    string
	definition *ast.Definition
	rules      map[string]rule
}{{"query", schema.Query, queries}, {"subscription", schema.Subscription, subscriptions}, {"mutation", schema.Mutation, mutations}}

// roles are in the order in which they are tried.
var roles = []audience{app, guest, admin, developer, reviewer, viewer, operator}

func TestEveryFieldHasARule(t *testing.T) {
	t.Parallel()
	for _, root := range roots {
		for _, field := range root.definition.Fields {
			rule, found := root.rules[field.Name]
			if strings.HasPrefix(field.Name, "__") || !assert.True(t, found, "add a rule for the %s %s to rules_test.go", root.keyword, field.Name) {
				continue
			}
			for _, argument := range field.Arguments {
				for _, name := range references(argument.Name, argument.Type) {
					assert.Regexp(t, `\b`+name+`: \[?"\$`, rule.arguments, "the rule for %s must give %s a placeholder", field.Name, name)
				}
			}
		}
		for name := range root.rules {
			assert.NotNil(t, root.definition.Fields.ForName(name), "there is a rule for %s, but no such %s", name, root.keyword)
		}
	}
}

// sweep tries the schema on a world.
type sweep struct {
	*world
	// refused tells, by role and field, whether a field that the role may not read has been seen to refuse it.
	refused  map[string]bool
	requests int
}

// attempt is one field with one set of arguments.
type attempt struct {
	keyword string
	field   *ast.FieldDefinition
	rule
}

func attempts(keywords ...string) (all []attempt) {
	for _, root := range roots {
		for _, field := range root.definition.Fields {
			if found := root.rules[field.Name]; found.who&^stranger != 0 && slices.Contains(keywords, root.keyword) {
				for arguments := range strings.SplitSeq(found.arguments, " | ") {
					all = append(all, attempt{root.keyword, field, rule{found.who, arguments}})
				}
			}
		}
	}
	return all
}

func TestTheSchemaKeepsTenantsAndRolesApart(t *testing.T) {
	t.Parallel()
	s := &sweep{refused: map[string]bool{}, world: newWorld(t, func(config *plinth.Config) {
		config.KeepMasterKey = func(string) error { return nil }
	})}
	s.tryNodes()
	s.tryFilters()
	s.tryAppStream()
	for _, a := range attempts("query", "subscription", "mutation") {
		owned := s.owner.scope()
		arguments := owned.expand(a.arguments)
		s.settle()
		before := s.owner.digest()
		s.tryRefusedCallers(a, arguments)
		s.tryOtherTenant(a, owned)
		if a.keyword != "subscription" { // waiting for an event makes runs
			assert.Equal(t, before, s.owner.digest(), "%s changed rows for a caller who was refused", a.field.Name)
		}
		s.tryAllowedCallers(a, s.owner, arguments)
		if a.keyword != "mutation" {
			s.tryAllowedCallers(a, s.other, s.other.scope().expand(a.arguments))
		}
	}
	for field, refused := range s.refused {
		assert.True(t, refused, "%s was never refused: close it, or list it in openToApps", field)
	}
	t.Logf("%d queries, %d mutations and %d subscriptions, in %d requests", len(queries), len(mutations), len(subscriptions), s.requests)
}

func (s *sweep) ask(caller *client, a attempt, arguments, selection string) reply {
	s.requests++
	if arguments != "" {
		arguments = "(" + arguments + ")"
	}
	operation := a.keyword + " { " + a.field.Name + arguments + selection + " }"
	if a.keyword != "subscription" {
		return caller.operate(operation)
	}
	return caller.firstEvent(operation, func() {
		for _, n := range []*tenant{s.owner, s.other} {
			stirring := n.scope()
			stirring.expand("$asking")
			_, upload, _ := strings.Cut(fresh["spareDocument"], ": ") // sent as it is, since no one need wait for its job
			require.Empty(s.t, n.callers[builder].operate(stirring.expand(upload)).Errors)
		}
	})
}

func (a attempt) least() string {
	if schema.Types[a.field.Type.Name()].IsLeafType() {
		return ""
	}
	return " { __typename }"
}

func (s *sweep) tryRefusedCallers(a attempt, arguments string) {
	assert.Equal(s.t, fault.Unauthenticated, s.ask(newBrowser(s.t, s.server), a, arguments, a.least()).code(), "%s, with no credentials", a.field.Name)
	for _, role := range roles {
		if a.who&role == 0 {
			answer := s.ask(s.owner.callers[role], a, arguments, a.least())
			assert.Equal(s.t, fault.Forbidden, answer.code(), "%s, as %s: %.300s", a.field.Name, role, answer.body)
		}
	}
}

var placeholder = regexp.MustCompile(`\$(\w+)`)

// tryOtherTenant puts each of the owner's values, one at a time, among the other tenant's own.
func (s *sweep) tryOtherTenant(a attempt, owned scope) {
	own := s.other.scope()
	for _, match := range placeholder.FindAllStringSubmatch(a.arguments, -1) {
		name := match[1]
		if name == "new" || uploads[name] != "" {
			continue
		}
		with := func(value string) string {
			return os.Expand(a.arguments, func(other string) string {
				if other == name {
					return value
				}
				return own.value(other)
			})
		}
		for _, role := range roles {
			if caller := s.other.callers[role]; caller != nil && a.who&role != 0 {
				selection := selectionOf(role, a.field.Type.Name()).all
				s.requireAlike(a.field.Name+" with $"+name+", as "+role.String(), owned.value(name), func(value string) reply {
					return s.ask(caller, a, with(value), selection)
				})
			}
		}
	}
}

// requireAlike expects the same answer for the owner's name or ID as for one that no one has.
func (s *sweep) requireAlike(what, theirs string, ask func(value string) reply) {
	part, unknown := theirs, unknownTag
	if strings.Contains(theirs, ownerTag) {
		part = ownerTag
	} else if prefix, _, isID := strings.Cut(theirs, "_"); isID {
		unknown = id.New(prefix)
		unknown += theirs[min(len(unknown), len(theirs)):] // a span's ID has more
	}
	answer, expected := ask(theirs), ask(strings.ReplaceAll(theirs, part, unknown))
	assert.Equal(s.t, strings.ReplaceAll(expected.body, unknown, part), answer.body, what)
	assert.NotContains(s.t, []string{fault.Internal, "GRAPHQL_VALIDATION_FAILED"}, answer.code(), what)
}

func (s *sweep) tryAllowedCallers(a attempt, n *tenant, arguments string) {
	mustSucceed, answers := true, map[audience]string{}
	for _, role := range roles {
		caller := n.callers[role]
		if caller == nil || a.who&role == 0 {
			continue
		}
		selected := selectionOf(role, a.field.Type.Name())
		answer := s.ask(caller, a, arguments, selected.all)
		if answers[role] = answer.body; mustSucceed {
			assert.Empty(s.t, answer.Errors, "%s, as %s", a.field.Name, role)
		}
		// The first may have used the row up.
		assert.NotContains(s.t, []string{fault.Forbidden, fault.Unauthenticated, fault.Internal}, answer.code(), "%s, as %s: %.300s", a.field.Name, role, answer.body)
		mustSucceed = a.keyword != "mutation"
		s.probe(role, selected, func(probe string) (reply, bool) {
			if a.keyword == "mutation" {
				return reply{}, false
			}
			return s.ask(caller, a, arguments, probe), true
		})
	}
	if a.field.Name != "requestToolGrant" { // which is about the other tenant's tools
		s.requireOwn(a.field.Name, n, answers)
	}
}

// probe asks for each field that the role may not read, until one path has shown that it refuses.
func (s *sweep) probe(role audience, selected selection, ask func(probe string) (_ reply, asked bool)) {
	for _, field := range slices.Sorted(maps.Keys(selected.probes)) {
		if key := field + ", as " + role.String() + ","; !s.refused[key] && field != emptyForApps {
			answer, asked := ask(selected.probes[field])
			s.refused[key] = asked && answer.code() == fault.Forbidden
		}
	}
}

// requireOwn looks in answers for the other tenant's names and IDs, for secrets, and for what applications must not see.
func (s *sweep) requireOwn(what string, n *tenant, answers map[audience]string) {
	foreign := s.other
	if n == s.other {
		foreign = s.owner
	}
	ids := foreign.ids()
	for role, answer := range answers {
		forbidden := []string{foreign.tag, "MARKER"}
		if role&(app|guest) != 0 {
			forbidden = append(forbidden, confidential)
		}
		for _, text := range append(forbidden, ids...) {
			if at := strings.Index(answer, text); at >= 0 {
				s.t.Errorf("%s shows the %s %s: …%.300s", what, role, text, answer[max(at-150, 0):])
			}
		}
	}
}

func (s *sweep) tryAppStream() {
	events := s.owner.callers[app].with("Accept", "text/event-stream").
		post(`subscription { runEvents(runID: "` + s.owner.kept["run"] + `") { type span { id } } }`).body
	assert.Contains(s.t, events, `"type":"END"`)
	assert.NotContains(s.t, events, `"span":{`)
}

// tryNodes asks for one row of each kind by its ID.
func (s *sweep) tryNodes() {
	byPrefix, found := map[string]string{}, map[string]bool{}
	for _, rowID := range s.owner.ids() {
		byPrefix[id.Prefix(rowID)] = rowID
	}
	byPrefix["run"], byPrefix["app"], byPrefix["ten"] = s.owner.kept["run"], s.owner.kept["application"], s.owner.id
	node, nodes := attempt{keyword: "query", field: schema.Query.Fields.ForName("node")}, attempt{keyword: "query", field: schema.Query.Fields.ForName("nodes")}
	for _, rowID := range byPrefix {
		for _, role := range roles {
			if caller := s.other.callers[role]; caller != nil {
				s.requireAlike("node", rowID, func(value string) reply { return s.ask(caller, node, `id: "`+value+`"`, " { id }") })
				s.requireAlike("nodes", rowID, func(value string) reply {
					return s.ask(caller, nodes, `ids: ["`+value+`", "`+s.other.kept["run"]+`"]`, " { id }")
				})
			}
		}
		typed := s.ask(s.owner.callers[admin], node, `id: "`+rowID+`"`, " { __typename }")
		if typed.code() == fault.NotFound {
			continue
		}
		name, answers := lastText(s.t, typed.Data), map[audience]string{}
		found[name] = true
		for _, role := range []audience{admin, developer, reviewer, viewer, app} {
			selected := selectionOf(role, name)
			answer := s.ask(s.owner.callers[role], node, `id: "`+rowID+`"`, " { ... on "+name+selected.all+" }")
			if answers[role] = answer.body; !mayReadType(role, name) {
				assert.Equal(s.t, fault.Forbidden, answer.code(), "a %s, as %s", name, role)
			} else if role != app || answer.code() != fault.NotFound { // it may be another application's
				assert.Empty(s.t, answer.Errors, "a %s, as %s", name, role)
			}
		}
		s.requireOwn("a "+name, s.owner, answers)
	}
	for _, entity := range schema.PossibleTypes["Node"] {
		require.True(s.t, found[entity.Name] || entity.Name == "Tenant" || entity.Name == "Account", "add a recipe to kept that makes a %s", entity.Name)
	}
}
