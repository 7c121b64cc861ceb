package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/plinth/plinth/internal/fault"
)

type application struct {
	Name     string   `json:"name"`
	Disabled bool     `json:"disabled"`
	Channels []string `json:"channels"`
}

func (p application) row() []string {
	return []string{p.Name, stateWord(p.Disabled), strings.Join(append(p.Channels, "prod"), ",")}
}

func (a *app) applicationCommand() *cobra.Command {
	const setDisabled = `mutation($name: String!, $disabled: Boolean!) { changed: setApplicationDisabled(application: $name, disabled: $disabled) { name disabled } }`
	return group("application", "List and disable applications; `key create` makes them",
		listCommand(a, "applications", `name disabled channels`, "List applications", []string{"NAME", "STATUS", "CHANNELS"}, application.row),
		a.switchCommand("disable NAME", "Refuse all of an application's keys, and keep its runs", true, setDisabled),
		a.switchCommand("enable NAME", "Accept a disabled application's keys again", false, setDisabled))
}

// switchCommand sends a mutation that takes $name and $disabled, and answers as `changed`.
func (a *app) switchCommand(use, short string, disabled bool, mutation string) *cobra.Command {
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if args[0] == "" { // as from an unset variable; the API would take it for the caller's own
				return fault.New(fault.Invalid, "the name is empty")
			}
			var data struct {
				Changed struct {
					Name     string `json:"name"`
					Disabled bool   `json:"disabled"`
				}
			}
			if err := a.query(command.Context(), mutation, vars{"name": args[0], "disabled": disabled}, &data); err != nil {
				return err
			}
			return a.print(data.Changed, func() { a.printf("%s is %s.\n", data.Changed.Name, stateWord(data.Changed.Disabled)) })
		},
	}
}

func stateWord(disabled bool) string {
	if disabled {
		return "disabled"
	}
	return "enabled"
}
