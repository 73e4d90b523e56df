//go:build unix

package chaos

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// stage is the third part of a task's identity.
func (task taskStatus) stage() string { return strings.Split(task.Identity, "/")[2] }

// holds reports whether a task has the keys of another generation's, on the same node.
func (task taskStatus) holds(heir taskStatus) bool {
	return task.Node == heir.Node && task.stage() == heir.stage() && task.FirstKeyGroup <= heir.FirstKeyGroup && heir.EndKeyGroup <= task.EndKeyGroup
}

func (job jobStatus) runsOn(nodes ...*node) bool {
	for _, n := range nodes {
		if !slices.ContainsFunc(job.Tasks, func(task taskStatus) bool { return task.Node == n.name }) {
			return false
		}
	}
	return job.State == "running"
}

func TestAJoinMovesAShareOfTheStateAndReplaysNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t).found(*nodeCount)
	w := newFiles(t, f.dir, time.Hour, 1) // Unless the move takes an epoch, all of the input is read again.
	must(t, w.feed(20_000))
	f.submit(jobName, w.args(true))
	before := f.awaitJob(jobName, "read its input", func(job jobStatus) bool { return job.RowsRead == w.fed() || job.Generation > 1 })
	founders := f.nodes
	f.start(f.add())
	after := f.awaitJob(jobName, "move and take an epoch", func(job jobStatus) bool { return job.runsOn(f.nodes...) && job.Epoch > 1 })
	if !before.runsOn(founders...) || before.Generation != 1 || after.Generation != 2 {
		t.Skip("the machine is so busy that a node was taken for dead")
	}
	if after.RowsRead > 0 || w.published() != w.fed() {
		t.Errorf("the move read %d rows again, and published %d of %d", after.RowsRead, w.published(), w.fed())
	}
	moved := 0
	for _, heir := range after.Tasks {
		if !slices.ContainsFunc(before.Tasks, func(task taskStatus) bool { return task.holds(heir) }) {
			moved += heir.StateBytes
		}
	}
	share, fair := float64(moved)/float64(after.StateBytes), 1/float64(len(f.nodes))
	t.Logf("%.1f%% of %d bytes moved; an even share is %.1f%%", 100*share, after.StateBytes, 100*fair)
	if share < fair/2 || share > fair*1.6 {
		t.Error("that is too far from an even share")
	}
}

func TestTheStateOfAStoppedJobOutlivesEveryDisk(t *testing.T) {
	t.Parallel()
	tr := newFleet(t).found(3).beginFiles()
	tr.insist("", "cancel", jobName)
	for _, n := range tr.nodes {
		tr.wipe(n)
		tr.start(n)
		tr.awaitRenewal(n)
		tr.awaitJob(jobName, "have its lost copies rebuilt", func(job jobStatus) bool { return job.Copies == 2 })
	}
	tr.finish()
}

func TestAJobWaitsForTheNodesThatHaveItsState(t *testing.T) {
	t.Parallel()
	tr := newFleet(t).found(5).beginFiles()
	for waited := false; !waited; { // Nearly any two nodes have both copies of something.
		tr.awaitWhole()
		pair := tr.shuffled()[:2]
		healFirst, healSecond := tr.kill(pair[0]), tr.kill(pair[1])
		fed := tr.fed()
		tr.awaitJob(jobName, "name the nodes that it needs", func(job jobStatus) bool {
			waited = job.State == "recovering" && job.Copies == 0 && strings.Contains(job.Detail, "only copy") &&
				strings.Contains(job.Detail, pair[0].name) && strings.Contains(job.Detail, pair[1].name)
			return waited || tr.published() > fed
		})
		healFirst()
		tr.awaitProgress()
		healSecond()
	}
	tr.finish()
}

// loseQuorum kills all nodes but the leader, whose catalog lacks nothing, and recovers the cluster from that.
func (tr *trial) loseQuorum() (lost []*node) {
	tr.awaitWhole()
	survivor := tr.leader()
	for _, n := range tr.nodes {
		if n != survivor {
			n.Kill()
			lost = append(lost, n)
		}
	}
	tr.insist("", "recover")
	return lost
}

// The two that come back are a quorum of the catalog that they remember.
func TestOldNodesRejoinARecoveredCluster(t *testing.T) {
	t.Parallel()
	tr := newFleet(t).found(3).beginFiles()
	for _, n := range tr.loseQuorum() {
		tr.start(n)
	}
	tr.awaitProgress()
	tr.awaitWhole()
	tr.awaitOneLeader()
	tr.finish()
}

func TestALoneSurvivorGoesOnAfterRecover(t *testing.T) {
	t.Parallel()
	tr := newFleet(t).found(2).beginFiles()
	lost := tr.loseQuorum()[0]
	tr.insist("there is no node", "leave", lost.name)
	tr.awaitProgress()
	tr.awaitJob(jobName, "skip the epochs that the lost node could have published", func(job jobStatus) bool { return job.Epoch > 1_000_000 })
	tr.start(lost)
	tr.awaitWhole()
	tr.awaitOneLeader()
	tr.finish()
}

func (f *fleet) awaitOneLeader() {
	f.t.Helper()
	f.awaitStatus("all nodes to see the same cluster", func() bool {
		first := f.members(f.nodes[0])
		return len(first) == len(f.nodes) && !slices.ContainsFunc(f.nodes[1:], func(n *node) bool { return !slices.Equal(f.members(n), first) })
	})
}

// The first node has no one to join, so with an empty directory it looks just as it did when it founded the cluster.
func TestAWipedFirstNodeFoundsNoSecondCluster(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	for i := range 3 {
		n := f.add()
		if n.seeds = nil; i > 0 {
			n.seeds = []string{"--join", f.nodes[0].address.String()}
		}
		f.start(n)
	}
	f.awaitMembers()
	first := f.nodes[0]
	for _, away := range []time.Duration{0, 4 * time.Second} { // Before the others find it dead, and after.
		f.wipe(first)
		time.Sleep(away)
		f.start(first)
		f.awaitRenewal(first)
		f.awaitOneLeader()
	}
}
