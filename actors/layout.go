package actors

import (
	"fmt"
	"slices"
	"sync"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/messages"
)

// Layout is a generation's tasks and the channels between them. It follows from the job and the plan alone, so every
// node works out the same one.
type Layout struct {
	Tasks []Task

	job      *dataflow.Job
	plan     *messages.Plan
	stages   []*stage // The last takes the dead letters.
	numberOf map[string]int

	laidOutAtMillis int64
	inheritance     func() dataflow.Inheritance
	traits          func() map[string]*messages.Traits
}

// Kind is what an actor does.
type Kind string

// The kinds of task.
const (
	Source    Kind = "source"
	Partition Kind = "partition"
	Sink      Kind = "sink"
)

// Task is one partition of a stage, and one actor.
type Task struct {
	Identity string // job/generation/stage/partition
	Slot     string // stage/partition, which lasts from one generation to the next.
	Kind     Kind
	Label    string
	// Partition is one of Partitions, and owns KeyGroups.
	Partition, Partitions int
	KeyGroups             state.Range

	number int
	stage  *stage
}

// Pin returns the name of the only node that can run the task, or "" if any can.
func (t Task) Pin() string { return pinOf(t.stage.Stage) }

func pinOf(s dataflow.Stage) string {
	for _, node := range s.Nodes {
		if node.Pin != "" {
			return node.Pin
		}
	}
	return ""
}

type stage struct {
	dataflow.Stage
	kind                  Kind
	untimed               bool // It is a sink with no use for watermarks.
	partitions, firstTask int
	in, out               []*edge
	inputs, outputs       int // The channels of each task.
}

// edge is a channel from every task of one stage to every task of another.
type edge struct {
	node                    *dataflow.Node // Whose rows it carries; nil for dead letters.
	from, to                *stage
	firstOutput, firstInput int
	place                   int // Among the inputs of the receiving stage's head.
}

// NewLayout lays out a generation of a job.
func NewLayout(job *dataflow.Job, plan *messages.Plan) *Layout {
	l := &Layout{job: job, plan: plan, numberOf: map[string]int{}, laidOutAtMillis: nowMillis() - 1}
	l.inheritance, l.traits = sync.OnceValue(l.inherit), sync.OnceValue(l.allTraits)
	deadLetters := dataflow.Stage{Nodes: []*dataflow.Node{{Label: "keep dead letters", State: deadLettersState, Exchange: dataflow.Gather}}}
	stageOf := map[*dataflow.Node]*stage{}
	for _, nodes := range append(job.Stages(), deadLetters) {
		s := l.addStage(nodes)
		for _, input := range s.Head().Inputs {
			connect(input, stageOf[input], s)
		}
		for _, node := range s.Nodes {
			stageOf[node] = s
		}
	}
	for _, s := range l.stages[:len(l.stages)-1] {
		connect(nil, s, l.deadLetters())
	}
	return l
}

func (l *Layout) addStage(nodes dataflow.Stage) *stage {
	s, head, kind := &stage{Stage: nodes, partitions: 1, firstTask: len(l.Tasks)}, nodes.Head(), Partition
	switch last := nodes.Nodes[len(nodes.Nodes)-1]; {
	case head.Scan != nil:
		_, divisible := head.Scan.Source.(connectors.Divisible)
		if kind = Source; (divisible || !head.Scan.Source.Endless()) && pinOf(nodes) == "" && !isSerial(head) {
			s.partitions = max(1, int(l.plan.Readers))
		}
	case head.Exchange == dataflow.ByKey:
		s.partitions = min(int(l.plan.Parallelism), int(l.keyGroups()))
	case last.Sink != nil, len(head.Inputs) == 0:
		timed, asks := last.Sink.(connectors.Timed)
		kind, s.untimed = Sink, !asks || !timed.WantsWatermarks()
	}
	s.kind = kind
	for partition := range s.partitions {
		slot := fmt.Sprintf("%d/%d", len(l.stages)+1, partition)
		l.numberOf[l.identity(slot)] = len(l.Tasks)
		l.Tasks = append(l.Tasks, Task{Identity: l.identity(slot), Slot: slot, Kind: kind, Label: head.Label,
			Partition: partition, Partitions: s.partitions, KeyGroups: l.keyGroups().Range(partition, s.partitions), number: len(l.Tasks), stage: s})
	}
	l.stages = append(l.stages, s)
	return s
}

func connect(node *dataflow.Node, from, to *stage) {
	e := &edge{node: node, from: from, to: to, firstOutput: from.outputs, firstInput: to.inputs, place: len(to.in)}
	from.out, from.outputs = append(from.out, e), from.outputs+to.partitions
	to.in, to.inputs = append(to.in, e), to.inputs+from.partitions
}

func (l *Layout) identity(name string) string {
	return fmt.Sprintf("%s/%d/%s", l.plan.Job.Id, l.plan.Job.Generation, name)
}

// Task returns the task with an identity.
func (l *Layout) Task(identity string) (Task, bool) {
	number, found := l.numberOf[identity]
	return l.Tasks[number], found
}

// Outline describes a stage.
type Outline struct {
	dataflow.Stage
	Kind                  Kind
	FirstTask, Partitions int
	Inputs                []int // The stages that feed it, by their places.
}

// Outlines returns the job's own stages, which leaves out that of the dead letters.
func (l *Layout) Outlines() (outlines []Outline) {
	for _, s := range l.stages[:len(l.stages)-1] {
		outline := Outline{Stage: s.Stage, Kind: s.kind, FirstTask: s.firstTask, Partitions: s.partitions}
		for _, e := range s.in {
			outline.Inputs = append(outline.Inputs, slices.Index(l.stages, e.from))
		}
		outlines = append(outlines, outline)
	}
	return outlines
}

// Job returns the job that is laid out.
func (l *Layout) Job() *dataflow.Job { return l.job }

// Coordinator returns the identity of the generation's coordinator.
func (l *Layout) Coordinator() string { return l.identity("coordinator") }

func (l *Layout) keyGroups() state.KeyGroups { return state.KeyGroups(l.plan.Job.KeyGroups) }

func (l *Layout) deadLetters() *stage { return l.stages[len(l.stages)-1] }

// numbers returns the tasks of a kind.
func (l *Layout) numbers(kind Kind) (tasks []int) {
	for _, task := range l.Tasks {
		if task.Kind == kind {
			tasks = append(tasks, task.number)
		}
	}
	return tasks
}
