// Package cli is the plinth command. Apart from starting a server, it is a
// GraphQL client like any other.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plinth/plinth/internal/buildinfo"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/gqlclient"
	"github.com/plinth/plinth/spec"
)

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// Env is all that a command takes from its process.
type Env struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	// Definitions were written in Go, and join those of -f.
	Definitions []spec.File
	// GoTools names the tools that were written in Go.
	GoTools []string
	// OpenServer is how `serve` and `demo` get their server.
	OpenServer func(context.Context, ServerConfig) (Server, error)
}

// app is the state that the commands of one invocation share.
type app struct {
	Env
	json    bool
	dataDir string
	// server is set by the first query.
	server *gqlclient.Client
	// started is set once the arguments have been accepted; an earlier error is one of usage.
	started bool
	// printed is set once standard output has its one JSON value.
	printed bool
}

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.demoCommand(), a.serveCommand(), a.runCommand(), a.runsCommand(),
		a.toolsCommand(), a.knowledgeCommand(), a.secretCommand(), a.tenantCommand(), a.memberCommand(), a.applicationCommand(), a.keyCommand(),
		a.groupCommand(), a.operatorCommand(), a.masterKeyCommand(), a.auditCommand(),
		a.limitsCommand(), a.usageCommand(), a.modelsCommand(), a.retentionCommand(), a.backupCommand(), a.restoreCommand(), a.doctorCommand(),
		a.initCommand(), a.validateCommand(), a.diffCommand(), a.applyCommand(), a.exportCommand(), a.getCommand(), a.schemaCommand(),
	}
}

// Run executes one command line and returns its exit code.
func Run(ctx context.Context, env Env) int {
	a := &app{Env: env}
	command, err := a.root().ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case !a.started:
		a.json = a.json || slices.Contains(env.Args, "--json") // parsing may have stopped before it
		a.report(fault.New(fault.Invalid, "%s\nSee `%s --help`.", strings.TrimSpace(err.Error()), command.CommandPath()))
		return exitUsage
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		a.report(fault.New("INTERRUPTED", "interrupted"))
		return exitInterrupted
	default:
		a.report(err)
		return exitFailed
	}
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "plinth",
		Short: "Run, watch and replay AI agents",
		Long: "Plinth runs AI agents on one binary and PostgreSQL. Start with `plinth demo`.\n\n" +
			"Client commands use PLINTH_URL and PLINTH_API_KEY, or else the server that runs on this machine.",
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			// Cobra checks these only after this hook.
			err := errors.Join(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
			a.started = err == nil
			return err
		},
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON value")
	root.PersistentFlags().StringVar(&a.dataDir, "data", a.defaultDataDir(), "the local server's data `folder` (PLINTH_DATA)")
	root.AddCommand(a.commands()...)
	root.AddCommand(a.releaseCommands()...)
	root.AddCommand(a.versionCommand())
	a.completeNames(root)
	root.Version = buildinfo.Read().Version
	root.SetArgs(append([]string{}, a.Args...)) // nil would mean os.Args
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	return root
}

// group makes a command that only holds others, and refuses an unknown one.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use:   name,
		Short: short,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return fmt.Errorf("unknown command %q for %q", args[0], command.CommandPath())
		},
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	parent.AddCommand(commands...)
	return parent
}
