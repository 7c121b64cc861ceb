package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
)

const (
	reviewHead = `id status note submittedBy createdAt decidedBy selfApproved affectedAgents problems
		items { kind name pinned before { number } after { number withdrawn } }`
	reviewFields = reviewHead + ` approval { allowed reason } gate { ` + suiteFields + ` }`
	// reviewWhole adds what a reviewer reads.
	reviewWhole = reviewFields + ` items { before { yaml } after { yaml } } events { kind author text subject createdAt }`
)

const (
	reviewTesting = "TESTING"
	reviewFailed  = "FAILED"
)

func (a *app) reviewCommand() *cobra.Command {
	return group("review", "Submit changes for review, and decide on them",
		a.reviewSubmitCommand(), a.reviewListCommand(), a.reviewShowCommand(), a.reviewCommentCommand(), a.reviewRerunCommand(),
		a.reviewDecisionCommand("approve", "Approve a review whose gate has passed"), a.reviewDecisionCommand("reject", "Reject a review, or withdraw your own"))
}

// sendReview sends an operation that gives a review as `review`.
func (a *app) sendReview(ctx context.Context, operation string, variables vars) (review, error) {
	var data struct{ Review review }
	err := a.query(ctx, operation, variables, &data)
	return data.Review, err
}

// awaitGate returns a review once its gate has ended.
func (a *app) awaitGate(ctx context.Context, id string) (review, error) {
	for {
		current, err := a.sendReview(ctx, `query($id: ID!) { review(id: $id) { `+reviewFields+` } }`, vars{"id": id})
		if err != nil || current.Status != reviewTesting {
			return current, err
		}
		if err := a.awaitSuite(ctx, current.Gate.ID); err != nil {
			return current, err
		}
	}
}

// gateCommand starts a gate, waits for it, and fails if that did.
func (a *app) gateCommand(command *cobra.Command, operation string, variables func(args []string) vars) *cobra.Command {
	var junit string
	command.RunE = func(command *cobra.Command, args []string) error {
		started, err := a.sendReview(command.Context(), operation, variables(args))
		if err != nil {
			return err
		}
		gated, err := a.awaitGate(command.Context(), started.ID)
		if err != nil {
			return err
		}
		return errors.Join(a.print(gated, func() { a.printGated(gated) }), writeJUnit(junit, gated.Gate, gated.Problems), gated.failure())
	}
	command.Flags().StringVar(&junit, "junit", "", junitUsage)
	return command
}

func (a *app) reviewSubmitCommand() *cobra.Command {
	command := &cobra.Command{Use: "submit KIND/NAME...", Short: "Bundle versions with their unreleased dependencies, and run the gate", Args: cobra.MinimumNArgs(1)}
	note := command.Flags().String("note", "", noteUsage)
	return a.gateCommand(command, `mutation($subjects: [String!]!, $note: String) { review: submitReview(subjects: $subjects, note: $note) { id } }`,
		func(args []string) vars { return vars{"subjects": args, "note": *note} })
}

const noteUsage = "what changed and why, for the reviewer"

func (a *app) reviewRerunCommand() *cobra.Command {
	return a.gateCommand(&cobra.Command{Use: "rerun ID", Short: "Run all of a review's gate again", Args: cobra.ExactArgs(1)},
		`mutation($id: ID!) { review: rerunGate(id: $id) { id } }`, func(args []string) vars { return vars{"id": args[0]} })
}

// changeReview sends an operation that gives a review as `review`, and prints that.
func (a *app) changeReview(ctx context.Context, operation string, variables vars) error {
	changed, err := a.sendReview(ctx, operation, variables)
	if err != nil {
		return err
	}
	return a.print(changed, func() { a.printReview(changed) })
}

func (a *app) reviewDecisionCommand(verb, short string) *cobra.Command {
	var comment string
	command := &cobra.Command{
		Use:   verb + " ID",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.changeReview(command.Context(), `mutation($id: ID!, $comment: String) { review: `+verb+`Review(id: $id, comment: $comment) { `+reviewHead+` } }`,
				vars{"id": args[0], "comment": comment})
		},
	}
	command.Flags().StringVar(&comment, "comment", "", "why")
	return command
}

func (a *app) reviewCommentCommand() *cobra.Command {
	var subject string
	command := &cobra.Command{
		Use:   "comment ID TEXT",
		Short: "Comment on a review",
		Args:  cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			return a.changeReview(command.Context(), `mutation($id: ID!, $text: String!, $subject: String) { review: commentOnReview(id: $id, text: $text, subject: $subject) { `+reviewHead+` } }`,
				vars{"id": args[0], "text": args[1], "subject": subject})
		},
	}
	command.Flags().StringVar(&subject, "on", "", "the item that it is about, as `KIND/NAME`")
	return command
}

func (a *app) reviewListCommand() *cobra.Command {
	var all bool
	var limit int
	command := &cobra.Command{
		Use:   "list [KIND/NAME]",
		Short: "List the open reviews, newest first",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			variables := vars{"subject": strings.Join(args, ""), "first": limit}
			if !all {
				variables["statuses"] = []string{reviewTesting, reviewFailed, "PENDING", "APPROVED"}
			}
			var data struct{ Reviews []review }
			operation := `query($subject: String, $statuses: [ReviewStatus!], $first: Int!) { reviews(subject: $subject, statuses: $statuses, first: $first) { ` + reviewHead + ` } }`
			if err := a.query(command.Context(), operation, variables, &data); err != nil {
				return err
			}
			return printList(a, data.Reviews, []string{"ID", "STATUS", "BY", "SUBMITTED", "ITEMS"}, func(r review) []string {
				return []string{r.ID, r.Status, r.SubmittedBy, localTime(r.CreatedAt), r.itemList()}
			})
		},
	}
	command.Flags().BoolVar(&all, "all", false, "list closed ones too")
	command.Flags().IntVar(&limit, "limit", 50, "at most this many")
	return command
}

func (a *app) reviewShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show ID",
		Short: "Show a review's diff, thread and gate",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			shown, err := a.sendReview(command.Context(), `query($id: ID!) { review(id: $id) { `+reviewWhole+` } }`, vars{"id": args[0]})
			if err != nil {
				return err
			}
			return a.print(shown, func() {
				for _, item := range shown.Items {
					before := ""
					if item.Before != nil {
						before = item.Before.YAML
					}
					a.printf("%s\n", udiff.Unified("prod/"+item.Kind+"/"+item.Name, "review/"+item.Kind+"/"+item.Name, before, item.After.YAML))
				}
				for _, event := range shown.Events {
					line := strings.Join([]string{localTime(event.CreatedAt), event.Author, event.Kind, event.Subject, event.Text}, " ")
					a.printf("%s\n", strings.Join(strings.Fields(line), " "))
				}
				a.printf("\n")
				a.printGated(shown)
			})
		},
	}
}
