package parser

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

// clocks are the functions that need no parentheses.
var clocks = setOf("CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP")

func (p *parser) primary() ast.Expr {
	if literal := p.literal(); literal != nil {
		return literal
	}
	at, first, second := p.pos(), p.peek(0), p.peek(1)
	switch {
	case p.opensQuery(p.at):
		return p.subquery()
	case first.key == "(":
		items := enclosed(p, p.expr)
		if len(items) == 1 {
			return items[0]
		}
		return call(at, "ROW", items...)
	case p.accept("CASE"):
		return p.caseExpr(at)
	case p.accept("EXISTS"):
		return call(at, "EXISTS", p.subquery())
	case (first.key == "ARRAY" || first.key == "MAP") && second.key == "[":
		p.expect(first.key, "[")
		defer p.closeList("]")
		return call(at, first.key, list(p, p.expr)...)
	case (first.key == "FINAL" || first.key == "RUNNING") && second.isName() && p.peek(2).key == "(":
		p.next() // With one row for each match, they mean the same.
		return p.functionCall()
	case second.key == "(" && (first.isName() || first.key == "LEFT" || first.key == "RIGHT"):
		return p.functionCall()
	case clocks[first.key]:
		return call(at, p.next().key)
	case first.isName():
		return p.reference()
	}
	p.unexpected("an expression")
	return null(at)
}

func (p *parser) reference() ast.Expr {
	at, parts := p.pos(), []ast.Name{p.name()}
	for p.accept(".") {
		if p.accept("*") {
			return &ast.Star{Pos: at, Of: parts}
		}
		parts = append(parts, p.word())
	}
	return &ast.Reference{Pos: at, Parts: parts}
}

func (p *parser) caseExpr(at ast.Pos) ast.Expr {
	s := &ast.Switch{Pos: at}
	if !p.sees("WHEN") {
		s.Value = p.expr()
	}
	for p.expect("WHEN"); ; {
		arm := ast.Arm{Matches: []ast.Expr{p.expr()}}
		for s.Value != nil && p.accept(",") {
			arm.Matches = append(arm.Matches, p.expr())
		}
		p.expect("THEN")
		arm.Result = p.expr()
		if s.Arms = append(s.Arms, arm); !p.accept("WHEN") {
			break
		}
	}
	if s.Else = p.clause("ELSE"); s.Else == nil {
		s.Else = null(at)
	}
	if p.expect("END"); s.Value != nil {
		return s
	}
	searched := call(at, "CASE")
	for _, arm := range s.Arms {
		searched.Args = append(searched.Args, arm.Matches[0], arm.Result)
	}
	searched.Args = append(searched.Args, s.Else)
	return searched
}

var typedLiterals = map[string]ast.LiteralKind{
	"DATE": ast.Date, "TIME": ast.Time, "TIMESTAMP": ast.Timestamp, "TIMESTAMP_LTZ": ast.TimestampLTZ,
}

// literal returns nil if none comes next.
func (p *parser) literal() ast.Expr {
	at, first, second := p.pos(), p.peek(0), p.peek(1)
	literal := &ast.Literal{Pos: at, Kind: ast.String}
	switch {
	case first.kind == numberToken:
		literal.Kind, literal.Text = ast.Number, p.next().text
	case first.kind == stringToken:
		literal.Text = p.continuedText()
	case p.accept("NULL"), p.accept("UNKNOWN"):
		literal.Kind = ast.Null
	case p.accept("TRUE"), p.accept("FALSE"):
		literal.Kind, literal.Text = ast.Boolean, first.key
	case first.key == "INTERVAL" && (second.kind == stringToken || second.kind == numberToken ||
		second.key == "-" && p.peek(2).kind == stringToken):
		p.next()
		return p.interval(at)
	case p.accept("TIMESTAMP", "WITH", "LOCAL", "TIME", "ZONE"):
		literal.Kind, literal.Text = ast.TimestampLTZ, p.text()
	case second.kind != stringToken:
		return nil
	case typedLiterals[first.key] != ast.Null:
		literal.Kind, literal.Text = typedLiterals[p.next().key], p.text()
	case p.accept("X"):
		literal.Kind, literal.Text = ast.Bytes, p.hexText(at)
	case p.accept("E"):
		literal.Text = unescape(p.text())
	case p.accept("_UTF16"), p.accept("_UTF8"):
		literal.Text = p.continuedText()
	case p.accept("U&"):
		literal.Text = p.unicodeText(at)
	default:
		return nil
	}
	return literal
}

// continuedText joins strings that have only a line break between them.
func (p *parser) continuedText() string {
	var text strings.Builder
	for {
		part := p.next()
		text.WriteString(part.text)
		if next := p.peek(0); next.kind != stringToken || !strings.Contains(p.source.Text[part.end:next.start], "\n") {
			return text.String()
		}
	}
}

func (p *parser) hexText(at ast.Pos) string {
	data, err := hex.DecodeString(p.text())
	if err != nil {
		p.fail(at, "a binary literal has two hexadecimal digits for each byte")
	}
	return string(data)
}

// unicodeText reads a string in which an escape and four hexadecimal digits stand for a UTF-16 code unit.
func (p *parser) unicodeText(at ast.Pos) string {
	rest, escape := p.text(), `\`
	if p.accept("UESCAPE") {
		escape = p.text()
	}
	var codes []uint16
	for {
		plain, escaped, found := strings.Cut(rest, escape)
		if codes = append(codes, utf16.Encode([]rune(plain))...); !found {
			return string(utf16.Decode(codes))
		}
		if rest, found = strings.CutPrefix(escaped, escape); found && escape != "" {
			codes = append(codes, utf16.Encode([]rune(escape))...)
			continue
		}
		code, err := strconv.ParseUint(escaped[:min(4, len(escaped))], 16, 16)
		if err != nil || len(escaped) < 4 {
			p.fail(at, "in a Unicode string, %s must be followed by four hexadecimal digits", escape)
			return ""
		}
		codes, rest = append(codes, uint16(code)), escaped[4:]
	}
}
