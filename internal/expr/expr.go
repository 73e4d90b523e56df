// Package expr is typed expression trees and their evaluation over batches. Build a tree with [Session.Call], then
// [Compile] it. What each function means is the business of package builtin.
package expr

import (
	"fmt"
	"iter"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// Expr is a column, a constant or a call. It is immutable, so goroutines may share it.
type Expr struct {
	Type types.Type
	Args []*Expr

	name     string // A column's or a field's name, or a constant as SQL writes it.
	index    int    // Of a column, or of a field in its row.
	constant *column.Vector
	call     *function.Resolved
	place    string

	// These sum up the whole tree, so that no question about it has to walk it.
	fingerprint uint64
	columns     []int // In rising order.
	variation   function.Variation
}

// Column returns a reference to a column of the input.
func Column(index int, name string, t types.Type) *Expr {
	return &Expr{Type: t, name: name, index: index, fingerprint: uint64(index), columns: []int{index}}
}

// Constant returns the one row of value, which must not change afterwards.
func Constant(value *column.Vector) *Expr {
	name := literal(value, 0)
	return &Expr{Type: value.Type, name: name, constant: value, fingerprint: xxh3.HashString(name)}
}

// Null returns a NULL of the given type.
func Null(t types.Type) *Expr {
	v := column.New(t)
	v.AppendNull()
	return Constant(v)
}

// Bool returns TRUE or FALSE.
func Bool(b bool) *Expr {
	v := column.New(types.Boolean)
	v.Bools = []bool{b}
	return Constant(v)
}

// Int returns a constant of any type that is stored as an integer.
func Int(t types.Type, n int64) *Expr {
	v := column.New(t)
	v.Ints = []int64{n}
	return Constant(v)
}

// String returns a constant STRING.
func String(s string) *Expr {
	v := column.New(types.String)
	v.AppendString(s)
	return Constant(v)
}

// Number returns a numeric literal: a DOUBLE if it has an exponent, a DECIMAL if it has a point or passes 64 bits,
// and otherwise an INT or a BIGINT.
func Number(literal string) (*Expr, error) {
	if n, err := strconv.ParseInt(literal, 10, 64); err == nil {
		if n == int64(int32(n)) {
			return Int(types.Int, n), nil
		}
		return Int(types.BigInt, n), nil
	}
	t := types.Double
	if !strings.ContainsAny(literal, "eE") {
		whole, fraction, _ := strings.Cut(strings.TrimLeft(literal, "+-"), ".")
		digits := len(strings.TrimLeft(whole, "0")) + len(fraction)
		if digits > types.MaxDecimalPrecision {
			return nil, fmt.Errorf("the number %.60s has over 38 digits; give it an exponent to make it a DOUBLE", literal)
		}
		t = types.Decimal(min(max(digits, len(fraction)+1), types.MaxDecimalPrecision), len(fraction))
	}
	v := column.New(t)
	if err := text.NewParser(t, time.UTC)(v, []byte(literal)); err != nil {
		return nil, err
	}
	if t.IsFloating() && math.IsInf(v.Floats[0], 0) {
		return nil, fmt.Errorf("the number %.60s is too large for a DOUBLE", literal)
	}
	return Constant(v), nil
}

// withArgs returns a copy of a call with other arguments.
func (e *Expr) withArgs(args []*Expr) *Expr {
	c := *e
	c.Args, c.columns, c.variation = args, nil, e.call.Variation
	c.fingerprint = xxh3.HashString(e.call.Name)
	for _, arg := range args {
		c.columns = append(c.columns, arg.columns...)
		c.variation = max(c.variation, arg.variation)
		c.fingerprint = bits.RotateLeft64(c.fingerprint, 23)*0x9e3779b97f4a7c15 + arg.fingerprint
	}
	slices.Sort(c.columns)
	c.columns = slices.Compact(c.columns)
	return &c
}

// ColumnIndex returns which column e is, and false if it is something else.
func (e *Expr) ColumnIndex() (int, bool) { return e.index, e.call == nil && e.constant == nil }

// ConstantValue returns the one row of a constant, and false if e is something else.
func (e *Expr) ConstantValue() (*column.Vector, bool) { return e.constant, e.constant != nil }

// Function returns the upper-case name of the function that e calls, never an alias, or "" if it is not a call.
func (e *Expr) Function() string {
	if e.call == nil {
		return ""
	}
	return e.call.Name
}

// Deterministic reports whether the same row always gives the same value.
func (e *Expr) Deterministic() bool { return e.variation == function.Fixed }

// Varies reports whether e, which may be nil, is not deterministic.
func Varies(e *Expr) bool { return e != nil && !e.Deterministic() }

// CallsOwn reports whether any part of e calls one of the job's own functions.
func (e *Expr) CallsOwn() (calls bool) {
	e.Replace(func(part *Expr) *Expr {
		calls = calls || part.call != nil && part.call.Own
		return nil
	})
	return calls
}

// ReadsZone reports whether the value of e may depend on the job's time zone.
func (e *Expr) ReadsZone() (reads bool) {
	isInstant := func(part *Expr) bool { return part.Type.Kind == types.KindTimestampLTZ }
	e.Replace(func(part *Expr) *Expr {
		name := part.Function()
		reads = reads || name == "FROM_UNIXTIME" || name == "UNIX_TIMESTAMP" ||
			name != "" && (isInstant(part) || slices.ContainsFunc(part.Args, isInstant))
		return nil
	})
	return reads
}

// Columns yields each column that e reads, once, in rising order.
func (e *Expr) Columns() iter.Seq[int] { return slices.Values(e.columns) }

// Equal reports whether two trees are the same, apart from places and the names of columns.
func (e *Expr) Equal(other *Expr) bool {
	switch {
	case e == nil || other == nil || e == other:
		return e == other
	case e.fingerprint != other.fingerprint || e.index != other.index || !e.Type.Equal(other.Type):
		return false
	case e.constant != nil && other.constant != nil:
		return e.name == other.name && column.Compare(e.constant, 0, other.constant, 0) == 0
	}
	return e.constant == other.constant && e.Function() == other.Function() &&
		slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

// Replace rewrites a tree from the top down. For each node, with returns a replacement of the same type, or nil to
// keep the node and go on to its arguments. A call that the tree holds several times is visited once.
func (e *Expr) Replace(with func(*Expr) *Expr) *Expr { return e.replace(with, map[*Expr]*Expr{}) }

func (e *Expr) replace(with func(*Expr) *Expr, done map[*Expr]*Expr) *Expr {
	if replacement := done[e]; replacement != nil {
		return replacement
	}
	if replacement := with(e); replacement != nil {
		return replacement
	}
	args := make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.replace(with, done)
	}
	if done[e] = e; !slices.Equal(args, e.Args) {
		done[e] = e.withArgs(args)
	}
	return done[e]
}

// At returns e with a place, such as "job.sql:3:8", that its run-time errors start with. A call that has one keeps it.
func (e *Expr) At(place string) *Expr {
	if e.call == nil || e.place != "" {
		return e
	}
	placed := *e
	placed.place = place
	return &placed
}
