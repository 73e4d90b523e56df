package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/builtin"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
)

// Session is what the meaning of a job's expressions depends on.
type Session struct {
	Zone      *time.Location        // Nil means UTC.
	Now       func() time.Time      // Nil means the machine's clock.
	Functions []function.Definition // The job's own, with names in upper case. They hide built-in ones.
	Internal  bool                  // They are the planner's, and no user's code.
}

// The names of the calls that are not in the registry, since they take more than values.
const (
	castName    = "CAST"
	tryCastName = "TRY_CAST"
	fieldName   = "FIELD"
)

// Call resolves a function or operator, casts its arguments as it needs, and folds it if they are constant.
func (s Session) Call(name string, args ...*Expr) (*Expr, error) {
	upper := strings.ToUpper(name)
	overloads := s.overloads(upper)
	if len(overloads) == 0 {
		return nil, fmt.Errorf("unknown function %q%s", name, suggest.Hint(name, s.FunctionNames()))
	}
	call := s.describe(upper, args)
	call.Own = !s.Internal && slices.ContainsFunc(s.Functions, func(own function.Definition) bool { return slices.Contains(own.Names(), upper) })
	resolved, err := function.Resolve(overloads, call)
	if err != nil {
		return nil, err
	}
	converted := make([]*Expr, len(resolved.Args))
	for i, t := range resolved.Args {
		if i >= len(args) {
			args = append(slices.Clip(args), Constant(resolved.Constants[i]))
		}
		if converted[i], err = s.Cast(args[i], t); err != nil {
			return nil, err
		}
	}
	return newCall(resolved, converted).fold(), nil
}

// FunctionNames returns the names of the built-in functions, and then those of the job's own.
func (s Session) FunctionNames() []string {
	names := FunctionNames()
	for _, own := range s.Functions {
		names = append(names, own.Names()...)
	}
	return names
}

func (s Session) overloads(name string) []function.Definition {
	var own []function.Definition
	for _, definition := range s.Functions {
		if slices.Contains(definition.Names(), name) {
			own = append(own, definition)
		}
	}
	if own != nil {
		return own
	}
	return builtin.Lookup(name)
}

func (s Session) describe(name string, args []*Expr) function.Call {
	call := function.Call{Name: name, Zone: cmp.Or(s.Zone, time.UTC), Now: s.Now}
	if s.Now == nil {
		call.Now = time.Now
	}
	for _, arg := range args {
		call.Args, call.Constants = append(call.Args, arg.Type), append(call.Constants, arg.constant)
		call.IsJSON = append(call.IsJSON, arg.call != nil && arg.call.Form == function.MakesJSON)
	}
	return call
}

// Cast converts e to a type. A value that cannot be converted is a run-time error.
func (s Session) Cast(e *Expr, to types.Type) (*Expr, error) { return s.cast(castName, e, to) }

// TryCast converts e to a type. A value that cannot be converted becomes NULL.
func (s Session) TryCast(e *Expr, to types.Type) (*Expr, error) { return s.cast(tryCastName, e, to) }

func (s Session) cast(name string, e *Expr, to types.Type) (*Expr, error) {
	if e.Type.Equal(to) {
		return e, nil
	}
	args := []*Expr{e}
	resolved, err := function.Definition{Form: function.SeesNulls, Bind: func(c *function.Call) (kernel.Kernel, error) {
		c.Result = to
		return cast.New(e.Type, to, c.Zone, name == tryCastName)
	}}.Resolve(s.describe(name, args))
	if err != nil {
		return nil, err
	}
	return newCall(resolved, args).fold(), nil
}

// Field returns one field of a ROW.
func Field(row *Expr, index int) *Expr {
	field := row.Type.Fields[index]
	extract := func(out *column.Vector, args []*column.Vector, n int) error {
		return kernel.Copy(out, args[0].Children[index], n)
	}
	e := newCall(&function.Resolved{
		Call:      function.Call{Name: fieldName, Result: field.Type},
		NewKernel: func() kernel.Kernel { return extract },
	}, []*Expr{row})
	e.name, e.index = field.Name, index
	return e.fold()
}

func newCall(call *function.Resolved, args []*Expr) *Expr {
	return (&Expr{Type: call.Result, call: call}).withArgs(args)
}

// largestFolded keeps a script from making huge values while it is only being planned.
const largestFolded = 1 << 20

// fold computes a call of constants. One that fails is kept, since it may be in a branch that no row takes.
func (e *Expr) fold() *Expr {
	if !e.Deterministic() || e.call.Form == function.MakesJSON ||
		slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.constant == nil }) {
		return e
	}
	values, err := Compile(e).Eval(&column.Batch{Len: 1})
	if err != nil || values[0].Size() > largestFolded {
		return e
	}
	return Constant(values[0])
}

// Common returns the type that CASE, UNION and VALUES give to a mixture of two, and false if there is none.
func Common(a, b types.Type) (types.Type, bool) { return cast.Common(a, b) }

// Assignable reports whether INSERT converts a value of one type to a column of another.
func Assignable(from, to types.Type) bool { return cast.Assignable(from, to) }

// FunctionNames returns the names of the built-in functions and operators, in order.
func FunctionNames() []string { return builtin.Names() }
