// Package shell is what a person types SQL into: a line editor that knows when a statement is complete, completes
// names, and keeps a history. Running the statements is the business of its caller. Start at [NewEditor].
package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mattn/go-runewidth"
	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"
	"golang.org/x/term"

	"github.com/millrace-engine/millrace/internal/sql"
)

// Editor reads from the process's terminal.
type Editor struct{ lines *readline.Shell }

// NewEditor returns an editor that completes the names in a session.
func NewEditor(session *sql.Session, history *History) *Editor {
	lines := readline.NewShell(inputrc.WithApp("millrace"))
	for option, value := range map[string]bool{
		"completion-ignore-case": true, "enable-bracketed-paste": true, "menu-complete-display-prefix": true,
		"convert-meta": false, "input-meta": true, "output-meta": true, // Text is UTF-8.
		"cursor-position-probe": false, // It drops keys that arrive with the answer, and hangs if there is none.
	} {
		_ = lines.Config.Set(option, value) // It cannot fail.
	}
	lines.Prompt.Primary(func() string { return roomFor(string(*lines.Line())) + prompt })
	lines.History.Add("history", history)
	lines.AcceptMultiline = func(typed []rune) bool { return IsComplete(string(typed)) }
	lines.Completer = func(typed []rune, cursor int) readline.Completions {
		stem, words := Complete(session, string(typed[:cursor]), string(typed[cursor:]))
		completions := readline.CompleteValues(words...)
		completions.PREFIX = stem
		return completions
	}
	return &Editor{lines}
}

const prompt = "sql> "

// roomFor scrolls the screen, if it must, so that typed text and one more line fit below the cursor. Without its
// probe, the library cannot tell that it is at the bottom.
func roomFor(typed string) string {
	width, height, _ := term.GetSize(int(os.Stdout.Fd()))
	rows := 0
	for line := range strings.SplitSeq(typed, "\n") {
		rows += (len(prompt)+runewidth.StringWidth(line))/max(width, 1) + 1
	}
	if rows = min(rows, height-1); rows < 1 {
		return ""
	}
	return fmt.Sprintf("%s\x1b[%dA", strings.Repeat("\x1bD", rows), rows)
}

// Read returns a command or some whole statements. Ctrl-C gives "", and Ctrl-D io.EOF. Once ctx has ended, the editor
// cannot be used again.
func (e *Editor) Read(ctx context.Context) (string, error) {
	terminal := int(os.Stdin.Fd())
	modes, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	var typed string
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = e.lines.Readline()
		done <- err
	}()
	select {
	case <-ctx.Done():
		_, _ = os.Stdout.WriteString("\x1b[?2004l\r\n") // Ends bracketed paste, as Readline would have.
		return "", errors.Join(ctx.Err(), term.Restore(terminal, modes))
	case err = <-done:
	}
	if errors.Is(err, readline.ErrInterrupt) {
		return "", nil
	}
	return typed, err
}
