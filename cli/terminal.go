package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// terminal shares standard output and standard error among rows, notices and the progress bar, one writer at a time.
type terminal struct {
	out, err io.Writer
	mutex    sync.Mutex
	bar      *progressbar.ProgressBar // Nil unless one is on the screen.
	frame    []string                 // The lines of a live table that are on the screen.

	keepsNothing bool // The data directory is about to be removed, so no summary points to it.
}

func newTerminal(stdout, stderr io.Writer) *terminal { return &terminal{out: stdout, err: stderr} }

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

func (t *terminal) stdout() io.Writer { return shared{t, t.out, isTerminal(t.out)} }
func (t *terminal) stderr() io.Writer { return shared{t, t.err, true} }

type shared struct {
	*terminal
	to       io.Writer
	onScreen bool
}

// Write first takes the bar or the frame off the screen. The next report of progress draws it again.
func (s shared) Write(data []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.bar != nil && s.onScreen {
		_ = s.bar.Clear()
	}
	if len(s.frame) > 0 && s.onScreen {
		s.replaceFrame(nil)
	}
	return s.to.Write(data)
}

func (t *terminal) logger() *slog.Logger { return slog.New(sentences{t.stderr()}) }

// sentences is a log for a person who is watching: no times, and no quoting.
type sentences struct{ to io.Writer }

func (sentences) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (s sentences) WithAttrs([]slog.Attr) slog.Handler             { return s }
func (s sentences) WithGroup(string) slog.Handler                  { return s }

func (s sentences) Handle(_ context.Context, record slog.Record) error {
	line := "note: " + record.Message
	if record.Level >= slog.LevelWarn {
		line = "warning: " + record.Message
	}
	record.Attrs(func(attr slog.Attr) bool {
		line += "; " + attr.String()
		return true
	})
	_, err := fmt.Fprintln(s.to, printable(line, ""))
	return err
}

// printable escapes control characters, other than those in keep, so that users' text cannot drive the terminal.
func printable(text, keep string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && !strings.ContainsRune(keep, r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
