package frame

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/stream"
)

// Row stands for a frame's own columns, as the type of an output.
type Row struct{}

// WriteOption says how or when a frame is written.
type WriteOption func(*writing)

type writing struct {
	*Session
	output      connectors.Output[Row]
	constraints []string
}

func mode(name string) WriteOption {
	return func(w *writing) { w.output = w.output.With("output-mode", name) }
}

// Update writes each epoch's changes. Without it or [Complete], a file takes only new rows, and a frame whose rows
// are updated is refused.
func Update() WriteOption { return mode("update") }

// Complete replaces the whole table in each epoch that changes it.
func Complete() WriteOption { return mode("complete") }

// Key names the columns by which an output's rows replace one another.
func Key(names ...string) WriteOption {
	return func(w *writing) {
		w.constraints = []string{"PRIMARY KEY (" + list(names, ast.Quote) + ") NOT ENFORCED"}
	}
}

// Every is the trigger that publishes at an interval, by default 5 s. It holds for the whole job.
func Every(interval time.Duration) WriteOption {
	return func(w *writing) {
		if w.job.Graph().EpochInterval = interval; interval < time.Millisecond {
			w.check(fmt.Errorf("the interval is %s, and must be at least 1ms", interval))
		}
	}
}

// Once is the trigger that reads what is there now, publishes, and stops with windows still open. The next run
// carries on from the job's data directory, which it therefore needs. It holds for the whole job.
func Once() WriteOption { return func(w *writing) { w.job.Config().Once = true } }

// Write adds a step to the job that sends a frame to an output. Each field of T takes the column with its name, letter
// case and underscores apart; [Row] takes them all as they are.
func Write[T any](f Frame, name string, output connectors.Output[T], options ...WriteOption) {
	w := &writing{Session: f.session, output: connectors.Output[Row](output)}
	for _, option := range options {
		option(w)
	}
	if output.Connector.Name == bridge.InProcess {
		ToStream[T](f, name+" rows").To(name, connectors.Output[T](w.output))
		return
	}
	if _, asIs := any(*new(T)).(Row); !asIs {
		f, _ = shape[T](f)
	}
	w.createTable(name, connectors.Spec(w.output), append([]string{list(f.columns, declaration)}, w.constraints...))
	w.Exec("INSERT INTO " + ast.Quote(name) + " SELECT * FROM " + ast.Quote(f.view))
}

// shape returns a frame with the columns of T.
func shape[T any](f Frame) (Frame, *govalue.Columns[T]) {
	columns, err := govalue.ColumnsFor[T]()
	if !f.session.check(err) || f.session.job.Err() != nil {
		return f, nil
	}
	var picked []Column
	for _, field := range columns.Fields {
		at, err := bridge.Pick(f.columns, field)
		if !f.session.check(err) {
			return f, nil
		}
		picked = append(picked, Col(f.columns[at].Name).Cast(typeText(field.Type)).As(field.Name))
	}
	return f.Select(picked...), columns
}

// plan adds the frame's steps to the job. The result has no node after a mistake.
func (f Frame) plan() (planned sql.Stream) {
	if s := f.session; s.job.Err() == nil {
		query, err := parse("SELECT * FROM " + ast.Quote(f.view))
		if err == nil {
			planned, err = s.sql.PlanInto(s.job.Graph(), query)
		}
		s.check(err)
	}
	return planned
}

// ToStream returns the rows of a frame that is never updated as values, matched to columns as for [Write]. They have
// the frame's event time, or else the time when they are made.
func ToStream[T any](f Frame, name string) stream.Stream[T] {
	planned := f.plan()
	var eventTime *expr.Expr
	if planned.Time != "" && planned.Node != nil {
		eventTime = planned.Node.Refs()[slices.Index(types.Names(planned.Node.Columns), planned.Time)]
	}
	return stream.Stream[T](bridge.FromNode[T](f.session.job, name, planned.Node, eventTime))
}

// Collect runs the job to the end of its input, and returns the table that the frame is left with. Its rows are
// matched to T as for [Write]. Each call runs all of the job from the start, with any other output that it has, so the
// job must have no data directory.
func Collect[T any](ctx context.Context, f Frame) ([]T, error) {
	if f.session.job.Config().DataDir != "" {
		return nil, errors.New("a job with a data directory resumes, so Collect would miss rows; use Write, or a job without one")
	}
	f, columns := shape[T](f)
	rows := &collector[T]{columns: columns}
	if planned := f.plan(); f.session.job.Err() == nil {
		if planned.Node.Updating {
			rows.mode = connectors.Complete
		}
		planned.Node.Write(dataflow.Output{Table: "the collected rows", Sink: rows})
	}
	if err := (*stream.Job)(f.session.job).Run(ctx); err != nil {
		return nil, err
	}
	return rows.table, nil
}

// collector is a sink, and its writer, that keeps every row, or else the latest whole table.
type collector[T any] struct {
	columns *govalue.Columns[T]
	mode    connectors.OutputMode
	table   []T
	whole   bool
}

func (*collector[T]) String() string                { return "the caller" }
func (c *collector[T]) Mode() connectors.OutputMode { return c.mode }
func (*collector[T]) Transactional() bool           { return false }
func (*collector[T]) Publish([][]byte) error        { return nil }
func (*collector[T]) Close(bool) error              { return nil }

func (c *collector[T]) Open(context.Context, connectors.WriteRequest) (connectors.Writer, error) {
	c.table = nil // That of an earlier run is the caller's.
	return c, nil
}

func (c *collector[T]) Write(rows *column.Batch) (err error) {
	defer govalue.Guard("collecting rows", &err)
	if c.whole {
		c.table, c.whole = nil, false
	}
	c.table = append(c.table, c.columns.Get(nil, rows.Columns)...)
	return nil
}

func (c *collector[T]) Stage(uint64) ([][]byte, error) {
	c.whole = c.mode == connectors.Complete
	return nil, nil
}
