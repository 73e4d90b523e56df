package builtin

import (
	"cmp"
	"errors"

	"github.com/valyala/fastjson"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/jsonpath"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var jsonReaders = []function.Definition{
	function.Bound("JSON_VALUE(json STRING, path STRING, returning ANY, on_empty KEYWORD, empty_default ANY, on_error KEYWORD, error_default ANY) ANY",
		"`JSON_VALUE(json, path [RETURNING type] [NULL | ERROR | DEFAULT x ON EMPTY] [... ON ERROR])`: the scalar at a path, as a STRING unless told otherwise.", bindJSONValue).As(function.SeesNulls),
	function.Bound("JSON_QUERY(json STRING, path STRING, returning ANY, wrapper KEYWORD, on_empty KEYWORD, on_error KEYWORD) ANY",
		"`JSON_QUERY(json, path [RETURNING ARRAY<STRING>] [WITH [UN]CONDITIONAL ARRAY WRAPPER] [NULL | ERROR | EMPTY ARRAY | EMPTY OBJECT ON EMPTY] [... ON ERROR])`: the object or array at a path.", bindJSONQuery).As(function.SeesNulls),
	function.Bound("JSON_EXISTS(json STRING, path STRING, on_error KEYWORD = 'FALSE') BOOLEAN",
		"`JSON_EXISTS(json, path [TRUE | FALSE | UNKNOWN | ERROR ON ERROR])`: whether a path leads to a value other than null.", bindJSONExists),
	function.Bound("IS JSON(text STRING, kind KEYWORD = 'VALUE') BOOLEAN", "`text IS JSON [VALUE | OBJECT | ARRAY | SCALAR]`; FALSE for NULL.",
		bindIsJSON).As(function.SeesNulls),
	function.Bound("JSON_UNQUOTE(text STRING) STRING", "The contents of a JSON string; any other text as it is.", bindUnquote),
}

var (
	errJSONEmpty     = errors.New("the path leads to nothing")
	errJSONMissing   = errors.New("the strict path leads to nothing")
	errJSONNotScalar = errors.New("the path leads to an object or an array")
	errJSONScalar    = errors.New("the path leads to a scalar")
)

// finder follows paths in documents.
type finder struct {
	reader jsonpath.Reader
	paths  func(string) (*jsonpath.Path, error)
	lax    bool // Of the last path.
}

func newFinder(c *function.Call) (*finder, error) {
	paths, err := cached(c, 1, jsonpath.Compile)
	return &finder{paths: paths}, err
}

// find returns a value, or else a problem for ON EMPTY or ON ERROR to settle, or else an error that neither does.
func (f *finder) find(document, written kernel.Cell) (v *fastjson.Value, problem, err error) {
	if document.IsNull() || written.IsNull() {
		return nil, nil, kernel.ErrNull
	}
	path, err := f.paths(written.Text())
	if err != nil {
		return nil, nil, err
	}
	f.lax = path.Lax
	if v, problem = f.reader.Read(document.Text()); errors.Is(problem, jsonpath.ErrTooDeep) {
		return nil, nil, problem
	}
	if problem == nil {
		if v, err = path.Find(v); err != nil {
			return nil, nil, err
		} else if v == nil {
			problem = errJSONMissing
		}
	}
	return v, f.soften(problem), checkFound(v.GetArray(), len(document.Text()))
}

// checkFound refuses values that would be huge as text. A path can lead to most of a document many times over.
func checkFound(values []*fastjson.Value, documentBytes int) (err error) {
	if kernel.CheckBatch(len(values)*documentBytes) == nil {
		return nil
	}
	var text []byte
	for i, size := 0, 0; i < len(values) && err == nil; i++ {
		text = values[i].MarshalTo(text[:0])
		size += len(text)
		err = kernel.CheckBatch(size)
	}
	return err
}

// soften makes any problem of a lax path count as finding nothing.
func (f *finder) soften(problem error) error {
	if problem != nil && f.lax {
		return errJSONEmpty
	}
	return problem
}

func isScalar(v *fastjson.Value) bool {
	return v.Type() != fastjson.TypeObject && v.Type() != fastjson.TypeArray
}

func returning(t types.Type) types.Type {
	if t.Kind == types.KindNull || t.IsText() {
		return types.String
	}
	return t
}

func bindJSONValue(c *function.Call) (kernel.Kernel, error) {
	const onEmpty, onError = 3, 5 // Each is followed by its default.
	c.Result = returning(c.Args[2])
	c.Args[onEmpty+1], c.Args[onError+1] = c.Result, c.Result
	f, badPath := newFinder(c)
	_, badEmpty := c.Keyword(onEmpty, "NULL", "ERROR", "DEFAULT")
	_, badError := c.Keyword(onError, "NULL", "ERROR", "DEFAULT")
	convert, badType := cast.FromText(c.Result, c.Zone)
	var scalar []byte
	return kernel.RowsAll(func(out *column.Vector, args []kernel.Cell) error {
		v, problem, err := f.find(args[0], args[1])
		switch {
		case err != nil:
			return err
		case problem == nil && !isScalar(v):
			problem = f.soften(errJSONNotScalar)
		case problem == nil:
			scalar = kernel.MendText(jsonpath.AppendText(scalar[:0], v), 0)
			if problem = convert(out, scalar); problem == nil {
				return nil
			}
		}
		clause := onError
		if errors.Is(problem, errJSONEmpty) {
			clause = onEmpty
		}
		if args[clause].Text() == "ERROR" {
			return problem
		}
		args[clause+1].AppendTo(out)
		return nil
	}), cmp.Or(badPath, badEmpty, badError, badType)
}

func bindJSONQuery(c *function.Call) (kernel.Kernel, error) {
	if c.Result = returning(c.Args[2]); !c.Result.IsText() && !c.Result.Equal(types.Array(types.String)) {
		return nil, errors.New("it returns STRING or ARRAY<STRING>")
	}
	f, badPath := newFinder(c)
	wrapper, badWrapper := c.Keyword(3, "WITHOUT", "CONDITIONAL", "UNCONDITIONAL")
	onEmpty, badEmpty := c.Keyword(4, "NULL", "ERROR", "EMPTY ARRAY", "EMPTY OBJECT")
	onError, badError := c.Keyword(5, "NULL", "ERROR", "EMPTY ARRAY", "EMPTY OBJECT")
	var arena fastjson.Arena
	return kernel.Rows2(func(out *column.Vector, document, path kernel.Cell) error {
		v, problem, err := f.find(document, path)
		if arena.Reset(); err != nil {
			return err
		}
		if problem == nil && (wrapper == "UNCONDITIONAL" || wrapper == "CONDITIONAL" && v.Type() != fastjson.TypeArray) {
			wrapped := arena.NewArray()
			wrapped.SetArrayItem(0, v)
			v = wrapped
		}
		if problem == nil && (isScalar(v) || out.Layout == column.Lists && v.Type() != fastjson.TypeArray) {
			problem = f.soften(errJSONScalar)
		}
		behaviour := onError
		if errors.Is(problem, errJSONEmpty) {
			behaviour = onEmpty
		}
		switch {
		case problem == nil:
		case behaviour == "ERROR":
			return problem
		case behaviour == "NULL":
			return kernel.ErrNull
		case behaviour == "EMPTY ARRAY":
			v = arena.NewArray()
		default:
			v = arena.NewObject()
		}
		appendQueried(out, v)
		return nil
	}), cmp.Or(badPath, badWrapper, badEmpty, badError)
}

func appendQueried(out *column.Vector, v *fastjson.Value) {
	switch {
	case out.Layout == column.Lists:
		for _, element := range v.GetArray() {
			appendQueried(out.Children[0], element)
		}
		out.EndList()
	case v.Type() == fastjson.TypeNull:
		out.AppendNull()
	default:
		out.Data = kernel.MendText(jsonpath.AppendText(out.Data, v), len(out.Data))
		out.EndString()
	}
}

func bindJSONExists(c *function.Call) (kernel.Kernel, error) {
	f, badPath := newFinder(c)
	onError, badError := c.Keyword(2, "TRUE", "FALSE", "UNKNOWN", "ERROR")
	return kernel.Try2(func(document, path kernel.Cell) (bool, error) {
		_, problem, err := f.find(document, path)
		switch {
		case problem == nil, errors.Is(problem, errJSONEmpty):
			return problem == nil, err
		case onError == "ERROR":
			return false, problem
		}
		return orNull(onError == "TRUE", onError != "UNKNOWN")
	}), cmp.Or(badPath, badError)
}

func bindIsJSON(c *function.Call) (kernel.Kernel, error) {
	is, err := choose(c, 1, map[string]func(*fastjson.Value) bool{
		"VALUE":  func(*fastjson.Value) bool { return true },
		"OBJECT": func(v *fastjson.Value) bool { return v.Type() == fastjson.TypeObject },
		"ARRAY":  func(v *fastjson.Value) bool { return v.Type() == fastjson.TypeArray },
		"SCALAR": isScalar,
	})
	var reader jsonpath.Reader
	return kernel.Try1(func(s kernel.Cell) (bool, error) {
		v, err := reader.Read(textOrEmpty(s))
		if errors.Is(err, jsonpath.ErrTooDeep) {
			return false, err
		}
		return err == nil && is(v), nil
	}), err
}

func bindUnquote(*function.Call) (kernel.Kernel, error) {
	var reader jsonpath.Reader
	return kernel.Build1(func(dst []byte, s string) ([]byte, error) {
		if v, err := reader.Read(s); err == nil && s[0] == '"' {
			return kernel.MendText(jsonpath.AppendText(dst, v), len(dst)), nil
		}
		return append(dst, s...), nil
	}), nil
}
