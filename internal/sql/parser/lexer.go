package parser

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // A keyword or a bare name.
	quotedToken           // A name in backticks.
	numberToken
	stringToken
	symbolToken
)

type token struct {
	kind       tokenKind
	text       string // Without quotes.
	key        string // What the grammar matches: a word in upper case, or a symbol; otherwise "".
	start, end int
	closer     int // For an opening parenthesis, the index of the token that closes it; 0 if none does.
}

// symbols lists each symbol before its prefixes.
var symbols = strings.Fields("<> <= >= != => || < > = + - * / % ( ) [ ] { } , ; . ? | ^ :")

var number = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)

type lexer struct {
	source *ast.Source
	at     int
	tokens []token
	open   []int // The parentheses that are not yet closed.
	inHint bool
}

// lex splits a script into tokens, the last of which is an endToken.
func lex(source *ast.Source) ([]token, error) {
	l := &lexer{source: source}
	for l.at < len(source.Text) {
		if err := l.step(); err != nil {
			return nil, err
		}
	}
	end := 0
	if len(l.tokens) > 0 {
		end = l.tokens[len(l.tokens)-1].end
	}
	return append(l.tokens, token{kind: endToken, start: end, end: end}), nil
}

func (l *lexer) step() error {
	rest := l.source.Text[l.at:]
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case unicode.IsSpace(first):
		l.at += size
	case strings.HasPrefix(rest, "--"), strings.HasPrefix(rest, "//"):
		l.at += prefixLength(rest, func(r rune) bool { return r != '\n' && r != '\r' })
	case strings.HasPrefix(rest, "/*+"):
		l.inHint = true
		l.emit(symbolToken, "/*+", 3)
	case strings.HasPrefix(rest, "*/") && l.inHint:
		l.inHint = false
		l.emit(symbolToken, "*/", 2)
	case strings.HasPrefix(rest, "/*"):
		comment, _, closed := strings.Cut(rest[2:], "*/")
		if !closed {
			return l.errorf("this comment is never closed; end it with */")
		}
		l.at += len(comment) + len("/**/")
	case first == '\'':
		return l.quoted(stringToken, "string", rest)
	case first == '`':
		return l.quoted(quotedToken, "name", rest)
	case first == '"':
		return l.errorf("double quotes mean nothing here; put a string in 'single quotes' and a name in `backticks`")
	case isDigit(first), first == '.' && len(rest) > 1 && isDigit(rune(rest[1])):
		literal := number.FindString(rest)
		l.emit(numberToken, literal, len(literal))
	case strings.HasPrefix(rest, "U&'"), strings.HasPrefix(rest, "u&'"):
		l.emit(wordToken, "U&", 2)
	case isInWord(first):
		length := prefixLength(rest, isInWord)
		l.emit(wordToken, rest[:length], length)
	default:
		return l.symbol(rest)
	}
	return nil
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isInWord(r rune) bool {
	return r == '_' || r == '$' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

func prefixLength(text string, in func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, in))
}

// quoted reads up to the next quote like the first, which stands for itself when doubled.
func (l *lexer) quoted(kind tokenKind, what, rest string) error {
	quote, end := rest[:1], 0
	for strings.HasPrefix(rest[end:], quote) {
		length := strings.Index(rest[end+1:], quote)
		if length < 0 {
			return l.errorf("this %s is never closed; end it with %s", what, quote)
		}
		end += length + 2
	}
	text := strings.ReplaceAll(rest[1:end-1], quote+quote, quote)
	switch {
	case !utf8.ValidString(text):
		return l.errorf("this %s is not valid UTF-8; save the script as UTF-8", what)
	case kind == quotedToken && text == "":
		return l.errorf("a name cannot be empty")
	}
	l.emit(kind, text, end)
	return nil
}

func (l *lexer) symbol(rest string) error {
	for _, symbol := range symbols {
		if strings.HasPrefix(rest, symbol) {
			return l.emitSymbol(symbol)
		}
	}
	if first, _ := utf8.DecodeRuneInString(rest); first != utf8.RuneError {
		return l.errorf("unexpected character %q", first)
	}
	return l.errorf("this is not valid UTF-8; save the script as UTF-8")
}

func (l *lexer) emitSymbol(symbol string) error {
	switch last := len(l.open) - 1; {
	case symbol == "(" && len(l.open) == MaxNesting:
		return l.errorf(tooDeep, MaxNesting)
	case symbol == "(":
		l.open = append(l.open, len(l.tokens))
	case symbol == ")" && last >= 0:
		l.tokens[l.open[last]].closer = len(l.tokens)
		l.open = l.open[:last]
	}
	l.emit(symbolToken, symbol, len(symbol))
	return nil
}

func (l *lexer) emit(kind tokenKind, text string, length int) {
	t := token{kind: kind, text: text, start: l.at, end: l.at + length}
	if kind == wordToken || kind == symbolToken {
		t.key = strings.ToUpper(text)
	}
	l.tokens, l.at = append(l.tokens, t), t.end
}

func (l *lexer) errorf(format string, args ...any) error {
	return ast.Pos{Source: l.source, Offset: l.at}.Errorf(format, args...)
}
