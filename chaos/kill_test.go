//go:build unix

package chaos

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// The input grows while the job runs, so that however fast the machine is, every kill finds it with work in hand.
func TestOneProcessKilledFiftyTimesPublishesEverythingOnce(t *testing.T) {
	t.Parallel()
	random, w := seeded(faultStream), newFiles(t, workDir(t), 100*time.Millisecond, 1)
	must(t, w.feed(20_000))
	start := func(endless bool) *testkit.Process {
		flags := []string{"run", "--data-dir", "state", "--parallelism", strconv.Itoa(1 + random.IntN(5))}
		return testkit.Start(t, w.dir, slices.Concat(flags, w.args(endless))...)
	}
	for kill := range 50 {
		job := start(true)
		// Every other kill is aimed at the moments after a first file appears, when the rest of an epoch is unpublished.
		if before := w.published(); kill%2 == 1 {
			must(t, w.feed(150))
			testkit.Eventually(t, "an epoch", func() bool { return job.Exited() || w.published() > before })
		}
		for range random.IntN(60) * (1 - kill%4/3) {
			must(t, w.feed(150))
			time.Sleep(4 * time.Millisecond)
		}
		if job.Exited() {
			t.Fatalf("the job stopped by itself: %s", &job.Err)
		}
		job.Kill()
	}
	if w.audit(); len(w.rows["windows"]) == 0 || len(w.rows["sessions"]) == 0 {
		t.Error("windows and sessions were not published before the end of input")
	}
	must(t, w.feed(1000))
	left := w.fed() - w.published()
	summary := start(false).Expect(t, 0).Err.String()
	read, _ := strconv.Atoi(strings.ReplaceAll(regexp.MustCompile(`read ([\d,]+) rows`).FindStringSubmatch(summary)[1], ",", ""))
	if read < 1000 || read > left {
		t.Errorf("the last run read %d rows, when %d of %d were left", read, left, w.fed())
	}
	w.check()
}
