package access

import (
	"context"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/account"
	"github.com/plinth/plinth/ent/member"
	"github.com/plinth/plinth/ent/signin"
	"github.com/plinth/plinth/internal/audit"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
)

// SessionLifetime is how long a sign-in lasts.
const SessionLifetime = 14 * 24 * time.Hour

var errWrongPassword = fault.New(fault.Unauthenticated, "the email address or the password is wrong")

// Session is a new sign-in.
type Session struct {
	Token     string
	Principal *Principal
}

// BySession authenticates a session's token.
func (s *Service) BySession(ctx context.Context, token string) (*Principal, error) {
	return s.authenticate(ctx, s.sessions, digest(token))
}

// SignIn opens a session in the account's first tenant. The client is its network address.
func (s *Service) SignIn(ctx context.Context, email, password, client string) (opened *Session, err error) {
	email = foldEmail(jsonx.Clean(email))
	if err := s.admitAttempt(ctx, email, client); err != nil {
		return nil, err
	}
	person, err := s.db.Ent.Account.Query().Where(account.Email(email)).Only(ctx)
	if ent.IsNotFound(err) {
		person = &ent.Account{}
	} else if err != nil {
		return nil, err
	}
	if matches, err := passwordMatches(ctx, password, person.PasswordHash); err != nil {
		return nil, err
	} else if !matches {
		return nil, errWrongPassword
	}
	if err := s.pardonClient(ctx, client); err != nil {
		return nil, err
	}
	err = s.exclusively(ctx, func(tx *store.Tx) error {
		// The password may have been replaced while it was being checked.
		first, err := tx.Ent.Member.Query().Where(member.HasAccountWith(account.ID(person.ID), account.PasswordHash(person.PasswordHash))).
			Order(enabledFirst, member.ByID()).First(tenancy.All(ctx))
		if ent.IsNotFound(err) {
			return errWrongPassword
		} else if err != nil {
			return err
		}
		opened, err = openSession(ctx, tx, first.TenantID, person.ID, "password", SessionLifetime)
		return err
	})
	return opened, err
}

// SignOut ends a session, if there is one.
func (s *Service) SignOut(ctx context.Context, token string) error {
	return s.db.Tx(ctx, func(tx *store.Tx) error {
		if _, err := tx.Ent.SignIn.Delete().Where(signin.TokenHash(digest(token)), signin.KindEQ(signin.KindSession)).Exec(ctx); err != nil {
			return err
		}
		return tx.Notify(ctx, sessionTopic, digest(token))
	})
}

// SwitchTenant moves the caller's session to another of the account's tenants.
func (s *Service) SwitchTenant(ctx context.Context, token, reference string) (*Principal, error) {
	caller := From(ctx)
	if caller == nil || caller.KeyID != "" {
		return nil, fault.New(fault.Forbidden, "a key belongs to one tenant: only a signed-in member can switch")
	}
	tenants, err := s.TenantsOf(ctx, caller)
	if err != nil {
		return nil, err
	}
	for _, target := range tenants {
		if reference != target.ID && reference != target.Name {
			continue
		}
		err := s.exclusively(ctx, func(tx *store.Tx) error {
			if err := tx.Ent.SignIn.Update().Where(signin.TokenHash(digest(token))).SetTenantID(target.ID).Exec(ctx); err != nil {
				return err
			}
			if err := tx.Notify(ctx, sessionTopic, digest(token)); err != nil {
				return err
			}
			return recordSignIn(tenancy.With(ctx, target.ID), tx, "switch")
		})
		if err != nil {
			return nil, err
		}
		return s.BySession(ctx, token)
	}
	return nil, errUnknownTenant(reference)
}

func openSession(ctx context.Context, tx *store.Tx, tenantID, accountID, method string, lifetime time.Duration) (*Session, error) {
	p, err := memberPrincipal(ctx, tx.Ent, tenantID, accountID)
	if err != nil {
		return nil, err
	}
	home, err := tx.Ent.Tenant.Get(ctx, tenantID)
	if err != nil {
		return nil, err
	}
	if err := admit(home, p); err != nil {
		return nil, err
	}
	if _, err := tx.Ent.SignIn.Delete().Where(signin.ExpiresAtLT(time.Now())).Exec(ctx); err != nil {
		return nil, err
	}
	if _, err := tx.SQL.ExecContext(ctx, `DELETE FROM sign_in_attempts WHERE subject = $1`, accountSubject(p.Name)); err != nil {
		return nil, err
	}
	token, err := issue(ctx, tx, signin.KindSession, tenantID, accountID, lifetime)
	if err != nil {
		return nil, err
	}
	return &Session{Token: token, Principal: p}, recordSignIn(With(ctx, p), tx, method)
}

func recordSignIn(ctx context.Context, tx *store.Tx, method string) error {
	if err := tx.Ent.Member.Update().Where(member.AccountID(From(ctx).AccountID)).SetSignedInAt(time.Now()).ClearInvitedUntil().Exec(ctx); err != nil {
		return err
	}
	return audit.Record(ctx, tx, "member.sign_in", "Member/"+From(ctx).Name, map[string]any{"method": method})
}

func issue(ctx context.Context, tx *store.Tx, kind signin.Kind, tenantID, accountID string, lifetime time.Duration) (token string, err error) {
	token = newToken()
	return token, tx.Ent.SignIn.Create().SetKind(kind).SetTokenHash(digest(token)).
		SetTenantID(tenantID).SetAccountID(accountID).SetExpiresAt(time.Now().Add(lifetime)).Exec(ctx)
}

func (s *Service) loadSession(ctx context.Context, hash string) (credential, error) {
	found, err := s.db.Ent.SignIn.Query().Where(signin.TokenHash(hash), signin.KindEQ(signin.KindSession)).Only(ctx)
	if err != nil {
		return credential{}, unauthenticatedIfMissing(err)
	}
	p, err := memberPrincipal(ctx, s.db.Ent, found.TenantID, found.AccountID)
	return credential{p, &found.ExpiresAt}, err
}
