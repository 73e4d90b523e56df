// Package query answers questions about a job's results while it runs, and runs the SQL editor's queries. It adds
// nothing to a job: rows come from its committed snapshot, or back from its sinks. Start at [Service].
package query

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/deadletter"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/tap"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
)

// Runtime is the process or the cluster that has the jobs.
type Runtime interface {
	control.Runtime
	// Tuning is what the process's jobs run with.
	Tuning() actors.Tuning
	// Reaches reports whether this process can use a table that is pinned to a node, or to "" for none.
	Reaches(pin string) bool
	// Glance is like Entry, but asks no other node, and so can be a moment behind. It gives nil for no job.
	Glance(name string) *messages.Job
	// Tail listens to a table wherever its sink runs, until the listener fails or ctx ends.
	Tail(context.Context, tap.Table, tap.Listener) error
	// DeadLetters does [deadletter.Read] on every node, and returns the names of those that did not answer.
	DeadLetters(ctx context.Context, job *messages.Job, newest int, take deadletter.Take) (silent []string, err error)
}

// Infer lets a query name a file, as [sql.Config.Infer] does. It can be nil, since it links every format that it knows.
type Infer = func(path string) (columns []types.Field, partitionedBy []string, options map[string]string, err error)

// Service serves one process's share of queries. It does nothing until it is asked.
type Service struct {
	Infer Infer

	runtime Runtime
	program program.Program
	// memoryBytes is what the indexes can take together. Queries share half as much for reading ahead.
	memoryBytes int64
	readAhead   *semaphore.Weighted
	turns       chan struct{}

	ctx        context.Context
	stop       context.CancelFunc
	refreshers sync.WaitGroup
	mutex      sync.Mutex
	indexes    map[indexID]*index
}

// MaxRunning is how many queries and tails one process serves at once.
const MaxRunning = 16

// NewService returns a service that takes a quarter of a process's memory budget, or 1 GiB if that is 0.
func NewService(runtime Runtime, p program.Program) *Service {
	s := &Service{runtime: runtime, program: p, memoryBytes: 1 << 30, turns: make(chan struct{}, MaxRunning), indexes: map[indexID]*index{}}
	if budgetBytes := runtime.Tuning().MemoryBytes; budgetBytes > 0 {
		s.memoryBytes = budgetBytes / 4
	}
	s.readAhead = semaphore.NewWeighted(s.memoryBytes / 2)
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// Close ends the queries and tails, and stops refreshing indexes.
func (s *Service) Close() {
	s.mutex.Lock()
	s.stop()
	s.mutex.Unlock()
	s.refreshers.Wait()
}

// Header describes the rows that follow it.
type Header struct {
	Columns           []types.Field
	Zone              *time.Location
	Epoch             uint64 // Of the job that they are from; 0 if there is none.
	Updating, Endless bool
}

// Receiver takes an answer as it comes. Calls to it never overlap, and an error from one ends the answer.
type Receiver interface {
	// Begin comes first, and once.
	Begin(Header) error
	// Rows takes flat rows, which it must not keep.
	Rows(*column.Batch) error
	// Missed says that a tail has left out rows, which came too fast.
	Missed(rows uint64) error
	// Notice says in a sentence why the rows may not be all that was expected.
	Notice(string) error
}
