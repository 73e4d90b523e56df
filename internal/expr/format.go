package expr

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// String returns the expression much as SQL writes it.
func (e *Expr) String() string {
	if e.call == nil {
		return e.name
	}
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		if args[i] = arg.String(); e.isOperator() && arg.isOperator() {
			args[i] = "(" + args[i] + ")"
		}
	}
	return e.format(args)
}

var infix = []string{
	"+", "-", "*", "/", "%", "=", "<>", "<", "<=", ">", ">=", "||", "AND", "OR", "IS DISTINCT FROM", "IS NOT DISTINCT FROM",
}

func (e *Expr) isOperator() bool {
	name := e.Function()
	return slices.Contains(infix, name) || name == "NOT" || name == "IN" || strings.HasPrefix(name, "IS ") && len(e.Args) == 1
}

// format writes a call, given the text of its arguments.
func (e *Expr) format(args []string) string {
	switch name := e.call.Name; {
	case name == castName, name == tryCastName:
		return fmt.Sprintf("%s(%s AS %s)", name, args[0], e.Type)
	case name == fieldName:
		return args[0] + "." + e.name
	case name == "ITEM":
		return args[0] + "[" + args[1] + "]"
	case !e.isOperator():
		return name + "(" + strings.Join(args, ", ") + ")"
	case name == "IN":
		return args[0] + " IN (" + strings.Join(args[1:], ", ") + ")"
	case len(args) > 1:
		return strings.Join(args, " "+name+" ")
	case name == "-":
		return name + args[0]
	case name == "NOT":
		return name + " " + args[0]
	default:
		return args[0] + " " + name
	}
}

// literal writes a value much as SQL does.
func literal(v *column.Vector, row int) string {
	t := v.Type
	if t.IsBinary() && !v.IsNull(row) {
		return fmt.Sprintf("x'%x'", v.Bytes(row))
	}
	value := string(text.AppendValue(nil, v, row, time.UTC))
	switch {
	case v.IsNull(row), t.IsNumeric(), t.IsNested(), t.Kind == types.KindBoolean:
		return value
	case t.IsText():
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	case t.Kind == types.KindIntervalMillis:
		return fmt.Sprintf("INTERVAL '%s' SECOND", strconv.FormatFloat(float64(v.Ints[row])/1000, 'f', -1, 64))
	case t.Kind == types.KindIntervalMonths:
		return fmt.Sprintf("INTERVAL '%d' MONTH", v.Ints[row])
	}
	kind, _, _ := strings.Cut(t.String(), "(")
	return kind + " '" + value + "'"
}

// explain adds to a kernel's error the expression and the values that it failed on.
func (e *Expr) explain(err error, args []*column.Vector) error {
	failure, ok := errors.AsType[*kernel.RowError](err)
	if !ok {
		return err
	}
	values := make([]string, len(args))
	for i, arg := range args {
		values[i] = clip(literal(arg, failure.Row&kernel.Mask(arg)), 80)
	}
	written, computed := clip(e.String(), 200), clip(e.format(values), 400)
	if written == computed {
		return fmt.Errorf("%s failed: %w", written, failure.Cause)
	}
	return fmt.Errorf("%s failed on %s: %w", written, computed, failure.Cause)
}

func clip(s string, most int) string {
	if utf8.RuneCountInString(s) <= most {
		return s
	}
	return fmt.Sprintf("%.*s...", most, s)
}

// placedError is an error that already says where in the script it comes from.
type placedError struct{ error }

func (e placedError) Unwrap() error { return e.error }

// locate starts an error with the place of e, unless an argument has given it a nearer one.
func (e *Expr) locate(err error) error {
	if _, placed := errors.AsType[placedError](err); placed || e.place == "" {
		return err
	}
	return placedError{fmt.Errorf("%s: %w", e.place, err)}
}
