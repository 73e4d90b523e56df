package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/program"
)

type updateFlags struct {
	submitFlags
	dryRun bool
}

func updateCommand(p program.Program) *cobra.Command {
	f := updateFlags{submitFlags: submitFlags{compiler: program.Compiler{Program: p, Stdout: io.Discard, Stderr: io.Discard}}}
	command := &cobra.Command{
		Use:   "update [JOB] SCRIPT",
		Short: "Replace a job's script, and keep its state",
		Long: "Replace a job's script, and keep its state. The job takes a last epoch, and goes on from it as the new script says.\n" +
			"One that is paused or has ended is started. A change that would lose state is refused before anything stops.",
		Example: "  millrace update clicks.sql --dry-run\n  millrace update clicks clicks-v2.sql",
		Args:    cobra.RangeArgs(1, 2),
		PreRunE: func(command *cobra.Command, args []string) error {
			if len(args) == 2 {
				f.Name = args[0]
			}
			return f.prepare(command, args[len(args)-1])
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.Name, "name", "", "the job's name (default: JOB, or the file's)")
	flags.StringVar(&f.Dir, "dir", "", "what relative paths are relative to (default: as before)")
	flags.Uint32Var(&f.Parallelism, "parallelism", 0, "partitions of each keyed step (default: as before)")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print what state would be kept, new and dropped, and change nothing")
	flags.BoolVar(&f.DropState, "drop-state", false, dropStateUsage)
	f.init.addTo(flags)
	offerJobs(command, p, &f.Args)
	return askingJobs(p, command, func(ctx context.Context, r remote, _ []string) error { return f.run(ctx, r) })
}

func (f *updateFlags) run(ctx context.Context, r remote) error {
	if f.GoJob != "" {
		if other, err := f.runsAnotherBuild(ctx, r); err != nil {
			return err
		} else if other {
			return f.compareBuilds(ctx, r)
		}
	}
	updated, err := r.Update(ctx, console.Update{Submission: f.Submission, DryRun: f.dryRun})
	if err != nil {
		return blameScript(err)
	}
	if err := f.report(r, updated); err != nil || f.dryRun {
		return err
	}
	return r.sayStarted("Updated", updated.Job)
}

// report prints what becomes of the state. A dry run fails where the update would.
func (f *updateFlags) report(r remote, updated console.Updated) error {
	for i, states := range [][]string{updated.Kept, updated.Added, updated.Dropped} {
		for _, state := range states {
			if _, err := fmt.Fprintf(r.stdout(), "%-8s %s\n", [...]string{"kept", "new", "dropped"}[i], printable(state, "")); err != nil {
				return err
			}
		}
	}
	if len(updated.Dropped) > 0 && !f.DropState {
		return fmt.Errorf("the update would lose saved state, so it needs --drop-state; job %s is as it was", f.Name)
	}
	return nil
}

func (f *updateFlags) runsAnotherBuild(ctx context.Context, r remote) (bool, error) {
	info, err := r.Info(ctx)
	if err != nil {
		return false, err
	}
	build, err := f.compiler.Version()
	return build != info.Build, err
}

// compareBuilds checks this binary's code against a job's state, which a server with other code cannot.
func (f *updateFlags) compareBuilds(ctx context.Context, r remote) error {
	graph, err := f.compiler.Job(f.Spec())
	if err != nil {
		return exitError{err, exitBadQuery}
	}
	manifest, err := r.Manifest(ctx, f.Name)
	if err != nil {
		return err
	}
	fit := actors.FitAfterStop(graph, manifest)
	if err := f.report(r, console.Updated{Kept: fit.Kept, Added: fit.Added, Dropped: fit.Dropped}); err != nil || f.dryRun {
		return err
	}
	return fmt.Errorf("job %s runs in another build, and code is not sent over the network; "+
		"restart its process, or each node in turn, with this binary, and the job goes on from its state", f.Name)
}

// sayStarted reports a job that has just been started again.
func (r remote) sayStarted(done string, job console.Job) error {
	if job.State == console.Failed {
		return fmt.Errorf("job %s failed: %s", job.Name, job.Detail)
	}
	r.say("%s job %s, which is %s, at epoch %d.", done, job.Name, job.State, job.Epoch)
	if job.Detail != "" {
		r.logger().Warn(job.Detail)
	}
	return nil
}
