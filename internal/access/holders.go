package access

import (
	"context"
	"slices"
	"time"

	"github.com/plinth/plinth/ent"
	"github.com/plinth/plinth/ent/apikey"
	"github.com/plinth/plinth/ent/application"
	"github.com/plinth/plinth/ent/member"
)

// Holders names the members and applications of the caller's tenant that have a permission.
func Holders(ctx context.Context, client *ent.Client, object, action string) ([]string, error) {
	var roles []Role
	for _, role := range []Role{Admin, Developer, Reviewer, Viewer, App} {
		if allowed, err := decide(question{role, From(ctx).TenantID, object, action}); err != nil {
			return nil, err
		} else if allowed {
			roles = append(roles, role)
		}
	}
	members, err := client.Member.Query().Where(member.RoleIn(roles...)).WithAccount().All(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := client.APIKey.Query().Where(apikey.RoleIn(roles...), apikey.RevokedAtIsNil(), apikey.AccountIDIsNil(),
		apikey.HasApplicationWith(application.Disabled(false)),
		apikey.Or(apikey.ExpiresAtIsNil(), apikey.ExpiresAtGT(time.Now()))).WithApplication().All(ctx)
	var names []string
	for _, holder := range members {
		names = append(names, holder.Edges.Account.Email)
	}
	for _, key := range keys {
		names = append(names, key.Edges.Application.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
