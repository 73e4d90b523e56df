package cli

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/program"
)

//go:embed demo.sql
var demoScript string

func demoCommand(p program.Program) *cobra.Command {
	f := runFlags{program: p}
	var onlyPrint bool
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run a live job and its console, to look around",
		Long: "Run a job named demo over a shop's made-up orders, and serve its console, until Ctrl-C. It needs no files and leaves none.\n" +
			"Other commands, in another terminal, work on it as on any job.",
		Example: "  millrace demo\n  millrace demo --http 127.0.0.1:9000\n  millrace demo --print > shop.sql",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if onlyPrint {
				_, err := io.WriteString(command.OutOrStdout(), demoScript)
				return failed(err)
			}
			return failed(f.runDemo(command.Context(), newTerminal(command.OutOrStdout(), command.ErrOrStderr())))
		},
	}
	command.Flags().StringVar(&f.http, "http", console.DefaultAddress, "serve the console and the HTTP API at `HOST:PORT`")
	command.Flags().BoolVar(&onlyPrint, "print", false, "print the job's script, and do not run it")
	return command
}

func (f *runFlags) runDemo(ctx context.Context, screen *terminal) (err error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP) // Closing the terminal cleans up too.
	defer stop()
	if f.dataDir, err = os.MkdirTemp("", "millrace-demo"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(f.dataDir)) }()
	f.Log, screen.keepsNothing = screen.logger(), true
	server := " --server " + f.http
	if f.http == console.DefaultAddress {
		server = ""
	}
	screen.say("Running a job over a shop's made-up orders, until Ctrl-C. Open the console, or in another terminal try:\n"+
		"  millrace query demo 'SELECT * FROM best_sellers ORDER BY place'%[1]s\n  millrace tail demo --table takings%[1]s\n  millrace rescale demo 4%[1]s", server)
	return f.run(ctx, "demo.sql", demoScript, screen)
}
