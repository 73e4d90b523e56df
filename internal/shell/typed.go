package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// token cuts up text that is still being typed, which the parser's lexer would refuse: a comment, a string or a name
// can lack its end. Unicode classes are slow to compile, so that waits for the first use.
var token = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?s)(?:--|//)[^\r\n]*|/\\*.*?(?:\\*/|$)|'[^']*'?|`[^`]*`?|" + `[\pL\pN\pM_$]+|\S`)
})

func isRemark(token string) bool {
	return strings.HasPrefix(token, "--") || strings.HasPrefix(token, "//") || strings.HasPrefix(token, "/*") && strings.HasSuffix(token[2:], "*/")
}

// statementEnds returns the offset after each semicolon that ends a statement, and whether anything follows the last.
func statementEnds(text string) (ends []int, more bool) {
	var opening []string // The statement's first words.
	var previous [2]string
	for _, at := range token().FindAllStringIndex(text, -1) {
		word := strings.ToUpper(text[at[0]:at[1]])
		if isRemark(word) {
			continue
		}
		if more = word != ";" || isStatementSet(opening) && previous != [2]string{";", "END"}; !more {
			ends, opening = append(ends, at[1]), nil
		} else if len(opening) < 8 {
			opening = append(opening, word)
		}
		previous = [2]string{previous[1], word}
	}
	return ends, more
}

func isStatementSet(opening []string) bool {
	at := slices.Index(opening, "STATEMENT")
	return at >= 0 && at+1 < len(opening) && opening[at+1] == "SET"
}

// IsComplete reports whether text can be run, or is waiting for more lines.
func IsComplete(text string) bool {
	_, more := statementEnds(text)
	name, _ := Command(text)
	return !more || name != ""
}

// The commands that are the shell's own.
const (
	Help   = "help"
	Quit   = "quit"
	Format = "format"
)

var (
	command  = regexp.MustCompile(`(?i)^\s*(?:(help|quit|exit)|\\(\S*?)(?:[ \t]+(\S+?))?)\s*;?\s*$`)
	synonyms = map[string]string{"exit": Quit, "q": Quit, "h": Help, "?": Help, "": Help}
)

// Command returns the command that text is, or "" if it is SQL. Any word after a backslash is a command.
func Command(text string) (name, argument string) {
	parts := command.FindStringSubmatch(text)
	if parts == nil {
		return "", ""
	}
	name = strings.ToLower(parts[1] + parts[2])
	if meant, found := synonyms[name]; found {
		name = meant
	}
	return name, parts[3]
}

// BeforeQuit returns a script up to any statement that is the command to quit.
func BeforeQuit(script string) string {
	ends, _ := statementEnds(script)
	start := 0
	for _, end := range append(ends, len(script)) {
		if name, _ := Command(script[start:end]); name == Quit {
			break
		}
		start = end
	}
	return script[:start]
}
