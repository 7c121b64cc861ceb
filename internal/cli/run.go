package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/gqlclient"
)

type startRunInput struct {
	Agent          string          `json:"agent"`
	Input          json.RawMessage `json:"input,omitempty"`
	User           string          `json:"user,omitempty"`
	Claims         json.RawMessage `json:"claims,omitempty"`
	Conversation   string          `json:"conversation,omitempty"`
	IdempotencyKey string          `json:"idempotencyKey,omitempty"`
	Attachments    []string        `json:"attachments,omitempty"`
	Interactive    bool            `json:"interactive"`
}

func (a *app) runCommand() *cobra.Command {
	var start startRunInput
	var input, claims string
	var images []string
	var detach, unattended bool
	command := &cobra.Command{
		Use:   "run AGENT[@dev|test|prod|N] [MESSAGE]",
		Short: "Run an agent and stream its answer",
		Long: "Run an agent and stream its answer. MESSAGE is short for --input '{\"message\": …}'.\n" +
			"If the run waits for a person, this says for what, and how to go on.",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 2 {
				return errors.New("name an agent, and put quotes around a message of several words")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			var inputErr, claimsErr error
			start.Agent, start.Interactive = args[0], !unattended
			start.Input, inputErr = a.jsonInput(command.Context(), "--input", input)
			start.Claims, claimsErr = a.jsonInput(command.Context(), "--claims", claims)
			if err := errors.Join(inputErr, claimsErr); err != nil {
				return err
			}
			if len(args) == 2 {
				if start.Input != nil {
					return fault.New(fault.Invalid, "give a MESSAGE or --input, not both")
				}
				start.Input = messageInput(args[1])
			}
			if start.Input == nil && images != nil {
				start.Input = messageInput("")
			}
			for _, path := range images {
				id, err := a.uploadImage(command.Context(), path, start.User)
				if err != nil {
					return err
				}
				start.Attachments = append(start.Attachments, id)
			}
			started, err := a.startRun(command.Context(), start)
			if err != nil {
				return err
			}
			return a.see(command.Context(), started, detach)
		},
	}
	flags := command.Flags()
	flags.StringVar(&input, "input", "", "the run's input: `JSON`, @FILE, or - for standard input")
	flags.StringArrayVar(&images, "attach", nil, "show the model the image in this `file`; repeat it for several")
	flags.StringVar(&start.User, "user", "", "the end user")
	flags.StringVar(&claims, "claims", "", "facts about the user, as `JSON`")
	flags.StringVar(&start.Conversation, "conversation", "", "runs with the same user and conversation `name` share a history")
	flags.StringVar(&start.IdempotencyKey, "idempotency-key", "", "starting again with the same `key` gives the first run")
	flags.BoolVar(&unattended, "unattended", false, "tell the model that no one is there to ask")
	flags.BoolVar(&detach, "detach", false, "print the run's ID and return at once")
	return command
}

func messageInput(message string) json.RawMessage {
	input, _ := json.Marshal(map[string]string{"message": message}) // strings always encode
	return input
}

func (a *app) uploadImage(ctx context.Context, path, user string) (string, error) {
	image, err := os.ReadFile(path)
	if err != nil {
		return "", fault.New(fault.Invalid, "--attach needs an image: %v", err)
	}
	var data struct{ UploadAttachment struct{ ID string } }
	err = a.query(ctx, `mutation($file: Upload!, $user: String) { uploadAttachment(file: $file, user: $user) { id } }`,
		vars{"file": gqlclient.File{Name: filepath.Base(path), Data: image}, "user": user}, &data)
	if refusal := fault.As(err); fault.Is(err, fault.Invalid) || fault.Is(err, fault.LimitExceeded) {
		return "", fault.New(refusal.Code, "%s: %s", path, refusal.Message)
	}
	return data.UploadAttachment.ID, err
}

func (a *app) startRun(ctx context.Context, input startRunInput) (run, error) {
	var data struct{ StartRun run }
	err := a.query(ctx, `mutation($input: StartRunInput!) { startRun(input: $input) {`+runFields+`} }`, vars{"input": input}, &data)
	return data.StartRun, err
}

// see follows a run until it ends or waits, and tells how it stands.
func (a *app) see(ctx context.Context, current run, detach bool) error {
	if detach {
		return a.print(current, func() { a.printf("%s\n", current.ID) })
	}
	reply := replyPrinter{app: a, quiet: a.json}
	settled, err := a.follow(ctx, current.ID, &reply)
	if err != nil {
		a.notef("The run goes on. See it with `plinth runs show %[1]s`, or stop it with `plinth runs cancel %[1]s`.\n", current.ID)
		return err
	}
	err = a.print(settled, func() {
		if settled.Status == statusSucceeded && reply.text.Len() == 0 {
			a.printf("%s\n", jsonText(settled.Output))
		}
		a.printWaits(settled)
	})
	return cmp.Or(err, settled.failure())
}
