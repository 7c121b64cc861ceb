package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plinth/plinth/internal/fault"
)

func (a *app) runsCommand() *cobra.Command {
	return group("runs", "List, inspect, steer and replay runs",
		a.runsListCommand(), a.runsShowCommand(), a.runsCancelCommand(),
		a.decisionCommand("approve", "Approve what a run waits for"), a.decisionCommand("reject", "Reject what a run waits for"),
		a.answerCommand(), a.settleCommand(), a.replayCommand(), a.runsCaseCommand())
}

var runStatuses = []string{"queued", "running", "waiting", "succeeded", "failed", "canceled"}

func (a *app) runsListCommand() *cobra.Command {
	var agent, status, user, tool, code string
	var since, until timeFlag
	var limit, version uint
	command := &cobra.Command{
		Use:   "list",
		Short: "List runs, newest first",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if status != "" && !slices.Contains(runStatuses, strings.ToLower(status)) {
				return fault.New(fault.Invalid, "%q is no status: they are %s", status, strings.Join(runStatuses, ", "))
			}
			if name, _, selected := strings.Cut(agent, "@"); selected {
				return fault.New(fault.Invalid, "give the agent's name alone, as in --agent %s, and a version's number with --version", name)
			}
			where := vars{}
			for field, value := range map[string]string{
				"agent": agent, "status": strings.ToUpper(status), "user": user, "tool": tool, "errorCode": code,
				"createdAtGTE": since.String(), "createdAtLT": until.String(),
			} {
				if value != "" {
					where[field] = value
				}
			}
			if version > 0 {
				where["versionNumber"] = version
			}
			operation := `query($first: Int, $after: Cursor, $where: RunWhereInput) { list: runs(first: $first, after: $after, where: $where) ` + pageFields(runFields) + `}`
			runs, err := list[run](command.Context(), a, operation, vars{"where": where}, int(limit))
			if err != nil {
				return err
			}
			return printList(a, runs, []string{"ID", "AGENT", "STATUS", "USER", "STARTED", "TOOK"}, func(r run) []string {
				return []string{r.ID, r.Agent, r.Status, r.User, localTime(r.CreatedAt), elapsed(r.CreatedAt, r.EndedAt)}
			})
		},
	}
	command.Flags().StringVar(&agent, "agent", "", "only this agent's")
	command.Flags().StringVar(&status, "status", "", "only those that are one of "+strings.Join(runStatuses, ", "))
	command.Flags().StringVar(&user, "user", "", "only this end user's")
	command.Flags().UintVar(&version, "version", 0, "only those of the agent's version with this `number`")
	command.Flags().StringVar(&tool, "tool", "", "only those that called the tool of this `name`")
	command.Flags().StringVar(&code, "error", "", "only those that failed with this `code`")
	command.Flags().Var(&since, "since", "only from then on, such as 7d or 2027-01-01")
	command.Flags().Var(&until, "until", "only up to then")
	command.Flags().UintVar(&limit, "limit", 20, "at most this many; 0 lists all")
	return command
}

func (a *app) runsShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show ID",
		Short: "Show a run and its trace",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			shown, err := a.readRun(command.Context(), args[0])
			if err != nil {
				return err
			}
			// An application's key reads its runs, but no trace.
			if shown.Spans, err = a.readSpans(command.Context(), shown.ID); err != nil && !fault.Is(err, fault.Forbidden) {
				return err
			}
			return a.print(shown, func() { a.printRun(shown) })
		},
	}
}

func (a *app) printRun(r run) {
	field := func(name, value string) {
		if value != "" {
			a.printf("%-9s %s\n", name, strings.ReplaceAll(value, "\n", "\n          "))
		}
	}
	field("Run", r.ID)
	field("Agent", strings.TrimSuffix(r.Agent+"@"+r.Channel, "@"))
	field("Replays", r.ReplayOfID)
	field("User", r.User)
	field("Status", r.Status)
	field("Started", localTime(r.CreatedAt))
	field("Took", elapsed(r.CreatedAt, r.EndedAt))
	field("Tokens", fmt.Sprintf("%d in, %d out, costing %.6f", r.InputTokens, r.OutputTokens, r.Cost))
	field("Input", jsonText(r.Input))
	if r.Status == statusSucceeded {
		field("Output", jsonText(r.Output))
	}
	if r.Error != nil {
		field("Error", r.Error.Code+": "+r.Error.Message)
	}
	if len(r.Spans) > 0 {
		a.printf("\n")
		a.printTrace(r.Spans)
	}
	if len(r.WaitingFor) > 0 {
		a.printf("\n")
		a.printWaits(r)
	}
}

func (a *app) runsCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel ID",
		Short: "Stop a run and its calls in flight",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.query(command.Context(), `mutation($id: ID!) { cancelRun(id: $id) { id } }`, vars{"id": args[0]}, nil); err != nil {
				return err
			}
			ended, err := a.follow(command.Context(), args[0], &replyPrinter{app: a, quiet: true})
			if err != nil {
				return err
			}
			return a.print(ended, func() { a.printf("%s %s\n", ended.ID, ended.Status) })
		},
	}
}

const waitIDHelp = ".\nID is the wait's, or the run's while it waits for just one thing. The run is then followed as by `plinth run`."

func (a *app) decisionCommand(verb, short string) *cobra.Command {
	var comment string
	command := &cobra.Command{Use: verb + " ID", Short: short, Args: cobra.ExactArgs(1)}
	command.Flags().StringVar(&comment, "comment", "", "why; the run and the audit log get it")
	return a.resuming(command, `($id: ID!, $comment: String) { wait: `+verb+`(id: $id, comment: $comment)`, func([]string) (vars, error) {
		return vars{"comment": comment}, nil
	})
}

func (a *app) answerCommand() *cobra.Command {
	command := &cobra.Command{Use: "answer ID TEXT", Short: "Answer a run's question", Args: cobra.ExactArgs(2)}
	return a.resuming(command, `($id: ID!, $text: String!) { wait: answer(id: $id, text: $text)`, func(args []string) (vars, error) {
		return vars{"text": args[1]}, nil
	})
}

func (a *app) settleCommand() *cobra.Command {
	var result, comment string
	command := &cobra.Command{Use: "settle ID happened|retry|fail", Short: "Say what became of a tool call whose result was lost", Args: cobra.ExactArgs(2)}
	command.Flags().StringVar(&result, "result", "", "with happened: the call's result, as `JSON`")
	command.Flags().StringVar(&comment, "comment", "", "how you know; the audit log gets it")
	const mutation = `($id: ID!, $outcome: Outcome!, $result: JSON, $comment: String) { wait: settleOutcome(id: $id, outcome: $outcome, result: $result, comment: $comment)`
	return a.resuming(command, mutation, func(args []string) (vars, error) {
		outcome, err := choice("settle", args[1], "happened", "retry", "fail")
		if err != nil {
			return nil, err
		}
		value, err := a.jsonInput(command.Context(), "--result", result)
		return vars{"outcome": outcome, "result": value, "comment": comment}, err
	})
}

// resuming makes a command send a mutation that ends the wait in its first argument, and then see to the run.
func (a *app) resuming(command *cobra.Command, mutation string, variablesOf func(args []string) (vars, error)) *cobra.Command {
	detach := command.Flags().Bool("detach", false, "do not follow the run")
	command.Long = command.Short + waitIDHelp
	command.RunE = func(command *cobra.Command, args []string) error {
		variables, err := variablesOf(args)
		if err != nil {
			return err
		}
		variables["id"] = args[0]
		return a.resume(command.Context(), mutation, variables, *detach)
	}
	return command
}

func (a *app) resume(ctx context.Context, mutation string, variables vars, detach bool) error {
	var data struct{ Wait struct{ Run run } }
	if err := a.query(ctx, `mutation`+mutation+` { run {`+runFields+`} } }`, variables, &data); err != nil {
		return err
	}
	return a.see(ctx, data.Wait.Run, detach)
}
