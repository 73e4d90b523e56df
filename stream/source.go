package stream

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/types"
)

// Source is where values come from: a connector's, such as file.Read or socket.Lines, or one of [Values], [Seq],
// [Channel], [Replay] and [Inbox.Source].
type Source[T any] = connectors.Input[T]

// Timing says when a source's values happened. [EventTime] makes one.
type Timing[T any] struct {
	at    func(T) time.Time
	delay time.Duration
}

// EventTime takes each value's time from the value, to the millisecond. The watermark trails the latest time by
// maxDelay, so a value that is no further out of order is never late.
func EventTime[T any](at func(T) time.Time, maxDelay time.Duration) Timing[T] {
	return Timing[T]{at, maxDelay}
}

// From adds a source, whose position is saved under its name. Without a [Timing], values are stamped as they arrive
// (ingestion time), and the watermark of an endless source follows the clock.
func From[T any](job *Job, name string, source Source[T], timing ...Timing[T]) Stream[T] {
	j := job.core()
	j.Claim(name)
	scan, get, err := connectSource(j, name, source)
	if err == nil && len(timing) > 0 {
		err = timing[len(timing)-1].setOn(&scan, get)
	}
	if !j.Check(name, err) {
		return broken[T](j)
	}
	node := j.Graph().Scan(scan)
	if scan.Time == nil {
		node = node.StampArrival()
	} else {
		node = node.Calc(nil, node.Refs()) // Flattens coded vectors.
	}
	return Stream[T](bridge.Decode(j, name, node, get))
}

// getter overwrites values with the rows of a scan's columns.
type getter[T any] = func(values []T, from []*column.Vector) []T

// watcher is one of their sources or sinks that is told of the job's runs.
type watcher interface {
	watch(durable bool) (ended func(error), err error)
}

func watch(job *bridge.Job, connected fmt.Stringer) {
	if w, watches := connected.(watcher); watches {
		job.Watch(w.watch)
	}
}

func connectSource[T any](job *bridge.Job, name string, source Source[T]) (scan dataflow.Scan, get getter[T], err error) {
	table := job.Table(name, connectors.Spec(source))
	if source.Connector.Source == nil {
		return scan, nil, errors.New("its source cannot be read")
	}
	if table.Columns, get, err = storedColumns[T](source.Connector); err != nil {
		return scan, nil, err
	}
	scan = dataflow.Scan{Table: name, Stored: table.Columns, Pin: table.Options.String("node", ""),
		KeepBad: table.Options.Choice("on-error", "fail", "dead-letter") == "dead-letter"}
	for i := range table.Columns {
		scan.Columns = append(scan.Columns, i)
	}
	scan.Source, err = source.Connector.Source(table)
	if watch(job, scan.Source); err == nil && connectors.ChangesOf(scan.Source) != connectors.Inserts {
		err = errors.New("its rows can be updated and deleted, and a stream's values cannot; query it in SQL, or read its messages as plain JSON")
	}
	return scan, get, cmp.Or(err, table.Options.CheckKnown())
}

func storedColumns[T any](connector connectors.Connector) ([]types.Field, getter[T], error) {
	if connector.Name == bridge.InProcess {
		codec, err := govalue.CodecFor[T]()
		if err != nil {
			return nil, nil, err
		}
		return bridge.Whole(codec).Fields, func(values []T, from []*column.Vector) []T { return codec.GetAll(values, from[0]) }, nil
	}
	columns, err := govalue.ColumnsFor[T]()
	if err != nil {
		return nil, nil, err
	}
	return columns.Fields, columns.Get, nil
}

// setOn gives a scan its event time, as an expression that calls the user's function.
func (t Timing[T]) setOn(scan *dataflow.Scan, get getter[T]) (err error) {
	if t.at == nil || t.delay < 0 {
		return errors.New("its event time needs a function, and a delay that is not negative")
	}
	args := make([]*expr.Expr, len(scan.Stored))
	for i, field := range scan.Stored {
		args[i] = expr.Column(i, field.Name, field.Type)
	}
	session := expr.Session{Functions: []function.Definition{
		function.Bound("EVENT_TIME(fields ANY...) ANY", "", func(call *function.Call) (kernel.Kernel, error) {
			call.Result = bridge.TimeField.Type
			return t.kernel(bridge.Where(scan.Table), get), nil
		}).As(function.SeesNulls).Varying(function.Random), // So that it is given every row, and not a dictionary.
	}}
	if scan.Time, err = session.Call("EVENT_TIME", args...); err != nil {
		return err
	}
	// A watermark covers its own millisecond, in which a value that is exactly maxDelay behind can still come.
	scan.Watermark, err = session.Call("-", expr.Column(len(args), "time", scan.Time.Type), expr.Int(types.IntervalMillis, t.delay.Milliseconds()+1))
	return err
}

func (t Timing[T]) kernel(where string, get getter[T]) kernel.Kernel {
	var values []T
	return func(out *column.Vector, args []*column.Vector, _ int) (err error) {
		defer govalue.Guard(where, &err)
		values = get(values, args)
		out.Ints = column.Resize(out.Ints, len(values))
		for row := range values {
			at := t.at(values[row])
			if out.Ints[row] = at.UnixMilli(); at.IsZero() {
				out.Nulls.Add(row)
			}
		}
		return nil
	}
}
