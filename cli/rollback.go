package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/program"
)

func epochsCommand(p program.Program) *cobra.Command {
	var format listFormat
	return askingJobs(p, format.addTo(&cobra.Command{
		Use:   "epochs JOB",
		Short: "List the epochs that a job can be rolled back to",
		Long: "List the epochs that a job can be rolled back to, newest first, with their times in UTC and how far each had read.\n" +
			"The revision rises with each update. JSON has the offset of each split.",
		Example: "  millrace epochs clicks\n  millrace epochs clicks --data-dir state --format json",
		Args:    cobra.ExactArgs(1),
	}), func(ctx context.Context, r remote, args []string) error {
		epochs, err := r.Epochs(ctx, args[0])
		if err != nil {
			return err
		}
		return list(r.stdout(), format, epochs, pretty.Row{"epoch", "taken", "revision", "state size", "read up to"}, func(e console.Epoch) pretty.Row {
			return pretty.Row{e.Epoch, timeText(e.TakenAtMillis), e.Revision, humanize.IBytes(e.StateBytes), cmp.Or(e.Fault, offsetsText(e))}
		})
	})
}

func offsetsText(epoch console.Epoch) string {
	if len(epoch.Offsets) == 0 {
		return ""
	}
	last := epoch.Offsets[len(epoch.Offsets)-1]
	text := last.Split + ": " + last.Offset
	if epoch.Splits > 1 {
		text += fmt.Sprintf(", and %d more", epoch.Splits-1)
	}
	return text
}

func rollbackCommand(p program.Program) *cobra.Command {
	var to console.Rollback
	command := &cobra.Command{
		Use:   "rollback JOB EPOCH",
		Short: "Take a job back to an earlier epoch",
		Long: "Take a job back to one of the epochs that `millrace epochs` lists, and to the script that it had then.\n" +
			"File output of later epochs is moved aside; for other sinks, it says what will repeat. The job is left paused.",
		Example: "  millrace rollback clicks 41 --dry-run\n  millrace rollback clicks 41 && millrace update clicks fixed.sql",
		Args:    cobra.ExactArgs(2),
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			if to.Epoch, err = strconv.ParseUint(args[1], 10, 64); err != nil {
				return fmt.Errorf("the epoch is %q, and must be a number that `millrace epochs %s` lists", args[1], args[0])
			}
			return nil
		},
	}
	command.Flags().BoolVar(&to.DryRun, "dry-run", false, "say what would be withdrawn or repeated, and change nothing")
	return askingJobs(p, command, func(ctx context.Context, r remote, args []string) error {
		done, err := r.Rollback(ctx, args[0], to)
		for _, effect := range done.Effects {
			if _, err := fmt.Fprintln(r.stdout(), printable(effect, "")); err != nil {
				return err
			}
		}
		switch {
		case err != nil || to.DryRun:
		case r.stopped:
			r.say("Job %s is back at epoch %d, which is now epoch %d. Running a script goes on from there.", args[0], to.Epoch, done.Job.Epoch)
		default:
			r.say("Job %s is paused at epoch %d, which is now epoch %d, with the script that it had then.\n"+
				"Go on with `millrace resume %[1]s`, or with `millrace update %[1]s SCRIPT`.", args[0], to.Epoch, done.Job.Epoch)
		}
		return err
	})
}
