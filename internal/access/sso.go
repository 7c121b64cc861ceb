package access

import (
	"context"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/account"
	"github.com/plinth/plinth/ent/member"
	"github.com/plinth/plinth/ent/signin"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/sso"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/internal/tenancy"
)

// Why someone whom the identity provider knows is not let in.
const (
	EmailUnverified = "EMAIL_UNVERIFIED"
	EmailTaken      = "EMAIL_TAKEN"
	NoTenant        = "NO_TENANT"
)

// ssoSessionLifetime is short, because a change at the provider shows only at the next sign-in.
const ssoSessionLifetime = 12 * time.Hour

// SignInWith opens a session for someone whom the identity provider vouches for.
func (s *Service) SignInWith(ctx context.Context, identity sso.Identity) (opened *Session, err error) {
	err = s.exclusively(ctx, func(tx *store.Tx) error {
		person, err := accountFor(ctx, tx, identity)
		if err != nil {
			return err
		}
		if err := followGroups(ctx, tx, person); err != nil {
			return err
		}
		first, err := tx.Ent.Member.Query().Where(member.AccountID(person.ID)).Order(enabledFirst, member.ByID()).First(tenancy.All(ctx))
		if ent.IsNotFound(err) { // the memberships that ended must stay ended, so this commits
			_, err = tx.Ent.Account.Delete().Where(account.ID(person.ID), account.Operator(false)).Exec(ctx)
		} else if err == nil {
			opened, err = openSession(ctx, tx, first.TenantID, person.ID, "single sign-on", ssoSessionLifetime)
		}
		return err
	})
	if err == nil && opened == nil {
		return nil, fault.New(NoTenant, "%s is no tenant's member, and none of the groups %q has a role", identity.Email, identity.Groups)
	}
	return opened, err
}

// accountFor knows a person by subject. The address counts only the first time.
func accountFor(ctx context.Context, tx *store.Tx, identity sso.Identity) (*ent.Account, error) {
	person, err := tx.Ent.Account.Query().Where(account.Subject(identity.Subject)).Only(ctx)
	if ent.IsNotFound(err) {
		person, err = claimAccount(ctx, tx, identity)
	}
	if err != nil {
		return nil, err
	}
	return person.Update().SetSubject(identity.Subject).SetGroups(identity.Groups).Save(ctx)
}

func claimAccount(ctx context.Context, tx *store.Tx, identity sso.Identity) (*ent.Account, error) {
	email, err := parseEmail(identity.Email)
	if err != nil || !identity.EmailVerified {
		return nil, fault.New(EmailUnverified, "the identity provider does not vouch for the address %.80q", identity.Email)
	}
	person, err := tx.Ent.Account.Query().Where(account.Email(email)).Only(ctx)
	switch {
	case ent.IsNotFound(err):
		return tx.Ent.Account.Create().SetEmail(email).Save(ctx)
	case err != nil:
		return nil, err
	case sso.SameIssuer(person.Subject, identity.Subject):
		return nil, fault.New(EmailTaken, "the account %s belongs to another person at the identity provider", email)
	case person.Operator: // keeps a password, for when the provider is down
		return person, nil
	}
	// Whoever invited this address may hold its password, a link or a session.
	if err := forgetSessions(ctx, tx, person.ID); err != nil {
		return nil, err
	}
	if _, err := tx.Ent.SignIn.Delete().Where(signin.AccountID(person.ID)).Exec(ctx); err != nil {
		return nil, err
	}
	return person.Update().SetPasswordHash("").Save(ctx)
}
