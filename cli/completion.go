package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/program"
)

// addCompletion has a shell complete a command's flags by their names, and its arguments by what its usage line calls them.
func addCompletion(command *cobra.Command, p program.Program) {
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch words := strings.Fields(command.Use)[1:]; {
		case len(args) >= len(words):
			return nil, cobra.ShellCompDirectiveNoFileComp
		case words[len(args)] == "[JOB]" && len(words) > len(args)+1: // It may have been left out, for the script that follows.
			if jobs := startingWith(typed, askNames(command, jobNames)); len(jobs) > 0 {
				return jobs, cobra.ShellCompDirectiveNoFileComp
			}
			return completeArgument(command, p, words[len(args)+1], typed)
		default:
			return completeArgument(command, p, words[len(args)], typed)
		}
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if complete := flagCompletion(flag); complete != nil {
			_ = command.RegisterFlagCompletionFunc(flag.Name, complete) // It fails only if the flag has its own.
		}
	})
}

func completeArgument(command *cobra.Command, p program.Program, word, typed string) ([]string, cobra.ShellCompDirective) {
	switch strings.Trim(word, "[].") {
	case "JOB":
		return startingWith(typed, askNames(command, jobNames)), cobra.ShellCompDirectiveNoFileComp
	case "NODE":
		return startingWith(typed, askNames(command, nodeNames)), cobra.ShellCompDirectiveNoFileComp
	case "SCRIPT":
		if jobs := startingWith(typed, slices.Sorted(maps.Keys(p.Jobs))); len(jobs) > 0 {
			return jobs, cobra.ShellCompDirectiveNoFileComp
		}
		return []string{"sql"}, cobra.ShellCompDirectiveFilterFileExt
	case "FILE", "PATH":
		return nil, cobra.ShellCompDirectiveDefault
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func flagCompletion(flag *pflag.Flag) cobra.CompletionFunc {
	oneOf := func(choices ...string) cobra.CompletionFunc {
		return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	}
	switch flag.Name {
	case "format":
		if _, lists := flag.Value.(*listFormat); lists {
			return oneOf("table", "json")
		}
		return oneOf("table", "json", "csv")
	case "log-level":
		return oneOf("debug", "info", "warn", "error")
	case "init", "file":
		return cobra.FixedCompletions([]string{"sql"}, cobra.ShellCompDirectiveFilterFileExt)
	case "dir", "data-dir":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	}
	return nil
}

func startingWith(typed string, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) })
}

// askNames gives none if the server does not answer soon. It opens no data directory, which would lock that.
func askNames(command *cobra.Command, ask func(context.Context, *console.Client) []string) []string {
	if dir := command.Flag("data-dir"); command.Flag("server") == nil || dir != nil && dir.Changed {
		return nil
	}
	client, err := clientOf(command)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(command.Context(), 3*time.Second)
	defer cancel()
	return ask(ctx, client)
}

func jobNames(ctx context.Context, client *console.Client) (names []string) {
	jobs, _ := client.Jobs(ctx)
	for _, job := range jobs {
		names = append(names, job.Name)
	}
	return names
}

func nodeNames(ctx context.Context, client *console.Client) (names []string) {
	nodes, _ := client.Nodes(ctx)
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names
}
