package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/windowing"
)

func jobsCommand(p program.Program) *cobra.Command {
	var format listFormat
	return askingJobs(p, format.addTo(&cobra.Command{
		Use:     "jobs [JOB]",
		Short:   "List the jobs, or one job and its tasks",
		Example: "  millrace jobs\n  millrace jobs clicks --format json",
		Args:    cobra.MaximumNArgs(1),
	}), func(ctx context.Context, r remote, args []string) error {
		if len(args) == 1 {
			return r.showJob(ctx, args[0], format)
		}
		jobs, err := r.Jobs(ctx)
		if err != nil {
			return err
		}
		return r.listJobs(format, jobs...)
	})
}

func (r remote) listJobs(format listFormat, jobs ...console.Job) error {
	return list(r.stdout(), format, jobs, pretty.Row{"name", "state", "epoch", "generation", "copies", "state size", "read", "written", "late", "bad", "detail"},
		func(j console.Job) pretty.Row {
			return pretty.Row{j.Name, j.State, j.Epoch, j.Generation, j.Copies, humanize.IBytes(j.StateBytes),
				j.RowsRead, j.RowsWritten, j.LateRows, j.BadRecords, j.Detail}
		})
}

func (r remote) showJob(ctx context.Context, name string, format listFormat) error {
	job, err := r.Job(ctx, name)
	if err != nil {
		return err
	}
	if format == "json" {
		return r.listJobs(format, job)
	}
	detail := job.Detail // A cell would cut it short.
	job.Detail = ""
	if err := r.listJobs(format, job); err != nil {
		return err
	}
	if detail != "" {
		detail = "\n" + printable(detail, "\n\t") + "\n"
	}
	if _, err := fmt.Fprintln(r.stdout(), detail); err != nil {
		return err
	}
	return list(r.stdout(), format, job.Tasks, pretty.Row{"identity", "kind", "node", "key groups", "state size", "read", "received", "written", "watermark", "label"},
		func(t console.Task) pretty.Row {
			return pretty.Row{t.Identity, t.Kind, t.Node, keyGroupsText(t), humanize.IBytes(t.StateBytes),
				t.RowsRead, t.RowsReceived, t.RowsWritten, watermarkText(t.Watermark), t.Label}
		})
}

func keyGroupsText(task console.Task) string {
	if task.EndKeyGroup == task.FirstKeyGroup {
		return ""
	}
	return fmt.Sprintf("%d-%d", task.FirstKeyGroup, task.EndKeyGroup-1)
}

func watermarkText(millis *int64) string {
	switch {
	case millis == nil:
		return ""
	case *millis == windowing.End:
		return "end of input"
	}
	return timeText(*millis)
}

func timeText(millis int64) string {
	return time.UnixMilli(millis).UTC().Format("2006-01-02 15:04:05.000")
}

func cancelCommand() *cobra.Command {
	return askingCluster(&cobra.Command{
		Use:     "cancel JOB",
		Short:   "Stop a job, and keep its state",
		Long:    "Stop a job after a last epoch. Its state is kept, and submitting a script under its name resumes from that.",
		Example: "  millrace cancel clicks",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, r remote, args []string) error {
		job, err := r.Cancel(ctx, args[0])
		if err == nil {
			r.say("Job %s is %s, at epoch %d. Go on with `millrace resume %[1]s`, or free its state with `millrace delete %[1]s`.", job.Name, job.State, job.Epoch)
		}
		return err
	})
}

func deleteCommand(p program.Program) *cobra.Command {
	return askingJobs(p, &cobra.Command{
		Use:     "delete JOB",
		Short:   "Forget a job that has ended, and free its state",
		Long:    "Forget a job that has ended, and free its state. Its output stays. A job submitted under its name starts from the beginning.",
		Example: "  millrace cancel clicks && millrace delete clicks",
		Args:    cobra.ExactArgs(1),
	}, func(ctx context.Context, r remote, args []string) error {
		err := r.Delete(ctx, args[0])
		if err == nil {
			r.say("Deleted job %s and its state.", args[0])
		}
		return err
	})
}
