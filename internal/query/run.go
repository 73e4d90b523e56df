package query

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/engine"
)

// Request is a script of declarations and one SELECT, or another statement that only gives rows.
type Request struct {
	Script string
	Dir    string // What its relative paths are relative to.
	Job    string // Unless it is "", the script is in batch mode, and has this job's tables and its dead letters.
	Limit  int    // The most rows that the result can have at once; 0 for no limit.
}

// ErrBusy is for a query or a tail that would be one more than [MaxRunning].
var ErrBusy = fmt.Errorf("this process is running %d queries and tails, which is the most that it does at once; stop one, or try again", MaxRunning)

var errClosing = errors.New("the server is stopping")

func (s *Service) takeTurn() (end func(), err error) {
	select {
	case s.turns <- struct{}{}:
		return func() { <-s.turns }, nil
	default:
		return nil, ErrBusy
	}
}

// Run answers a request until its rows end, they reach its limit or ctx ends. It changes nothing.
func (s *Service) Run(ctx context.Context, request Request, to Receiver) (truncated bool, err error) {
	endTurn, err := s.takeTurn()
	if err != nil {
		return false, err
	}
	defer endTurn()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(s.ctx, func() { stop(errClosing) })()
	var v *view
	for attempt := 1; ; attempt++ {
		if request.Job != "" {
			if v, err = s.view(ctx, request.Job, v); err != nil {
				return false, err
			}
			v.lastAttempt = attempt == maxAttempts
		}
		a := &answer{to: to, limit: request.Limit}
		if err = s.attempt(ctx, request, v, a); !errors.Is(err, errMovedOn) || a.begun || v.lastAttempt {
			return a.truncated, err
		}
	}
}

func (s *Service) attempt(ctx context.Context, request Request, v *view, a *answer) error {
	step, notices, err := s.compile(request, v, a)
	if err != nil {
		return control.Invalid("%w", err)
	}
	if v != nil {
		a.Epoch = v.epoch()
	}
	if step.Job == nil {
		return a.explain(step.Text)
	}
	for _, node := range step.Job.Nodes {
		if !s.runtime.Reaches(node.Pin) {
			return control.Invalid("a table is pinned to node %s, and a query runs where it is asked; ask that node", node.Pin)
		}
	}
	// A header cannot be taken back, so it waits for the first row, unless that may never come.
	if a.Endless {
		if err := a.begin(); err != nil {
			return err
		}
	}
	const redrawInterval = 250 * time.Millisecond
	if step.Job.EpochInterval = 0; a.Updating || a.Endless {
		step.Job.EpochInterval = redrawInterval
	}
	outcome := s.execute(ctx, step.Job)
	if outcome.Err != nil && !a.truncated {
		return outcome.Err
	}
	if v != nil {
		notices = append(notices, v.noted()...)
	}
	if total := outcome.Total(); total.LateRows+total.BadRecords > 0 {
		notices = append(notices, fmt.Sprintf("%d late rows and %d bad records are left out", total.LateRows, total.BadRecords))
	}
	err = a.begin()
	for i := 0; i < len(notices) && err == nil; i++ {
		err = a.to.Notice(notices[i])
	}
	return err
}

// execute runs a job that saves nothing, and keeps no dead letters past its end.
func (s *Service) execute(ctx context.Context, job *dataflow.Job) actors.Outcome {
	scratch, err := os.MkdirTemp("", "millrace-query-")
	if err != nil {
		return actors.Outcome{Err: err}
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // It is among the system's temporary files.
	job.DeadLetterRetention = time.Minute
	outcome := engine.Run(ctx, job, engine.Options{DeadLetterDir: scratch, Parallelism: runtime.GOMAXPROCS(0), StopTimeout: time.Second,
		Tuning: s.runtime.Tuning()})
	if ctx.Err() != nil {
		outcome.Err = context.Cause(ctx)
	}
	return outcome
}

// taker is a sink that gives its rows to a function.
type taker struct {
	mode connectors.OutputMode
	take take
}

func (taker) String() string                   { return "the answer" }
func (t taker) Mode() connectors.OutputMode    { return t.mode }
func (taker) Transactional() bool              { return false }
func (t taker) Write(rows *column.Batch) error { return t.take(rows) }
func (taker) Stage(uint64) ([][]byte, error)   { return nil, nil }
func (taker) Publish([][]byte) error           { return nil }
func (taker) Close(bool) error                 { return nil }

func (t taker) Open(context.Context, connectors.WriteRequest) (connectors.Writer, error) {
	return t, nil
}
