package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/program"
)

// remote is what a command that asks a cluster works with.
type remote struct {
	*console.Client
	*terminal
	stopped bool // It has a data directory, in which nothing is running.
}

// askingCluster gives a command the flags that find a cluster, and has it run an action against that.
func askingCluster(command *cobra.Command, action func(ctx context.Context, r remote, args []string) error) *cobra.Command {
	new(secretFile).addTo(command.Flags())
	command.Flags().String("server", "", "any node's HTTP API, as a `URL` or HOST:PORT, or several with commas between (default: $MILLRACE_SERVER, or "+console.DefaultAddress+")")
	command.RunE = func(command *cobra.Command, args []string) error {
		client, err := clientOf(command)
		if err != nil {
			return err
		}
		return failed(action(command.Context(), remote{Client: client, terminal: newTerminal(command.OutOrStdout(), command.ErrOrStderr())}, args))
	}
	return command
}

// clientOf follows the flags that [askingCluster] gave a command.
func clientOf(command *cobra.Command) (*console.Client, error) {
	secret, err := secretFile(command.Flag("secret-file").Value.String()).read()
	if err != nil {
		return nil, err
	}
	return console.NewClient(cmp.Or(command.Flag("server").Value.String(), os.Getenv("MILLRACE_SERVER"), console.DefaultAddress), secret)
}

// askingJobs is [askingCluster] for a command that can also work on the data directory of a process that has stopped.
func askingJobs(p program.Program, command *cobra.Command, action func(ctx context.Context, r remote, args []string) error) *cobra.Command {
	askServer := askingCluster(command, action).RunE
	dataDir := command.Flags().String("data-dir", "", "in place of a server, the `DIR` of a process that has stopped")
	command.MarkFlagsMutuallyExclusive("server", "data-dir")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *dataDir == "" {
			return askServer(command, args)
		}
		ctx, screen := command.Context(), newTerminal(command.OutOrStdout(), command.ErrOrStderr())
		return failed(askDirectory(ctx, p, *dataDir, screen, func(r remote) error { return action(ctx, r, args) }))
	}
	return command
}

// say tells the user what has happened.
func (t *terminal) say(format string, args ...any) {
	_, _ = fmt.Fprintln(t.stderr(), printable(fmt.Sprintf(format, args...), "\n"))
}

// listFormat is the --format flag of a command that lists things.
type listFormat string

func (f *listFormat) addTo(command *cobra.Command) *cobra.Command {
	*f = "table"
	command.Flags().Var(f, "format", "table, or json for JSON Lines")
	return command
}

func (*listFormat) Type() string     { return "format" }
func (f *listFormat) String() string { return string(*f) }

func (f *listFormat) Set(text string) error {
	if *f = listFormat(text); text != "table" && text != "json" {
		return errors.New("it must be table or json")
	}
	return nil
}

// list prints items as JSON Lines, or as a table with a row for each.
func list[Item any](to io.Writer, format listFormat, items []Item, header pretty.Row, rowOf func(Item) pretty.Row) error {
	if format == "json" {
		for _, item := range items {
			if err := json.NewEncoder(to).Encode(item); err != nil {
				return err
			}
		}
		return nil
	}
	page := newPage()
	page.SuppressTrailingSpaces()
	page.AppendHeader(header)
	for _, item := range items {
		row := rowOf(item)
		for i, cell := range row {
			if text, isText := cell.(string); isText {
				row[i] = cellText(text)
			}
		}
		page.AppendRow(row)
	}
	_, err := fmt.Fprintln(to, page.Render())
	return err
}
