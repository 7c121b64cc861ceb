package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
)

const tenantFields = `id name timeZone privateRanges disabled`

type tenant struct {
	ID            string   `json:"id"`
	Name          string   `json:"name"`
	TimeZone      string   `json:"timeZone"`
	PrivateRanges []string `json:"privateRanges"`
	Disabled      bool     `json:"disabled"`
}

type newTenant struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Key  string `json:"key"`
}

var tenantHeader = []string{"NAME", "ID", "STATUS", "TIME ZONE", "PRIVATE RANGES"}

func (t tenant) row() []string {
	return []string{t.Name, t.ID, stateWord(t.Disabled), t.TimeZone, strings.Join(t.PrivateRanges, " ")}
}

func (a *app) tenantCommand() *cobra.Command {
	return group("tenant", "Manage tenants, as an operator", a.tenantCreateCommand(), a.tenantListCommand(), a.tenantUpdateCommand(),
		a.switchCommand("disable NAME", "Shut a tenant's keys and members out, and keep its data", true, setTenantDisabled),
		a.switchCommand("enable NAME", "Let a disabled tenant's keys and members in again", false, setTenantDisabled))
}

const setTenantDisabled = `mutation($name: String!, $disabled: Boolean!) { changed: updateTenant(tenant: $name, input: {disabled: $disabled}) { name disabled } }`

func (a *app) tenantCreateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "create NAME",
		Short: "Create a tenant, and print its admin's key",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			created, err := a.createTenant(command.Context(), args[0])
			if err != nil {
				return err
			}
			return a.print(created, func() {
				a.notef("Created the tenant %s. Its admin's key is shown only now:\n", created.Name)
				a.printf("%s\n", created.Key)
			})
		},
	}
}

func (a *app) createTenant(ctx context.Context, name string) (newTenant, error) {
	var data struct {
		CreateTenant struct {
			Tenant tenant
			Key    string
		}
	}
	err := a.query(ctx, `mutation($name: String!) { createTenant(name: $name) { key tenant { id name } } }`, vars{"name": name}, &data)
	return newTenant{data.CreateTenant.Tenant.ID, data.CreateTenant.Tenant.Name, data.CreateTenant.Key}, err
}

func (a *app) tenantListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List tenants",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var data struct{ Tenants []tenant }
			if err := a.query(command.Context(), `{ tenants {`+tenantFields+`} }`, nil, &data); err != nil {
				return err
			}
			return printList(a, data.Tenants, tenantHeader, tenant.row)
		},
	}
}

func (a *app) tenantUpdateCommand() *cobra.Command {
	var timeZone string
	var ranges []string
	command := &cobra.Command{
		Use:   "update NAME",
		Short: "Set a tenant's time zone, or the private addresses that it may reach",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			input := vars{}
			if command.Flags().Changed("time-zone") {
				input["timeZone"] = timeZone
			}
			if command.Flags().Changed("private-ranges") {
				input["privateRanges"] = append([]string{}, ranges...) // null would leave them as they are
			}
			updated, err := a.updateTenant(command.Context(), args[0], input)
			if err != nil {
				return err
			}
			return a.print(updated, func() { a.table(tenantHeader, [][]string{updated.row()}) })
		},
	}
	command.Flags().StringVar(&timeZone, "time-zone", "", "an IANA `name`, such as Asia/Shanghai")
	command.Flags().StringSliceVar(&ranges, "private-ranges", nil, "`CIDR` ranges with commas between, which replace the present ones; \"\" closes all")
	command.MarkFlagsOneRequired("time-zone", "private-ranges")
	return command
}

func (a *app) updateTenant(ctx context.Context, name string, input vars) (tenant, error) {
	var data struct{ UpdateTenant tenant }
	const operation = `mutation($name: String, $input: UpdateTenantInput!) { updateTenant(tenant: $name, input: $input) {` + tenantFields + `} }`
	err := a.query(ctx, operation, vars{"name": name, "input": input}, &data)
	return data.UpdateTenant, err
}
