package builtin

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/expr/regex"
)

var regularExpressions = []function.Definition{
	function.Bound("REGEXP or REGEXP_LIKE or RLIKE(text STRING, pattern STRING) BOOLEAN", "Whether the pattern matches anywhere.",
		func(c *function.Call) (kernel.Kernel, error) { return testPatterns(c, compileSearch) }),
	function.Bound("REGEXP_EXTRACT(text STRING, pattern STRING, group INTEGER = 0) STRING",
		"A group of the first match, 0 being all of it; NULL if there is none.", search(extractGroup)),
	function.Bound("REGEXP_EXTRACT_ALL(text STRING, pattern STRING, group INTEGER = 1) ARRAY<STRING>", "A group of every match.", search(extractAll)),
	function.Bound("REGEXP_SUBSTR(text STRING, pattern STRING) STRING", "The first match; NULL if there is none.",
		search(func(out *column.Vector, m *regex.Matcher, s string, _ kernel.Cell) error {
			return appendGroup(out, m, s, 0)
		})),
	function.Bound("REGEXP_INSTR(text STRING, pattern STRING) INT", "Where the first match starts, or 0.", search(findMatch)),
	function.Bound("REGEXP_COUNT(text STRING, pattern STRING) INT", "The number of matches.", search(countMatches)),
	function.Bound("REGEXP_REPLACE(text STRING, pattern STRING, with STRING) STRING",
		"With every match replaced. As in Flink, the replacement is plain text: $1 has no meaning.", search(replaceMatches)),
}

func compileSearch(pattern string) (predicate, error) {
	m, err := regex.Compile(pattern)
	return func(s string) (bool, error) { return m.Find(s), m.Err() }, err
}

// search lifts a function of a text, a pattern, and the call's last argument.
func search(f func(out *column.Vector, m *regex.Matcher, s string, last kernel.Cell) error) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		compiled, err := cached(c, 1, regex.Compile)
		return func(out *column.Vector, args []*column.Vector, n int) error {
			var m *regex.Matcher
			last := args[len(args)-1]
			mask, patternMask, lastMask := kernel.Mask(args[0]), kernel.Mask(args[1]), kernel.Mask(last)
			return kernel.EachRow(out, n, func(row int) (err error) {
				if m == nil || patternMask != 0 {
					if m, err = compiled(kernel.Text(args[1], row&patternMask)); err != nil {
						return err
					}
				}
				if err = f(out, m, kernel.Text(args[0], row&mask), kernel.Cell{Vector: last, Row: row & lastMask}); m.Err() != nil {
					return m.Err()
				}
				return err
			})
		}, err
	}
}

func extractGroup(out *column.Vector, m *regex.Matcher, s string, group kernel.Cell) error {
	return appendGroup(out, m, s, group.Int())
}

func appendGroup(out *column.Vector, m *regex.Matcher, s string, group int64) error {
	if !m.HasGroup(group) || !m.Find(s) {
		return kernel.ErrNull
	}
	appendCaptured(out, m, group)
	return nil
}

func appendCaptured(out *column.Vector, m *regex.Matcher, group int64) {
	if captured, ok := m.Group(int(group)); ok {
		out.AppendString(captured)
	} else {
		out.AppendNull()
	}
}

func extractAll(out *column.Vector, m *regex.Matcher, s string, group kernel.Cell) error {
	if !m.HasGroup(group.Int()) {
		return kernel.ErrNull
	}
	for m.Reset(s); m.Next(); {
		appendCaptured(out.Children[0], m, group.Int())
	}
	out.EndList()
	return nil
}

func findMatch(out *column.Vector, m *regex.Matcher, s string, _ kernel.Cell) error {
	var place int64
	if m.Find(s) {
		start, _ := m.Span()
		place = length(s[:start]) + 1
	}
	out.Ints = append(out.Ints, place)
	return nil
}

func countMatches(out *column.Vector, m *regex.Matcher, s string, _ kernel.Cell) error {
	var count int64
	for m.Reset(s); m.Next(); {
		count++
	}
	out.Ints = append(out.Ints, count)
	return nil
}

func replaceMatches(out *column.Vector, m *regex.Matcher, s string, with kernel.Cell) error {
	from, unchanged := 0, len(out.Data)+len(s)
	for m.Reset(s); m.Next(); {
		start, end := m.Span()
		out.Data, from = append(append(out.Data, s[from:start]...), with.Text()...), end
		if err := kernel.CheckSize(int64(len(out.Data)-unchanged), 1); err != nil {
			return err
		}
	}
	out.AppendString(s[from:])
	return nil
}
