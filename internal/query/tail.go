package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/tap"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
)

var errJobEnded = errors.New("the job has ended")

// Tail gives a table's rows as they reach its sink, before they are committed, until the job or ctx ends. The table can
// be "" if the job has only one.
func (s *Service) Tail(ctx context.Context, job, table string, to Receiver) error {
	endTurn, err := s.takeTurn()
	if err != nil {
		return err
	}
	defer endTurn()
	v, err := s.view(ctx, job, nil)
	if err != nil {
		return err
	} else if !mayWrite(v.Job) {
		return control.Conflict("job %s has ended, so no more rows will come; `millrace query %[1]s` shows what it left", job)
	}
	if v.graph, err = s.runtime.Compile(v.Spec); err != nil { // Which is newer than the epoch's, just after an update.
		return err
	}
	t, err := v.table(table)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go s.stopAtEnd(ctx, v, stop)
	updating := slices.ContainsFunc(t.sinks, func(sink *dataflow.Node) bool {
		return sink.Updating || len(sink.Output.PrimaryKey) > 0 && sink.Sink.Mode() >= connectors.Update
	})
	err = s.runtime.Tail(ctx, tap.Table{JobID: v.Record.Id, Name: t.Name},
		listener{to, Header{Columns: t.Columns, Zone: v.graph.Zone, Epoch: v.epoch(), Updating: updating, Endless: true}})
	if err = cmp.Or(context.Cause(ctx), err); errors.Is(err, errJobEnded) {
		return nil
	}
	return err
}

func mayWrite(job *messages.Job) bool {
	return catalog.Active(job) || job.State == messages.JobState_PAUSED
}

// stopAtEnd ends a tail a moment after its job or the service ends, so that the last rows arrive.
func (s *Service) stopAtEnd(ctx context.Context, v *view, stop context.CancelCauseFunc) {
	const interval = 250 * time.Millisecond
	ended := func(job *messages.Job) bool { return job == nil || job.Record.Id != v.Record.Id || !mayWrite(job) }
	var cause error
	for ticks := time.Tick(interval); cause == nil && ctx.Err() == nil; <-ticks {
		if s.ctx.Err() != nil {
			cause = errClosing
		}
		if ended(s.runtime.Glance(v.Spec.Name)) { // A glance can be behind.
			if job, err := s.runtime.Entry(ctx, v.Spec.Name); (err == nil || status.Code(err) == codes.NotFound) && ended(job) {
				cause = errJobEnded
			}
		}
	}
	stop(cause)
}

type listener struct {
	Receiver
	header Header
}

func (l listener) Ready() error { return l.Begin(l.header) }

func (l listener) Rows(rows *column.Batch) error {
	if !slices.EqualFunc(rows.Columns, l.header.Columns, func(v *column.Vector, f types.Field) bool { return v.Type.Equal(f.Type) }) {
		return errors.New("an update has changed the table's columns; tail it again")
	}
	return l.Receiver.Rows(rows)
}
