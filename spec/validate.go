package spec

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/plinth/plinth/internal/suggest"
)

// Environment is what a bundle's names may refer to besides its own definitions.
type Environment struct {
	// Applied holds the definitions that stay in force; the bundle's replace them.
	Applied Definitions
	// Builtins names the built-in tools, like time.now.
	Builtins []string
	// Granted holds the tool servers that other tenants share, by namespace.
	Granted map[string]*ToolServer
	// Borrowed holds the agents, skills and graphs that other tenants share. The tenant's own hide them.
	Borrowed Definitions
	// Secrets names the secrets that are set. With nil, no secret is checked.
	Secrets []string
	// Functions names the registered Go functions. With nil, none is checked.
	Functions []string
	// Registered names the rest of what is registered in Go, by GoProtocol, GoRouting and GoContext. With nil, none is checked.
	Registered map[string][]string
	// CheckBind, if set, checks that a tool has the parameters which its bind names.
	CheckBind func(tool DiscoveredTool, names []string) error
	// CheckParsers, if set, checks a KnowledgeBase's parsers.
	CheckParsers func(chains map[string][]string) error
	// CheckScript, if set, checks the syntax of a JavaScript function body.
	CheckScript func(body string) error
}

// Validate returns every problem of the bundle, and those that it would cause in applied definitions.
func (b *Bundle) Validate(env Environment) Problems {
	all := Definitions{}
	maps.Copy(all, env.Applied)
	maps.Copy(all, b.Definitions)
	v := newValidator(env, all, b)
	v.report = &report{problems: slices.Clone(b.loading.problems), errors: b.loading.errors, stopped: b.loading.stopped}
	for _, key := range b.Definitions.Keys() {
		v.definition(key)
	}
	v.cycles()
	problems := v.problems
	if !problems.Failed() {
		problems = append(problems, b.breakages(v)...)
	}
	return problems.sorted()
}

// breakages leaves out what was wrong already, such as a tool that its server
// dropped: that must not stop every other change.
func (b *Bundle) breakages(after *validator) (broken Problems) {
	var before *validator
	for _, key := range b.dependents(after.Applied) {
		if len(broken) >= maxProblems {
			break
		}
		for _, problem := range after.alone(key) {
			if before == nil {
				before = newValidator(after.Environment, after.Applied, &Bundle{})
			}
			known := func(old Problem) bool {
				return !old.Warning && old.Subject == problem.Subject && old.Path == problem.Path
			}
			if !problem.Warning && !slices.ContainsFunc(before.alone(key), known) {
				problem.Message += " (this definition is applied, and the change would break it)"
				broken = append(broken, problem)
			}
		}
	}
	return broken
}

// dependents lists the applied definitions that reach one of the bundle's.
func (b *Bundle) dependents(applied Definitions) []Key {
	usedBy := map[Key][]Key{}
	for key, definition := range applied {
		if b.Definitions[key] == nil {
			for _, used := range Uses(definition) {
				usedBy[used] = append(usedBy[used], key)
			}
		}
	}
	found := Definitions{}
	for queue := b.Definitions.Keys(); len(queue) > 0; queue = queue[1:] {
		for _, user := range usedBy[queue[0]] {
			if found[user] == nil {
				found[user], queue = applied[user], append(queue, user)
			}
		}
	}
	return found.Keys()
}

type validator struct {
	*report
	Environment
	bundle *Bundle
	all    Definitions
	set    *Set
	// replies remembers which flows stream to the caller.
	replies map[*Flow]bool
}

func newValidator(env Environment, all Definitions, bundle *Bundle) *validator {
	if len(env.Borrowed) > 0 {
		own := all
		all = maps.Clone(env.Borrowed)
		maps.Copy(all, own)
	}
	return &validator{Environment: env, bundle: bundle, all: all, set: all.Set(), replies: map[*Flow]bool{}}
}

func (v *validator) alone(key Key) Problems {
	v.report = &report{}
	v.definition(key)
	return v.problems
}

func (v *validator) placeOf(key Key) *place {
	if at := v.bundle.places[key]; at != nil {
		return at
	}
	return &place{subject: key.String(), value: &value{}}
}

func (v *validator) definition(key Key) {
	at := v.placeOf(key)
	switch definition := v.all[key].(type) {
	case *Provider:
		v.provider(at, definition)
	case *Model:
		v.model(at, definition)
	case *ModelRoute:
		v.route(at, definition)
	case *ToolServer:
		v.toolServer(at, definition)
	case *KnowledgeBase:
		v.knowledgeBase(at, definition)
	case *Skill:
		v.skill(at, definition)
	case *Graph:
		v.flow(at, &definition.Flow)
	case *Agent:
		v.agent(at, definition)
	}
}

// refer reports a name that is no definition of any of the kinds.
func (v *validator) refer(at *place, name string, kinds ...Kind) {
	if v.bundle.incomplete || v.full() || slices.ContainsFunc(kinds, func(kind Kind) bool { return v.all[Key{kind, name}] != nil }) {
		return
	}
	var valid, what []string
	for _, kind := range kinds {
		what = append(what, string(kind))
	}
	for key := range v.all {
		if slices.Contains(kinds, key.Kind) {
			valid = append(valid, key.Name)
		}
	}
	v.unknown(at, strings.Join(what, " or "), name, valid)
}

func (v *validator) secret(at *place, name string) {
	if v.Secrets != nil && name != "" && !slices.Contains(v.Secrets, name) {
		v.errorf(at, "the secret %.100q is not set (`plinth secret set %.100s` sets it)%s", name, name, suggest.Guess(name, v.Secrets))
	}
}

// credential checks a value that may be a secret, and warns of one that should be.
func (v *validator) credential(at *place, name string, text Text) {
	v.secret(at.field("secret"), text.Secret)
	name = strings.ToLower(name)
	sensitive := slices.ContainsFunc([]string{"authorization", "key", "token", "secret", "password"}, func(ending string) bool { return strings.HasSuffix(name, ending) })
	if sensitive && text.Literal != "" && !strings.Contains(text.Literal, "${{") {
		v.warnf(at, "every member can read a value written here; use {secret: NAME} for a credential")
	}
}

func (v *validator) script(at *place, body string) {
	if body == "" || v.CheckScript == nil || v.full() {
		return
	}
	if err := v.CheckScript(body); err != nil {
		v.errorf(at, "%v", err)
	}
}

func (v *validator) url(at *place, address string) {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		v.errorf(at, "expected an http or https URL, got %.100q", address)
	case parsed.User != nil:
		v.errorf(at, "a URL must not hold credentials")
	}
}

// cycles finds graphs and agents that reach themselves, by calls or as tools.
func (v *validator) cycles() {
	findCycles(v.bundle.Definitions.Keys(), func(key Key) []Key { return Uses(v.all[key]) }, func(cycle []Key) {
		names := make([]string, len(cycle))
		for i, key := range cycle {
			names[i] = key.String()
		}
		if inFiles := slices.IndexFunc(cycle, func(key Key) bool { return v.bundle.places[key] != nil }); inFiles >= 0 {
			v.errorf(v.placeOf(cycle[inFiles]), "these call one another in a cycle: %.1000s", strings.Join(names, " → "))
		}
	})
}

// findCycles calls found with paths that end where they began, at most maxProblems times.
func findCycles[T comparable](roots []T, edges func(T) []T, found func(cycle []T)) {
	var path []T
	var visit func(T)
	onPath, done, count := map[T]int{}, map[T]bool{}, 0
	visit = func(current T) {
		if start, again := onPath[current]; again {
			if count++; count <= maxProblems {
				found(append(slices.Clone(path[start:]), current))
			}
			return
		}
		if done[current] {
			return
		}
		onPath[current], path = len(path), append(path, current)
		for _, next := range edges(current) {
			visit(next)
		}
		delete(onPath, current)
		done[current], path = true, path[:len(path)-1]
	}
	for _, root := range roots {
		visit(root)
	}
}
