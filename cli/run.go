package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/snapshot"
)

const defaultDataDir = ".millrace"

type runFlags struct {
	program         program.Program
	args            map[string]string
	format, dataDir string
	init            initScript
	memory          memoryBudget
	engine.Options
}

func runCommand(p program.Program) *cobra.Command {
	f := runFlags{program: p}
	command := &cobra.Command{
		Use:   "run SCRIPT",
		Short: "Run a SQL script in this process",
		Long: "Run a SQL script, or standard input for -. A SELECT prints its rows; progress goes to standard error.\n" +
			"With a data directory, running the script again resumes it. SIGINT or SIGTERM commits an epoch and exits.",
		Example: "  millrace run job.sql\n  millrace run job.sql --data-dir state --once",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(checkFormat(f.format), checkParallelism(command, f.Parallelism)); err != nil {
				return err
			}
			screen := newTerminal(command.OutOrStdout(), command.ErrOrStderr())
			if f.Log = screen.logger(); p.Jobs[args[0]] != nil {
				return failed(f.runGoJob(command.Context(), args[0], screen))
			}
			text, err := readScript(args[0], command.InOrStdin())
			if err != nil {
				return err
			}
			return failed(f.run(command.Context(), args[0], text, screen))
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.format, "format", "", formatUsage)
	flags.StringVar(&f.dataDir, "data-dir", "", "where state is kept (default: none, or "+defaultDataDir+" for an INSERT that is endless or run --once)")
	flags.BoolVar(&f.Once, "once", false, "read what is there now, commit, and leave windows open for the next run")
	flags.IntVar(&f.Parallelism, "parallelism", 0, parallelismUsage)
	flags.BoolVar(&f.DropState, "drop-state", false, dropStateUsage)
	f.init.addTo(flags)
	f.memory.addTo(flags)
	offerJobs(command, p, &f.args)
	return command
}

const (
	formatUsage      = "how rows are printed: table, json or csv (default: table on a terminal, else json)"
	parallelismUsage = "partitions of each keyed step (default: the script's parallelism.default, or one a core)"
	dropStateUsage   = "resume an edited script even though some saved state no longer fits it"
)

func checkFormat(format string) error {
	if !slices.Contains([]string{"", "table", "json", "csv"}, format) {
		return fmt.Errorf("the format is %q, and must be table, json or csv", format)
	}
	return nil
}

func checkParallelism(command *cobra.Command, parallelism int) error {
	if command.Flags().Changed("parallelism") && (parallelism < 1 || parallelism > dataflow.MaxKeyGroups) {
		return fmt.Errorf("--parallelism must be from 1 to %d", dataflow.MaxKeyGroups)
	}
	return nil
}

func (f *runFlags) run(ctx context.Context, name, text string, screen *terminal) (err error) {
	script, err := sql.Compile(name, text, f.program.Configure(screen.config(f.format, f.init)))
	if err != nil {
		return exitError{err, exitBadQuery}
	}
	for _, notice := range script.Notices {
		f.Log.Info(notice)
	}
	chosen := f.dataDir != ""
	closeStore, err := f.open(slices.ContainsFunc(script.Steps, func(step sql.Step) bool { return step.Inserts && (f.Once || step.Job.Endless()) }))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeStore()) }()
	var jobs []*dataflow.Job
	for _, step := range script.Steps {
		if step.Job != nil {
			jobs = append(jobs, step.Job)
		}
	}
	names := make([]string, len(jobs))
	if f.Store != nil {
		if names, err = engine.NameJobs(f.Store, filepath.Clean(name), !chosen, jobs); err != nil {
			return err
		}
	}
	return f.runSteps(ctx, script.Steps, names, screen)
}

// open applies the memory budget, and opens the data directory if there is one or the job needs one.
func (f *runFlags) open(needsState bool) (closeStore func() error, err error) {
	if f.Tuning.MemoryBytes, err = f.memory.apply(); err != nil {
		return nil, err
	}
	if needsState {
		f.dataDir = cmp.Or(f.dataDir, defaultDataDir)
	}
	if f.DeadLetterDir = filepath.Join(cmp.Or(f.dataDir, defaultDataDir), "dead-letters"); f.dataDir == "" {
		return func() error { return nil }, nil
	}
	f.Store, err = snapshot.Open(filepath.Join(f.dataDir, "snapshots"))
	return f.Store.Close, err
}

// runSteps runs the script's jobs one after another.
func (f *runFlags) runSteps(ctx context.Context, steps []sql.Step, names []string, screen *terminal) error {
	for _, step := range steps {
		if step.Job == nil {
			if _, err := io.WriteString(screen.stdout(), step.Text); err != nil {
				return err
			}
			continue
		}
		noteUnbounded(f.Log, step.Job)
		meter := screen.startMeter(step.Job.Endless() && !f.Once)
		f.Name, names, f.Progress = names[0], names[1:], meter.progress()
		outcome := engine.Run(ctx, step.Job, f.Options)
		meter.finish(outcome, f.dataDir, f.DeadLetterDir)
		if outcome.Err != nil || !outcome.Finished {
			return outcome.Err
		}
	}
	return nil
}
