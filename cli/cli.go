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
	"github.com/millrace-engine/millrace/internal/program"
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
	own.Connectors = own.Connectors.With(Registry())
	return program.Program(own)
}

func rootCommand(p program.Program) *cobra.Command {
	root := &cobra.Command{Use: "millrace", Short: "Millrace runs streaming SQL, with event-time windows and exactly-once results",
		Example: "  millrace run job.sql\n  millrace local"}
	root.AddCommand(runCommand(p), sqlCommand(p), localCommand(), nodeCommand(p), secretCommand(), submitCommand(p), jobsCommand(p), cancelCommand(),
		deleteCommand(p), updateCommand(p), pauseCommand(), resumeCommand(), rescaleCommand(), epochsCommand(p), rollbackCommand(p), nodesCommand(), leaveCommand(), recoverCommand())
	root.AddCommand(queryCommand(p), lookupCommand(p), tailCommand(), deadLettersCommand(p), backfillCommand(p))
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
