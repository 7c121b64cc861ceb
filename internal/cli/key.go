package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plinth/plinth/internal/fault"
)

type apiKey struct {
	ID          string     `json:"id"`
	Hint        string     `json:"hint"`
	Role        string     `json:"role"`
	CreatedAt   time.Time  `json:"createdAt"`
	Agents      []string   `json:"agents"`
	ExpiresAt   *time.Time `json:"expiresAt"`
	RevokedAt   *time.Time `json:"revokedAt"`
	Application struct {
		Name     string `json:"name"`
		Disabled bool   `json:"disabled"`
	} `json:"application"`
}

func (k apiKey) status() string {
	switch {
	case k.RevokedAt != nil:
		return "revoked " + localTime(*k.RevokedAt)
	case k.Application.Disabled:
		return "application disabled"
	case k.ExpiresAt == nil:
		return "active"
	case k.ExpiresAt.Before(time.Now()):
		return "expired " + localTime(*k.ExpiresAt)
	}
	return "active until " + localTime(*k.ExpiresAt)
}

func (a *app) keyCommand() *cobra.Command {
	header := []string{"ID", "APPLICATION", "ROLE", "AGENTS", "KEY", "CREATED", "STATUS"}
	return group("key", "Manage the API keys of applications", a.keyCreateCommand(), a.keyChannelsCommand(),
		listCommand(a, "keys", `id hint role agents createdAt expiresAt revokedAt application { name disabled }`, "List keys", header, func(k apiKey) []string {
			agents := cmp.Or(strings.Join(k.Agents, ","), "all")
			return []string{k.ID, k.Application.Name, strings.ToLower(k.Role), agents, k.Hint, localTime(k.CreatedAt), k.status()}
		}),
		a.keyRevokeCommand())
}

func (a *app) keyRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke ID|KEY",
		Short: "Revoke a key on every server",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var data struct{ RevokeKey apiKey }
			if err := a.query(command.Context(), `mutation($key: ID!) { revokeKey(id: $key) { id } }`, vars{"key": args[0]}, &data); err != nil {
				return err
			}
			return a.print(map[string]string{"revoked": data.RevokeKey.ID}, func() { a.printf("%s is revoked.\n", data.RevokeKey.ID) })
		},
	}
}

func (a *app) keyCreateCommand() *cobra.Command {
	role, expires := roleFlag("APP"), timeFlag{future: true}
	var agents []string
	command := &cobra.Command{
		Use:   "create APP",
		Short: "Create a key, and its application if that is new",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var data struct {
				CreateKey struct {
					ID  string `json:"id"`
					Key string `json:"key"`
				}
			}
			if command.Flags().Changed("agent") && len(agents) == 0 {
				return fault.New(fault.Invalid, "--agent is empty: name an agent, or leave it out for a key to all of them")
			}
			const operation = `mutation($application: String!, $role: Role!, $agents: [String!], $expiresAt: Time) {
				createKey(application: $application, role: $role, agents: $agents, expiresAt: $expiresAt) { id key } }`
			if err := a.query(command.Context(), operation, vars{"application": args[0], "role": role, "agents": agents, "expiresAt": expires.at}, &data); err != nil {
				return err
			}
			a.noteUnknownAgents(command.Context(), agents)
			return a.print(data.CreateKey, func() {
				a.notef("Created %s for %s, with the role %s. It is shown only now:\n", data.CreateKey.ID, args[0], &role)
				a.printf("%s\n", data.CreateKey.Key)
			})
		},
	}
	command.Flags().Var(&role, "role", "app, viewer, reviewer, developer or admin")
	command.Flags().StringSliceVar(&agents, "agent", nil, "scope an app key to the agent with this `name`; repeat it for several")
	command.Flags().Var(&expires, "expires", "when the key stops working, such as 90d, 12h or 2027-12-31")
	return command
}

// noteUnknownAgents only warns, since a key may be made before its agent.
func (a *app) noteUnknownAgents(ctx context.Context, agents []string) {
	for _, agent := range agents {
		var data struct{ Definitions struct{ TotalCount int } }
		const operation = `query($name: String) { definitions(where: {kind: "Agent", name: $name}) { totalCount } }`
		if a.query(ctx, operation, vars{"name": agent}, &data) == nil && data.Definitions.TotalCount == 0 {
			a.notef("There is no agent %q yet. If that is a slip, revoke this key and make another.\n", agent)
		}
	}
}

// roleFlag is typed in lower case, and holds the API's name for the role.
type roleFlag string

var roleNames = []string{"admin", "developer", "reviewer", "viewer", "app"}

func (r *roleFlag) Type() string   { return "role" }
func (r *roleFlag) String() string { return strings.ToLower(string(*r)) }

func (r *roleFlag) Set(name string) error {
	if !slices.Contains(roleNames, strings.ToLower(name)) {
		return fault.New(fault.Invalid, "the roles are %s", strings.Join(roleNames, ", "))
	}
	*r = roleFlag(strings.ToUpper(name))
	return nil
}
