package function

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// Class is a set of types that a parameter accepts.
type Class struct {
	Name, Doc string
	accepts   func(types.Type) bool
	forNull   types.Type                  // What a bare NULL becomes.
	convert   func(types.Type) types.Type // Nil leaves an argument's type alone.
}

// Classes are the types that a signature's parameters may have.
var Classes = []Class{
	{"BOOLEAN", "BOOLEAN", kinds(types.KindBoolean), types.Boolean, nil},
	{"INTEGER", "TINYINT, SMALLINT, INT or BIGINT", types.Type.IsInteger, types.Int, nil},
	{"DOUBLE", "Any number, converted to DOUBLE", types.Type.IsNumeric, types.Double, func(types.Type) types.Type { return types.Double }},
	{"NUMBER", "Any number", types.Type.IsNumeric, types.Int, nil},
	{"STRING", "CHAR, VARCHAR or STRING", types.Type.IsText, types.String, nil},
	{"KEYWORD", "A word of SQL's syntax, or a constant string", types.Type.IsText, types.String, nil},
	{"BYTES", "BINARY, VARBINARY, BYTES, or text as UTF-8", func(t types.Type) bool { return t.IsBinary() || t.IsText() }, types.Bytes, nil},
	{"DATETIME", "DATE, TIME, TIMESTAMP or TIMESTAMP_LTZ", kinds(types.KindDate, types.KindTime, types.KindTimestamp, types.KindTimestampLTZ), types.Timestamp(3), nil},
	{"INTERVAL", "Either kind of interval", kinds(types.KindIntervalMillis, types.KindIntervalMonths), types.IntervalMillis, nil},
	{"ARRAY", "Any array", kinds(types.KindArray), types.Array(types.Null), nil},
	{"MAP", "Any map or multiset", kinds(types.KindMap, types.KindMultiset), types.Map(types.Null, types.Null), nil},
	{"ANY", "Any type", isAny, types.Null, nil},
	{"T", "Any type; every T in a call is converted to their common type", isAny, types.Null, nil},
	{"ARRAY<T>", "An array of T", kinds(types.KindArray), types.Array(types.Null), nil},
}

func kinds(accepted ...types.Kind) func(types.Type) bool {
	return func(t types.Type) bool { return slices.Contains(accepted, t.Kind) }
}

func isAny(types.Type) bool { return true }

// results are the exact types that a signature may return. Any other result is the type of the first argument of
// that class, unless Bind sets it.
var results = []types.Type{
	types.Boolean, types.Int, types.BigInt, types.Double, types.String, types.Bytes, types.Date, types.Time(0),
	types.Timestamp(3), types.TimestampLTZ(3), types.Array(types.String), types.Map(types.String, types.String),
}

type signature struct {
	parameters []parameter
	variadic   bool
	result     string
}

type parameter struct {
	Class
	fallback *column.Vector // The default, or nil.
}

var (
	signatureSyntax = regexp.MustCompile(`^[^(]+\((.*?)\) ([A-Z].*)$`)
	parameterSyntax = regexp.MustCompile(`^\w+ ([A-Z<>]+)(?: = ('[^']*'|-?\d+|TRUE|FALSE))?(?:, |\.\.\.$|$)`)
)

func parseSignature(written string) (signature, error) {
	malformed := fmt.Errorf("the signature %q is malformed", written)
	parts := signatureSyntax.FindStringSubmatch(written)
	if parts == nil {
		return signature{}, malformed
	}
	s := signature{variadic: strings.HasSuffix(parts[1], "..."), result: parts[2]}
	for rest := parts[1]; rest != ""; {
		match := parameterSyntax.FindStringSubmatch(rest)
		class := slices.IndexFunc(Classes, func(c Class) bool { return match != nil && c.Name == match[1] })
		if class < 0 {
			return signature{}, malformed
		}
		s.parameters = append(s.parameters, parameter{Classes[class], parseDefault(match[2])})
		rest = rest[len(match[0]):]
	}
	return s, nil
}

func parseDefault(literal string) *column.Vector {
	if literal == "" {
		return nil
	}
	v := column.New(types.String)
	if n, err := strconv.ParseInt(literal, 10, 32); err == nil {
		v.Retype(types.Int)
		v.Ints = append(v.Ints, n)
	} else if literal[0] == '\'' {
		v.AppendString(strings.Trim(literal, "'"))
	} else {
		v.Retype(types.Boolean)
		v.Bools = append(v.Bools, literal == "TRUE")
	}
	return v
}

func (s signature) parameter(arg int) parameter { return s.parameters[min(arg, len(s.parameters)-1)] }

// fit adds defaults to a call and gives it the signature's types, or reports that the arguments do not suit.
func (s signature) fit(c *Call) bool {
	required := len(s.parameters)
	if s.variadic {
		required--
	} else if len(c.Args) > required {
		return false
	}
	for _, missing := range s.parameters[min(len(c.Args), required):required] {
		if missing.fallback == nil {
			return false
		}
		c.Args, c.Constants = append(c.Args, missing.fallback.Type), append(c.Constants, missing.fallback)
	}
	for i, arg := range c.Args {
		switch p := s.parameter(i); {
		case p.Name == "KEYWORD" && c.Constants[i] == nil, arg.Kind != types.KindNull && !p.accepts(arg):
			return false
		case arg.Kind == types.KindNull:
			c.Args[i] = p.forNull
		case p.convert != nil:
			c.Args[i] = p.convert(arg)
		}
	}
	return true
}

// unify gives every T its common type, and then works out the result.
func (s signature) unify(c *Call) error {
	eachArray := func(change func(types.Type) types.Type) {
		for i, arg := range c.Args {
			if s.parameter(i).Name == "ARRAY<T>" {
				c.Args[i] = change(arg)
			}
		}
	}
	eachArray(types.Type.Element)
	_, err := c.Unify(func(i int) bool { return s.parameter(i).Name == "T" || s.parameter(i).Name == "ARRAY<T>" })
	eachArray(types.Array)
	c.Result = s.resultFor(c.Args)
	return err
}

func (s signature) resultFor(args []types.Type) types.Type {
	if i := slices.IndexFunc(results, func(t types.Type) bool { return t.String() == s.result }); i >= 0 {
		return results[i]
	}
	for i, arg := range args {
		switch s.parameter(i).Name {
		case s.result:
			return arg
		case "ARRAY<" + s.result + ">":
			return arg.Element()
		}
	}
	if s.result == "ARRAY<T>" {
		return types.Array(args[0])
	}
	return types.Null
}
