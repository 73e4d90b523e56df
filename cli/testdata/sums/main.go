// Sums is a binary with a Go job, for tests of updates. The job sums v by k over each minute.
package main

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/cli"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/blackhole"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/frame"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

// bug is set by the linker, to make a build whose function and format are wrong.
var bug string

type event struct {
	At time.Time
	K  string
	V  int64
}

type sum struct {
	K     string `millrace:"k"`
	Total int64  `millrace:"total"`
}

func main() {
	if os.Getenv("ONLY_A_FORMAT") != "" {
		cli.Main(millrace.Program{Connectors: connectors.Registry{Formats: []connectors.Format{ownFormat()}}})
	}
	cli.Main(millrace.Program{Jobs: map[string]func(*stream.Job, map[string]string) error{"job": sums},
		Functions: []frame.Function{frame.Func("worth", worth)}})
}

func ownFormat() connectors.Format {
	format := json.Format()
	if bug != "" {
		format = csv.Format()
	}
	format.Name = "own"
	return format
}

func worth(v int64) int64 {
	if bug != "" {
		return -v
	}
	return v
}

func sums(job *stream.Job, args map[string]string) error {
	job.Set(stream.EpochInterval(20 * time.Millisecond))
	read := func(folder string) stream.Stream[event] {
		return stream.From(job, folder, file.Watch[event](filepath.Join(args["dir"], folder), csv.Format(), 10*time.Millisecond),
			stream.EventTime(func(e event) time.Time { return e.At }, 0))
	}
	events := read("in")
	if args["also"] != "" {
		events = read(args["also"]).Union(events)
	}
	if args["filter"] != "" {
		events = events.Filter("small", func(e event) bool { return e.V < 50 })
	}
	value := func(e event) int64 { return worth(e.V) }
	total, minutes := agg.Sum(value), windowing.Tumbling(time.Minute)
	if args["max"] != "" {
		total = agg.Max(value)
	}
	var sums stream.Stream[sum]
	if args["running"] != "" {
		sofar := stream.Reduce(stream.KeyBy(events, func(e event) string { return e.K }), "add", func(a, b event) event { return event{K: a.K, V: a.V + b.V} })
		stream.Map(sofar, "name", func(e event) sum { return sum{e.K, e.V} }).To("running", blackhole.Discard[sum]())
	}
	if args["key"] == "" {
		panes := stream.Aggregate(stream.KeyBy(events, func(e event) string { return e.K }).Window(minutes), "total", total)
		sums = stream.Map(panes, "label", func(p stream.Pane[string, int64]) sum { return sum{p.Key, p.Value} })
	} else {
		panes := stream.Aggregate(stream.KeyBy(events, func(e event) int64 { return e.V }).Window(minutes), "total", total)
		sums = stream.Map(panes, "label", func(p stream.Pane[int64, int64]) sum { return sum{Total: p.Value} })
	}
	sums.To("sums", file.Write[sum](filepath.Join(args["dir"], cmp.Or(args["out"], "out")), json.Format()))
	return nil
}
