package tools

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/plinth/plinth/internal/expr"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/spec"
	"github.com/plinth/plinth/tools/mcpclient"
)

const (
	sessionPerRun = "run"

	defaultTimeout  = 30 * time.Second
	defaultRPM      = 6000
	defaultFailures = 5
	defaultCooldown = 30 * time.Second

	// minCredentialLength keeps ordinary short values, such as v=2, readable in errors.
	minCredentialLength = 8
)

// endpoint is a server's live settings, compiled.
type endpoint struct {
	*spec.ToolServer
	owner  string
	policy spec.ToolPolicy // with the defaults filled in
	// identity is equal for endpoints that can use the same connection.
	identity    string
	destination string
	secretNames []string
	runHeaders  map[string]*expr.Program
}

func newEndpoint(owner string, server *spec.ToolServer) (*endpoint, error) {
	e := &endpoint{
		ToolServer:  server,
		owner:       owner,
		policy:      withDefaults(server.Policy),
		identity:    jsonx.Text([]any{owner, server.Transport, server.URL, server.Headers, server.Command, server.Args, server.Env, server.Session}),
		destination: server.Destination(),
		runHeaders:  map[string]*expr.Program{},
	}
	for _, texts := range []map[string]spec.Text{server.Headers, server.Env} {
		for _, name := range sortedKeys(texts) {
			if secret := texts[name].Secret; secret != "" {
				e.secretNames = append(e.secretNames, secret)
			}
		}
	}
	for name, text := range server.Headers {
		if strings.Contains(text.Literal, "${{") {
			program, err := expr.CompileIdentity(text.Literal)
			if err != nil {
				return nil, err
			}
			e.runHeaders[name] = program
		}
	}
	return e, nil
}

func withDefaults(policy spec.ToolPolicy) spec.ToolPolicy {
	return spec.ToolPolicy{
		Timeout: cmp.Or(policy.Timeout, spec.Duration(defaultTimeout)),
		RPM:     cmp.Or(policy.RPM, defaultRPM),
		Breaker: spec.Breaker{
			Failures: cmp.Or(policy.Breaker.Failures, defaultFailures),
			Cooldown: cmp.Or(policy.Breaker.Cooldown, spec.Duration(defaultCooldown)),
		},
	}
}

// setupTimeout bounds connecting and listing, which go on after a call has given up on them.
func (e *endpoint) setupTimeout() time.Duration {
	if e.Transport == mcpclient.Stdio {
		return 2 * time.Minute // a child may first have to install itself
	}
	return max(15*time.Second, time.Duration(e.Policy.Timeout))
}

// reveal reads the secrets of secretNames, as they are now.
func (r *Registry) reveal(ctx context.Context, e *endpoint) ([]string, error) {
	values := make([]string, len(e.secretNames))
	for i, name := range e.secretNames {
		var err error
		if values[i], err = r.config.Secrets.Reveal(ctx, e.owner, name, e.destination); fault.As(err) != nil {
			return nil, fault.New(CodeAuth, "%v", err)
		} else if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// target leaves out the headers that come from a run.
func (e *endpoint) target(revealed []string) mcpclient.Target {
	fill := func(text spec.Text) string {
		if text.Secret == "" {
			return text.Literal
		}
		return text.Prefix + revealed[slices.Index(e.secretNames, text.Secret)]
	}
	target := mcpclient.Target{Transport: e.Transport, URL: e.URL, Header: http.Header{}, Command: e.Command, Args: e.Args}
	for name, text := range e.Headers {
		if e.runHeaders[name] == nil {
			target.Header.Set(name, fill(text))
		}
	}
	for name, text := range e.Env {
		target.Env = append(target.Env, name+"="+fill(text))
	}
	return target
}

func (e *endpoint) headerOf(scope *Scope) (http.Header, error) {
	if len(e.runHeaders) == 0 {
		return nil, nil
	}
	header, variables := http.Header{}, scope.variables()
	for name, program := range e.runHeaders {
		value, err := program.Text(variables)
		if err != nil {
			return nil, fault.New(expr.ErrorCode, "the header %s of %s: %v", name, e.Name, err)
		}
		// HTTP drops outer spaces, which would turn " ann" into the user "ann".
		if !httpguts.ValidHeaderFieldValue(value) || value != strings.TrimSpace(value) {
			return nil, fault.New(fault.Invalid, "the header %s of %s cannot carry control characters or outer spaces", name, e.Name)
		}
		header.Set(name, value)
	}
	return header, nil
}

// literalCredentials lists what may be a credential written into the definition itself.
func (e *endpoint) literalCredentials() []string {
	var values []string
	if address, err := url.Parse(e.URL); err == nil {
		password, _ := address.User.Password()
		values = append(values, address.RawQuery, password)
		for _, given := range address.Query() {
			values = append(values, given...)
		}
	}
	for _, text := range e.Headers {
		values = append(values, strings.Fields(text.Literal)...)
	}
	return slices.DeleteFunc(values, func(value string) bool { return len(value) < minCredentialLength })
}
