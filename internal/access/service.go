package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/internal/bus"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/names"
	"github.com/plinth/plinth/internal/store"
)

// TenantTopic carries the ID of a tenant whose settings changed.
const TenantTopic = "tenant"

// These carry the hash of a credential that changed.
const (
	keyTopic     = "key"
	sessionTopic = "session"
)

// Service authenticates callers from memory, and manages who they can be.
type Service struct {
	db       *store.DB
	keys     *bus.Cache[credential]
	sessions *bus.Cache[credential]
	tenants  *bus.Cache[*ent.Tenant]
	tokens   *lru.Cache[string, *storedToken]
}

// credential is a key or a session.
type credential struct {
	principal *Principal
	expiresAt *time.Time
}

func (s *Service) authenticate(ctx context.Context, known *bus.Cache[credential], hash string) (*Principal, error) {
	found, err := known.Get(ctx, hash)
	if err != nil {
		return nil, err
	}
	if found.expiresAt != nil && time.Now().After(*found.expiresAt) {
		return nil, ErrUnauthenticated
	}
	home, err := s.Tenant(ctx, found.principal.TenantID)
	if err != nil {
		return nil, err
	}
	if err := admit(home, found.principal); err != nil {
		return nil, err
	}
	return found.principal, nil
}

// New makes a Service.
func New(db *store.DB) *Service {
	s := &Service{db: db, tenants: bus.NewCache(db.Bus, TenantTopic, db.Ent.Tenant.Get)}
	s.keys = bus.NewCache(db.Bus, keyTopic, s.loadKey)
	s.sessions = bus.NewCache(db.Bus, sessionTopic, s.loadSession)
	s.tokens, _ = lru.New[string, *storedToken](cachedTokens) // fails only on a size below one
	return s
}

func newToken() string { return strings.ToLower(rand.Text()) }

// digest is what is stored of a key or token. Those are random, so no slow hash is needed.
func digest(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

var isValidName = names.Rule(`^[\pL\pN][\pL\pN_.-]*$`, 63)

func checkName(of, name string) error {
	if !isValidName(name) {
		return fault.New(fault.Invalid, "%.80q is not a valid name for %s: use up to 63 letters, digits, dots, dashes and underscores, beginning with a letter or digit", name, of)
	}
	return nil
}

// change runs a transaction for a caller who may write the object.
func (s *Service) change(ctx context.Context, object string, do func(tx *store.Tx) error) error {
	if err := Require(ctx, object, Write); err != nil {
		return err
	}
	return s.exclusively(ctx, do)
}

// exclusively runs changes to access one at a time. They are rare, and each
// decides by rows that another could be writing.
func (s *Service) exclusively(ctx context.Context, do func(tx *store.Tx) error) error {
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		if err := tx.Lock(ctx, "access"); err != nil {
			return err
		}
		return do(tx)
	})
}
