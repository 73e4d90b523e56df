//go:build unix

package chaos

import (
	"flag"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

var (
	measure = flag.Bool("measure", false, "run the tests that take measurements")
	repeats = flag.Int("repeats", 5, "how often TestMeasureFailover takes each measurement")
	stateMB = flag.Int("state", 0, "megabytes of state that TestMeasureFailover adds to its job")
)

func measuring(t *testing.T) *fleet {
	if !*measure {
		t.Skip("give -measure to run it")
	}
	return newFleet(t).found(*nodeCount)
}

// ballast keeps a kilobyte of state for each key, and changes it at some rate.
func ballast(keys, rows, rowsPerSecond int) extra {
	return extra{tables: fmt.Sprintf(`
		CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '%d',
			'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '%d');
		CREATE TABLE nowhere (k STRING, n BIGINT) WITH ('connector' = 'blackhole');`, rowsPerSecond, rows),
		inserts: fmt.Sprintf(`INSERT INTO nowhere SELECT k, COUNT(*)
			FROM (SELECT RPAD(CAST(MOD(n, %d) AS STRING), 1000, 'x') AS k FROM numbers) GROUP BY k;`, keys)}
}

// It times from a signal to the publishing of a row that was written after it.
func TestMeasureFailover(t *testing.T) {
	const defaultInterval = 5 * time.Second
	f := measuring(t)
	w := newFiles(t, f.dir, defaultInterval, 1)
	if *stateMB > 0 {
		w.more = ballast(1000**stateMB, 1000**stateMB, 50_000)
	}
	tr := f.begin(w)
	follower := func() *node {
		leader := tr.leader()
		return slices.DeleteFunc(tr.shuffled(), func(n *node) bool { return n == leader })[0]
	}
	for _, c := range []struct {
		name   string
		choose func() *node
		do     harm
	}{{"SIGKILL of a follower", follower, tr.kill}, {"SIGKILL of the leader", tr.leader, tr.kill},
		{"SIGSTOP of a follower", follower, tr.freeze}, {"SIGSTOP of the leader", tr.leader, tr.freeze}} {
		var took []time.Duration
		for range *repeats {
			tr.awaitSpread()
			tr.linger()
			victim := c.choose()
			began := time.Now()
			heal := c.do(victim)
			tr.awaitProgress()
			took = append(took, time.Since(began).Round(10*time.Millisecond))
			heal()
		}
		slices.Sort(took)
		t.Logf("%s: %v", c.name, took)
	}
	t.Logf("the state was %d bytes", tr.awaitSpread().StateBytes)
	tr.finish()
}

// awaitSpread waits for the job to run on every node, and to have committed there.
func (tr *trial) awaitSpread() jobStatus {
	tr.awaitWhole()
	spread := tr.awaitJob(jobName, "use every node", func(job jobStatus) bool {
		return job.StateBytes >= *stateMB*1e6 && job.runsOn(tr.nodes...)
	})
	return tr.awaitJob(jobName, "commit", func(job jobStatus) bool { return job.Epoch > spread.Epoch })
}

// For ten minutes the job writes 2 MB of state a second. For four of them, two loops spin for each core.
func TestMeasureBusyMachine(t *testing.T) {
	f := measuring(t)
	w := newFiles(t, f.dir, 200*time.Millisecond, 1)
	w.more = ballast(5000, 1_200_000, 2000)
	tr := f.begin(w)
	first := tr.awaitSpread()
	var hogs []*testkit.Process
	var peaks [2]int64 // Of each half.
	for tick := range 60 {
		for tick == 18 && len(hogs) < 2*runtime.NumCPU() {
			hogs = append(hogs, testkit.StartCommand(t, exec.Command("sh", "-c", "while :; do :; done")))
		}
		for ; tick == 42 && len(hogs) > 0; hogs = hogs[1:] {
			hogs[0].Kill()
		}
		time.Sleep(10 * time.Second)
		job, used := tr.job(jobName), tr.largestDataDir()
		t.Logf("%3d s: generation %d, epoch %d, %d MB in the largest data directory", 10*(tick+1), job.Generation, job.Epoch, used/1e6)
		peaks[tick/30] = max(peaks[tick/30], used)
	}
	if last := tr.awaitSpread(); last.Generation != first.Generation {
		t.Errorf("with no fault, the job went from generation %d to %d", first.Generation, last.Generation)
	}
	if peaks[1] > peaks[0]*3/2 {
		t.Errorf("disk use peaked at %d bytes in the first half, and at %d in the second", peaks[0], peaks[1])
	}
	tr.finish()
}

func (f *fleet) largestDataDir() (most int64) {
	for _, n := range f.nodes {
		most = max(most, f.diskUse(n))
	}
	return most
}

// diskUse counts blocks, since Badger's files are sparse.
func (f *fleet) diskUse(n *node) (bytes int64) {
	_ = filepath.Walk(f.dataDir(n), func(_ string, info fs.FileInfo, vanished error) error {
		if vanished == nil {
			bytes += 512 * info.Sys().(*syscall.Stat_t).Blocks
		}
		return nil
	})
	return bytes
}

func TestMeasureIdleNodes(t *testing.T) {
	const seconds = 60
	f := measuring(t)
	use := func(n *node) (cpuMillis, residentKB int) {
		fields := strings.Fields(testkit.ReadFile(t, fmt.Sprintf("/proc/%d/stat", n.Process.Process.Pid)))
		number := func(field int) int {
			value, err := strconv.Atoi(fields[field-1])
			must(t, err)
			return value
		}
		const userTicks, systemTicks, residentPages = 14, 15, 24
		return 10 * (number(userTicks) + number(systemTicks)), number(residentPages) * syscall.Getpagesize() / 1000
	}
	before := map[*node]int{}
	for _, n := range f.nodes {
		before[n], _ = use(n)
	}
	time.Sleep(seconds * time.Second)
	for _, n := range f.nodes {
		cpuMillis, residentKB := use(n)
		t.Logf("%s: %.1f%% of a core, %d MB resident", n.name, float64(cpuMillis-before[n])/seconds/10, residentKB/1000)
	}
	t.Logf("%s leads", f.leader().name)
}
