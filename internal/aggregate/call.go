// Package aggregate holds the aggregate functions and their accumulators, a column of them for each call. [Bind]
// resolves a call, and [Groups] computes calls by key. [Running] gives results between changes, and takes rows back.
package aggregate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
)

// accumulator holds one call's state for every slot. Where a method takes slots and rows, row rows[i] of the vector
// belongs to slots[i].
type accumulator interface {
	// grow makes sure of this many slots. New ones have seen no rows.
	grow(slots int)
	// add takes input values, of which none is NULL unless the call keeps them.
	add(slots, rows []int32, values *column.Vector) error
	// combine takes what export gave, NULLs apart, as if those rows followed the ones that the slot has seen.
	combine(slots, rows []int32, partials *column.Vector) error
	// export appends the state of slots, as values of the call's partial type.
	export(slots []int32, into *column.Vector)
	result(slots []int32, into *column.Vector) error
	// reset drops every slot and keeps the memory.
	reset()
}

// Request is an aggregate call as it was written.
type Request struct {
	Name     string
	Args     []*expr.Expr // None for COUNT(*).
	Filter   *expr.Expr   // Nil if there is none.
	Distinct bool
	Nulls    NullTreatment
}

// NullTreatment is what a call says about NULL arguments.
type NullTreatment uint8

// The treatments. Without one, each function follows its own rule.
const (
	DefaultNulls NullTreatment = iota
	IgnoreNulls
	RespectNulls
)

// Call is a resolved aggregate call. It is immutable.
type Call struct {
	Type   types.Type
	Arg    *expr.Expr // What is accumulated; several arguments are one ROW. Nil for COUNT(*).
	Filter *expr.Expr // Nil if every row counts.

	label     string
	form      string // The label, less the text of Arg.
	partial   types.Type
	keepNulls bool
	ordered   bool // Its result can depend on the order of its rows.
	create    func() accumulator
	reversal
}

// Is reports whether name, in any letter case, is an aggregate function.
func Is(name string) bool { return functions[strings.ToUpper(name)].bind != nil }

// Names lists the aggregate functions.
func Names() []string { return slices.Sorted(maps.Keys(functions)) }

// Bind checks a call and finds its type.
func Bind(r Request) (*Call, error) {
	r.Name = strings.ToUpper(r.Name)
	function, known := functions[r.Name]
	if !known {
		return nil, fmt.Errorf("there is no aggregate function %s%s", r.Name, suggest.Hint(r.Name, Names()))
	}
	if r.Filter != nil && r.Filter.Type.Kind != types.KindBoolean && r.Filter.Type.Kind != types.KindNull {
		return nil, fmt.Errorf("the FILTER of %s must be a BOOLEAN, not %s", r.Name, r.Filter.Type)
	}
	var call *Call
	if len(r.Args) >= function.minArgs && len(r.Args) <= function.maxArgs {
		call = function.bind(r)
	}
	if call == nil {
		given := make([]string, len(r.Args))
		for i, arg := range r.Args {
			given[i] = arg.Type.String()
		}
		return nil, fmt.Errorf("%s cannot take (%s); it takes (%s)", r.Name, strings.Join(given, ", "), function.takes)
	}
	return r.Refine(call), nil
}

// Refine gives a new call the request's name, FILTER and DISTINCT.
func (r Request) Refine(call *Call) *Call {
	call.label, call.Filter = r.String(), both(call.Filter, r.Filter)
	if name, rest, _ := strings.Cut(call.label, "("); len(r.Args) == 1 && call.Arg != nil {
		call.form = name + "(" + strings.Replace(rest, r.Args[0].String(), "", 1)
	}
	if r.Distinct && call.Arg != nil {
		return distinct(call)
	}
	return call
}

func (r Request) String() string {
	args := make([]string, len(r.Args))
	for i, arg := range r.Args {
		args[i] = arg.String()
	}
	text := strings.Join(args, ", ")
	if len(args) == 0 {
		text = "*"
	}
	if r.Distinct {
		text = "DISTINCT " + text
	}
	text = r.Name + "(" + text + [...]string{"", " IGNORE NULLS", " RESPECT NULLS"}[r.Nulls] + ")"
	if r.Filter != nil {
		text += " FILTER (WHERE " + r.Filter.String() + ")"
	}
	return text
}

// String returns the call as it was bound, whatever has been replaced in it since.
func (c *Call) String() string { return c.label }

// Definition says what the call computes from its inputs as they now are, whatever those were called when it was bound.
func (c *Call) Definition(spell func(*expr.Expr) string) string {
	text := cmp.Or(c.form, c.label)
	for _, input := range c.Inputs() {
		text += " " + spell(input)
	}
	return text
}

// Inputs returns the expressions that the call reads: Arg and then Filter, where it has them.
func (c *Call) Inputs() []*expr.Expr {
	return slices.DeleteFunc([]*expr.Expr{c.Arg, c.Filter}, func(e *expr.Expr) bool { return e == nil })
}

// Map returns the call with each input rewritten to another of the same type.
func (c *Call) Map(rewrite func(*expr.Expr) *expr.Expr) *Call {
	mapped := *c
	if c.Arg != nil {
		mapped.Arg = rewrite(c.Arg)
	}
	if c.Filter != nil {
		mapped.Filter = rewrite(c.Filter)
	}
	return &mapped
}

// both returns a AND b, where nil stands for TRUE.
func both(a, b *expr.Expr) *expr.Expr {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return must(expr.Session{}.Call("AND", a, b))
}

// must unwraps an expression whose arguments' types have been checked.
func must(e *expr.Expr, err error) *expr.Expr {
	if err != nil {
		panic(err)
	}
	return e
}
