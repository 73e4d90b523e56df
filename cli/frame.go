package cli

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// size returns the columns and lines of standard output, which are without limit unless it is a terminal.
func (t *terminal) size() (width, height int) {
	if file, isFile := t.out.(*os.File); isFile {
		if width, height, _ = term.GetSize(int(file.Fd())); width > 0 && height > 0 {
			return width, height
		}
	}
	return math.MaxInt32, math.MaxInt32
}

// showFrame draws lines over those that it last drew, within the screen. Anything else that is written erases them.
func (t *terminal) showFrame(lines []string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.replaceFrame(lines)
}

func (t *terminal) replaceFrame(lines []string) {
	const clearLine, clearBelow = "\x1b[2K", "\x1b[J"
	width, height := t.size()
	var text strings.Builder
	up := 0
	for _, line := range t.frame {
		up += max(runewidth.StringWidth(line)-1, 0)/width + 1 // It has wrapped if the window has become narrower.
	}
	if text.WriteString("\r"); up > 0 {
		fmt.Fprintf(&text, "\x1b[%dA", up)
	}
	t.frame = lines[:min(len(lines), height-1)]
	for i, line := range t.frame {
		t.frame[i] = snip(line, width)
		text.WriteString(clearLine + t.frame[i] + "\n")
	}
	_, _ = io.WriteString(t.out, text.String()+clearBelow)
}
