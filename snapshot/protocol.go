package snapshot

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/messages"
)

// NewJobRecord returns the record of a job that has never run.
func NewJobRecord(keyGroups int) *messages.JobRecord {
	const idLength = 12 // 60 random bits.
	return &messages.JobRecord{Id: strings.ToLower(rand.Text()[:idLength]), KeyGroups: uint32(keyGroups)}
}

// Protocol is the mind of one generation's coordinator. It is told what has happened, and [Protocol.Next] says what
// to do about it. One epoch is under way at a time: it is captured by every task, committed by one write to the
// catalog, and published by every sink.
type Protocol struct {
	tasks      int
	ends       []int // The sources and sinks.
	generation uint64

	phase    phase
	waiting  map[int]bool // The tasks that the phase has yet to hear from.
	reading  map[int]bool // The sources and sinks that are not exhausted.
	due      bool
	stopping bool
	// The next epoch is for a savepoint, and the one under way is.
	requesting, requested bool
	eager                 bool // The first output starts an epoch, as it does after a failure.
	epoch                 uint64
	last                  bool
	finished              bool // The last epoch follows the end of all input.
	parts                 map[int][]*messages.Part
}

type phase uint8

const (
	restoring phase = iota
	running
	capturing
	committing
	publishing
	recording
	over
)

// Action is what a coordinator must do.
type Action uint8

// The actions. After Commit and RecordPublished, nothing more happens until [Protocol.Stored].
const (
	Wait            Action = iota
	StartTasks             // Send Start to every task.
	BeginEpoch             // Send the barrier to every source.
	Commit                 // Write the manifest to the catalog.
	Publish                // Tell every sink and source.
	RecordPublished        // Note in the catalog that the epoch's output is all published.
	EndEpoch               // Set the timer for the next.
	Finish                 // The generation is over.
)

// NewProtocol returns the protocol of a job's latest generation, whose tasks are numbered from 0.
func NewProtocol(job *messages.JobRecord, tasks int, sources, sinks []int) *Protocol {
	// A cluster that recovers from a lost quorum skips many generations, and can have forgotten epochs that were
	// published. Skipping as many epochs keeps their numbers, by which sinks name output, from being used twice.
	skipped := job.Generation - min(job.Generation, job.Committed.GetGeneration()+1)
	p := &Protocol{tasks: tasks, ends: slices.Concat(sources, sinks), generation: job.Generation,
		epoch: job.Committed.GetEpoch() + skipped, eager: job.Generation > 1}
	p.reading = setOf(p.ends)
	p.waitForAll()
	return p
}

func setOf(tasks []int) map[int]bool {
	set := make(map[int]bool, len(tasks))
	for _, task := range tasks {
		set[task] = true
	}
	return set
}

func (p *Protocol) waitForAll() {
	p.waiting = make(map[int]bool, p.tasks)
	for task := range p.tasks {
		p.waiting[task] = true
	}
}

// Hear takes a task's report. One that is repeated, or belongs to another epoch, changes nothing.
func (p *Protocol) Hear(report *messages.Report) {
	task, current := int(report.Task), report.Epoch == p.epoch
	switch event := report.Event; {
	case event == messages.Report_EXHAUSTED:
		delete(p.reading, task)
	case event == messages.Report_WANTS_EPOCH, event == messages.Report_HAS_OUTPUT && p.eager:
		p.due, p.eager = true, false
	case event == messages.Report_CAPTURED && p.phase == capturing && current:
		p.parts[task] = report.Parts
		delete(p.waiting, task)
	case event == messages.Report_READY && p.phase == restoring, event == messages.Report_PUBLISHED && p.phase == publishing && current:
		delete(p.waiting, task)
	}
}

// Due says that it is time for an epoch.
func (p *Protocol) Due() { p.due = true }

// Request asks for an epoch that can be a savepoint.
func (p *Protocol) Request() { p.due, p.requesting = true, true }

// Stop makes the next epoch the last, and asks for it now.
func (p *Protocol) Stop() { p.stopping = true }

// Stored says that the catalog has taken the write that was asked for.
func (p *Protocol) Stored() { clear(p.waiting) }

// catalog stands among the tasks that a phase waits for.
const catalog = -1

// Next returns the next thing to do. Call it until it gives Wait.
func (p *Protocol) Next() Action {
	if len(p.waiting) > 0 {
		return Wait
	}
	switch p.phase {
	case restoring:
		p.phase = running
		return StartTasks
	case running:
		return p.begin()
	case capturing:
		p.phase, p.waiting = committing, map[int]bool{catalog: true}
		return Commit
	case committing:
		p.phase, p.waiting = publishing, setOf(p.ends)
		return Publish
	case publishing:
		if p.phase = recording; slices.ContainsFunc(p.Manifest().Parts, HasOutput) {
			p.waiting[catalog] = true
			return RecordPublished
		}
		return p.Next()
	case recording:
		if p.last {
			p.phase = over
			return Finish
		}
		p.phase = running
		return EndEpoch
	}
	return Wait
}

func (p *Protocol) begin() Action {
	p.finished = len(p.reading) == 0
	if p.last = p.finished || p.stopping; !p.last && !p.due {
		return Wait
	}
	p.phase, p.epoch, p.due, p.parts = capturing, p.epoch+1, false, map[int][]*messages.Part{}
	p.requested, p.requesting = p.requesting, false
	p.waitForAll()
	return BeginEpoch
}

// Barrier returns the barrier of the epoch under way.
func (p *Protocol) Barrier() *messages.Barrier {
	return &messages.Barrier{Epoch: p.epoch, Last: p.last, Finished: p.finished, Requested: p.requested}
}

// Manifest returns the snapshot of the epoch under way.
func (p *Protocol) Manifest() *messages.Manifest {
	manifest := &messages.Manifest{Epoch: p.epoch, Generation: p.generation, Rolled: p.last || p.requested, Requested: p.requested}
	for _, task := range slices.Sorted(maps.Keys(p.parts)) {
		manifest.Parts = append(manifest.Parts, p.parts[task]...)
	}
	return manifest
}

// Awaited returns the tasks that the protocol has yet to hear from.
func (p *Protocol) Awaited() []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.waiting)), func(task int) bool { return task == catalog })
}

// Finished reports whether the last epoch covers all of the input, and was not merely asked for.
func (p *Protocol) Finished() bool { return p.finished }

// HasOutput reports whether a part holds output to publish.
func HasOutput(part *messages.Part) bool { return part.Output && len(part.Sections) > 0 }
