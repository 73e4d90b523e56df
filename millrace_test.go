package millrace_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/frame"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// wantNoOpenFiles looks, where the system can say, for files in a folder that the process still has open.
func wantNoOpenFiles(t *testing.T, dir string) {
	t.Helper()
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		if path, _ := os.Readlink(descriptor); strings.HasPrefix(path, dir) {
			t.Errorf("%s is still open", path)
		}
	}
}

type word struct{ Word string }

var shouting = millrace.Program{
	Functions:  []frame.Function{frame.Func("shout", strings.ToUpper)},
	Connectors: connectors.Registry{Connectors: []connectors.Connector{file.Connector()}, Formats: []connectors.Format{csv.Format(), json.Format()}},
	Jobs: map[string]func(*stream.Job, map[string]string) error{"shout": func(job *stream.Job, args map[string]string) error {
		words := stream.KeyBy(stream.From(job, "words", file.Read[word](filepath.Join(args["dir"], "in.csv"), csv.Format())), func(w word) string { return w.Word })
		stream.Reduce(words, "repeat", func(sofar, _ word) word { return word{sofar.Word + "!"} }).To("out", file.Write[word](filepath.Join(args["dir"], "go"), json.Format()))
		return nil
	}},
}

func shoutingScript(t *testing.T, dir string) string {
	testkit.WriteFile(t, filepath.Join(dir, "in.csv"), "mill\nmill\n")
	return fmt.Sprintf(`CREATE TABLE words (word STRING) WITH ('connector' = 'filesystem', 'path' = '%s/in.csv', 'format' = 'csv');
		CREATE TABLE loud WITH ('connector' = 'filesystem', 'path' = '%[1]s/sql', 'format' = 'json') AS SELECT shout(word) AS word FROM words`, dir)
}

func wantWords(t *testing.T, dir, want string) {
	t.Helper()
	if got := fmt.Sprint(testkit.PublishedRows[word](t, dir)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnEngineRunsJobsSideBySideInTheApplicationsOwnActorSystem(t *testing.T) {
	dir, system, metrics := t.TempDir(), actors.NewSystem(), prometheus.NewPedanticRegistry()
	engine := must(millrace.Open(t.Context(), millrace.Config{Program: shouting, DataDir: dir, System: system, Metrics: metrics}))(t)

	results := make(chan int, 10)
	listener := system.Root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
		if n, isResult := c.Message().(int); isResult {
			results <- n
		}
	}))
	mailbox, source := millrace.Mailbox[string](t.Context(), system)
	lengths := stream.NewJob("lengths")
	stream.Map(stream.From(lengths, "words", source), "measure", func(w string) int { return len(w) }).To("tell", millrace.Tell[int](system, listener, stream.AtOnce))
	run := must(engine.Start(lengths))(t)
	if _, err := engine.Start(lengths); err == nil {
		t.Error("a job was started twice")
	}

	doomed := stream.NewJob("doomed")
	stream.Map(stream.From(doomed, "zero", stream.Values(0)), "divide", func(n int) int { return 1 / n }).To("tell", millrace.Tell[int](system, listener, stream.AtOnce))
	if err := must(engine.Start(doomed))(t).Wait(); err == nil || !strings.Contains(err.Error(), `"divide"`) {
		t.Errorf("got %v", err)
	}
	if err := must(engine.StartSQL("sql", shoutingScript(t, dir)))(t).Wait(); err != nil {
		t.Fatal(err)
	}
	wantWords(t, filepath.Join(dir, "sql"), "[{MILL} {MILL}]")

	if system.Root.Send(mailbox, "race"); <-results != 4 {
		t.Error("the surviving job gave the wrong length")
	}
	if families := must(metrics.Gather())(t); len(families) == 0 || len(families[0].Metric) != 3 {
		t.Errorf("the metrics of three jobs are %v", families)
	}
	if err := errors.Join(engine.Close(), run.Wait(), engine.Close()); err != nil || len(must(metrics.Gather())(t)) > 0 {
		t.Errorf("closing gave %v, or left metrics", err)
	}
	wantNoOpenFiles(t, dir)
}

func TestAnInboxIsReadyOnceItsJobHasBeenStartedAgain(t *testing.T) {
	engine := must(millrace.Open(t.Context(), millrace.Config{DataDir: t.TempDir()}))(t)
	var inbox stream.Inbox[int]
	job, sum := stream.NewJob("sum"), 0
	stream.From(job, "numbers", inbox.Source()).To("add", stream.Each(stream.AtOnce, func(_ context.Context, n int) error {
		sum += n
		return nil
	}))
	for n := range 4 {
		run := must(engine.Start(job))(t)
		if err := errors.Join(inbox.Send(t.Context(), n), run.Stop()); err != nil {
			t.Error(err)
		}
	}
	if err := engine.Close(); err != nil || sum != 6 {
		t.Errorf("got %d and %v", sum, err)
	}
}

func TestEmbeddedNodesRunCompiledInJobs(t *testing.T) {
	dir, seed := t.TempDir(), testkit.FreeAddress(t)
	var nodes []*millrace.Node
	for i, bind := range []string{seed, testkit.FreeAddress(t), testkit.FreeAddress(t)} {
		config := millrace.NodeConfig{Config: millrace.Config{Program: shouting, DataDir: filepath.Join(dir, fmt.Sprint(i))},
			Bind: bind, Join: []string{seed}, Expect: 3, HTTP: "127.0.0.1:0"}
		nodes = append(nodes, must(millrace.StartNode(t.Context(), config))(t))
	}
	script := shoutingScript(t, dir)
	testkit.Eventually(t, "a leader", func() bool {
		err := nodes[0].Submit(t.Context(), "shuot", nil)
		return strings.Contains(err.Error(), `did you mean "shout"`)
	})
	err := errors.Join(nodes[0].Submit(t.Context(), "shout", map[string]string{"dir": dir}), nodes[1].SubmitSQL(t.Context(), "sql", script),
		nodes[2].Wait(t.Context(), "shout"), nodes[2].Wait(t.Context(), "sql"))
	for _, node := range nodes {
		err = errors.Join(err, node.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	wantWords(t, filepath.Join(dir, "go"), "[{mill} {mill!}]")
	wantWords(t, filepath.Join(dir, "sql"), "[{MILL} {MILL}]")
	wantNoOpenFiles(t, dir)
}

func TestAProgramLinksOnlyTheConnectorsThatItImports(t *testing.T) {
	linked := string(must(exec.Command("go", "list", "-deps", ".", "./frame", "./stream/...").Output())(t))
	for _, unwanted := range []string{"franz-go", "pgx", "parquet", "avro", "connectors/s3", "connectors/socket", "cobra"} {
		if strings.Contains(linked, unwanted) {
			t.Errorf("%s is linked into every program", unwanted)
		}
	}
}

func ExampleOpen() {
	engine, err := millrace.Open(context.Background(), millrace.Config{})
	if err != nil {
		log.Fatal(err)
	}
	job := stream.NewJob("squares")
	squares := stream.Map(stream.From(job, "numbers", stream.Values(1, 2, 3)), "square", func(n int) int { return n * n })
	squares.To("print", stream.Each(stream.AtOnce, func(_ context.Context, n int) error {
		_, err := fmt.Println(n)
		return err
	}))
	run, err := engine.Start(job)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.Wait(), engine.Close())
	// Output:
	// 1
	// 4
	// 9
	// <nil> <nil>
}
