package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/messages"
)

// offerJobs lets a command that takes a script take the name of a compiled-in job instead, if there are any.
func offerJobs(command *cobra.Command, p program.Program, args *map[string]string) {
	if len(p.Jobs) > 0 {
		command.Long += "\nIn place of SCRIPT, name one of this program's jobs: " + strings.Join(slices.Sorted(maps.Keys(p.Jobs)), ", ") + "."
		command.Flags().StringToStringVar(args, "arg", nil, "an argument of a compiled-in job, as `KEY=VALUE`")
	}
}

func (f *runFlags) runGoJob(ctx context.Context, name string, screen *terminal) error {
	f.Spec = &messages.JobSpec{GoJob: name, Args: f.args}
	job, err := f.program.Build(f.Spec)
	if err != nil {
		return exitError{err, exitBadQuery}
	}
	f.Once, f.DropState = f.Once || job.Config().Once, f.DropState || job.Config().DropState
	return f.inProcess(ctx, f.Once || job.Graph().Endless() || job.Graph().Savepoint != "", screen, func(dir string) error {
		noteUnbounded(f.Log, job.Graph())
		meter := screen.startMeter(job.Graph().Endless() && !f.Once)
		f.Spec.Dir, f.Progress = dir, meter.progress()
		outcome := job.Run(ctx, f.Options)
		meter.finish(outcome, f.dataDir, f.DeadLetterDir)
		return outcome.Err
	})
}
