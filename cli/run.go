package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

const defaultDataDir = ".millrace"

type runFlags struct {
	program         program.Program
	args            map[string]string
	format, dataDir string
	http            string
	progressFile    string
	secretFile      secretFile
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
		Example: "  millrace run job.sql\n  millrace run job.sql --data-dir state --once\n  millrace run job.sql --http " + console.DefaultAddress,
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(checkFormat(f.format), checkParallelism(command, f.Parallelism), f.checkName()); err != nil {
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
	flags.StringVar(&f.Name, "name", "", "the job's name, which its state is kept under (default: the file's)")
	flags.StringVar(&f.http, "http", "", "serve the console and the HTTP API at `HOST:PORT`, such as "+console.DefaultAddress)
	flags.StringVar(&f.progressFile, "progress", "", "add a line of JSON to `FILE` for each epoch; - is standard error")
	offerSavepoint(flags, &f.Savepoint)
	f.secretFile.addTo(flags)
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

func (f *runFlags) run(ctx context.Context, name, text string, screen *terminal) error {
	script, err := sql.Compile(name, text, f.program.Configure(screen.config(f.format, f.init)))
	if err != nil {
		return exitError{err, exitBadQuery}
	}
	for _, notice := range script.Notices {
		f.Log.Info(notice)
	}
	jobs, chosen := script.Jobs(), f.dataDir != ""
	if f.Name != "" && len(jobs) > 1 {
		return exitError{fmt.Errorf("%s has %d jobs, and --name can name only one", name, len(jobs)), exitUsage}
	}
	if f.Savepoint != "" && len(jobs) != 1 {
		return exitError{fmt.Errorf("%s has %d jobs, and a savepoint is of one", name, len(jobs)), exitUsage}
	}
	needsState := slices.ContainsFunc(script.Steps, func(step sql.Step) bool {
		return step.Inserts && (f.Once || step.Job.Endless()) || step.Job != nil && step.Job.Savepoint != ""
	})
	return f.inProcess(ctx, needsState, screen, func(dir string) error {
		spec, names := &messages.JobSpec{Script: text, ScriptName: filepath.Clean(name), Dir: dir, Init: f.init.text, InitName: f.init.name}, []string{f.Name}
		if f.Name == "" {
			names = f.Process.NameJobs(spec.ScriptName, cmp.Or(jobNameOf(name), "job"), !chosen, jobs)
		}
		return f.runSteps(ctx, script.Steps, spec, names, screen)
	})
}

func (f *runFlags) checkName() error {
	if f.Name == "" {
		return nil
	}
	return control.CheckName("job", f.Name)
}

// inProcess calls run with the working directory, once the memory budget is applied, the data directory is open if there
// is one or the job needs one, and the API is served if that was asked for.
func (f *runFlags) inProcess(ctx context.Context, needsState bool, screen *terminal, run func(dir string) error) (err error) {
	if f.Tuning.MemoryBytes, err = f.memory.apply(); err != nil {
		return err
	}
	if needsState || f.Savepoint != "" {
		f.dataDir = cmp.Or(f.dataDir, defaultDataDir)
	}
	if f.DeadLetterDir = filepath.Join(cmp.Or(f.dataDir, defaultDataDir), deadLettersFolder); f.dataDir != "" {
		if f.Store, err = snapshot.Open(filepath.Join(f.dataDir, snapshotsFolder)); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, f.Store.Close()) }()
	}
	if f.progressFile == "-" {
		f.Record = recordTo(screen.stderr())
	} else if f.progressFile != "" {
		file, openErr := os.OpenFile(f.progressFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if openErr != nil {
			return exitError{fmt.Errorf("--progress: %w", openErr), exitUsage}
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		f.Record = recordTo(file)
	}
	others, stopOthers := context.WithCancel(ctx) // The jobs that are started through the API.
	defer stopOthers()
	if f.Process, err = openProcess(others, f.program, f.Options, screen, f.format); err != nil {
		return err
	}
	if f.http != "" {
		stop, err := f.serve()
		if err != nil {
			return err
		}
		defer f.Process.Wait() // For one that was submitted at the last moment.
		defer stopOthers()
		defer stop()
		defer f.Process.Wait()
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	return run(dir)
}

func (f *runFlags) serve() (stop func(), err error) {
	secret, err := f.secretFile.read()
	if err != nil {
		return nil, err
	}
	if _, err := cluster.ResolveListener(f.http, secret); err != nil {
		return nil, exitError{fmt.Errorf("--http: %w", err), exitUsage}
	}
	api, err := console.Listen(f.http, "", secret)
	if err != nil {
		return nil, adviseOnPort(err, "choose another with --http")
	}
	f.Log.Info("the console is at " + api.URL)
	return serve(api, console.Service{Runtime: f.Process, Program: f.program, Infer: inferFiles, Log: f.Log}), nil
}

// runSteps runs the script's jobs one after another.
func (f *runFlags) runSteps(ctx context.Context, steps []sql.Step, spec *messages.JobSpec, names []string, screen *terminal) error {
	for _, step := range steps {
		if step.Job == nil {
			if _, err := io.WriteString(screen.stdout(), step.Text); err != nil {
				return err
			}
			continue
		}
		noteUnbounded(f.Log, step.Job)
		meter := screen.startMeter(step.Job.Endless() && !f.Once)
		f.Name, f.Spec, f.Progress = names[spec.Statement], spec, meter.progress()
		spec.Statement++
		outcome := engine.Run(ctx, step.Job, f.Options)
		meter.finish(outcome, f.dataDir, f.DeadLetterDir)
		if outcome.Err != nil || !outcome.Finished {
			return outcome.Err
		}
	}
	return nil
}
