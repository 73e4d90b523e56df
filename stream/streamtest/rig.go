package streamtest

import (
	"context"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Rig runs a job's steps for a test. Add its inputs, steps and outputs, and then start sending. A mistake in the job,
// or a step that fails, ends the test.
type Rig struct {
	t          testing.TB
	job        *bridge.Job
	watermarks map[*dataflow.Node]int64 // Of each input.
	ended      bool
	nowMillis  int64
	late       int

	partitions int
	runner     *runner // Nil until it is needed.
	epoch      uint64
	saved      []*messages.Part
	chunks     memoryChunks
}

// NewRig returns a rig with no inputs.
func NewRig(t testing.TB) *Rig {
	return &Rig{t: t, job: bridge.NewJob(t.Name()), watermarks: map[*dataflow.Node]int64{}, partitions: 2, chunks: memoryChunks{}}
}

func (r *Rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// do starts the job if need be, does something unless that is nil, and lets every step catch up.
func (r *Rig) do(action func(*runner) error) {
	r.t.Helper()
	if r.runner == nil {
		r.check(r.job.Err())
		started, err := newRunner(r)
		r.check(err)
		r.runner = started
		r.check(r.runner.signal())
	}
	if action != nil {
		r.check(action(r.runner))
	}
	r.check(r.runner.signal())
}

// AdvanceClock moves processing time to a time, which fires early panes and clock timers, and expires state.
func (r *Rig) AdvanceClock(to time.Duration) {
	r.t.Helper()
	r.do(func(*runner) error {
		r.nowMillis = max(r.nowMillis, to.Milliseconds())
		return nil
	})
}

// End ends every input, which closes the windows that are open.
func (r *Rig) End() {
	r.t.Helper()
	r.ended = true
	r.do(nil)
}

// Checkpoint saves the job's state and goes on. It returns the size of the whole snapshot in bytes.
func (r *Rig) Checkpoint() (size int) {
	r.t.Helper()
	r.epoch++
	capture := &snapshot.Capture{Epoch: r.epoch}
	r.do(nil)
	r.saved = r.runner.save(capture)
	_, err := r.chunks.Put(r.t.Context(), capture)
	r.check(err)
	for _, part := range r.saved {
		for _, section := range part.Sections {
			for _, ref := range section.Chunks {
				size += int(ref.Size)
			}
		}
	}
	return size
}

// Restart saves the job's state, discards all that is in memory, and restores it. Inputs that had ended are open again.
func (r *Rig) Restart() {
	r.t.Helper()
	r.Rescale(r.partitions)
}

// Rescale restarts the job with another number of partitions.
func (r *Rig) Rescale(partitions int) {
	r.t.Helper()
	if partitions < 1 || partitions > r.job.Graph().KeyGroups {
		r.t.Fatalf("cannot rescale to %d partitions", partitions)
	}
	r.Checkpoint()
	r.runner, r.partitions, r.ended = nil, partitions, false
	r.do(nil)
}

// DeadLetters returns how many values have been too late to count, other than those sent to a side output.
func (r *Rig) DeadLetters() int { return r.late }

// memoryChunks is a [snapshot.Chunks], by epoch and number.
type memoryChunks map[[2]uint64][]byte

func (m memoryChunks) Put(_ context.Context, capture *snapshot.Capture) ([]string, error) {
	for _, chunk := range capture.Chunks {
		m[[2]uint64{chunk.Ref.Epoch, uint64(chunk.Ref.Number)}] = chunk.Data
	}
	return nil, nil
}

func (m memoryChunks) Get(_ context.Context, ref *messages.ChunkRef, _ []string) ([]byte, error) {
	data := m[[2]uint64{ref.Epoch, uint64(ref.Number)}]
	return data, snapshot.Verify(ref, data)
}
