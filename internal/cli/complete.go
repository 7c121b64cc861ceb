package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plinth/plinth/spec"
)

// completionTimeout keeps a server that does not answer from freezing the shell.
const completionTimeout = 2 * time.Second

// completeNames lets the shell complete a first argument that names a definition, by its name in the usage line.
func (a *app) completeNames(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		a.completeNames(command)
		_, usage, _ := strings.Cut(command.Use, " ")
		switch usage = strings.TrimPrefix(usage, "["); {
		case strings.HasPrefix(usage, "AGENT"):
			command.ValidArgsFunction = a.namesOf(spec.KindAgent)
		case strings.HasPrefix(usage, "KB"):
			command.ValidArgsFunction = a.namesOf(spec.KindKnowledgeBase)
		case strings.HasPrefix(usage, "KIND/NAME"), strings.HasPrefix(usage, "KIND [NAME]"):
			command.ValidArgsFunction = a.namesOf("")
		}
	}
}

// namesOf completes the names of one kind or, given none, KIND/NAME.
func (a *app) namesOf(kind spec.Kind) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		documents, _ := a.exported(ctx, string(kind), "") // with no server there is nothing to offer
		for _, document := range documents {
			name := document.Name
			if kind == "" {
				name = document.Kind + "/" + name
			}
			if strings.HasPrefix(name, typed) {
				names = append(names, name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
