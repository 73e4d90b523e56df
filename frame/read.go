package frame

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/stream"
)

// table is what was read, kept so that it can be declared again with a watermark.
type table struct {
	name     string
	spec     connectors.Spec
	stored   []types.Field
	computed []Column
	timed    *bool // It has been given its watermark, by this frame or another.
}

func (t *table) with(computed Column) *table {
	if t == nil {
		return nil
	}
	return &table{t.name, t.spec, t.stored, append(slices.Clip(t.computed), computed), t.timed}
}

// Read returns the rows of a source, whose columns are the fields of T. SQL knows the table by its name, and so does
// its saved position.
func Read[T any](s *Session, name string, source connectors.Input[T]) Frame {
	if source.Connector.Name == bridge.InProcess {
		return FromStream(s, name, stream.From((*stream.Job)(s.job), name, source)).Drop(EventTime)
	}
	columns, err := govalue.ColumnsFor[T]()
	if !s.check(err) {
		return Frame{session: s}
	}
	t := &table{name: name, spec: connectors.Spec(source), stored: columns.Fields, timed: new(bool)}
	f := s.declare(t)
	f.table = t
	return f
}

func (s *Session) declare(t *table, constraints ...string) Frame {
	var elements []string
	for _, field := range t.stored {
		elements = append(elements, declaration(field))
	}
	for _, computed := range t.computed {
		elements = append(elements, ast.Quote(computed.name)+" AS "+computed.text)
	}
	s.createTable(t.name, t.spec, append(elements, constraints...))
	whole := s.Table(t.name)
	return whole.Select(whole.all()...) // By name, since a watermark can bring more columns to the table later.
}

// WithWatermark makes a time column the rows' event time, in milliseconds, and says how far out of order they can be.
// It follows [Read], with at most some new columns from [Frame.WithColumn] in between, since a watermark belongs to
// each split of a source. For the same reason a source has only one, which all of its frames share.
func (f Frame) WithWatermark(name string, maxDelay time.Duration) Frame {
	at := f.place(name)
	if at < 0 {
		return f
	}
	if f.table == nil {
		f.session.check(errors.New("WithWatermark must follow Read, with only WithColumn in between; " +
			"for a source in this process, give it to stream.From with a stream.EventTime, and use FromStream"))
		return f
	}
	if *f.table.timed {
		f.session.check(fmt.Errorf("%s already has a watermark; for another, Read it again under another name", ast.Quote(f.table.name)))
		return f
	}
	*f.table.timed = true
	t := *f.table
	t.stored, t.computed = slices.Clone(t.stored), slices.Clone(t.computed)
	if inMillis := f.columns[at].Type; inMillis.IsTimestamp() && inMillis.Precision > 3 {
		if inMillis.Precision = 3; at < len(t.stored) {
			t.stored[at].Type = inMillis
		} else {
			t.computed[at-len(t.stored)] = t.computed[at-len(t.stored)].Cast(inMillis.String())
		}
	}
	f.session.Exec("DROP TABLE " + ast.Quote(t.name))
	return f.session.declare(&t, fmt.Sprintf("WATERMARK FOR %s AS %[1]s - %s", ast.Quote(name), interval(maxDelay)))
}

// EventTime is the column that [FromStream] adds.
const EventTime = "event_time"

// FromStream returns a stream's values as rows, whose columns are the fields of T and then [EventTime]. SQL knows it by
// its name.
func FromStream[T any](s *Session, name string, values stream.Stream[T]) Frame {
	node := bridge.Stream[T](values).Columns(name)
	if node == nil {
		return Frame{session: s}
	}
	names := types.Names(node.Columns)
	names[len(names)-1] = EventTime
	s.check(s.sql.DeclareStream(name, sql.Stream{Node: node.Calc(nil, node.Refs(), names...), Time: EventTime}))
	return s.Table(name)
}
