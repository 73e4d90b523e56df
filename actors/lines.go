package actors

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/messages"
)

const (
	maxLines     = 512 // That wait for a report. More are left out.
	maxLineBytes = 2 << 10
)

// lines is what a generation has logged or printed on this node, until some task's report takes it along.
type lines struct {
	mutex   sync.Mutex
	waiting []*messages.Line
}

func (l *lines) add(line *messages.Line) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if len(l.waiting) < maxLines {
		l.waiting = append(l.waiting, line)
	}
}

func (l *lines) take() (taken []*messages.Line) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	taken, l.waiting = l.waiting, nil
	return taken
}

// newLine returns a line of bounded length, which protobuf can carry.
func newLine(at time.Time, level, text string) *messages.Line {
	if len(text) > maxLineBytes {
		text = text[:maxLineBytes] + "…"
	}
	return &messages.Line{AtMillis: at.UnixMilli(), Level: level, Text: strings.ToValidUTF8(text, "\uFFFD")}
}

// Tee returns a logger that also gives keep each record from the level of Info up.
func Tee(log *slog.Logger, keep func(*messages.Line)) *slog.Logger {
	return slog.New(slog.NewMultiHandler(log.Handler(), lineHandler(keep)))
}

type lineHandler func(*messages.Line)

func (lineHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h lineHandler) WithAttrs([]slog.Attr) slog.Handler             { return h }
func (h lineHandler) WithGroup(string) slog.Handler                  { return h }

func (h lineHandler) Handle(_ context.Context, record slog.Record) error {
	text := record.Message
	for attr := range record.Attrs {
		text += "; " + attr.String()
	}
	h(newLine(record.Time, strings.ToLower(record.Level.String()), text))
	return nil
}

// excerpt keeps the first rows that a sink prints after each poll, so that a fast job formats next to none.
type excerpt struct {
	kept    int
	skipped uint64
}

func (e *excerpt) note(g *Generation, b *column.Batch) {
	const rowsAPoll = 100
	row := 0
	for ; row < b.Len && e.kept < rowsAPoll; row, e.kept = row+1, e.kept+1 {
		g.lines.add(newLine(time.Now(), "", fmt.Sprintf("%s[%s]", b.Change(row), describeRow(b.Columns, row, g.job.Zone))))
	}
	e.skipped += uint64(b.Len - row)
}

func (e *excerpt) restart(g *Generation) {
	if e.skipped > 0 {
		g.lines.add(newLine(time.Now(), "", fmt.Sprintf("… and %d more", e.skipped)))
	}
	*e = excerpt{}
}
