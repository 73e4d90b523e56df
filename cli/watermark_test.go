package cli

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestAFileThatComesLaterMeetsTheWatermarkThatItsTableHadReached(t *testing.T) {
	const late = "INSERT INTO sums SELECT k, CAST(SECOND(CURRENT_WATERMARK(ts)) AS INT) FROM t WHERE ts <= CURRENT_WATERMARK(ts)"
	const first, second = "2026-01-01 00:00:20,a,0\n2026-01-01 00:00:19,b,0\n", "2026-01-01 00:00:05,c,0\n2026-01-01 00:00:30,d,0\n2026-01-01 00:00:25,e,0\n"
	want := []string{"b=20", "c=20", "e=30"}
	start := func(t *testing.T) folder {
		f := newFolder(t)
		f.script(", 'source.monitor-interval' = '20 ms'", "", late)
		f.write("in/1.csv", first)
		return f
	}
	t.Run("after a restart", func(t *testing.T) {
		f := start(t)
		f.run(0, "--once")
		f.run(0, "--once")
		f.write("in/2.csv", second)
		f.run(0, "--once")
		f.wantSums(want...)
	})
	t.Run("while it runs", func(t *testing.T) {
		f := start(t)
		testkit.Start(f, f.dir, "run", "job.sql")
		testkit.Eventually(t, "the first late row", func() bool { return len(testkit.Published(filepath.Join(f.dir, "out"))) > 0 })
		f.write("in/2.csv", second)
		testkit.Eventually(t, "the other late rows", func() bool { return slices.Equal(f.sums(), want) })
	})
}
