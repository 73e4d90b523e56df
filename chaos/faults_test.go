//go:build unix

package chaos

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// fault does some harm to a cluster whose nodes are all running, and leaves them all running again.
type fault struct {
	name   string
	inject func(*trial)
}

// The named points of internal/failpoint: those of every epoch, and those of a generation's start.
var (
	epochPoints = []string{"before-stage", "after-stage", "after-snapshot", "before-commit", "after-commit", "before-publish", "after-publish"}
	startPoints = []string{"before-open", "after-fence", "after-inherit"}
)

func processFaults() []fault {
	faults := []fault{
		{"kill", func(tr *trial) { tr.outage(tr.anyNode, tr.kill) }},
		{"kill-leader", func(tr *trial) { tr.outage(tr.leader, tr.kill) }},
		{"freeze", func(tr *trial) { tr.outage(tr.anyNode, tr.freeze) }},
		{"freeze-leader", func(tr *trial) { tr.outage(tr.leader, tr.freeze) }},
		{"terminate", func(tr *trial) { tr.outage(tr.anyNode, tr.terminate) }},
		{"terminate-leader", func(tr *trial) { tr.outage(tr.leader, tr.terminate) }},
		{"wipe", func(tr *trial) { tr.loseDisk(tr.anyNode) }},
		{"wipe-leader", func(tr *trial) { tr.loseDisk(tr.leader) }},
		{"resize", (*trial).resize},
		{"replace", (*trial).replace},
		{"freeze-all", (*trial).freezeAll},
		{"terminate-all", (*trial).terminateAll},
		{"kill-two", (*trial).killTwo},
		{"kill-all", (*trial).killAll},
		{"pause", (*trial).pause},
		{"rescale", (*trial).rescale},
		{"savepoint", (*trial).restartFromSavepoint},
	}
	for _, point := range slices.Concat(epochPoints, startPoints) {
		faults = append(faults, fault{"kill-" + point, func(tr *trial) { tr.killAt(point) }},
			fault{"freeze-" + point, func(tr *trial) { tr.freezeAt(point) }})
	}
	return faults
}

func (tr *trial) anyNode() *node { return tr.nodes[tr.random.IntN(len(tr.nodes))] }

func (tr *trial) shuffled() (nodes []*node) {
	for _, i := range tr.random.Perm(len(tr.nodes)) {
		nodes = append(nodes, tr.nodes[i])
	}
	return nodes
}

// linger waits for a time that falls on either side of the failure detectors' timeouts.
func (tr *trial) linger() { time.Sleep(time.Duration(tr.random.IntN(3000)) * time.Millisecond) }

// harm takes a node out of service, and returns what puts it back.
type harm func(*node) (heal func())

// outage harms a node. Half of the time the job must go on without it. Otherwise it is back at any moment, and the
// cluster may not even be over the fault before.
func (tr *trial) outage(choose func() *node, do harm) {
	if tr.random.IntN(2) == 0 {
		heal := do(choose())
		tr.linger()
		heal()
		return
	}
	tr.awaitWhole()
	heal := do(choose())
	tr.awaitProgress()
	heal()
}

func (f *fleet) kill(n *node) (heal func()) {
	n.Kill()
	return func() { f.start(n) }
}

func (f *fleet) freeze(n *node) (heal func()) {
	f.signal(n, syscall.SIGSTOP)
	return func() { f.signal(n, syscall.SIGCONT) }
}

func (f *fleet) terminate(n *node) (heal func()) {
	f.awaitStatus(n.name+" to handle signals", func() bool { return len(f.members(n)) > 0 })
	f.signal(n, syscall.SIGTERM)
	f.awaitExit(n)
	return func() { f.start(n) }
}

// loseDisk first waits for two copies of everything, since they promise no more than that one can be lost.
func (tr *trial) loseDisk(choose func() *node) {
	tr.awaitWhole()
	tr.outage(choose, func(n *node) func() {
		tr.wipe(n)
		n.seeds = tr.seeds() // Those that it first had may all have left.
		return func() { tr.start(n) }
	})
}

// resize keeps the cluster within a node of its first size, and at three or more.
func (tr *trial) resize() {
	if shrink := tr.random.IntN(2) == 0; len(tr.nodes) > tr.founders || len(tr.nodes) == tr.founders && tr.founders > 3 && shrink {
		tr.awaitWhole()
		tr.leave(tr.anyNode())
	} else {
		tr.start(tr.add())
		tr.awaitMembers()
	}
}

func (f *fleet) leave(n *node) {
	f.nodes = slices.DeleteFunc(f.nodes, func(other *node) bool { return other == n })
	f.insist("there is no node", "leave", n.name)
	f.awaitExit(n)
}

// replace has a node join and another leave, while a third is killed and started again.
func (tr *trial) replace() {
	tr.awaitWhole()
	old := tr.shuffled()
	tr.start(tr.add())
	var asking sync.WaitGroup
	asking.Go(func() { _, _ = tr.ask(old[2], "leave", old[0].name) }) // It is asked again below.
	time.Sleep(time.Duration(tr.random.IntN(1500)) * time.Millisecond)
	heal := tr.kill(old[1])
	tr.linger()
	heal()
	asking.Wait()
	tr.leave(old[0])
	tr.awaitMembers()
}

func (tr *trial) pause() {
	tr.insist("", "pause", jobName)
	tr.linger()
	tr.insist("", "resume", jobName)
}

// rescale kills a node at about the time that the job is asked to start again with other partitions.
func (tr *trial) rescale() {
	tr.awaitWhole()
	pair, partitions := tr.shuffled(), strconv.Itoa(6+tr.random.IntN(20))
	var asking sync.WaitGroup
	asking.Go(func() { _, _ = tr.ask(pair[0], "rescale", jobName, partitions) }) // The job goes on either way.
	time.Sleep(time.Duration(tr.random.IntN(300)) * time.Millisecond)
	heal := tr.kill(pair[1])
	asking.Wait()
	heal()
}

// killTwo kills a second node while the cluster is recovering from the first.
func (tr *trial) killTwo() {
	pair := tr.shuffled()
	healFirst := tr.kill(pair[0])
	tr.linger()
	healSecond := tr.kill(pair[1])
	tr.linger()
	healFirst()
	healSecond()
}

func (tr *trial) killAll() {
	for _, n := range tr.nodes {
		tr.signal(n, syscall.SIGKILL)
	}
	tr.restartAll()
}

func (tr *trial) terminateAll() {
	tr.awaitMembers()
	for _, n := range tr.nodes {
		tr.signal(n, syscall.SIGTERM)
	}
	for _, n := range tr.nodes {
		tr.awaitExit(n)
	}
	tr.restartAll()
}

func (tr *trial) restartAll() {
	for _, n := range tr.shuffled() {
		tr.kill(n)()
		time.Sleep(time.Duration(tr.random.IntN(400)) * time.Millisecond)
	}
}

// freezeAll is what a suspended host does. The nodes wake one by one, with every timeout overdue.
func (tr *trial) freezeAll() {
	for _, n := range tr.nodes {
		tr.signal(n, syscall.SIGSTOP)
	}
	for _, n := range tr.shuffled() {
		tr.linger()
		tr.signal(n, syscall.SIGCONT)
	}
}

func (tr *trial) killAt(point string) {
	n := tr.reach(point, "kill")
	heal := tr.kill(n)
	tr.release(n)
	tr.linger()
	heal()
}

// freezeAt wakes a node only when its heir has published, so that all it was about to do is out of date.
func (tr *trial) freezeAt(point string) {
	tr.awaitWhole()
	n := tr.reach(point, "stop")
	tr.awaitProgress()
	tr.awaitProgress()
	tr.release(n)
	tr.signal(n, syscall.SIGCONT)
}

// reach returns the first node to come to a named point, which has then been killed or stopped.
func (tr *trial) reach(point, action string) *node {
	tr.t.Helper()
	if slices.Contains(startPoints, point) {
		// A leader that dies just after a commit leaves the next generation with output to publish.
		first := tr.reach("after-commit", "kill")
		heal := tr.kill(first)
		tr.release(first)
		tr.arm(point, action)
		heal()
	} else {
		tr.arm(point, action)
	}
	return tr.awaitTrip(point)
}

func (f *fleet) arm(point, action string) {
	testkit.WriteFile(f.t, filepath.Join(f.failpoints(), point+"."+action), "")
}

func (f *fleet) awaitTrip(point string) *node {
	f.t.Helper()
	f.await("a node to reach "+point, func() bool { return f.tripped() != nil })
	n := f.tripped()
	n.frozen = true
	return n
}

func (f *fleet) claimOf(n *node) string {
	return filepath.Join(f.failpoints(), strconv.Itoa(n.Process.Process.Pid))
}

func (f *fleet) tripped() *node {
	for _, n := range f.nodes {
		if _, err := os.Stat(f.claimOf(n)); err == nil {
			return n
		}
	}
	return nil
}

func (f *fleet) release(n *node) { must(f.t, os.Remove(f.claimOf(n))) }
