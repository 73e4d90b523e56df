package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/savepoint"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

func savepointCommand(p program.Program) *cobra.Command {
	var request console.SavepointRequest
	command := &cobra.Command{
		Use:   "savepoint JOB PATH",
		Short: "Write a job's state to one portable file",
		Long: "Write a job's state to a new file, or into a folder, and print the file's path. The server writes it.\n" +
			"`run` and `submit` start from it with --from-savepoint, at any parallelism, in any process or cluster.",
		Example: "  millrace savepoint clicks savepoints/\n  millrace savepoint clicks s3://backups/clicks.savepoint --stop\n" +
			"  millrace savepoint clicks clicks.savepoint --data-dir state",
		Args: cobra.ExactArgs(2),
	}
	command.Flags().BoolVar(&request.Stop, "stop", false, "cancel the job at the savepoint, so that no output follows it")
	return askingJobs(p, command, func(ctx context.Context, r remote, args []string) (err error) {
		if request.Path, err = fromHere(args[1]); err != nil {
			return err
		}
		saved, err := r.Savepoint(ctx, args[0], request)
		if err != nil {
			return err
		}
		if r.say("Saved epoch %d of job %s, in %s.", saved.Epoch, args[0], humanize.Bytes(uint64(saved.Bytes))); request.Stop {
			r.say("The job has stopped there.")
		}
		_, err = fmt.Fprintln(r.stdout(), printable(saved.Path, ""))
		return err
	})
}

// fromHere makes a relative path start at the working directory, and keeps the slash that marks a folder.
func fromHere(address string) (string, error) {
	if address == "" || path.IsAbs(address) || filepath.IsAbs(address) || strings.Contains(address, ":/") {
		return address, nil
	}
	dir, err := os.Getwd()
	return dir + string(filepath.Separator) + address, err
}

// flinkFlags are the names that `flink run` has for some of ours.
var flinkFlags = map[string]string{"fromSavepoint": "from-savepoint", "allowNonRestoredState": "drop-state"}

func offerSavepoint(flags *pflag.FlagSet, address *string) {
	flags.StringVarP(address, "from-savepoint", "s", "", "start from the savepoint at `PATH`; a job that has done so already resumes")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(flinkFlags[name], name))
	})
}

func inspectCommand(p program.Program) *cobra.Command {
	var format listFormat
	return format.addTo(&cobra.Command{
		Use:     "inspect SAVEPOINT",
		Short:   "Check a savepoint, and list the state in it",
		Example: "  millrace inspect clicks.savepoint\n  millrace inspect s3://backups/clicks.savepoint --format json",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			place, err := savepoint.Locate(p.Connectors.Locator(), args[0], "")
			if err != nil {
				return err
			}
			header, bytes, err := savepoint.Inspect(command.Context(), place)
			if err != nil {
				return failed(err)
			}
			screen, manifest := newTerminal(command.OutOrStdout(), command.ErrOrStderr()), header.Record.Committed
			screen.say("Epoch %d of job %s, taken at %s, with %d key groups. All of its %s match their checksums.", manifest.Epoch, header.JobName,
				time.UnixMilli(manifest.TakenAtMillis).Format(time.RFC3339), header.Record.KeyGroups, humanize.Bytes(uint64(bytes)))
			return failed(list(screen.stdout(), format, statesOf(manifest), pretty.Row{"Size", "State"}, func(s savedState) pretty.Row {
				return pretty.Row{humanize.Bytes(s.Bytes), s.State}
			}))
		},
	})
}

type savedState struct {
	State string `json:"state"`
	Bytes uint64 `json:"bytes"`
}

func statesOf(manifest *messages.Manifest) (states []savedState) {
	for _, part := range manifest.Parts {
		at := slices.IndexFunc(states, func(s savedState) bool { return s.State == part.State })
		if at < 0 {
			at, states = len(states), append(states, savedState{State: part.State})
		}
		for ref := range snapshot.Refs(part) {
			states[at].Bytes += ref.Size
		}
	}
	return states
}
