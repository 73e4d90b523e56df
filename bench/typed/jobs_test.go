package typed

import (
	"iter"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

type sentence struct {
	At   time.Time `millrace:"ts"`
	Line string
}

// pageView has every column, as it must for a file with no header, though SQL decodes only those that it uses.
type pageView struct {
	At              time.Time `millrace:"ts"`
	URL             string
	User            int64
	Country, Device string
	Size            int32
}

const tables = `
CREATE TABLE sentences (ts TIMESTAMP(3), line STRING, WATERMARK FOR ts AS ts - INTERVAL '2' SECOND)
WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '%s');
CREATE TABLE pageviews (ts TIMESTAMP(3), url STRING, user_id BIGINT, country STRING, device STRING, size_bytes INT,
  WATERMARK FOR ts AS ts - INTERVAL '2' SECOND)
WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '%s');
CREATE TEMPORARY VIEW words AS SELECT ts, word FROM sentences CROSS JOIN UNNEST(SPLIT(LOWER(line), ' ')) AS w (word);
`

// workload is one job in both forms, which write the same CSV.
type workload struct {
	name, columns, query string
	build                func(*stream.Job, inputs, connectors.Spec)
}

var workloads = []workload{
	{"wordcount", "word STRING, n BIGINT", `
SELECT window_start, word, COUNT(*) FROM TABLE(TUMBLE(TABLE words, DESCRIPTOR(ts), INTERVAL '30' SECOND))
GROUP BY window_start, window_end, word`, wordCount},
	{"pvuv", "url STRING, pv BIGINT, uv BIGINT", `
SELECT window_start, url, COUNT(*), COUNT(DISTINCT user_id)
FROM TABLE(HOP(TABLE pageviews, DESCRIPTOR(ts), INTERVAL '20' SECOND, INTERVAL '1' MINUTE))
GROUP BY window_start, window_end, url`, viewsAndVisitors},
	{"sessions", "user_id BIGINT, n BIGINT", `
SELECT window_start, user_id, COUNT(*)
FROM TABLE(SESSION(TABLE pageviews PARTITION BY user_id, DESCRIPTOR(ts), INTERVAL '2' MINUTE))
GROUP BY window_start, window_end, user_id`, sessions},
}

type row[K, V any] struct {
	Start time.Time `millrace:"t,millis"`
	Key   K
	Value V
}

func write[K any](panes stream.Stream[stream.Pane[K, int64]], sink connectors.Spec) {
	rows := stream.Map(panes, "row", func(p stream.Pane[K, int64]) row[K, int64] { return row[K, int64]{p.Span.Start(), p.Key, p.Value} })
	rows.To("out", stream.Sink[row[K, int64]](sink))
}

func wordCount(job *stream.Job, in inputs, sink connectors.Spec) {
	lines := stream.From(job, "sentences", file.Read[sentence](in.sentences, csv.Format()),
		stream.EventTime(func(s sentence) time.Time { return s.At }, 2*time.Second))
	words := stream.FlatMap(lines, "split", func(s sentence) iter.Seq[string] { return strings.SplitSeq(strings.ToLower(s.Line), " ") })
	windows := stream.KeyBy(words, func(word string) string { return word }).Window(windowing.Tumbling(30 * time.Second))
	write(stream.Aggregate(windows, "count", agg.Count[string]()), sink)
}

func readViews(job *stream.Job, in inputs) stream.Stream[pageView] {
	return stream.From(job, "pageviews", file.Read[pageView](in.pageviews, csv.Format()),
		stream.EventTime(func(v pageView) time.Time { return v.At }, 2*time.Second))
}

func viewsAndVisitors(job *stream.Job, in inputs, sink connectors.Spec) {
	type traffic struct{ Views, Visitors int64 }
	type report struct {
		Start           time.Time `millrace:"t,millis"`
		URL             string
		Views, Visitors int64
	}
	windows := stream.KeyBy(readViews(job, in), func(v pageView) string { return v.URL }).Window(windowing.Sliding(time.Minute, 20*time.Second))
	panes := stream.Aggregate(windows, "traffic", agg.Combine2(agg.Count[pageView](), agg.Distinct(func(v pageView) int64 { return v.User }),
		func(views, visitors int64) traffic { return traffic{views, visitors} }))
	stream.Map(panes, "row", func(p stream.Pane[string, traffic]) report {
		return report{p.Span.Start(), p.Key, p.Value.Views, p.Value.Visitors}
	}).To("out", stream.Sink[report](sink))
}

func sessions(job *stream.Job, in inputs, sink connectors.Spec) {
	windows := stream.KeyBy(readViews(job, in), func(v pageView) int64 { return v.User }).Window(windowing.Session(2 * time.Minute))
	write(stream.Aggregate(windows, "count", agg.Count[pageView]()), sink)
}
