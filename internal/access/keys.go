package access

import (
	"context"
	"slices"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/apikey"
	"github.com/plinth/plinth/ent/application"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/names"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
)

const (
	keyPrefix  = "plk_"
	hintLength = 4

	maxKeyAgents = 100
)

var isAgentName = names.Rule(`^[\pL\pM\pN_.:-]+$`, 64)

// NewKey is the only sight of a key's text.
type NewKey struct{ ID, Key string }

// ByKey authenticates an API key.
func (s *Service) ByKey(ctx context.Context, key string) (*Principal, error) {
	if isBrowserToken(key) {
		return s.byBrowserToken(ctx, key)
	}
	return s.authenticate(ctx, s.keys, digest(key))
}

// KeyRequest describes a key to make.
type KeyRequest struct {
	Application string
	Role        Role
	// Agents, if any, are all that the key may use. They need not exist yet.
	Agents    []string
	ExpiresAt *time.Time
}

func (r KeyRequest) check() error {
	switch {
	case r.Application == ConsoleApplication:
		return fault.New(fault.Invalid, "the application %q is reserved for members: choose another name", r.Application)
	case len(r.Agents) > 0 && r.Role != App:
		return fault.New(fault.Invalid, "only a key with the app role can be scoped to agents")
	case len(r.Agents) > maxKeyAgents:
		return fault.New(fault.LimitExceeded, "a key can be scoped to at most %d agents", maxKeyAgents)
	case r.ExpiresAt != nil && !r.ExpiresAt.After(time.Now()):
		return fault.New(fault.Invalid, "the key would have expired already, at %s", r.ExpiresAt.Format(time.RFC3339))
	}
	for _, agent := range r.Agents {
		if !isAgentName(agent) {
			return fault.New(fault.Invalid, "%.80q is not an agent's name: give it without @VERSION", agent)
		}
	}
	return nil
}

// CreateKey makes a key, and its application if that is new.
func (s *Service) CreateKey(ctx context.Context, request KeyRequest) (created *NewKey, err error) {
	err = s.change(ctx, Key, func(tx *store.Tx) error {
		if err := request.check(); err != nil {
			return err
		}
		created, err = createKey(ctx, tx, request, keyPrefix+newToken(), nil)
		return err
	})
	return created, err
}

// RevokeKey ends a key for good, given its ID or, as after a leak, its text. Revoking it again changes nothing.
func (s *Service) RevokeKey(ctx context.Context, reference string) (key *ent.APIKey, err error) {
	err = s.change(ctx, Key, func(tx *store.Tx) error {
		key, err = tx.Ent.APIKey.Query().Where(apikey.Or(apikey.ID(jsonx.Clean(reference)), apikey.Hash(digest(reference)))).Only(ctx)
		if ent.IsNotFound(err) { // the reference may be another tenant's key, so it is not repeated
			return fault.New(fault.NotFound, "this tenant has no such key: give its ID from `plinth key list`, or the key itself")
		}
		if err != nil || key.RevokedAt != nil {
			return err
		}
		if key.AccountID != "" {
			if err := protectOperator(ctx, tx, key.AccountID); err != nil {
				return err
			}
		}
		if key, err = key.Update().SetRevokedAt(time.Now()).Save(ctx); err != nil {
			return err
		}
		if err := tx.Notify(ctx, keyTopic, key.Hash); err != nil {
			return err
		}
		return audit.Record(ctx, tx, "key.revoke", "Key/"+key.ID, nil)
	})
	return key, err
}

func createKey(ctx context.Context, tx *store.Tx, request KeyRequest, text string, accountID *string) (*NewKey, error) {
	if err := checkName("an application", request.Application); err != nil {
		return nil, err
	}
	app, err := tx.Ent.Application.Query().Where(application.Name(request.Application)).Only(ctx)
	if ent.IsNotFound(err) {
		app, err = tx.Ent.Application.Create().SetName(request.Application).Save(ctx)
	}
	if err != nil {
		return nil, err
	}
	hint := ""
	if accountID == nil { // a person may have chosen a short key
		hint = text[len(text)-hintLength:]
	}
	agents := append([]string{}, slices.Compact(slices.Sorted(slices.Values(request.Agents)))...)
	key, err := tx.Ent.APIKey.Create().SetApplication(app).SetNillableAccountID(accountID).SetRole(request.Role).
		SetAgents(agents).SetNillableExpiresAt(request.ExpiresAt).SetHash(digest(text)).SetHint(hint).Save(ctx)
	if err != nil {
		return nil, err
	}
	detail := map[string]any{"application": app.Name, "role": key.Role}
	if len(agents) > 0 {
		detail["agents"] = agents
	}
	if key.ExpiresAt != nil {
		detail["expiresAt"] = key.ExpiresAt.UTC()
	}
	return &NewKey{ID: key.ID, Key: text}, audit.Record(ctx, tx, "key.create", "Key/"+key.ID, detail)
}

func (s *Service) loadKey(ctx context.Context, hash string) (credential, error) {
	key, err := s.db.Ent.APIKey.Query().Where(apikey.Hash(hash), apikey.RevokedAtIsNil()).WithApplication().Only(tenancy.All(ctx))
	if err != nil {
		return credential{}, unauthenticatedIfMissing(err)
	}
	if app := key.Edges.Application; app.Disabled {
		return credential{}, fault.New(fault.Unauthenticated, "the application %s is disabled: an admin can enable it with `plinth application enable %[1]s`", app.Name)
	}
	p := &Principal{TenantID: key.TenantID, ApplicationID: key.ApplicationID, Name: key.Edges.Application.Name, Role: key.Role, Agents: key.Agents, Channels: key.Edges.Application.Channels}
	if key.AccountID != "" {
		if p, err = memberPrincipal(ctx, s.db.Ent, key.TenantID, key.AccountID); err != nil {
			return credential{}, err
		}
	}
	p.KeyID = key.ID
	return credential{p, key.ExpiresAt}, nil
}

func unauthenticatedIfMissing(err error) error {
	if ent.IsNotFound(err) {
		return ErrUnauthenticated
	}
	return err
}
