package cli

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/suggest"
)

const limitFields = `id kind application model period amount used resetsAt locked`

type limit struct {
	ID          string     `json:"id"`
	Kind        string     `json:"kind"`
	Application string     `json:"application"`
	Model       string     `json:"model"`
	Period      *string    `json:"period"`
	Amount      float64    `json:"amount"`
	Used        float64    `json:"used"`
	ResetsAt    *time.Time `json:"resetsAt"`
	Locked      bool       `json:"locked"`
}

var (
	limitKinds  = []string{"rpm", "tokens", "cost", "concurrent-runs", "storage-bytes"}
	limitHeader = []string{"ID", "KIND", "APPLICATION", "MODEL", "USED", "LIMIT", "SET BY"}
)

func (l limit) row() []string {
	amount, setter := number(l.Amount), "admin"
	if l.Period != nil {
		amount += " a " + strings.ToLower(*l.Period)
	}
	if l.Locked {
		setter = "operator"
	}
	return []string{l.ID, strings.ToLower(strings.ReplaceAll(l.Kind, "_", "-")), cmp.Or(l.Application, "all"), cmp.Or(l.Model, "all"), number(l.Used), amount, setter}
}

// number has at most six decimals, and no exponent.
func number(value float64) string {
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(value, 'f', 6, 64), "0"), ".")
}

// tenantGroup is a group whose commands an operator can aim at another tenant.
func tenantGroup(name, short string, commands ...func(tenant *string) *cobra.Command) *cobra.Command {
	parent := group(name, short)
	tenant := parent.PersistentFlags().String("tenant", "", "for operators: the tenant of this `name`, and not your own")
	for _, command := range commands {
		parent.AddCommand(command(tenant))
	}
	return parent
}

func (a *app) limitsCommand() *cobra.Command {
	return tenantGroup("limits", "Set rates, budgets and quotas", a.limitsListCommand, a.limitsSetCommand, a.limitsRemoveCommand)
}

func (a *app) limitsListCommand(tenant *string) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List limits, and how much of each is used",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var data struct{ Limits []limit }
			if err := a.query(command.Context(), `query($tenant: String!) { limits(tenant: $tenant) {`+limitFields+`} }`, vars{"tenant": *tenant}, &data); err != nil {
				return err
			}
			return printList(a, data.Limits, limitHeader, limit.row)
		},
	}
}

func (a *app) limitsSetCommand(tenant *string) *cobra.Command {
	var application, model, period string
	command := &cobra.Command{
		Use:     "set KIND AMOUNT",
		Short:   "Add or change a limit of " + strings.Join(limitKinds, ", "),
		Example: "  plinth limits set rpm 600 --application shop\n  plinth limits set cost 50 --period day --model large",
		Args:    cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			amount, err := strconv.ParseFloat(args[1], 64)
			switch {
			case !slices.Contains(limitKinds, args[0]):
				return fault.New(fault.Invalid, "unknown kind of limit %q%s", args[0], suggest.Hint(args[0], limitKinds))
			case err != nil || math.IsNaN(amount) || math.IsInf(amount, 0):
				return fault.New(fault.Invalid, "the amount is a plain number, such as 1000 or 2.5, not %q", args[1])
			}
			input := vars{"kind": enumValue(args[0]), "amount": amount, "application": application, "model": model}
			if period != "" {
				if input["period"], err = choice("--period", period, "day", "month"); err != nil {
					return err
				}
			}
			var data struct{ SetLimit limit }
			const operation = `mutation($tenant: String!, $input: SetLimitInput!) { setLimit(tenant: $tenant, input: $input) {` + limitFields + `} }`
			if err := a.query(command.Context(), operation, vars{"tenant": *tenant, "input": input}, &data); err != nil {
				return err
			}
			return a.print(data.SetLimit, func() { a.table(limitHeader, [][]string{data.SetLimit.row()}) })
		},
	}
	command.Flags().StringVar(&application, "application", "", "only the application of this `name`")
	command.Flags().StringVar(&model, "model", "", "for a budget: only the Model of this `name`")
	command.Flags().StringVar(&period, "period", "", "for a budget: day, or month (the default)")
	return command
}

func (a *app) limitsRemoveCommand(tenant *string) *cobra.Command {
	return &cobra.Command{
		Use:   "remove ID",
		Short: "Lift a limit",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			const operation = `mutation($tenant: String!, $id: ID!) { removeLimit(tenant: $tenant, id: $id) }`
			if err := a.query(command.Context(), operation, vars{"tenant": *tenant, "id": args[0]}, nil); err != nil {
				return err
			}
			return a.print(map[string]string{"removed": args[0]}, func() { a.printf("%s is removed.\n", args[0]) })
		},
	}
}
