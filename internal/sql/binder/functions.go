package binder

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/suggest"
)

// Function is a function that is written in Go. Set one of Overloads and Aggregate.
type Function struct {
	Name string
	// Overloads make a scalar function; the names in their signatures do not matter. One that returns an array is a
	// table function too, with a row for each element and, if those are rows, a column for each field.
	Overloads []function.Definition
	// Aggregate checks a call and resolves it, as [aggregate.Bind] does.
	Aggregate func(aggregate.Request) (*aggregate.Call, error)
}

// Register lets calls and CREATE FUNCTION use a function by its name, in any letter case. It hides a built-in one.
func (b *Binder) Register(f Function) {
	b.registered[strings.ToUpper(f.Name)] = f
	b.functions[strings.ToUpper(f.Name)] = f
	b.defineFunctions()
}

// CreateFunction gives another name to a registered function, which can be named as a class is: by a last part.
func (b *Binder) CreateFunction(create *ast.CreateFunction) error {
	name, class := strings.ToUpper(create.Text), strings.ToUpper(create.As.Text)
	_, taken := b.functions[name]
	_, registered := b.registered[name]
	if taken && create.Conditional {
		return nil
	} else if taken && !registered && !create.Replace {
		return create.Errorf("there is already a function named %q; DROP it first, or add IF NOT EXISTS", create.Text)
	}
	short := class[strings.LastIndexAny(class, ".$")+1:]
	for _, key := range []string{class, short} {
		if f, found := b.registered[key]; found {
			b.functions[name] = f
			b.defineFunctions()
			return nil
		}
	}
	return create.As.Errorf("no Go function is registered as %q%s", create.As.Text, cmp.Or(
		suggest.Hint(short, slices.Sorted(maps.Keys(b.registered))), "; no Java or Python runs here, so write it in Go and build it into the program"))
}

func (b *Binder) dropFunction(drop *ast.Drop) error {
	name := strings.ToUpper(drop.Text)
	if _, found := b.functions[name]; !found && !drop.Conditional {
		return drop.Errorf("no function named %q has been created%s", drop.Text, suggest.Hint(name, b.ownFunctions()))
	}
	delete(b.functions, name)
	b.defineFunctions()
	return nil
}

func (b *Binder) defineFunctions() {
	b.Session.Functions = nil
	for _, name := range b.ownFunctions() {
		for _, overload := range b.functions[name].Overloads {
			_, parameters, _ := strings.Cut(overload.Signature, "(")
			overload.Signature = name + "(" + parameters
			b.Session.Functions = append(b.Session.Functions, overload)
		}
	}
}

func (b *Binder) ownFunctions() []string { return slices.Sorted(maps.Keys(b.functions)) }

// Functions lists, in order, the names that a call can have.
func (b *Binder) Functions() []string {
	names := slices.Concat(b.Session.FunctionNames(), b.ownFunctions(), aggregate.Names(), overFunctions, []string{currentWatermark})
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name[0] < 'A' || name == "||" || strings.Contains(name, " ") })
}

func (b *Binder) isScalar(name string) bool {
	if own, found := b.functions[name]; found {
		return own.Aggregate == nil
	}
	_, builtIn := slices.BinarySearch(scalarFunctions(), name)
	return builtIn
}

// aggregateFunction returns what binds an aggregate function's calls, or nil if the name is not of one.
func (b *Binder) aggregateFunction(name string) func(aggregate.Request) (*aggregate.Call, error) {
	if own, found := b.functions[name]; found || !aggregate.Is(name) {
		return own.Aggregate
	}
	return aggregate.Bind
}
