package regex

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
)

const (
	maxPatternBytes = 64 << 10
	maxInstructions = 100_000
)

// program is a compiled pattern, and what helps to run it quickly.
type program struct {
	instructions []instruction
	choices      int  // How many instructions fork.
	multiline    bool // $ matches at the end of every line, not only the last.

	anchored    bool
	prefix      string              // What every match starts with.
	afterPrefix int                 // The instruction that follows it.
	starts      [utf8.RuneSelf]bool // The ASCII characters at which a match may start.
}

type instruction struct {
	syntax.Inst
	ascii   *[256]bool   // Of one that consumes: the ASCII characters that it accepts.
	choice  int          // Of a fork: its number.
	repeats *instruction // Of a fork that greedily repeats one instruction: that one.
}

// Compile returns a matcher for a pattern in Java's syntax.
func Compile(pattern string) (*Matcher, error) {
	m, err := compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("cannot run the regular expression %s: %w", text.Quote([]byte(pattern)), err)
	}
	return m, nil
}

var errTooLarge = errors.New("it passes the limit of 64 KiB, or of 100,000 steps with its repeats written out")

func compile(pattern string) (*Matcher, error) {
	if len(pattern) > maxPatternBytes {
		return nil, errTooLarge
	}
	t := translator{rest: pattern}
	if err := t.translate(); err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(t.out.String(), syntax.Perl)
	if failure, ok := errors.AsType[*syntax.Error](err); ok && failure.Code == syntax.ErrLarge {
		return nil, errTooLarge
	} else if ok {
		return nil, errors.New(failure.Code.String()) // The rest of the message quotes the translation.
	}
	if _, err := matchesEmpty(tree); err != nil {
		return nil, err
	}
	if leastSteps(tree) > maxInstructions {
		return nil, errTooLarge
	}
	compiled, err := syntax.Compile(tree.Simplify())
	if err != nil || len(compiled.Inst) > maxInstructions {
		return nil, errTooLarge
	}
	m := &Matcher{bounds: make([]int, 2*tree.MaxCap()+2)}
	m.multiline = t.multiline
	m.load(compiled)
	return m, nil
}

// leastSteps refuses most large patterns before their repeats are written out.
func leastSteps(tree *syntax.Regexp) int {
	steps := 0
	for _, sub := range tree.Sub {
		steps += leastSteps(sub)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		steps = len(tree.Rune)
	case syntax.OpRepeat:
		steps *= max(tree.Min, tree.Max)
	}
	return max(steps, 1)
}

// matchesEmpty also refuses to repeat a part that does, since engines disagree on when such a loop ends.
func matchesEmpty(tree *syntax.Regexp) (bool, error) {
	all, some := true, false
	for _, sub := range tree.Sub {
		empty, err := matchesEmpty(sub)
		if err != nil {
			return false, err
		}
		all, some = all && empty, some || empty
	}
	switch tree.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false, nil
	case syntax.OpAlternate:
		return some, nil
	case syntax.OpQuest:
		return true, nil
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		if some {
			return false, unsupported("repeating a group that can match nothing")
		}
		return tree.Op != syntax.OpPlus && tree.Min == 0, nil
	}
	return all, nil
}

func (p *program) load(compiled *syntax.Prog) {
	p.instructions = make([]instruction, len(compiled.Inst))
	for pc, inst := range compiled.Inst {
		in := &p.instructions[pc]
		if in.Inst = inst; inst.Op >= syntax.InstRune {
			in.ascii = new([256]bool)
			for c := range rune(utf8.RuneSelf) {
				in.ascii[c] = in.MatchRune(c)
			}
		} else if inst.Op == syntax.InstAlt {
			in.choice = p.choices
			p.choices++
			if body := compiled.Inst[inst.Out]; body.Op >= syntax.InstRune && int(body.Out) == pc {
				in.repeats = &p.instructions[inst.Out]
			}
		}
	}
	p.anchored = compiled.StartCond()&syntax.EmptyBeginText != 0
	var prefix []rune
	for p.afterPrefix = compiled.Start; compiled.Inst[p.afterPrefix].Op == syntax.InstRune1; {
		in := compiled.Inst[p.afterPrefix]
		prefix, p.afterPrefix = append(prefix, in.Rune[0]), int(in.Out)
	}
	p.prefix = string(prefix)
	p.findStarts(uint32(compiled.Start), new(column.Bitmap))
}

func (p *program) findStarts(pc uint32, seen *column.Bitmap) {
	if seen.Has(int(pc)) {
		return
	}
	seen.Add(int(pc))
	switch in := &p.instructions[pc]; {
	case in.ascii != nil, in.Op == syntax.InstMatch:
		for c := range p.starts {
			p.starts[c] = p.starts[c] || in.ascii == nil || in.ascii[c]
		}
	case in.Op == syntax.InstAlt:
		p.findStarts(in.Arg, seen)
		fallthrough
	default:
		p.findStarts(in.Out, seen)
	}
}

// consume returns the size of the character at a position if the instruction accepts it, and otherwise 0.
func (in *instruction) consume(text string, at int) int {
	if at == len(text) {
		return 0
	}
	if in.ascii[text[at]] {
		return 1
	}
	if r, size := utf8.DecodeRuneInString(text[at:]); r >= utf8.RuneSelf && in.MatchRune(r) {
		return size
	}
	return 0
}

// consumeAll returns where a run of the characters that the instruction accepts ends.
func (in *instruction) consumeAll(text string, at int) int {
	for ascii := in.ascii; at < len(text); {
		if c := text[at]; ascii[c] {
			at++
		} else if c < utf8.RuneSelf {
			break
		} else if size := in.consume(text, at); size > 0 {
			at += size
		} else {
			break
		}
	}
	return at
}
