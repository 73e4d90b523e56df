// Package function says what a scalar function is, and chooses among a name's overloads for given arguments. The
// built-in functions are in package builtin. Start at [New].
package function

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

// Definition is one overload of a function.
type Definition struct {
	// Signature is what the manual shows and what calls are checked against, such as
	// "LOCATE or POSITION(needle STRING, text STRING, from INTEGER = 1) INT". A last parameter that ends in "..."
	// takes any number of arguments. [Classes] lists the types that parameters may have.
	Signature string
	Doc       string // One line.
	Form      Form
	Variation Variation
	// Bind checks a call further, may refine its types, and returns a kernel for one goroutine. It runs again for
	// each goroutine, and must decide the same each time.
	Bind func(*Call) (kernel.Kernel, error)
}

// New defines a function whose kernel keeps no state.
func New(signature, doc string, k kernel.Kernel) Definition {
	return Bound(signature, doc, func(*Call) (kernel.Kernel, error) { return k, nil })
}

// Bound defines a function whose kernel keeps state or depends on the call.
func Bound(signature, doc string, bind func(*Call) (kernel.Kernel, error)) Definition {
	return Definition{Signature: signature, Doc: doc, Bind: bind}
}

// As returns the definition with another form.
func (d Definition) As(form Form) Definition {
	d.Form = form
	return d
}

// Varying returns the definition with another variation.
func (d Definition) Varying(variation Variation) Definition {
	d.Variation = variation
	return d
}

// Names returns the function's name and then its aliases.
func (d Definition) Names() []string {
	names, _, _ := strings.Cut(d.Signature, "(")
	return strings.Split(names, " or ")
}

// Form says how a function treats its arguments.
type Form uint8

// The forms. From And on they have no kernel: the evaluator runs each argument on only the rows that need it.
const (
	Strict    Form = iota // NULL if any argument is.
	SeesNulls             // The kernel decides what NULL means.
	MakesJSON             // Like SeesNulls. Never folded, so that a call around it can tell its result from a string.
	And
	Or
	Case
	Coalesce
)

// Variation says what besides its arguments a function's result depends on.
type Variation uint8

// The variations, from least to most.
const (
	Fixed  Variation = iota
	Clock            // Calls that are evaluated together agree.
	Random           // Every call differs.
)

// Call is a use of a function, as its Bind sees it.
type Call struct {
	Name      string
	Own       bool             // The function is the job's own.
	Args      []types.Type     // What each argument will be cast to. Bind may change them.
	Constants []*column.Vector // Each argument's value before that cast, or nil if it is not constant.
	IsJSON    []bool           // Whether each argument comes straight from a function that makes JSON.
	Result    types.Type       // Bind may change it.
	Zone      *time.Location
	Now       func() time.Time
}

// Text returns an argument that is constant text, and false for any other.
func (c *Call) Text(i int) (string, bool) {
	if v := c.Constants[i]; v != nil && v.Type.IsText() && !v.IsNull(0) {
		return string(v.Bytes(0)), true
	}
	return "", false
}

// Int returns an argument that is a constant stored as an integer, and false for any other.
func (c *Call) Int(i int) (int64, bool) {
	if v := c.Constants[i]; v != nil && v.Layout == column.Ints && !v.IsNull(0) {
		return v.Ints[0], true
	}
	return 0, false
}

// Keyword returns a KEYWORD argument in upper case, or an error if it is none of those allowed.
func (c *Call) Keyword(i int, allowed ...string) (string, error) {
	word, _ := c.Text(i)
	if word = strings.ToUpper(word); !slices.Contains(allowed, word) {
		return "", fmt.Errorf("%.60q is not one of %s", word, strings.Join(allowed, ", "))
	}
	return word, nil
}

// Unify gives the chosen arguments their common type, and returns it.
func (c *Call) Unify(chosen func(i int) bool) (types.Type, error) {
	common := types.Null
	for i, arg := range c.Args {
		if !chosen(i) {
			continue
		}
		wider, ok := cast.Common(common, arg)
		if !ok {
			return common, fmt.Errorf("%s and %s have no common type; CAST one of them", common, arg)
		}
		common = wider
	}
	for i := range c.Args {
		if chosen(i) {
			c.Args[i] = common
		}
	}
	return common, nil
}
