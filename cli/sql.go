package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/shell"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/internal/types"
)

const shellHelp = `End each statement with a semicolon; it can take several lines.

  SELECT * FROM 'clicks.json';   read JSON, CSV or Parquet files
  DESCRIBE 'clicks.json';        list the columns of a file, a table or a view
  CREATE TABLE ... WITH (...);   declare a table, until the shell ends
  SHOW TABLES; SHOW FUNCTIONS;   list what there is
  EXPLAIN SELECT ...;            show the steps of a job, and their state
  SET 'execution.runtime-mode' = 'batch';
  \format table|json|csv         how rows are printed; json and csv cut nothing

Tab completes. Up and Ctrl-R recall. Ctrl-C stops a query. Ctrl-D leaves.
`

// sqlShell runs statements as they are given.
type sqlShell struct {
	program program.Program
	format  string
	init    initScript
	memory  memoryBudget
	engine.Options

	*terminal
	session     *sql.Session
	interactive bool
	// What is known of the statement in hand.
	statement ast.Statement
	live      *liveTable
}

func sqlCommand(p program.Program) *cobra.Command {
	s := sqlShell{program: p}
	command := &cobra.Command{
		Use:   "sql",
		Short: "Type SQL, and watch its results",
		Long: "Start a shell for SQL, in which the result of an updating or endless query is a table that updates live.\n" +
			"If standard input is not a terminal, its statements run in order, up to the first that fails. No state is saved.",
		Example: "  millrace sql\n  millrace sql --init tables.sql\n  echo \"SELECT COUNT(*) FROM 'clicks.json'\" | millrace sql",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := cmp.Or(checkFormat(s.format), checkParallelism(command, s.Parallelism)); err != nil {
				return err
			}
			s.terminal = newTerminal(command.OutOrStdout(), command.ErrOrStderr())
			return failed(s.run(command.Context(), command.InOrStdin()))
		},
	}
	flags := command.Flags()
	flags.StringVar(&s.format, "format", "", formatUsage)
	flags.IntVar(&s.Parallelism, "parallelism", 0, parallelismUsage)
	s.init.addTo(flags)
	s.memory.addTo(flags)
	return command
}

func (s *sqlShell) run(ctx context.Context, stdin io.Reader) (err error) {
	s.Log, s.DeadLetterDir = s.logger(), filepath.Join(defaultDataDir, "dead-letters")
	if s.Tuning.MemoryBytes, err = s.memory.apply(); err != nil {
		return err
	}
	config := s.program.Configure(s.config(s.format, s.init))
	config.Results = s.sink
	if s.session, err = sql.NewSession(config); err != nil {
		return exitError{err, exitBadQuery}
	}
	s.sayNotices()
	if stdin == os.Stdin && isTerminal(os.Stdin) {
		if !isTerminal(s.out) {
			return exitError{errors.New("the shell needs a terminal for its output too; to save rows, pipe the statements in"), exitUsage}
		}
		return s.converse(ctx)
	}
	script, err := readScript("-", stdin)
	if err != nil {
		return err
	}
	return s.execute(ctx, "stdin", shell.BeforeQuit(script))
}

// converse reads and runs until the user leaves, or ctx ends.
func (s *sqlShell) converse(ctx context.Context) error {
	s.interactive = true
	signal.Reset(os.Interrupt) // From here on it ends a query, and not ctx or the process.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	history, err := shell.OpenHistory()
	if err != nil {
		s.Log.Warn("the history will not be saved: " + err.Error())
	}
	s.say("Millrace SQL. End a statement with a semicolon. Type help for more, or quit.")
	for editor := shell.NewEditor(s.session, history); ctx.Err() == nil; {
		typed, err := editor.Read(ctx)
		name, argument := shell.Command(typed)
		switch {
		case errors.Is(err, io.EOF), ctx.Err() != nil, name == shell.Quit:
			return nil
		case err != nil:
			return err
		case name != "":
			err = s.obey(name, argument)
		default:
			query, stop := signal.NotifyContext(ctx, os.Interrupt)
			err = s.execute(query, "input", typed)
			stop()
		}
		if err != nil {
			printError(s.stderr(), err)
		}
	}
	return nil
}

func (s *sqlShell) obey(command, argument string) (err error) {
	switch command {
	case shell.Help:
		_, err = io.WriteString(s.stdout(), shellHelp)
	case shell.Format:
		if err = checkFormat(argument); err == nil {
			s.format = argument
		}
	default:
		err = fmt.Errorf(`there is no command \%s; type help`, command)
	}
	return err
}

// execute plans each statement only when those before it have run, so that it can read the files that they wrote.
func (s *sqlShell) execute(ctx context.Context, name, script string) error {
	statements, err := parser.Parse(name, script)
	if err != nil {
		return exitError{err, exitBadQuery}
	}
	for i := 0; i < len(statements) && ctx.Err() == nil && err == nil; i++ {
		s.statement, s.live = statements[i], nil
		step, fault := s.session.Execute(s.statement)
		switch s.sayNotices(); {
		case fault != nil:
			err = exitError{fault, exitBadQuery}
		case step.Job == nil:
			_, err = io.WriteString(s.stdout(), step.Text)
		default:
			err = s.runJob(ctx, step)
		}
	}
	return err
}

func (s *sqlShell) sayNotices() {
	for _, notice := range s.session.Notices() {
		s.Log.Info(notice)
	}
}

func (s *sqlShell) sink(columns []types.Field, updating, endless bool, zone *time.Location) connectors.Sink {
	show, _ := s.statement.(*ast.Show)
	switch {
	case !s.showsTables(s.format):
	case show != nil && strings.HasPrefix(show.What, "CREATE"):
		return printer{connectors.Changelog, func() connectors.Writer { return encoded{verbatim{s.stdout()}} }}
	case s.interactive && (updating || endless):
		s.live = newLiveTable(newTable(s.terminal, columns, zone, false), updating, endless)
		return s.live.table.rankedSink(connectors.Changelog, s.live)
	}
	return s.results(s.format)(columns, updating, endless, zone)
}

func (s *sqlShell) runJob(ctx context.Context, step sql.Step) error {
	if step.Inserts && step.Job.Endless() {
		s.Log.Info("the shell saves no state, so running this again starts from the beginning; `millrace run` resumes")
	}
	noteUnbounded(s.Log, step.Job)
	meter := s.startMeter(step.Job.Endless())
	if s.Progress = meter.progress(); s.live != nil {
		s.Progress = func(progress actors.Progress) { s.live.draw(progress.Total().RowsRead, time.Since(meter.began)) }
	}
	outcome := engine.Run(ctx, step.Job, s.Options)
	if s.live != nil && outcome.Err == nil {
		s.live.finish(outcome.Finished)
	}
	if _, isShow := s.statement.(*ast.Show); !isShow {
		meter.finish(outcome, "", s.DeadLetterDir)
	}
	return outcome.Err
}
