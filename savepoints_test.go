package millrace_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/stream"
)

func TestAnEmbeddedJobIsSavedAndGoesOnElsewhere(t *testing.T) {
	dir := t.TempDir()
	in, out := filepath.Join(dir, "in.csv"), filepath.Join(dir, "out")
	build := func(input stream.Source[word], options ...stream.Option) *stream.Job {
		job := stream.NewJob("repeat", options...)
		words := stream.KeyBy(stream.From(job, "words", input), func(w word) string { return w.Word })
		stream.Reduce(words, "repeat", func(sofar, _ word) word { return word{sofar.Word + "!"} }).To("out", file.Write[word](out, json.Format()))
		return job
	}
	testkit.WriteFile(t, in, "mill\n")
	engine := must(millrace.Open(t.Context(), millrace.Config{DataDir: t.TempDir()}))(t)
	must(engine.Start(build(file.Watch[word](in, csv.Format(), time.Hour), stream.EpochInterval(10*time.Millisecond))))(t)
	testkit.Eventually(t, "output", func() bool { return len(testkit.Published(out)) > 0 })
	saved := must(engine.Savepoint(t.Context(), "repeat", dir))(t)
	must(0, engine.Close())(t)

	if err := build(file.Read[word](in, csv.Format()), stream.FromSavepoint(saved)).Run(t.Context()); err == nil || !strings.Contains(err.Error(), "needs a data directory") {
		t.Errorf("with no data directory, the error is %v", err)
	}
	for _, text := range []string{"mill\nmill\n", "mill\nmill\nmill\n"} { // The second time, it has lost its data directory.
		testkit.WriteFile(t, in, text)
		must(0, build(file.Read[word](in, csv.Format()), stream.DataDir(t.TempDir()), stream.FromSavepoint(saved),
			stream.CheckpointDir(filepath.Join(dir, "checkpoints"))).Run(t.Context()))(t)
	}
	wantWords(t, out, "[{mill} {mill!} {mill!!}]")
}
