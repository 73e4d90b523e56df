package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

var likes = []function.Definition{
	function.Bound("LIKE(text STRING, pattern STRING, escape KEYWORD = '') BOOLEAN",
		"Whether the whole text matches: % is any run of characters and _ is any one. With no ESCAPE, a backslash escapes those two, but as in Flink only if the pattern has an _.",
		matchWith(compileLike)),
	function.Bound("SIMILAR TO(text STRING, pattern STRING, escape KEYWORD = '') BOOLEAN",
		"The same, with the groups, alternatives, classes and counts of regular expressions.", matchWith(compileSimilar)),
}

// predicate tests a text against a pattern.
type predicate func(string) (bool, error)

func matchWith(compile func(pattern, escape string) (predicate, error)) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		escape, _ := c.Text(2)
		if length(escape) > 1 {
			return nil, errors.New("the escape must be one character")
		}
		return testPatterns(c, func(pattern string) (predicate, error) { return compile(pattern, escape) })
	}
}

// testPatterns makes a kernel that tests its first argument against its second.
func testPatterns(c *function.Call, compile func(string) (predicate, error)) (kernel.Kernel, error) {
	compiled, err := cached(c, 1, compile)
	return func(out *column.Vector, args []*column.Vector, n int) (err error) {
		out.Bools = column.Resize(out.Bools, n)
		var test predicate
		mask, patternMask := kernel.Mask(args[0]), kernel.Mask(args[1])
		for row := range out.Bools {
			if out.IsNull(row) {
				continue
			}
			if test == nil || patternMask != 0 {
				test, err = compiled(kernel.Text(args[1], row&patternMask))
			}
			if err == nil {
				out.Bools[row], err = test(kernel.Text(args[0], row&mask))
			}
			if err != nil {
				return kernel.Fail(row, err)
			}
		}
		return nil
	}, err
}

// scanPattern calls visit with each character of a pattern, and whether it was escaped.
func scanPattern(pattern, escape, special string, visit func(character string, escaped bool)) error {
	if escape == "" && !strings.Contains(pattern, "_") {
		special = ""
	}
	for pattern != "" {
		rest, escaped := strings.CutPrefix(pattern, cmp.Or(escape, `\`))
		if escaped && (rest == "" || !strings.Contains(special+escape, rest[:advance(rest, 1)])) {
			if escape != "" {
				return fmt.Errorf("the escape %s must be followed by itself or one of %s", escape, special)
			}
			rest, escaped = pattern, false
		}
		size := advance(rest, 1)
		visit(rest[:size], escaped)
		pattern = rest[size:]
	}
	return nil
}

var wildcards = map[string]string{"%": "(?s:.*)", "_": "(?s:.)"}

func compileLike(pattern, escape string) (predicate, error) {
	var part, expression []byte
	var parts []string // The plain text between the % signs.
	counted := false
	err := scanPattern(pattern, escape, "%_", func(character string, escaped bool) {
		wildcard := wildcards[character]
		if escaped || wildcard == "" {
			part, expression = append(part, character...), append(expression, regexp.QuoteMeta(character)...)
			return
		}
		parts, part = append(parts, string(part)), part[:0]
		expression, counted = append(expression, wildcard...), counted || character == "_"
	})
	switch {
	case err != nil:
		return nil, err
	case counted:
		return compileSearch(`\A` + string(expression) + `\z`)
	}
	return matchParts(append(parts, string(part))), nil
}

func matchParts(parts []string) predicate {
	prefix, suffix := parts[0], parts[len(parts)-1]
	if len(parts) == 1 {
		return func(s string) (bool, error) { return s == prefix, nil }
	}
	middle := parts[1 : len(parts)-1]
	return func(s string) (bool, error) {
		end := len(s) - len(suffix)
		if end < len(prefix) || prefix != "" && s[:len(prefix)] != prefix || suffix != "" && s[end:] != suffix {
			return false, nil
		}
		s = s[len(prefix):end]
		for _, part := range middle {
			at := kernel.Index(s, part)
			if at < 0 {
				return false, nil
			}
			s = s[at+len(part):]
		}
		return true, nil
	}
}

var namedSets = strings.NewReplacer(
	"[:ALPHA:]", `\p{Alpha}`, "[:UPPER:]", `\p{Upper}`, "[:LOWER:]", `\p{Lower}`, "[:DIGIT:]", `\d`, "[:SPACE:]", " ", "[:WHITESPACE:]", `\s`, "[:ALNUM:]", `\p{Alnum}`,
	"[:alpha:]", `\p{Alpha}`, "[:upper:]", `\p{Upper}`, "[:lower:]", `\p{Lower}`, "[:digit:]", `\d`, "[:space:]", " ", "[:whitespace:]", `\s`, "[:alnum:]", `\p{Alnum}`,
)

func compileSimilar(pattern, escape string) (predicate, error) {
	var expression strings.Builder
	depth := 0
	err := scanPattern(pattern, escape, "%_[]()|^-+*?{}", func(character string, escaped bool) {
		switch {
		case escaped, character == `\`, character == "$":
			character = fmt.Sprintf(`\x{%x}`, firstCodePoint(character))
		case character == "[":
			depth++
		case character == "]":
			depth--
		case depth <= 0:
			character = cmp.Or(wildcards[character], character)
		}
		expression.WriteString(character)
	})
	if err != nil {
		return nil, err
	}
	return compileSearch(`\A(?:` + namedSets.Replace(expression.String()) + `)\z`)
}
