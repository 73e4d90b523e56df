package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	pretty "github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/internal/monitor"
	"github.com/millrace-engine/millrace/internal/program"
)

func statusCommand(p program.Program) *cobra.Command {
	var format listFormat
	return askingJobs(p, format.addTo(&cobra.Command{
		Use:     "status JOB",
		Short:   "Say what a job is doing, and why there may be no output",
		Example: "  millrace status clicks\n  millrace status clicks --format json",
		Args:    cobra.ExactArgs(1),
	}), func(ctx context.Context, r remote, args []string) error {
		status, err := r.Status(ctx, args[0])
		if err != nil {
			return err
		} else if format == "json" {
			return json.NewEncoder(r.stdout()).Encode(status)
		}
		graph, err := r.Graph(ctx, args[0])
		if err != nil {
			return err
		}
		if _, err := io.WriteString(r.stdout(), printable(statusText(status), "\n\t")); err != nil || len(graph.Stages) == 0 {
			return err
		}
		return list(r.stdout(), format, graph.Stages, pretty.Row{"stage", "partitions", "rows in/s", "rows out/s", "busy", "back-pressure", "watermark", "state size", "label"},
			func(s monitor.Stage) pretty.Row {
				return pretty.Row{s.ID, s.Partitions, int64(s.RowsInPerSecond), int64(s.RowsOutPerSecond), fmt.Sprintf("%.0f%%", 100*s.Busy),
					fmt.Sprintf("%.0f%%", 100*s.Backpressure), watermarkText(s.Watermark), humanize.IBytes(s.StateBytes), s.Label}
			})
	})
}

func statusText(status monitor.Status) string {
	paragraphs := []string{status.Summary}
	for _, finding := range status.Findings {
		label := string(finding.Severity)
		if finding.Severity == monitor.Info {
			label = "note"
		}
		paragraphs = append(paragraphs, label+": "+finding.Text)
	}
	return strings.Join(paragraphs, "\n\n") + "\n\n"
}

func progressCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "progress JOB",
		Short:   "Print a JSON record of each of a job's recent epochs",
		Example: "  millrace progress clicks\n  millrace progress clicks --follow | jq .duration_millis",
		Args:    cobra.ExactArgs(1),
	}
	follow := command.Flags().BoolP("follow", "f", false, followUsage)
	return askingCluster(command, func(ctx context.Context, r remote, args []string) error {
		return readOn(ctx, *follow, func(after int64) ([]monitor.Record, error) { return r.Progress(ctx, args[0], after) },
			func(record monitor.Record) (int64, error) {
				return int64(record.Epoch), json.NewEncoder(r.stdout()).Encode(record)
			})
	})
}

func logsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "logs JOB",
		Short:   "Print what a job has lately logged, or printed, on any node",
		Example: "  millrace logs clicks\n  millrace logs clicks --output --follow",
		Args:    cobra.ExactArgs(1),
	}
	follow := command.Flags().BoolP("follow", "f", false, followUsage)
	output := command.Flags().Bool("output", false, "in place of the log, an excerpt of the rows that the job prints")
	return askingCluster(command, func(ctx context.Context, r remote, args []string) error {
		topic := map[bool]monitor.Topic{false: monitor.LogsTopic, true: monitor.OutputTopic}[*output]
		return readOn(ctx, *follow, func(after int64) ([]monitor.Line, error) { return r.Lines(ctx, args[0], topic, after) },
			func(line monitor.Line) (int64, error) {
				text := line.Text
				if !*output {
					text = fmt.Sprintf("%s %-5s %s", timeText(line.AtMillis), line.Level, strings.TrimPrefix(line.Node+": "+text, ": "))
				}
				_, err := fmt.Fprintln(r.stdout(), printable(text, ""))
				return line.Sequence, err
			})
	})
}

const followUsage = "go on printing until interrupted"

// readOn shows what fetch gives, and if asked to follow, whatever comes after the last place that show returned.
func readOn[Item any](ctx context.Context, follow bool, fetch func(after int64) ([]Item, error), show func(Item) (place int64, err error)) error {
	for after, ticks := int64(0), time.Tick(500*time.Millisecond); ; {
		items, err := fetch(after)
		for i := 0; i < len(items) && err == nil; i++ {
			after, err = show(items[i])
		}
		if ctx.Err() != nil {
			return nil
		} else if err != nil || !follow {
			return err
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

// recordTo returns what writes each epoch's record as a line of JSON.
func recordTo(to io.Writer) func(monitor.Record) {
	return func(record monitor.Record) { _ = json.NewEncoder(to).Encode(record) } // A job does not fail for want of a reader.
}
