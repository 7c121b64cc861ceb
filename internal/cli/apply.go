package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/script"
	"github.com/plinth/plinth/spec"
	"github.com/plinth/plinth/tools/builtin"
)

const (
	problemFields  = `ok problems { file line subject path message warning }`
	changeFields   = `kind name action version newVersion liveFields`
	checkOperation = `query($input: ApplyInput!) { result: diff(input: $input) { ` + problemFields + ` } }`
	diffOperation  = `query($input: ApplyInput!) { result: diff(input: $input) { ` + problemFields + ` changes { ` + changeFields + ` diff } } }`
	applyOperation = `mutation($input: ApplyInput!) { result: apply(input: $input) { ` + problemFields + ` changes { ` + changeFields + ` } } }`
)

type applyInput struct {
	Files []spec.File    `json:"files"`
	Vars  map[string]any `json:"vars,omitempty"`
	Prune bool           `json:"prune"`
	// Commit and CommitAuthor say where in git the files are from.
	Commit       string `json:"commit,omitempty"`
	CommitAuthor string `json:"commitAuthor,omitempty"`
}

type applyResult struct {
	OK       bool               `json:"ok"`
	Problems spec.Problems      `json:"problems"`
	Changes  []definitionChange `json:"changes"`
}

type definitionChange struct {
	Kind       string   `json:"kind"`
	Name       string   `json:"name"`
	Action     string   `json:"action"`
	Version    int      `json:"version"`
	NewVersion bool     `json:"newVersion"`
	LiveFields []string `json:"liveFields"`
	Diff       string   `json:"diff,omitempty"`
}

// filesCommand makes a command that works on the files of -f and --vars.
func (a *app) filesCommand(name, short string, run func(context.Context, applyInput) error) *cobra.Command {
	var paths []string
	var varsPath string
	var prune bool
	command := &cobra.Command{
		Use:   name + " -f PATH",
		Short: short,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("put -f before each file or folder: -f %s", shellWord(args[0]))
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			input, err := a.readDefinitions(command.Context(), paths, varsPath)
			if err != nil {
				return err
			}
			input.Prune = prune
			return run(command.Context(), input)
		},
	}
	command.Flags().StringArrayVarP(&paths, "file", "f", nil, "the `path` of a YAML or JSON file, of a folder, or - for standard input; repeat it for several")
	command.Flags().StringVar(&varsPath, "vars", "", "a YAML or JSON `file` with the values of {var: NAME}")
	command.Flags().BoolVar(&prune, "prune", false, "take the files for everything: what they lack is archived, unless production uses it")
	if len(a.Definitions) == 0 {
		cobra.CheckErr(command.MarkFlagRequired("file"))
	}
	return command
}

func (a *app) readDefinitions(ctx context.Context, paths []string, varsPath string) (input applyInput, err error) {
	var except []string
	if varsPath != "" {
		if input.Vars, err = readVars(varsPath); err != nil {
			return input, err
		}
		except = []string{varsPath}
	}
	named := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "-" })
	if input.Files, err = spec.ReadPaths(named, except...); err != nil {
		return input, err
	}
	read := len(input.Files)
	if input.Files = append(input.Files, a.Definitions...); len(named) < len(paths) {
		const path = "(standard input)"
		content, err := interruptibly(ctx, func() ([]byte, error) {
			file, err := spec.ReadFile(path, a.Stdin)
			return []byte(file.Content), err
		})
		input.Files = append(input.Files, spec.File{Path: path, Content: string(content)})
		return input, err
	}
	if read == 0 && len(paths) > 0 {
		return input, fault.New(fault.Invalid, "there is no .yaml, .yml or .json file in %s", strings.Join(paths, ", "))
	}
	return input, nil
}

func readVars(path string) (map[string]any, error) {
	files, err := spec.ReadPaths([]string{path})
	if err != nil {
		return nil, err
	}
	if len(files) != 1 {
		return nil, fault.New(fault.Invalid, "--vars takes one file, and %s is a folder", path)
	}
	return spec.LoadVars(files[0])
}

func (a *app) sendDefinitions(ctx context.Context, operation string, input applyInput) (applyResult, error) {
	var data struct{ Result applyResult }
	err := a.query(ctx, operation, vars{"input": input}, &data)
	return data.Result, err
}

// printResult shows the problems, and fails if any is an error.
func (a *app) printResult(value any, problems spec.Problems, forPeople func()) error {
	failures := 0
	for _, problem := range problems {
		if a.notef("%s\n", problem); !problem.Warning {
			failures++
		}
	}
	if failures == 0 {
		return a.print(value, forPeople)
	}
	return errors.Join(a.print(value, func() {}), fault.New(fault.Invalid, "the definitions have %s", counted(failures, "error")))
}

func counted(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (a *app) validateCommand() *cobra.Command {
	var offline bool
	command := a.filesCommand("validate", "Check definitions, against the server's too if one answers", func(ctx context.Context, input applyInput) error {
		var checked struct {
			OK       bool          `json:"ok"`
			Problems spec.Problems `json:"problems"`
			// Server tells whether applied definitions, tools and secrets were checked.
			Server bool `json:"server"`
		}
		if _, err := a.client(); err == nil && !offline {
			result, err := a.sendDefinitions(ctx, checkOperation, input)
			if err != nil && !fault.Is(err, fault.Unavailable) {
				return fmt.Errorf("%w (--offline validates without the server)", err)
			}
			checked.Problems, checked.Server = result.Problems, err == nil
		}
		if !checked.Server {
			// The server may be another build, so only it can say which Go functions there are.
			known := spec.Environment{Builtins: append(builtin.Names(), a.GoTools...)}
			scripts := script.NewPool(script.Config{})
			defer scripts.Close()
			known.CheckScript = scripts.SyntaxCheck(ctx)
			checked.Problems = append(spec.Problems{}, spec.Load(input.Files, input.Vars).Validate(known)...)
			if !offline {
				a.notef("No server answered, so secrets and the names of tools are not checked.\n")
			}
		}
		checked.OK = !checked.Problems.Failed()
		return a.printResult(checked, checked.Problems, func() { a.printf("The definitions in %s are valid.\n", counted(len(input.Files), "file")) })
	})
	command.Flags().BoolVar(&offline, "offline", false, "check the files alone, even if a server answers")
	return command
}

func (a *app) diffCommand() *cobra.Command {
	return a.filesCommand("diff", "Show what apply would change", func(ctx context.Context, input applyInput) error {
		result, err := a.sendDefinitions(ctx, diffOperation, input)
		if err != nil {
			return err
		}
		return a.printResult(result, result.Problems, func() {
			changes := slices.DeleteFunc(result.Changes, func(change definitionChange) bool { return change.Action == "UNCHANGED" })
			if len(changes) == 0 {
				a.printf("No changes.\n")
			}
			for _, change := range changes {
				a.printf("%s", change.Diff)
			}
			a.printChanges(changes)
		})
	})
}

func (a *app) applyCommand() *cobra.Command {
	return a.recordingCommand("apply", "Make versions of the definitions that changed, and put them on dev", func(ctx context.Context, input applyInput) error {
		result, err := a.sendDefinitions(ctx, applyOperation, input)
		if err != nil {
			return err
		}
		return a.printResult(result, result.Problems, func() { a.printChanges(result.Changes) })
	})
}

func (a *app) printChanges(changes []definitionChange) {
	if len(changes) == 0 {
		return
	}
	rows := make([][]string, len(changes))
	for i, change := range changes {
		version, action := fmt.Sprint(change.Version), strings.ToLower(change.Action)
		if change.NewVersion && change.Version > 1 {
			version = fmt.Sprintf("%d → %d", change.Version-1, change.Version)
		}
		if change.Action == "SPARE" {
			action += " (in production)"
		}
		rows[i] = []string{change.Kind + "/" + change.Name, action, version, strings.Join(change.LiveFields, ", ")}
	}
	a.table([]string{"DEFINITION", "ACTION", "VERSION", "LIVE FIELDS"}, rows)
}
