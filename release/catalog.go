// Package release stores definitions as immutable versions, points channels at
// them, and tells the engine which versions a run uses. Its Pipeline tests,
// reviews, promotes and rolls them back.
package release

import (
	"context"
	"database/sql"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/bus"
	"github.com/plinth/plinth/internal/script"
	"github.com/plinth/plinth/internal/secrets"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
	"github.com/plinth/plinth/spec"
	"github.com/plinth/plinth/tools"
)

// The channels. Dev always points at a definition's newest version.
const (
	Dev  = "dev"
	Test = "test"
	Prod = "prod"
)

// Topic carries the ID of a tenant whose definitions or channels changed.
const Topic = "definitions"

const (
	cachedReleases = 1024
	cachedVersions = 8192
)

// Catalog holds every tenant's definitions. It implements engine.Resolver.
type Catalog struct {
	// Tools must be set before use. It is not an argument of New because the registry needs the catalog too.
	Tools *tools.Registry
	// Scripts must be set before JavaScript is applied.
	Scripts *script.Pool
	// Functions names the Go functions that code steps may call.
	Functions []string
	// Registered names the rest of what the team registered in Go, as in spec.Environment.
	Registered map[string][]string
	// Permit, if set, may refuse a definition that an apply would create or change.
	Permit func(ctx context.Context, tenantID string, definition spec.Definition) error

	db        *store.DB
	secrets   *secrets.Store
	snapshots *bus.Cache[*snapshot]
	// releases and versions outlive snapshots, so that a change recompiles only what it touches.
	releases *lru.Cache[releaseKey, *resolved]
	versions *lru.Cache[string, spec.Definition]

	listings    singleflight.Group
	listedAgain sync.Map // tenant/server → time.Time before which it is not tried again
}

var _ engine.Resolver = (*Catalog)(nil)

// snapshot is one tenant's definitions at one moment.
type snapshot struct {
	records
	current  *spec.Set
	resolved sync.Map // reference or overlay → *resolved
	lent     sync.Map // spec.Key → versionSet
}

// New makes a Catalog that loads each tenant's definitions when they are first needed.
func New(db *store.DB, vault *secrets.Store) *Catalog {
	c := &Catalog{db: db, secrets: vault}
	c.snapshots = bus.NewCache(db.Bus, Topic, c.loadSnapshot)
	c.releases, _ = lru.New[releaseKey, *resolved](cachedReleases) // fails only on a size below one
	c.versions, _ = lru.New[string, spec.Definition](cachedVersions)
	return c
}

// Current returns the newest definitions with their live fields, from memory.
// It includes archived ones, since a run may still pin them.
func (c *Catalog) Current(ctx context.Context, tenantID string) (*spec.Set, error) {
	loaded, err := c.snapshots.Get(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	return loaded.current, nil
}

func (c *Catalog) loadSnapshot(ctx context.Context, tenantID string) (*snapshot, error) {
	stored, err := c.read(tenancy.With(ctx, tenantID))
	if err != nil {
		return nil, err
	}
	current := stored.documents(func(*record) bool { return true }).Set()
	current.Archived, current.ReleasedServers = map[spec.Key]bool{}, map[string]*spec.ToolServer{}
	for key, r := range stored {
		current.Archived[key] = r.Archived
		if key.Kind == spec.KindToolServer && r.on(Prod) != nil {
			released, err := c.versioned(key.Kind, r.on(Prod))
			if err != nil {
				return nil, err
			}
			current.ReleasedServers[key.Name] = released.(*spec.ToolServer)
		}
	}
	return &snapshot{records: stored, current: current}, nil
}

// read sees each apply whole or not at all, although it takes several queries.
func (c *Catalog) read(ctx context.Context) (records, error) {
	tx, err := c.db.Ent.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	return readRecords(ctx, tx.Client())
}

// change gives one writer at a time the tenant's definitions as they are.
func (c *Catalog) change(ctx context.Context, write func(*store.Tx, records) error) error {
	tenantID, _ := tenancy.From(ctx)
	return c.db.Tx(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, Topic+"/"+tenantID); err != nil {
			return err
		}
		stored, err := readRecords(ctx, tx.Ent)
		if err != nil {
			return err
		}
		return write(tx, stored)
	})
}

// versioned returns a version's definition, which has no live fields.
func (c *Catalog) versioned(kind spec.Kind, stored *ent.Version) (spec.Definition, error) {
	if known, found := c.versions.Get(stored.ID); found {
		return known, nil
	}
	definition, err := decode(kind, stored.Content)
	if skill, isSkill := definition.(*spec.Skill); isSkill {
		skill.Number = stored.Number
	}
	if err == nil {
		c.versions.Add(stored.ID, definition)
	}
	return definition, err
}
