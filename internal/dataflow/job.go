// Package dataflow is the job graph that every interface builds and the runtime executes. Start with [NewJob] and
// [Job.Scan], chain the methods of [Node], and end in [Node.Write]. Each method says what it computes, and this
// package chooses the operators and the shuffles. Building a graph does no I/O.
package dataflow

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// Settings are what a job's author says about running it.
type Settings struct {
	Name          string
	Batch         bool           // Results are emitted once, at the end of input, and no row is late.
	Zone          *time.Location // What windows over TIMESTAMP_LTZ follow.
	EpochInterval time.Duration
	// RetainedEpochs is how many of the latest epochs are kept, whatever their size; 0 keeps a few if they are small.
	RetainedEpochs int
	Parallelism    int           // 0 leaves it to whoever runs the job.
	KeyGroups      int           // Used only when the job first starts.
	IdleTimeout    time.Duration // After which a silent split stops holding the watermark; 0 for never.
	StateTTL       time.Duration // After which state that time does not free is dropped if untouched; 0 for never.
	// FutureTolerance is how far ahead of the clock an endless source's row can move the watermark. 0 is an hour,
	// or a day for a time with no zone. Its option is 'table.exec.source.future-tolerance'.
	FutureTolerance time.Duration
	// DeadLetterRetention is how long late rows and bad records are kept. Its option is 'dead-letter.retention'.
	DeadLetterRetention time.Duration
	// FunctionsUnchanged vouches that the job's own functions give what they gave in the build that saved its state.
	FunctionsUnchanged bool

	// Savepoint is the address of one to start from, and CheckpointDir of a folder to copy each epoch to.
	Savepoint, CheckpointDir string
	IgnoreUnclaimed          bool               // The savepoint may have state that the job has no place for.
	Locator                  connectors.Locator // Finds those addresses; nil finds only local paths.
}

// DefaultSettings returns the settings of a job that says nothing.
func DefaultSettings() Settings {
	return Settings{Zone: time.Local, EpochInterval: 5 * time.Second, KeyGroups: int(state.DefaultKeyGroups),
		DeadLetterRetention: 7 * 24 * time.Hour}
}

// MaxKeyGroups bounds [Settings.KeyGroups], and so a job's parallelism.
const MaxKeyGroups = 32768

// Job is a graph of nodes.
type Job struct {
	Settings
	Nodes []*Node // Each comes after its inputs.
}

// NewJob returns a job with no nodes.
func NewJob(settings Settings) *Job { return &Job{Settings: settings} }

// Node is one step of a job. It is a scan, a sink, an operator, or else a union of its inputs.
type Node struct {
	Label    string
	Columns  []types.Field
	Updating bool // Its rows can be retracted.

	Inputs    []*Node
	Exchange  Exchange
	Keys      int    // Under ByKey, how many leading columns of the input are the key.
	Broadcast []bool // The inputs that go to every partition instead.

	Scan     *Scan
	Sink     connectors.Sink
	Output   *Output // The table of a sink.
	Operator func(operators.Env) operators.Operator
	Side     *Side

	// State names what the node saves by what that means, so that an edited job finds it again. It is empty if the
	// node saves nothing. Frees says when the state shrinks.
	State, Frees string
	// Shown makes an [operators.Restater] that gives, from the node's saved state, the rows that its sink has.
	Shown func(operators.Env) operators.Stateful
	// Unbounded says that the state can grow for as long as input comes.
	Unbounded bool
	// Feeds is the node whose restored watermark this one judges rows by, if that is not itself.
	Feeds *Node
	// Pin names the only cluster node that can reach the table that this node reads, writes or looks up.
	Pin string
	// Ticks says that the operator reads the clock, and needs signals while no input comes.
	Ticks bool

	// Stamps says that it replaces event time with the clock's.
	Stamps bool

	job       *Job
	meaning   string       // State, before it was told from its twins'.
	feeding   string       // What told it from them.
	synonym   string       // Another way to say the same.
	computed  []*expr.Expr // The columns, if it is a Calc.
	filter    *expr.Expr
	condition *expr.Expr // Of a regular join.
	traced    sync.Map   // The origins of columns, by place.

	takesCoded func(place int) bool // Whether a column of its input can be coded. It is nil if none can.

	role       role
	forgets    bool // Its state has a time to live.
	byKeyAlone bool // It takes retractions that need not match their rows.
}

// Exchange is how a node gets its input.
type Exchange uint8

// The exchanges.
const (
	Fused  Exchange = iota // By a call, in the same task as its one input.
	ByKey                  // Shuffled among partitions.
	Gather                 // All in one partition.
)

// Side is a bounded input that is read whole, before the node that uses it takes its first row.
type Side struct {
	Job *Job // Of one scan and fused operators, whose last node gives the rows.
	// Table returns a new table for those rows, and the function that makes the node's operators over it.
	Table func() (*operators.LookupTable, func(operators.Env) operators.Operator)
	// Search is set if the source is instead asked for the keys of each batch.
	Search *Search
}

// then adds a node that follows n and has its kind of changes.
func (n *Node) then(next *Node) *Node {
	next.Inputs, next.Updating = []*Node{n}, next.Updating || n.Updating
	return n.job.add(next)
}

func (j *Job) add(n *Node) *Node {
	if n.Exchange == ByKey && n.Keys == 0 {
		n.Exchange = Gather
	}
	n.job, j.Nodes, n.meaning = j, append(j.Nodes, n), n.State
	if twins := j.twinsOf(n); len(twins) > 1 {
		tellApart(twins)
	}
	return n
}

func (j *Job) twinsOf(n *Node) []*Node {
	if n.meaning == "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(j.Nodes), func(other *Node) bool { return other.meaning != n.meaning })
}

// tellApart names states that mean the same by the steps that feed them, such as filters, so that reordering a job
// never swaps them. Only those that are fed alike, and sinks, go by their places.
func tellApart(twins []*Node) {
	taken := map[string]int{}
	for _, twin := range twins {
		if twin.Operator != nil && twin.feeding == "" {
			steps := slices.DeleteFunc(twin.upstream(), func(n *Node) bool { return n.Scan != nil })
			twin.feeding = fmt.Sprintf(", after steps %08x", uint32(xxh3.HashString(labels(steps))))
		}
		twin.State = twin.meaning + twin.feeding
		if taken[twin.State]++; taken[twin.State] > 1 {
			twin.State += fmt.Sprintf(" #%d", taken[twin.State])
		}
	}
}

func labels(nodes []*Node) string {
	all := make([]string, len(nodes))
	for i, n := range nodes {
		all[i] = n.Label
	}
	return strings.Join(all, "; ")
}

// upstream returns the node and all that its rows come from, in the job's order.
func (n *Node) upstream() []*Node {
	feeds := map[*Node]bool{n: true}
	for _, node := range slices.Backward(n.job.Nodes) {
		for _, input := range node.Inputs {
			feeds[input] = feeds[input] || feeds[node]
		}
	}
	return slices.DeleteFunc(slices.Clone(n.job.Nodes), func(node *Node) bool { return !feeds[node] })
}

// Scans returns the scans that the node's rows come from.
func (n *Node) Scans() (scans []*Scan) {
	for _, node := range n.upstream() {
		if node.Scan != nil {
			scans = append(scans, node.Scan)
		}
	}
	return scans
}

// FollowsClock reports whether the node's watermark is processing time.
func (n *Node) FollowsClock() bool {
	return n.job != nil && slices.ContainsFunc(n.upstream(), func(node *Node) bool { return node.Stamps })
}

// Companions returns the scans whose watermarks meet that of the given one, itself included; none if it has none.
func (j *Job) Companions(scan *Scan) (companions []*Scan) {
	for _, n := range j.Nodes {
		if n.Scan != scan && len(n.Inputs) < 2 || scan.Time == nil {
			continue
		}
		if scans := n.Scans(); slices.Contains(scans, scan) {
			companions = append(companions, slices.DeleteFunc(scans, func(other *Scan) bool { return other.Time == nil })...)
		}
	}
	return companions
}

// Endless reports whether the job has a source that never ends.
func (j *Job) Endless() bool {
	return slices.ContainsFunc(j.Nodes, func(n *Node) bool { return n.Scan != nil && n.Scan.Source.Endless() })
}

// Stage is a tree of fused nodes, which one task runs for each of its partitions.
type Stage struct {
	Nodes []*Node // The head first: a scan, or a node with an exchange.
}

// Head returns the node that takes the stage's input.
func (s Stage) Head() *Node { return s.Nodes[0] }

// Stages cuts the job at its exchanges. Each stage comes after those that feed it.
func (j *Job) Stages() []Stage {
	var stages []Stage
	stageOf := map[*Node]int{}
	for _, n := range j.Nodes {
		if n.Scan != nil || n.Exchange != Fused {
			stageOf[n], stages = len(stages), append(stages, Stage{})
		} else {
			stageOf[n] = stageOf[n.Inputs[0]]
		}
		stages[stageOf[n]].Nodes = append(stages[stageOf[n]].Nodes, n)
	}
	return stages
}
