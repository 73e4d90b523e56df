//go:build unix

package chaos

import (
	"math/rand/v2"
	"sync"
	"time"
)

// trial is a job on a fleet, whose input keeps growing.
type trial struct {
	*fleet
	workload
	random      *rand.Rand
	stopFeeding func()
}

const jobName = "chaos"

// begin submits a workload's endless job, feeds it 500 rows a second, and waits for its first output.
func (f *fleet) begin(w workload) *trial {
	f.t.Helper()
	tr := &trial{fleet: f, workload: w, random: seeded(faultStream)}
	stop := make(chan struct{})
	var feeder sync.WaitGroup
	feeder.Go(func() {
		for ticks := time.Tick(50 * time.Millisecond); ; {
			select {
			case <-stop:
				return
			case <-ticks:
				if err := w.feed(25); err != nil {
					f.t.Error(err)
				}
			}
		}
	})
	tr.stopFeeding = sync.OnceFunc(func() {
		close(stop)
		feeder.Wait()
	})
	f.t.Cleanup(tr.stopFeeding)
	f.watch = func() { w.published() }
	f.submit(jobName, w.args(true))
	tr.awaitProgress()
	return tr
}

// beginFiles begins the workload that needs no outside system.
func (f *fleet) beginFiles() *trial { return f.begin(newFiles(f.t, f.dir, 300*time.Millisecond, 1)) }

// awaitProgress waits for the output to have a row that has yet to be written to the input.
func (tr *trial) awaitProgress() {
	tr.t.Helper()
	fed := tr.fed()
	tr.await("new output", func() bool { return tr.published() > fed })
}

// awaitWhole waits until the cluster can lose any one node, with its disk.
func (tr *trial) awaitWhole() {
	tr.t.Helper()
	tr.awaitMembers()
	tr.awaitJob(jobName, "have two copies", func(job jobStatus) bool { return job.State == "running" && job.Copies == 2 })
}

// finish ends the input, which fires every window, and checks all of the output.
func (tr *trial) finish() {
	tr.t.Helper()
	tr.stopFeeding()
	tr.insist("", "cancel", jobName)
	tr.submit(jobName, tr.args(false))
	tr.awaitJob(jobName, "finish", func(job jobStatus) bool { return job.State == "finished" })
	tr.check()
}
