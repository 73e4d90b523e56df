package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/backfill"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/messages"
)

type backfillFlags struct {
	backfill.Backfill
	program program.Program
	args    map[string]string
	format  string
	set     []string
	init    initScript
	memory  memoryBudget
	engine  engine.Options
}

func backfillCommand(p program.Program) *cobra.Command {
	f := backfillFlags{program: p}
	command := &cobra.Command{
		Use:   "backfill SCRIPT",
		Short: "Run a streaming job in batch mode, over history",
		Long: "Run a streaming job's script over all that its folders and topics hold now, in batch mode, so that no row is late.\n" +
			"It has none of the live job's state or offsets. Its rows are printed, unless --into, --set or --in-place says where they go.",
		Example: "  millrace backfill job.sql --from 2026-01-01 --to 2026-02-01 --into january\n" +
			"  millrace backfill job.sql --set totals.topic=totals-rebuilt",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := cmp.Or(checkFormat(f.format), checkParallelism(command, f.engine.Parallelism), f.readChanges()); err != nil {
				return err
			}
			return failed(f.run(command, args[0], newTerminal(command.OutOrStdout(), command.ErrOrStderr())))
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.From, "from", "", "read only rows whose event time is at or after this `TIME`, such as 2026-01-31 or '2026-01-31 08:00:00'")
	flags.StringVar(&f.To, "to", "", "read only rows whose event time is before this `TIME`")
	flags.StringVar(&f.Into, "into", "", "write each table to a new folder of its name in this `DIR`")
	flags.StringArrayVar(&f.set, "set", nil, "write a table elsewhere, by changing an option: `TABLE.OPTION=VALUE`")
	flags.BoolVar(&f.InPlace, "in-place", false, "add the range's rows to the live job's own tables, which must lack them")
	flags.BoolVar(&f.AllowRepeats, "allow-repeats", false, "write a table even if it has rows, or with --in-place those of an earlier backfill of the range")
	flags.StringVar(&f.format, "format", "", formatUsage)
	flags.IntVar(&f.engine.Parallelism, "parallelism", 0, parallelismUsage)
	command.MarkFlagsMutuallyExclusive("into", "in-place")
	f.init.addTo(flags)
	f.memory.addTo(flags)
	offerJobs(command, p, &f.args)
	return command
}

func (f *backfillFlags) readChanges() error {
	f.Options = map[string]map[string]string{}
	for _, change := range f.set {
		name, value, hasValue := strings.Cut(change, "=")
		table, option, hasOption := strings.Cut(name, ".")
		if !hasValue || !hasOption {
			return fmt.Errorf("--set takes TABLE.OPTION=VALUE, such as totals.path=rebuilt; %.80q is not", name)
		} else if f.Options[table] == nil {
			f.Options[table] = map[string]string{}
		}
		f.Options[table][option] = value
	}
	return nil
}

func (f *backfillFlags) run(command *cobra.Command, name string, screen *terminal) (err error) {
	if f.engine.Tuning.MemoryBytes, err = f.memory.apply(); err != nil {
		return err
	}
	f.Print, f.engine.Log = screen.results(f.format), screen.logger()
	f.engine.DeadLetterDir = filepath.Join(defaultDataDir, "backfill", deadLettersFolder)
	runs, err := f.prepare(command, name, screen)
	for i := 0; i < len(runs) && err == nil; i++ {
		meter := screen.startMeter(false)
		f.engine.Progress = meter.progress()
		outcome := runs[i](command.Context(), f.engine)
		if meter.finish(outcome, "", f.engine.DeadLetterDir); !outcome.Finished {
			return cmp.Or(outcome.Err, context.Cause(command.Context()))
		}
		err = outcome.Err
	}
	return err
}

type jobRun = func(context.Context, engine.Options) actors.Outcome

func (f *backfillFlags) prepare(command *cobra.Command, name string, screen *terminal) (runs []jobRun, err error) {
	if f.program.Jobs[name] != nil {
		job, err := f.program.Build(&messages.JobSpec{GoJob: name, Args: f.args})
		if err == nil {
			err = f.Job(command.Context(), job.Graph())
		}
		if err != nil {
			return nil, exitError{err, exitBadQuery}
		}
		return []jobRun{job.Run}, nil
	}
	text, err := readScript(name, command.InOrStdin())
	if err != nil {
		return nil, err
	}
	jobs, err := f.Script(command.Context(), name, text, f.program.Configure(screen.config(f.format, f.init)))
	if err != nil {
		return nil, exitError{err, exitBadQuery}
	}
	for _, job := range jobs {
		runs = append(runs, func(ctx context.Context, options engine.Options) actors.Outcome { return engine.Run(ctx, job, options) })
	}
	return runs, nil
}
