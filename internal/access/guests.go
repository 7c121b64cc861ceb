package access

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
)

const (
	browserTokenPrefix = "plb_"
	maxTokenSeconds    = 24 * 60 * 60
	maxGuestBytes      = 256
	maxClaimsBytes     = 16 << 10
	cachedTokens       = 20_000
)

// Guest is the end user whose browser holds a token. It can only narrow what its key may do.
type Guest struct {
	User string
	// Agent is a reference such as support or support@dev.
	Agent  string
	Claims json.RawMessage
}

// BrowserTokenInput asks for a token.
type BrowserTokenInput struct {
	Guest
	ExpiresIn int
}

// BrowserToken is the only sight of a token's text.
type BrowserToken struct {
	Token     string
	ExpiresAt time.Time
}

// storedToken never changes, so it needs no invalidation: its key is looked up at each use.
type storedToken struct {
	guest     Guest
	keyHash   string
	expiresAt time.Time
}

// ActingFor gives the user that a request is for. A guest can name only itself.
func (p *Principal) ActingFor(user string) (string, error) {
	if p.Guest == nil {
		return user, nil
	}
	if user != "" && user != p.Guest.User {
		return "", fault.New(fault.Forbidden, "this token is for another user")
	}
	return p.Guest.User, nil
}

// CreateBrowserToken makes a token that ends when it expires, or when the calling key does.
// It refuses one that mayStart would not let run its agent.
func (s *Service) CreateBrowserToken(ctx context.Context, input BrowserTokenInput, mayStart func(ctx context.Context, agent string) error) (*BrowserToken, error) {
	if err := Require(ctx, Run, Start); err != nil {
		return nil, err
	}
	caller := From(ctx)
	if caller.AccountID != "" || caller.Guest != nil {
		return nil, fault.New(fault.Forbidden, "a browser token is made with an application's key: get one with `plinth key create APP --role app`")
	}
	claims, err := input.check()
	if err != nil {
		return nil, err
	}
	if err := mayStart(With(ctx, caller.asGuest(&input.Guest)), input.Agent); err != nil {
		return nil, err
	}
	created := &BrowserToken{browserTokenPrefix + newToken(), time.Now().Add(time.Duration(input.ExpiresIn) * time.Second).Truncate(time.Microsecond)}
	_, err = s.db.Pool.Exec(ctx, `
		WITH expired AS (
			DELETE FROM browser_tokens WHERE hash IN (
				SELECT hash FROM browser_tokens WHERE tenant_id = $2 AND expires_at < now() LIMIT 100 FOR UPDATE SKIP LOCKED))
		INSERT INTO browser_tokens (hash, tenant_id, key_id, agent, end_user, claims, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		digest(created.Token), caller.TenantID, caller.KeyID, input.Agent, input.User, claims, created.ExpiresAt)
	return created, err
}

func (input BrowserTokenInput) check() (claims []byte, err error) {
	for name, text := range map[string]string{"user": input.User, "agent": input.Agent} {
		if text == "" || len(text) > maxGuestBytes || jsonx.Clean(text) != text {
			return nil, fault.New(fault.Invalid, "%s must be text of 1 to %d bytes, with no NUL", name, maxGuestBytes)
		}
	}
	if input.ExpiresIn < 1 || input.ExpiresIn > maxTokenSeconds {
		return nil, fault.New(fault.Invalid, "expiresIn must be from 1 to %d seconds", maxTokenSeconds)
	}
	var object map[string]any
	if len(input.Claims) > maxClaimsBytes || jsonx.Unmarshal([]byte(cmp.Or(string(input.Claims), "{}")), &object) != nil {
		return nil, fault.New(fault.Invalid, "claims must be an object of at most %d bytes", maxClaimsBytes)
	}
	return jsonx.Marshal(object)
}

func (s *Service) byBrowserToken(ctx context.Context, text string) (*Principal, error) {
	hash := digest(text)
	token, known := s.tokens.Get(hash)
	if !known {
		token = &storedToken{}
		err := s.db.Pool.QueryRow(ctx, `
			SELECT t.end_user, t.agent, t.claims, k.hash, t.expires_at FROM browser_tokens t JOIN api_keys k ON k.id = t.key_id WHERE t.hash = $1`, hash).
			Scan(&token.guest.User, &token.guest.Agent, &token.guest.Claims, &token.keyHash, &token.expiresAt)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil, ErrUnauthenticated
		} else if err != nil {
			return nil, err
		}
		s.tokens.Add(hash, token)
	}
	if time.Now().After(token.expiresAt) {
		return nil, ErrUnauthenticated
	}
	key, err := s.authenticate(ctx, s.keys, token.keyHash)
	if err != nil {
		return nil, err
	}
	return key.asGuest(&token.guest), nil
}

func (p *Principal) asGuest(guest *Guest) *Principal {
	narrowed := *p
	narrowed.Role, narrowed.Guest = App, guest
	return &narrowed
}

func isBrowserToken(text string) bool { return strings.HasPrefix(text, browserTokenPrefix) }
