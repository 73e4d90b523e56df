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
)

// The exit codes.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitBadQuery = 3
)

// exitError is an error with its exit code. Any other is a fault in the command line.
type exitError struct {
	error
	code int
}

func failed(err error) error {
	if err == nil || errors.As(err, new(exitError)) {
		return err
	}
	return exitError{err, exitFailed}
}

// Main runs the command in the process's arguments, and exits. The first SIGINT or SIGTERM stops it cleanly, and the
// second at once.
func Main() { exitAfter(rootCommand()) }

// NodeMain is [Main] for a binary that is only `millrace node`.
func NodeMain() { exitAfter(nodeCommand()) }

func exitAfter(root *cobra.Command) {
	ctx, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restoreSignals)
	os.Exit(execute(ctx, root, os.Args[1:], os.Stdout, os.Stderr))
}

// Execute runs a command and returns its exit code. Cancelling ctx stops it cleanly.
func Execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return execute(ctx, rootCommand(), args, stdout, stderr)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{Use: "millrace", Short: "Millrace runs streaming SQL, with event-time windows and exactly-once results",
		Example: "  millrace run job.sql\n  millrace local"}
	root.AddCommand(runCommand(), sqlCommand(), localCommand(), nodeCommand(), secretCommand(), submitCommand(), jobsCommand(), cancelCommand(),
		deleteCommand(), nodesCommand(), leaveCommand(), recoverCommand())
	return root
}

func execute(ctx context.Context, root *cobra.Command, args []string, stdout, stderr io.Writer) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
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
