package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/plinth/plinth/ent/secret"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/knowledge/parse"
	"github.com/plinth/plinth/spec"
)

// Request is files to apply to the caller's tenant.
type Request struct {
	Files []spec.File
	// Vars is an object with the values of {var: NAME}.
	Vars json.RawMessage
	// Prune archives what the files lack, unless production uses it.
	Prune bool
	// Commit and CommitAuthor, an email address, are recorded with each new version.
	Commit, CommitAuthor string

	// edited, if set, is the version that the files were made from, which must still be the newest.
	edited *Document
}

const maxOriginBytes = 254

// Result holds errors or changes, never both. Warnings come with either.
type Result struct {
	Problems []spec.Problem
	Changes  []*Change
}

// OK reports whether the files were free of errors.
func (r *Result) OK() bool { return !spec.Problems(r.Problems).Failed() }

// attempt is one request on its way through Apply or Diff.
type attempt struct {
	*Catalog
	tenantID string
	bundle   *spec.Bundle
	prune    bool
	env      spec.Environment
	warnings spec.Problems
}

// Diff tells what Apply would do, and changes nothing.
func (c *Catalog) Diff(ctx context.Context, request Request) (*Result, error) {
	a, err := c.begin(ctx, request, access.Read)
	if err != nil {
		return nil, err
	}
	stored, err := c.read(ctx)
	if err != nil {
		return nil, err
	}
	result, err := a.review(stored)
	if err != nil || !result.OK() {
		return result, err
	}
	// An endpoint that no admin has applied yet is not contacted.
	servers := serversOf(result.Changes, func(change *Change) bool { return len(change.LiveFields) == 0 })
	if len(servers) == 0 {
		return result, nil
	}
	a.list(ctx, servers)
	return a.review(stored)
}

// Apply makes a version of each definition that changed, moves dev to it and
// sets live fields, all in one transaction.
func (c *Catalog) Apply(ctx context.Context, request Request) (result *Result, err error) {
	a, err := c.begin(ctx, request, access.Write)
	if err != nil {
		return nil, err
	}
	// ifAllowed runs write on a plan that is valid, permitted and current.
	ifAllowed := func(write func(*store.Tx, []*Change) error) error {
		return c.change(ctx, func(tx *store.Tx, stored records) error {
			if from := request.edited; from != nil && stored[from.definition.Key()].channels[Dev].Number != from.Version {
				return fault.New(fault.Conflict, "%s was changed at the same moment, so nothing was applied; try again", from.definition.Key())
			}
			if result, err = a.review(stored); err != nil || !result.OK() {
				return err
			}
			if err := authorize(ctx, result.Changes); err != nil {
				return err
			}
			if err := a.permit(ctx, result.Changes); err != nil {
				return err
			}
			return write(tx, result.Changes)
		})
	}

	// Listing is slow and needs the servers' secrets, so it comes between two transactions.
	var bindings map[string]string
	if len(a.bundle.Definitions.Set().ToolServers) > 0 {
		var servers []*spec.ToolServer
		if err := ifAllowed(func(tx *store.Tx, changes []*Change) (err error) {
			servers = serversOf(changes, func(*Change) bool { return true })
			bindings, err = c.bindSecrets(ctx, tx, changes, spec.KindToolServer)
			return err
		}); err != nil {
			return nil, err
		}
		if !result.OK() {
			return result, nil
		}
		a.list(ctx, servers)
	}
	if err := ifAllowed(func(tx *store.Tx, changes []*Change) error {
		for _, change := range changes {
			change.origin = origin{jsonx.Clean(request.Commit), strings.ToLower(strings.TrimSpace(jsonx.Clean(request.CommitAuthor)))}
			if err := writeChange(ctx, tx, change); err != nil {
				return err
			}
		}
		_, err := c.bindSecrets(ctx, tx, changes, spec.KindProvider)
		return err
	}); err != nil || !result.OK() {
		return result, errors.Join(err, c.unbindSecrets(context.WithoutCancel(ctx), bindings))
	}
	result.Problems = append(result.Problems, a.withheldSecrets(ctx, result.Changes)...)
	return result, nil
}

func (c *Catalog) begin(ctx context.Context, request Request, action string) (*attempt, error) {
	if err := access.Require(ctx, access.Definition, action); err != nil {
		return nil, err
	}
	var vars map[string]any
	if len(request.Vars) > 0 && jsonx.Unmarshal(request.Vars, &vars) != nil {
		return nil, fault.New(fault.Invalid, "vars must be an object")
	}
	if max(len(request.Commit), len(request.CommitAuthor)) > maxOriginBytes {
		return nil, fault.New(fault.Invalid, "commit and commitAuthor have at most %d bytes", maxOriginBytes)
	}
	tenantID := access.From(ctx).TenantID
	granted, err := c.Tools.Granted(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	borrowed, err := c.borrowable(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	names, err := c.db.Ent.Secret.Query().Order(secret.ByName()).Select(secret.FieldName).Strings(ctx)
	if err != nil {
		return nil, err
	}
	return &attempt{
		Catalog: c, tenantID: tenantID, bundle: spec.Load(request.Files, vars), prune: request.Prune,
		env: spec.Environment{
			Builtins: c.Tools.Builtins(), Granted: granted, Borrowed: borrowed, Secrets: append([]string{}, names...),
			Functions: append([]string{}, c.Functions...), Registered: c.Registered, CheckBind: checkBind, CheckParsers: parse.CheckChains,
			CheckScript: c.Scripts.SyntaxCheck(ctx),
		},
	}, nil
}

// review validates the files against what is stored, and plans the changes.
func (a *attempt) review(stored records) (_ *Result, err error) {
	env := a.env
	if env.Applied = stored.documents((*record).active); a.prune {
		if env.Applied, err = a.usedInProduction(stored, a.bundle.Definitions); err != nil {
			return nil, err
		}
	}
	result := &Result{Problems: append(a.bundle.Validate(env), a.warnings...)}
	if result.OK() {
		result.Changes, err = plan(stored, a.bundle.Definitions, env.Applied, a.prune)
	}
	if problems := a.checkPins(stored, result.Changes); problems != nil {
		return &Result{Problems: append(result.Problems, problems...)}, err
	}
	return result, err
}

// checkPins finds each NAME@N whose skill will have no such version.
func (a *attempt) checkPins(stored records, changes []*Change) (problems []spec.Problem) {
	newest := map[spec.Key]int{}
	for key, r := range stored {
		newest[key] = r.channels[Dev].Number
	}
	for _, change := range changes {
		newest[change.key()] = change.Version
	}
	for _, change := range changes {
		for _, used := range spec.Uses(change.after) {
			if skill := unpinned(used); pinnedNumber(used) > newest[skill] {
				problem := a.bundle.Warning(change.key(), fmt.Sprintf("pins %s, but the newest version of %s is %d", used.Name, skill.Name, newest[skill]))
				problem.Warning = false
				problems = append(problems, problem)
			}
		}
	}
	return problems
}

func (a *attempt) permit(ctx context.Context, changes []*Change) error {
	for _, change := range changes {
		if a.Permit == nil || change.Action != Create && change.Action != Update {
			continue
		}
		err := a.Permit(ctx, a.tenantID, change.after)
		if refusal := fault.As(err); refusal != nil {
			return fault.New(refusal.Code, "nothing was applied:\n%s: %s", change.key(), refusal.Message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
