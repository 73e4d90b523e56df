package bridge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
)

// Columns adds a node with the stream's values as SQL's columns, those of [govalue.ColumnsFor], and then [TimeField].
// It returns nil if the job has had a mistake.
func (s Stream[T]) Columns(name string) *dataflow.Node {
	columns, err := govalue.ColumnsFor[T]()
	if !s.job.Check(name, err) || s.job.Err() != nil {
		return nil
	}
	return s.Extract(name, Part[T]{columns.Fields, func() func([]T, []*column.Vector) {
		return func(values []T, into []*column.Vector) { columns.Put(into, values) }
	}})
}

// FromNode returns the rows of a node in the job's graph as values. Each field of a struct takes the column with its
// name, letter case and underscores apart; any other type takes the only column. time, over the node, is the event
// time that its watermarks are about, a timestamp of precision 3 or less. If it is nil, rows are stamped on arrival.
func FromNode[T any](job *Job, name string, node *dataflow.Node, time *expr.Expr) Stream[T] {
	columns, err := govalue.ColumnsFor[T]()
	if !job.Check(name, err) || job.Err() != nil {
		return Broken[T](job)
	}
	if node.Updating {
		job.Check(name, errors.New("its rows can be updated, and a stream's values cannot; aggregate in windows instead"))
	}
	picked := make([]*expr.Expr, len(columns.Fields))
	for i, field := range columns.Fields {
		picked[i], err = pick(expr.Session{Zone: job.graph.Zone}, node, field)
		job.Check(name, err)
	}
	if job.Err() != nil {
		return Broken[T](job)
	}
	if time == nil {
		node = node.StampArrival()
		time = node.Refs()[len(node.Columns)-1]
	}
	return Decode(job, name, node.Calc(nil, append(picked, time)), columns.Get)
}

// Decode adds a step that turns each flat batch of a node, whose last column is its event time, into values.
func Decode[T any](job *Job, name string, node *dataflow.Node, get func(values []T, from []*column.Vector) []T) Stream[T] {
	return Step(job, node, name, func(_ operators.Env, out *Emitter[T]) Body {
		var values []T
		each := func(row int) { out.Emit(values[row]) }
		return func(b *column.Batch) func(int) {
			values = get(values, b.Columns)
			return each
		}
	})
}

// pick returns the column of a node that a field takes, as the field's type.
func pick(session expr.Session, node *dataflow.Node, field types.Field) (*expr.Expr, error) {
	at, err := Pick(node.Columns, field)
	if err != nil {
		return nil, err
	}
	return session.Cast(node.Refs()[at], field.Type)
}

// Pick returns the place of the column that a field takes.
func Pick(columns []types.Field, field types.Field) (int, error) {
	fold := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
	names := types.Names(columns)
	at := slices.Index(names, field.Name)
	if at < 0 {
		at = slices.IndexFunc(names, func(name string) bool {
			return fold(name) == fold(field.Name) || len(names) == 1 && field.Name == "value"
		})
	}
	if at < 0 {
		return 0, fmt.Errorf("there is no column %q among (%s)%s", field.Name, strings.Join(names, ", "), suggest.Hint(field.Name, names))
	}
	if from := columns[at].Type; !Converts(from, field.Type) {
		return 0, fmt.Errorf("column %q is %s, and its field needs %s; CAST it, or change the field's type", names[at], from, field.Type)
	}
	return at, nil
}

// Converts reports whether a value of one type can go, by a cast, into a Go value that maps to another.
func Converts(from, to types.Type) bool {
	return from.IsInteger() && to.IsNumeric() || from.IsNumeric() && (to.IsFloating() || to.IsText() && from.Kind == types.KindDecimal) ||
		(from.IsTimestamp() || from.Kind == types.KindDate) && to.IsTimestamp() || expr.Assignable(from, to)
}
