package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/monitor"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/query"
)

func queryCommand(p program.Program) *cobra.Command {
	var format, file string
	command := &cobra.Command{
		Use:   "query JOB [SQL]",
		Short: "Run SQL over a job's results, as of its last committed epoch",
		Long: "Run a SELECT over the tables that a job writes, and its dead_letters, as of its last committed epoch.\n" +
			"The SQL can first declare other tables to join, or name files. With none, it lists the tables.",
		Example: "  millrace query totals \"SELECT * FROM spend ORDER BY total DESC LIMIT 10\"\n" +
			"  millrace query totals \"SELECT u.name, s.total FROM spend s JOIN 'users.csv' u ON s.user_id = u.id\"\n" +
			"  millrace query totals --file report.sql --format csv",
		Args: cobra.RangeArgs(1, 2),
	}
	command.Flags().StringVar(&file, "file", "", "read the SQL from a `FILE`, or from standard input for -")
	return askingJobs(p, withRowFormat(command, &format), func(ctx context.Context, r remote, args []string) (err error) {
		script := "SHOW TABLES"
		switch {
		case len(args) == 2 && file != "":
			return exitError{errors.New("give the SQL or --file, and not both"), exitUsage}
		case len(args) == 2:
			script = args[1]
		case file != "":
			if script, err = readScript(file, command.InOrStdin()); err != nil {
				return err
			}
		}
		return r.query(ctx, args[0], script, format)
	})
}

func withRowFormat(command *cobra.Command, format *string) *cobra.Command {
	command.Flags().StringVar(format, "format", "", formatUsage)
	command.PreRunE = func(*cobra.Command, []string) error { return checkFormat(*format) }
	return command
}

func (r remote) query(ctx context.Context, job, script, format string) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	out := &rowPrinter{terminal: r.terminal, format: format}
	_, err = r.Query(ctx, console.Query{Script: console.Script{Text: script, Dir: dir, Job: job}}, out)
	return out.sumUp(blameScript(err))
}

func lookupCommand(p program.Program) *cobra.Command {
	var format string
	var lookup query.Lookup
	command := &cobra.Command{
		Use:   "lookup JOB KEY...",
		Short: "Find a job's result for one key",
		Long: "Print the rows that have a key, as of the job's last committed epoch. Give a value for each column of the key,\n" +
			"which is the table's primary key, or else what it is grouped by. Put -- before a value that starts with a dash.",
		Example: "  millrace lookup totals alice\n  millrace lookup totals --table by_region --by country,city FR Lyon",
		Args:    cobra.MinimumNArgs(2),
	}
	command.Flags().StringVar(&lookup.Table, "table", "", tableUsage)
	command.Flags().StringSliceVar(&lookup.By, "by", nil, "the `COLUMNS` to search by, in place of the table's key")
	return askingJobs(p, withRowFormat(command, &format), func(ctx context.Context, r remote, args []string) (err error) {
		lookup.Job, lookup.Key = args[0], args[1:]
		if lookup.Table, err = r.tableOf(ctx, lookup.Job, lookup.Table); err != nil {
			return err
		}
		out := &rowPrinter{terminal: r.terminal, format: format}
		return out.sumUp(r.Lookup(ctx, lookup, out))
	})
}

const tableUsage = "the table's `NAME`, if the job writes several"

// tableOf returns the table that was named, or else the job's only one.
func (r remote) tableOf(ctx context.Context, job, named string) (string, error) {
	if named != "" {
		return named, nil
	}
	tables, err := r.Tables(ctx, job)
	var names []string
	for _, table := range tables {
		names = append(names, table.Name)
	}
	if err != nil || len(names) != 1 {
		return "", cmp.Or(err, error(exitError{fmt.Errorf("job %s writes %s; choose one with --table", job, strings.Join(names, ", ")), exitUsage}))
	}
	return names[0], nil
}

func tailCommand() *cobra.Command {
	var format, table string
	command := &cobra.Command{
		Use:   "tail JOB",
		Short: "Watch the rows that a job writes",
		Long: "Print rows as they reach a job's sink, before they are committed, until the job ends or Ctrl-C.\n" +
			"The job never waits for a tail: one that cannot keep up says how many rows it missed.",
		Example: "  millrace tail totals\n  millrace tail totals --table by_region --format json",
		Args:    cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&table, "table", "", tableUsage)
	return askingCluster(withRowFormat(command, &format), func(ctx context.Context, r remote, args []string) (err error) {
		if table, err = r.tableOf(ctx, args[0], table); err != nil {
			return err
		}
		out := &rowPrinter{terminal: r.terminal, format: format, greeting: fmt.Sprintf("Showing the rows that reach %s from now on.", table)}
		if err = r.Tail(ctx, args[0], table, out); ctx.Err() != nil {
			err = nil
		} else if err == nil {
			r.say("Job %s has ended.", args[0])
		}
		return out.close(err)
	})
}

func deadLettersCommand(p program.Program) *cobra.Command {
	var format, script string
	var limit uint32
	command := &cobra.Command{
		Use:   "dead-letters JOB",
		Short: "List or query the late rows and bad records that a job has kept",
		Long: "List a job's latest dead letters, newest first, or run SQL over them all. They are the table dead_letters, whose\n" +
			"columns are reason ('late' or 'bad'), source, line, cause, record and seen_at.",
		Example: "  millrace dead-letters totals\n" +
			"  millrace dead-letters totals --query \"SELECT source, COUNT(*) FROM dead_letters GROUP BY source\"",
		Args: cobra.ExactArgs(1),
	}
	command.Flags().Uint32Var(&limit, "limit", 100, "how many to list")
	command.Flags().StringVar(&script, "query", "", "`SQL` to run over them")
	command.MarkFlagsMutuallyExclusive("limit", "query")
	return askingJobs(p, withRowFormat(command, &format), func(ctx context.Context, r remote, args []string) error {
		latest := fmt.Sprintf("SELECT * FROM dead_letters ORDER BY seen_at DESC, source DESC, line DESC LIMIT %d", limit)
		return r.query(ctx, args[0], cmp.Or(script, latest), format)
	})
}

// rowPrinter prints an answer as `millrace run` prints a SELECT. It implements [query.Receiver].
type rowPrinter struct {
	*terminal
	format, greeting string

	header query.Header
	writer connectors.Writer // Nil until the answer begins.
	rows   uint64
}

func (p *rowPrinter) Begin(h query.Header) (err error) {
	if p.header = h; p.greeting != "" {
		p.say("%s", p.greeting)
	}
	// The changes of a query that is updating are printed as they come, like those of one that is endless.
	p.writer, err = p.results(p.format)(h.Columns, h.Updating, h.Endless || h.Updating, h.Zone).Open(context.Background(), connectors.WriteRequest{})
	return err
}

func (p *rowPrinter) Rows(rows *column.Batch) error {
	p.rows += uint64(rows.Len)
	return p.writer.Write(rows)
}

func (p *rowPrinter) Missed(rows uint64) error {
	return p.Notice("missed " + monitor.Count(rows, "row") + ", which came faster than they could be shown")
}

func (p *rowPrinter) Notice(text string) error {
	p.logger().Info(text)
	return nil
}

func (p *rowPrinter) close(err error) error {
	if p.writer == nil {
		return err
	}
	_, unprinted := p.writer.Stage(0)
	return cmp.Or(err, unprinted, p.writer.Close(false))
}

func (p *rowPrinter) sumUp(err error) error {
	if err = p.close(err); err == nil && p.header.Epoch == 0 {
		p.say("%s; the job has yet to commit an epoch.", monitor.Count(p.rows, "row"))
	} else if err == nil {
		p.say("%s, as of epoch %d.", monitor.Count(p.rows, "row"), p.header.Epoch)
	}
	return err
}
