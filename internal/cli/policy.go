package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plinth/plinth/internal/fault"
)

type tenantPolicy struct {
	RetentionDays int  `json:"retentionDays"`
	OwnProviders  bool `json:"ownProviders"`
}

func (p tenantPolicy) retention() string {
	if p.RetentionDays == 0 {
		return "Runs are kept for ever."
	}
	if p.RetentionDays == 1 {
		return "Runs are removed a day after they end."
	}
	return "Runs are removed " + strconv.Itoa(p.RetentionDays) + " days after they end."
}

func (a *app) setPolicy(ctx context.Context, tenant string, input vars) (tenantPolicy, error) {
	var data struct{ SetTenantPolicy tenantPolicy }
	const operation = `mutation($tenant: String!, $input: TenantPolicyInput!) { setTenantPolicy(tenant: $tenant, input: $input) { retentionDays ownProviders } }`
	err := a.query(ctx, operation, vars{"tenant": tenant, "input": input}, &data)
	return data.SetTenantPolicy, err
}

func (a *app) retentionCommand() *cobra.Command {
	return tenantGroup("retention", "Choose how long runs are kept", a.retentionShowCommand, a.retentionSetCommand, a.retentionApplyCommand)
}

func (a *app) retentionShowCommand(tenant *string) *cobra.Command {
	return &cobra.Command{
		Use:   "show",
		Short: "Show how long runs are kept",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var data struct{ TenantPolicy tenantPolicy }
			const operation = `query($tenant: String!) { tenantPolicy(tenant: $tenant) { retentionDays ownProviders } }`
			if err := a.query(command.Context(), operation, vars{"tenant": *tenant}, &data); err != nil {
				return err
			}
			return a.print(data.TenantPolicy, func() { a.printf("%s\n", data.TenantPolicy.retention()) })
		},
	}
}

func (a *app) retentionSetCommand(tenant *string) *cobra.Command {
	return &cobra.Command{
		Use:   "set DAYS",
		Short: "Remove runs for good so many days after they end; 0 keeps them for ever",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			days, err := strconv.Atoi(strings.TrimSuffix(args[0], "d"))
			if err != nil {
				return fault.New(fault.Invalid, "give a whole number of days, not %q", args[0])
			}
			policy, err := a.setPolicy(command.Context(), *tenant, vars{"retentionDays": days})
			if err != nil {
				return err
			}
			return a.print(policy, func() { a.printf("%s\n", policy.retention()) })
		},
	}
}

func (a *app) retentionApplyCommand(tenant *string) *cobra.Command {
	return &cobra.Command{
		Use:   "apply",
		Short: "Remove old runs now, and not within five minutes",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var data struct {
				Removed int `json:"removed"`
			}
			if err := a.query(command.Context(), `mutation($tenant: String!) { removed: applyRetention(tenant: $tenant) }`, vars{"tenant": *tenant}, &data); err != nil {
				return err
			}
			return a.print(data, func() { a.printf("Runs removed: %d.\n", data.Removed) })
		},
	}
}
