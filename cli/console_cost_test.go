package cli

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

var consoleRounds = flag.Int("console-rounds", 0, "measure what an open console costs a job, over this many rounds")

// effort is what a node has done over some time.
type effort struct{ rows, cpuSeconds, seconds float64 }

func (e effort) String() string {
	return fmt.Sprintf("%.0f rows/s, %.2f%% of a core, %.0f rows per CPU second", e.rows/e.seconds, 100*e.cpuSeconds/e.seconds, e.rows/e.cpuSeconds)
}

func (n *node) addEffort(to *effort, job string, period time.Duration) {
	sample := func(sign float64) {
		rows, times := n.job(job).RowsRead, must(must(process.NewProcess(int32(n.Process.Process.Pid))).Times())
		to.rows += sign * float64(rows)
		to.cpuSeconds += sign * (times.User + times.System)
		to.seconds += sign * float64(time.Now().UnixMilli()) / 1000
	}
	sample(-1)
	time.Sleep(period)
	sample(+1)
}

// The slow job shows the node's cost alone, and the one that runs flat out shows the whole effect, with the browser's.
func TestMeasureAnOpenConsole(t *testing.T) {
	if *consoleRounds == 0 {
		t.Skip("a measurement; ask for it with -console-rounds")
	}
	f := folder{t, t.TempDir()}
	a := f.leadingNode()
	tab := a.openConsole()
	for _, rate := range []int{100, 1_000_000_000} {
		name := fmt.Sprint("rate", rate)
		f.write("job.sql", fmt.Sprintf(`
			CREATE TABLE t (k INT, v INT) WITH ('connector' = 'datagen', 'rows-per-second' = '%d', 'fields.k.min' = '1', 'fields.k.max' = '1000');
			CREATE TABLE maxima (k INT, v INT) WITH ('connector' = 'blackhole');
			INSERT INTO maxima SELECT k, MAX(v) FROM t GROUP BY k`, rate))
		a.ask(0, "submit", "job.sql", "--name", name)
		var open, closed effort
		for range *consoleRounds {
			tab.Visit("http://" + a.api() + "/#/jobs/" + name)
			tab.See(".stage")
			a.addEffort(&open, name, 10*time.Second)
			tab.Visit("about:blank")
			a.addEffort(&closed, name, 10*time.Second)
		}
		t.Logf("%s\nclosed: %v\nopen:   %v", name, closed, open)
		a.ask(0, "cancel", name)
	}
}
