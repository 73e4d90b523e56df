// Package parser reads Flink's SQL dialect into syntax trees, by recursive descent. It checks form and not meaning.
// Start at [Parse].
package parser

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/suggest"
)

// The limits on a script.
const (
	MaxScriptBytes = 1 << 20
	MaxNesting     = 200 // Of parentheses, calls, subqueries and types.
)

const tooDeep = "this is nested more than %d levels deep; split it with views"

// Parse reads a script. Its error is an [ast.Error].
func Parse(name, script string) ([]ast.Statement, error) {
	if len(script) > MaxScriptBytes {
		return nil, ast.Pos{}.Errorf("%s: the script has %d bytes, and the limit is %d; keep data in files, not in VALUES",
			name, len(script), MaxScriptBytes)
	}
	source := ast.NewSource(name, script)
	tokens, err := lex(source)
	if err != nil {
		return nil, err
	}
	p := &parser{source: source, tokens: tokens}
	if statements := p.script(); p.err == nil {
		return statements, nil
	}
	return nil, p.err
}

// parser keeps its first error and from then on sees only the end of the script, so that every rule returns
// promptly with no error to pass along. What they return then is never used.
type parser struct {
	source *ast.Source
	tokens []token
	at     int
	depth  int
	tried  []string // What was looked for in vain at this token and at the one before: one may have been misspelt.
	before []string
	err    error
}

func (p *parser) peek(ahead int) token { return p.tokens[min(p.at+ahead, len(p.tokens)-1)] }

func (p *parser) pos() ast.Pos { return ast.Pos{Source: p.source, Offset: p.peek(0).start} }

func (p *parser) next() token {
	t := p.peek(0)
	p.at = min(p.at+1, len(p.tokens)-1)
	p.before, p.tried = p.tried, p.before[:0]
	return t
}

// sees reports whether the next tokens are the given keywords or symbols.
func (p *parser) sees(keys ...string) bool {
	for i, key := range keys {
		if p.peek(i).key != key {
			p.tried = append(p.tried, keys[0])
			return false
		}
	}
	return true
}

func (p *parser) accept(keys ...string) bool {
	if !p.sees(keys...) {
		return false
	}
	for range keys {
		p.next()
	}
	return true
}

// acceptOne returns whichever of keys comes next, or "".
func (p *parser) acceptOne(keys ...string) string {
	for _, key := range keys {
		if p.accept(key) {
			return key
		}
	}
	return ""
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		p.expectOne(key)
	}
}

func (p *parser) expectOne(keys ...string) string {
	key := p.acceptOne(keys...)
	if key == "" {
		want := slices.Clone(keys)
		if last := len(want) - 1; last > 0 {
			want = append(want[:last-1], want[last-1]+" or "+want[last])
		} else if !isInWord(rune(want[0][0])) {
			want[0] = strconv.Quote(want[0])
		}
		p.unexpected(strings.Join(want, ", "))
	}
	return key
}

func (p *parser) fail(at ast.Pos, format string, args ...any) {
	if p.err == nil {
		p.err = at.Errorf(format, args...)
	}
	p.at = len(p.tokens) - 1
}

// refuse fails if the given keywords come next.
func (p *parser) refuse(advice string, keys ...string) {
	if p.sees(keys...) {
		p.fail(p.pos(), "%s is not supported; %s", strings.TrimSuffix(strings.Join(keys, " "), " ("), advice)
	}
}

func (p *parser) unexpected(want string) {
	if p.err != nil {
		return
	}
	t, previous, hint := p.peek(0), p.tokens[max(p.at-1, 0)], ""
	if near := misspelt(t, p.tried); near != "" {
		hint = fmt.Sprintf("; did you mean %s?", near)
	} else if near := misspelt(previous, p.before); near != "" {
		// A misspelt keyword is often taken for an alias, so that the fault shows one token later.
		hint = fmt.Sprintf("; should %s be %s?", p.describe(previous), near)
	}
	p.fail(p.pos(), "expected %s, found %s%s", want, p.describe(t), hint)
}

// misspelt returns the keyword among tried that t was probably meant to be, or "".
func misspelt(t token, tried []string) string {
	if t.kind != wordToken || reserved[t.key] || len(t.key) < 3 {
		return ""
	}
	return suggest.Nearest(t.key, slices.DeleteFunc(slices.Clone(tried), func(key string) bool {
		return key == t.key || key[0] != t.key[0]
	}))
}

func (p *parser) describe(t token) string {
	switch t.kind {
	case endToken:
		return "the end of the script"
	case stringToken:
		return "a string"
	}
	return fmt.Sprintf("%.60q", p.source.Redacted()[t.start:t.end])
}

// nest counts one level of recursion, until its result is called.
func (p *parser) nest() (leave func()) {
	if p.depth++; p.depth > MaxNesting {
		p.fail(p.pos(), tooDeep, MaxNesting)
	}
	return func() { p.depth-- }
}

// list reads one or more items with commas between them.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// enclosed reads a list in parentheses.
func enclosed[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	p.closeList(")")
	return items
}

// enclosedOrEmpty reads a list in parentheses that can have no items.
func enclosedOrEmpty[T any](p *parser, item func() T) []T {
	if p.accept("(", ")") {
		return nil
	}
	return enclosed(p, item)
}

func (p *parser) closeList(closer string) {
	if !p.accept(closer) {
		p.unexpected(fmt.Sprintf(`"," or %q`, closer))
	}
}

// skipEnclosed passes over parentheses and all that is in them.
func (p *parser) skipEnclosed() {
	closer := p.peek(0).closer
	p.expect("(")
	p.at = max(p.at, closer)
	p.expect(")")
}

// written reads something, and returns its text too.
func written[T any](p *parser, read func() T) (T, string) {
	start := p.peek(0).start
	node := read()
	return node, p.source.Text[start:max(start, p.tokens[max(p.at-1, 0)].end)]
}

func (p *parser) text() string {
	if p.peek(0).kind != stringToken {
		p.unexpected("a string in single quotes")
	}
	return p.next().text
}

func (p *parser) wholeNumber() int64 {
	n, err := strconv.ParseInt(p.peek(0).text, 10, 64)
	if p.peek(0).kind != numberToken || err != nil {
		p.unexpected("a whole number")
	}
	p.next()
	return n
}
