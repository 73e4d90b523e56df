//go:build unix

package chaos

import (
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"
)

var (
	faultCount = flag.Int("faults", 0, "how many faults TestLong injects")
	nodeCount  = flag.Int("nodes", 3, "the size of the cluster, for TestLong, the test of a join and the measurements")
	inNetwork  = flag.Bool("network", false, "run TestLong in network namespaces, with network faults too")
	only       = flag.String("only", "", "a pattern for the names of the faults that TestLong may inject")
)

func matching(pattern string, faults ...[]fault) []fault {
	wanted := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Concat(faults...), func(f fault) bool { return !wanted.MatchString(f.name) })
}

// endure deals faults from a shuffled pack, so that each comes up before any does again.
func (tr *trial) endure(count int, pack []fault) {
	tr.t.Helper()
	for i := range count {
		if i%len(pack) == 0 {
			tr.random.Shuffle(len(pack), func(a, b int) { pack[a], pack[b] = pack[b], pack[a] })
		}
		next := pack[i%len(pack)]
		tr.t.Logf("%s fault %d: %s", time.Now().Format("15:04:05.000"), i+1, next.name)
		next.inject(tr)
		tr.awaitProgress()
		tr.audit()
		tr.checkNoneCrashed()
	}
	tr.awaitWhole()
}

func (f *fleet) checkNoneCrashed() {
	f.t.Helper()
	for _, n := range f.nodes {
		if n.Exited() {
			f.t.Fatalf("%s stopped by itself, with %v; see %s", n.name, n.ProcessState, f.logOf(n))
		}
	}
}

func TestLong(t *testing.T) {
	if *faultCount == 0 {
		t.Skip("give -faults to run it")
	}
	f, pack := newFleet(t), processFaults()
	if *inNetwork {
		f, pack = f.isolate(), append(pack, networkFaults()...)
	}
	if pack = matching(*only, pack); len(pack) == 0 {
		t.Fatalf("no fault matches %q", *only)
	}
	tr := f.found(*nodeCount).beginFiles()
	tr.endure(*faultCount, pack)
	tr.finish()
	f.endureBounded(*faultCount / 20)
}

func TestClusterSurvivesProcessFaults(t *testing.T) {
	t.Parallel()
	tr := newFleet(t).found(3).beginFiles()
	pack := matching(`^(kill-leader|terminate|wipe|kill-all|freeze-before-commit)$`, processFaults())
	tr.endure(len(pack), pack)
	tr.endure(2, matching(`-(before|after)-`, processFaults()))
	tr.finish()
}

func TestClusterSurvivesNetworkFaults(t *testing.T) {
	t.Parallel()
	tr := newFleet(t).isolate().found(3).beginFiles()
	pack := matching(`^(partition-leader|deafen|mute|lose-packets)$`, networkFaults())
	tr.endure(len(pack), pack)
	tr.finish()
}

func TestEveryNodeReadsABoundedTableThroughFaults(t *testing.T) {
	t.Parallel()
	newFleet(t).found(3).endureBounded(2)
}

// endureBounded runs jobs over tables of many files, which all nodes read. Such a job is over in moments, so each
// has one fault, aimed at its first epoch with output, when some of every file is still unread.
func (f *fleet) endureBounded(jobs int) {
	f.t.Helper()
	const rows, splits = 300_000, 24
	random := seeded(faultStream)
	for i := range jobs {
		name, point, action := fmt.Sprint("bounded-", i), []string{"before-publish", "after-publish"}[random.IntN(2)], []string{"kill", "stop"}[i%2]
		w := newFiles(f.t, filepath.Join(f.dir, name), time.Duration(10+random.IntN(50))*time.Millisecond, splits)
		must(f.t, w.feed(rows))
		f.watch = func() { w.published() }
		f.awaitMembers()
		f.arm(point, action)
		f.submit(name, w.args(false))
		n := f.awaitTrip(point)
		job := f.awaitJob(name, "finish", func(job jobStatus) bool { return job.State == "finished" })
		f.t.Logf("%s: %s at %s; its last generation read %d of %d rows", name, action, point, job.RowsRead, w.fed())
		if f.release(n); action == "kill" {
			f.kill(n)()
		} else {
			f.freeze(n)()
		}
		f.awaitMembers()
		w.check()
	}
}
