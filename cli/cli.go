// Package cli is Millrace's command line. It parses flags, talks to the terminal and chooses exit codes, and leaves
// the work to the engine. Start at [Main].
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // So that zones work on a machine without them.

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/internal/linked"
	"github.com/millrace-engine/millrace/internal/program"
)

// Main runs the command in the process's arguments, and exits. The first SIGINT or SIGTERM stops it cleanly, and the
// second at once. The program's jobs can be run and submitted by name, and scripts can use its functions and
// connectors as well as all of the built-in ones.
func Main(own millrace.Program) { exitAfter(rootCommand(withBuiltIns(own))) }

// NodeMain is [Main] for a binary that is only `millrace node`.
func NodeMain() { exitAfter(nodeCommand(withBuiltIns(millrace.Program{}))) }

func exitAfter(root *cobra.Command) {
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restoreSignals)
	os.Exit(execute(ctx, root, os.Args[1:], os.Stdout, os.Stderr))
}

// Execute runs a command and returns its exit code. Cancelling ctx stops it cleanly.
func Execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return execute(ctx, rootCommand(withBuiltIns(millrace.Program{})), args, stdout, stderr)
}

func withBuiltIns(own millrace.Program) program.Program {
	own.Connectors = own.Connectors.With(linked.Registry())
	return program.Program(own)
}

func rootCommand(p program.Program) *cobra.Command {
	root := &cobra.Command{Use: "millrace", Short: "Millrace runs streaming SQL, with event-time windows and exactly-once results",
		Example: "  millrace demo\n  millrace run job.sql\n  millrace local", Version: versionText()}
	root.SetVersionTemplate("{{.Version}}")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			addCompletion(command, p)
		}
		root.AddCommand(commands...)
	}
	group("Run SQL", demoCommand(p), runCommand(p), sqlCommand(p), submitCommand(p), backfillCommand(p))
	group("Look at jobs and their results", jobsCommand(p), statusCommand(p), logsCommand(), progressCommand(), epochsCommand(p),
		queryCommand(p), lookupCommand(p), tailCommand(), deadLettersCommand(p))
	group("Change jobs", updateCommand(p), pauseCommand(), resumeCommand(), rescaleCommand(), rollbackCommand(p), savepointCommand(p), inspectCommand(p), cancelCommand(), deleteCommand(p))
	group("Run a cluster", localCommand(), nodeCommand(p), secretCommand(), nodesCommand(), leaveCommand(), recoverCommand())
	group("About Millrace", versionCommand())
	root.SetHelpCommandGroupID("About Millrace")
	root.SetCompletionCommandGroupID("About Millrace")
	return root
}

// addLibraryCommands gives examples to the commands that cobra makes, and has them refuse what they do not know. They
// keep the output that the root has by then.
func addLibraryCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  millrace help run"
			command.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			command.Example = "  source <(millrace completion bash)"
			command.RunE = func(*cobra.Command, []string) error { // Help on standard output would be run by the shell.
				return errors.New("name a shell: bash, zsh, fish or powershell")
			}
			for _, shell := range command.Commands() {
				shell.Example = "  millrace completion " + shell.Name()
			}
		}
	}
}

func execute(ctx context.Context, root *cobra.Command, args []string, stdout, stderr io.Writer) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if root.HasSubCommands() {
		addLibraryCommands(root)
	}
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	exit, known := errors.AsType[exitError](err)
	if !known {
		exit = exitError{fmt.Errorf("%w\nRun '%s --help' for usage", err, command.CommandPath()), exitUsage}
	}
	printError(stderr, exit)
	return exit.code
}

func printError(to io.Writer, err error) {
	_, _ = fmt.Fprintln(to, "error:", printable(err.Error(), "\n\t"))
}
