package cli

import (
	"context"
	"errors"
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

func (f *runFlags) runGoJob(ctx context.Context, name string, screen *terminal) (err error) {
	job, err := f.program.Build(&messages.JobSpec{GoJob: name, Args: f.args})
	if err != nil {
		return exitError{err, exitBadQuery}
	}
	f.Once, f.DropState = f.Once || job.Config().Once, f.DropState || job.Config().DropState
	closeStore, err := f.open(f.Once || job.Graph().Endless())
	if err != nil {
		return err
	}
	noteUnbounded(f.Log, job.Graph())
	meter := screen.startMeter(job.Graph().Endless() && !f.Once)
	f.Progress = meter.progress()
	outcome := job.Run(ctx, f.Options)
	meter.finish(outcome, f.dataDir, f.DeadLetterDir)
	return errors.Join(outcome.Err, closeStore())
}
