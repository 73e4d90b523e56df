package chaos

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err == nil {
		_, err = file.WriteString(text)
	}
	if err != nil || file.Close() != nil {
		t.Fatal(err)
	}
}

// The input grows while the job runs, so that however fast the machine is, every kill finds it with work in hand.
func TestOneProcessKilledFiftyTimesPublishesEverythingOnce(t *testing.T) {
	t.Logf("-seed %d", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	w := &workload{dir: t.TempDir(), published: map[string]string{}}
	input := filepath.Join(w.dir, "in", "events.csv")
	testkit.WriteFile(t, input, w.generate(random, 20_000))
	testkit.WriteFile(t, filepath.Join(w.dir, "watch.sql"), w.script(", 'source.monitor-interval' = '10 ms'"))
	testkit.WriteFile(t, filepath.Join(w.dir, "finish.sql"), w.script(""))
	start := func(script string) *testkit.Process {
		return testkit.Start(t, w.dir, "run", script, "--data-dir", "state", "--parallelism", strconv.Itoa(1+random.IntN(5)))
	}
	for kill := range 50 {
		job := start("watch.sql")
		feed := func() { appendTo(t, input, w.generate(random, 150)) }
		// Every other kill is aimed at the moments after a first file appears, when the rest of an epoch is unpublished.
		if before := w.watch(t)["raw_rows"]; kill%2 == 1 {
			feed()
			testkit.Eventually(t, "an epoch", func() bool { return job.Exited() || w.watch(t)["raw_rows"] > before })
		}
		for range random.IntN(60) * (1 - kill%4/3) {
			feed()
			time.Sleep(4 * time.Millisecond)
		}
		if job.Exited() {
			t.Fatalf("the job stopped by itself: %s", &job.Err)
		}
		job.Kill()
	}
	early := w.watch(t)
	if early["windows"] == 0 || early["sessions"] == 0 {
		t.Errorf("before the end of input, only this was published: %v", early)
	}
	appendTo(t, input, w.generate(random, 1000))
	summary := start("finish.sql").Expect(t, 0).Err.String()
	read, _ := strconv.Atoi(strings.ReplaceAll(regexp.MustCompile(`read ([\d,]+) rows`).FindStringSubmatch(summary)[1], ",", ""))
	if left := len(w.events) - early["raw_rows"]; read < 1000 || read > left {
		t.Errorf("the last run read %d rows, when %d of %d were left", read, left, len(w.events))
	}
	w.check(t)
}
