package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plinth/plinth/internal/fault"
)

const rollbackFields = `promotion { id reviewID } canaries { id reviewID subjects } moves { kind name from to } affectedAgents stillPinnedBy
	dependents { promotion { id reviewID } reason undone } waitingRunIDs canceledRunIDs`

type promotionName struct {
	ID       string `json:"id"`
	ReviewID string `json:"reviewID"`
}

type rollback struct {
	Promotion *promotionName `json:"promotion"`
	Canaries  []struct {
		ID       string   `json:"id"`
		ReviewID string   `json:"reviewID"`
		Subjects []string `json:"subjects"`
	} `json:"canaries"`
	Moves []struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
		From *int   `json:"from"`
		To   *int   `json:"to"`
	} `json:"moves"`
	AffectedAgents []string `json:"affectedAgents"`
	StillPinnedBy  []string `json:"stillPinnedBy"`
	Dependents     []struct {
		Promotion promotionName `json:"promotion"`
		Reason    string        `json:"reason"`
		Undone    bool          `json:"undone"`
	} `json:"dependents"`
	WaitingRunIDs  []string `json:"waitingRunIDs"`
	CanceledRunIDs []string `json:"canceledRunIDs"`
}

func (a *app) rollbackCommand() *cobra.Command {
	var dryRun, confirm, cancelWaiting bool
	command := &cobra.Command{
		Use:   "rollback KIND/NAME",
		Short: "Withdraw a definition's canary, or else undo the whole promotion that last moved it",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var data struct{ Rollback rollback }
			variables := vars{"subject": args[0]}
			if err := a.query(command.Context(), `query($subject: String!) { rollback: rollbackPreview(subject: $subject) { `+rollbackFields+` } }`, variables, &data); err != nil {
				return err
			}
			if dryRun {
				return a.print(data.Rollback, func() { a.printRollback(data.Rollback, "This would undo", "This would withdraw") })
			}
			if len(data.Rollback.Dependents) > 0 && !confirm {
				if !a.json {
					a.printRollback(data.Rollback, "This would undo", "This would withdraw")
				}
				return fault.New(fault.Conflict, "later promotions depend on this one, so nothing was rolled back; add --yes to go on, or --dry-run to see them")
			}
			variables["confirm"], variables["cancel"] = confirm, cancelWaiting
			if seen := data.Rollback; seen.Promotion != nil {
				variables["promotion"] = seen.Promotion.ID
			} else {
				variables["rollout"] = seen.Canaries[0].ID
			}
			if err := a.query(command.Context(), `mutation($subject: String!, $promotion: ID, $rollout: ID, $confirm: Boolean!, $cancel: Boolean!) {
				rollback(subject: $subject, promotionID: $promotion, rolloutID: $rollout, confirm: $confirm, cancelWaiting: $cancel) { `+rollbackFields+` } }`, variables, &data); err != nil {
				return err
			}
			return a.print(data.Rollback, func() { a.printRollback(data.Rollback, "Undid", "Withdrew") })
		},
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "say what it would do, and change nothing")
	command.Flags().BoolVarP(&confirm, "yes", "y", false, "go on although later promotions depend on it")
	command.Flags().BoolVar(&cancelWaiting, "cancel-waiting", false, "also cancel the runs that wait for a person on a withdrawn version")
	return command
}

func (a *app) printRollback(r rollback, undo, withdraw string) {
	for _, canary := range r.Canaries {
		a.printf("%s the canary %s of %s (review %s). Withdrawn versions need a fresh approval.\n", withdraw, canary.ID, strings.Join(canary.Subjects, ", "), canary.ReviewID)
	}
	if r.Promotion == nil {
		a.printf("Production stays as it was before the canary. A second rollback undoes the last promotion too.\n")
	} else {
		a.printf("%s the promotion of review %s.\n", undo, r.Promotion.ReviewID)
		rows := make([][]string, len(r.Moves))
		for i, move := range r.Moves {
			rows[i] = []string{move.Kind + "/" + move.Name, versionCell(move.From), versionCell(move.To)}
		}
		a.table([]string{"DEFINITION", "FROM", "TO"}, rows)
	}
	for _, dependent := range r.Dependents {
		fate := map[bool]string{true: "is undone with it", false: "stays"}[dependent.Undone]
		a.printf("Review %s %s: %s.\n", dependent.Promotion.ReviewID, fate, dependent.Reason)
	}
	list := func(label string, names []string) {
		if len(names) > 0 {
			a.printf("%s: %s\n", label, strings.Join(names, ", "))
		}
	}
	list("Agents that change", r.AffectedAgents)
	list("Agents that still pin a withdrawn version", r.StillPinnedBy)
	list("Runs that wait on a withdrawn version", r.WaitingRunIDs)
	if list("Canceled", r.CanceledRunIDs); len(r.CanceledRunIDs) < len(r.WaitingRunIDs) {
		a.notef("Those runs go on as they began, unless you cancel them: with --cancel-waiting, or afterwards with `plinth runs cancel ID`.\n")
	}
}

func (a *app) historyCommand() *cobra.Command {
	type version struct {
		Number       int       `json:"number"`
		Hash         string    `json:"hash"`
		Author       string    `json:"author"`
		Commit       string    `json:"commit"`
		CommitAuthor string    `json:"commitAuthor"`
		CreatedAt    time.Time `json:"createdAt"`
		Channels     []string  `json:"channels"`
		Withdrawn    bool      `json:"withdrawn"`
	}
	var limit int
	command := &cobra.Command{
		Use:   "history KIND/NAME",
		Short: "List a definition's versions, newest first",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var data struct{ Versions []version }
			const operation = `query($subject: String!, $first: Int!) { versions(subject: $subject, first: $first) { number hash author commit commitAuthor createdAt channels withdrawn } }`
			if err := a.query(command.Context(), operation, vars{"subject": args[0], "first": limit}, &data); err != nil {
				return err
			}
			return printList(a, data.Versions, []string{"VERSION", "CHANNELS", "AUTHOR", "COMMIT", "APPLIED", ""}, func(v version) []string {
				return []string{
					fmt.Sprint(v.Number), strings.Join(v.Channels, ", "), v.Author, fmt.Sprintf("%.10s %s", v.Commit, v.CommitAuthor),
					localTime(v.CreatedAt), map[bool]string{true: "rolled back"}[v.Withdrawn],
				}
			})
		},
	}
	command.Flags().IntVar(&limit, "limit", 50, "at most this many")
	return command
}
