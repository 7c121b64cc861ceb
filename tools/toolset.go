package tools

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/plinth/plinth/internal/expr"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/suggest"
	"github.com/plinth/plinth/spec"
	"github.com/plinth/plinth/tools/builtin"
	"github.com/plinth/plinth/tools/mcpclient"
	"github.com/plinth/plinth/tools/params"
)

// codeBadSchema marks a tool whose server describes it with an unusable schema.
const codeBadSchema = "TOOL_SCHEMA"

// toolSet is the tools of one namespace at one version, each compiled when first used.
type toolSet struct {
	described []spec.DiscoveredTool
	byName    map[string]func() (*Tool, error)
	all       func() ([]*Tool, error)
}

func emptyToolSet() *toolSet {
	set := &toolSet{byName: map[string]func() (*Tool, error){}}
	set.all = sync.OnceValues(func() ([]*Tool, error) {
		var usable []*Tool
		for _, name := range sortedKeys(set.byName) {
			// One bad schema must not take a server's other tools away.
			if tool, err := set.byName[name](); err == nil {
				usable = append(usable, tool)
			} else if !fault.Is(err, codeBadSchema) {
				return nil, err
			}
		}
		return usable, nil
	})
	return set
}

func (s *toolSet) add(namespace string, described spec.DiscoveredTool, compile func(name string) (*Tool, error)) {
	name := namespace + "." + described.Name
	s.described = append(s.described, described)
	s.byName[name] = sync.OnceValues(func() (*Tool, error) { return compile(name) })
}

func (s *toolSet) one(name string) ([]*Tool, error) {
	compile := s.byName[name]
	if compile == nil {
		return nil, fault.New(CodeNotFound, "there is no tool %q%s", name, suggest.Hint(name, sortedKeys(s.byName)))
	}
	tool, err := compile()
	return []*Tool{tool}, err
}

func (r *Registry) newToolSet(server *spec.ToolServer) *toolSet {
	set := emptyToolSet()
	for _, described := range server.Discovered {
		set.add(server.Name, described, func(name string) (*Tool, error) {
			settings := server.Tools[described.Name]
			tool, err := newTool(name, described.Description, described.InputSchema, settings.Bind)
			if err != nil {
				return nil, err
			}
			tool.registry, tool.namespace = r, server.Name
			tool.ReadOnly, tool.Idempotent = settings.ReadOnly, settings.Idempotent
			tool.Approval = described.Destructive && !settings.ReadOnly
			if settings.Approval != nil {
				tool.Approval = *settings.Approval
			}
			tool.remote = mcpclient.NewTool(described.Name, described.InputSchema, tool.ReadOnly || tool.Idempotent)
			return tool, nil
		})
	}
	return set
}

func (r *Registry) compileBuiltins() map[string]*toolSet {
	sets := map[string]*toolSet{}
	for _, local := range r.locals() {
		namespace, name, _ := strings.Cut(local.Name, ".")
		if sets[namespace] == nil {
			sets[namespace] = emptyToolSet()
		}
		described := spec.DiscoveredTool{Name: name, Description: local.Description, InputSchema: []byte(local.Schema)}
		sets[namespace].add(namespace, described, func(name string) (*Tool, error) {
			tool, err := Plain(name, described.Description, described.InputSchema)
			if err == nil {
				tool.registry, tool.local, tool.ReadOnly = r, &local, !local.Writes
				tool.Idempotent, tool.Approval = local.Idempotent, local.Approval
			}
			return tool, err
		})
	}
	return sets
}

// Builtins names the tools that run in process, such as time.now.
func (r *Registry) Builtins() []string {
	names := builtin.Names()
	for _, hosted := range r.config.Hosted {
		names = append(names, hosted.Name)
	}
	return names
}

// Plain makes a tool that flattens, repairs and validates, but has nothing to call.
func Plain(name, description string, schema []byte) (*Tool, error) {
	return newTool(name, description, schema, nil)
}

func newTool(name, description string, schema []byte, bind map[string]any) (*Tool, error) {
	compiled, err := params.Compile(schema, sortedKeys(bind))
	if _, unbound := errors.AsType[*params.BindError](err); unbound {
		return nil, fault.New(fault.Invalid, "%s: %v", name, err)
	}
	if err != nil {
		return nil, fault.New(codeBadSchema, "%s cannot be used: %v", name, err)
	}
	tool := &Tool{Name: name, Description: description, Parameters: compiled.Flat, params: compiled}
	if len(bind) > 0 {
		if tool.bind, err = expr.CompileIdentity(bind); err != nil {
			return nil, err
		}
	}
	return tool, nil
}

// visible gives the servers whose tools a tenant may use: its own, and those granted to it.
func (r *Registry) visible(ctx context.Context, tenantID string) (*spec.Set, error) {
	own, err := r.config.Current(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	servers, err := r.Granted(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	for name := range own.ToolServers {
		if server := active(own, name); server != nil {
			servers[name] = server
		}
	}
	return &spec.Set{ToolServers: servers}, nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
