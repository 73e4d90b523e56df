package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/internal/console"
)

func pauseCommand() *cobra.Command {
	return askingCluster(&cobra.Command{
		Use:     "pause JOB",
		Short:   "Stop a job after a last epoch, until it is resumed",
		Example: "  millrace pause clicks",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, r remote, args []string) error {
		job, err := r.Pause(ctx, args[0])
		if err == nil && job.State != console.Paused {
			return fmt.Errorf("job %s is %s, so there is nothing to pause", job.Name, job.State)
		} else if err == nil {
			r.say("Job %s is paused at epoch %d. `millrace resume %[1]s` goes on from there.", job.Name, job.Epoch)
		}
		return err
	})
}

func resumeCommand() *cobra.Command {
	return askingCluster(&cobra.Command{
		Use:     "resume JOB",
		Short:   "Start a job again from its last epoch",
		Long:    "Start a job that is paused, was rolled back or has ended, from its last epoch and with the script that it has.",
		Example: "  millrace resume clicks",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, r remote, args []string) error {
		job, err := r.Resume(ctx, args[0])
		if err != nil {
			return err
		}
		return r.sayStarted("Resumed", job)
	})
}

func rescaleCommand() *cobra.Command {
	var parallelism uint64
	return askingCluster(&cobra.Command{
		Use:     "rescale JOB PARALLELISM",
		Short:   "Change how many partitions a job's keyed steps have",
		Long:    "Change how many partitions a job's keyed steps have. It takes a last epoch, and starts again from that.",
		Example: "  millrace rescale clicks 24",
		Args:    cobra.ExactArgs(2),
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			if parallelism, err = strconv.ParseUint(args[1], 10, 32); err != nil {
				return fmt.Errorf("the parallelism is %q, and must be a whole number", args[1])
			}
			return nil
		},
	}, func(ctx context.Context, r remote, args []string) error {
		job, err := r.Rescale(ctx, args[0], uint32(parallelism))
		if err != nil {
			return err
		}
		return r.sayStarted("Rescaled", job)
	})
}
