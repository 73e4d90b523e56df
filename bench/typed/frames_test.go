package typed

import (
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/frame"
	"github.com/millrace-engine/millrace/stream"
)

// frames has each workload as a DataFrame.
var frames = map[string]func(*frame.Session, inputs) frame.Frame{
	"wordcount": func(s *frame.Session, in inputs) frame.Frame {
		lines := frame.Read(s, "sentences", file.Read[sentence](in.sentences, csv.Format())).WithWatermark("ts", 2*time.Second)
		words := lines.Explode("word", frame.Call("SPLIT", frame.Call("LOWER", frame.Col("Line")), frame.Lit(" ")))
		return words.GroupBy(frame.Window(frame.Col("ts"), 30*time.Second), frame.Col("word")).Count()
	},
	"pvuv": func(s *frame.Session, in inputs) frame.Frame {
		return viewsFrame(s, in).GroupBy(frame.SlidingWindow(frame.Col("ts"), time.Minute, 20*time.Second), frame.Col("URL")).
			Agg(frame.Count(), frame.CountDistinct(frame.Col("User")))
	},
	"sessions": func(s *frame.Session, in inputs) frame.Frame {
		return viewsFrame(s, in).GroupBy(frame.SessionWindow(frame.Col("ts"), 2*time.Minute), frame.Col("User")).Count()
	},
}

func viewsFrame(s *frame.Session, in inputs) frame.Frame {
	return frame.Read(s, "pageviews", file.Read[pageView](in.pageviews, csv.Format())).WithWatermark("ts", 2*time.Second)
}

func (w workload) runFrame(t testing.TB, in inputs, out string) {
	job := stream.NewJob(w.name)
	results := frames[w.name](frame.NewSession(job), in).Drop("window_end", "window_time")
	frame.Write(results.WithColumn("window_start", frame.Col("window_start").Cast("TIMESTAMP_LTZ(3)")), "out", file.Write[frame.Row](out, csv.Format()))
	must(t, job.Run(t.Context()))
}
