package cli

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/monitor"
)

// meter shows one job's progress, and sums it up at the end.
type meter struct {
	*terminal
	endless bool
	began   time.Time
}

func (t *terminal) startMeter(endless bool) *meter { return &meter{t, endless, time.Now()} }

// progress returns what draws the bar, or nil if no one would see it.
func (m *meter) progress() func(actors.Progress) {
	if !isTerminal(m.err) {
		return nil
	}
	return m.draw
}

func (m *meter) draw(progress actors.Progress) {
	const patience = 250 * time.Millisecond // A job that ends sooner needs no bar.
	total, elapsed := progress.Total(), time.Since(m.began)
	if elapsed < patience {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.bar == nil {
		size := int64(total.BytesFound)
		if m.endless || size == 0 {
			size = -1
		}
		m.bar = progressbar.NewOptions64(size, progressbar.OptionSetWriter(m.err), progressbar.OptionShowBytes(size > 0),
			progressbar.OptionSetWidth(24), progressbar.OptionSpinnerType(14), progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionUseANSICodes(true), progressbar.OptionSetPredictTime(size > 0), progressbar.OptionSetElapsedTime(true))
	}
	m.bar.Describe(fmt.Sprintf("%s, %s", monitor.Count(total.RowsRead, "row"), rate(total.RowsRead, elapsed)))
	done := int64(total.BytesRead)
	if size := m.bar.GetMax64(); !m.endless && total.BytesFound > 0 {
		done = min(done, size-1) // A full bar takes itself off the screen, and windows may still be firing.
	}
	_ = m.bar.Set64(done)
}

func (m *meter) finish(outcome actors.Outcome, dataDir, deadLetterDir string) {
	total, elapsed := outcome.Total(), time.Since(m.began)
	verb := "Finished"
	if !outcome.Finished {
		verb = "Stopped"
	}
	summary := fmt.Sprintf("%s in %s: read %s", verb, elapsed.Round(time.Millisecond), monitor.Count(total.RowsRead, "row"))
	if total.BytesRead > 0 {
		summary += fmt.Sprintf(" (%s, %s)", humanize.Bytes(total.BytesRead), rate(total.RowsRead, elapsed))
	}
	summary += fmt.Sprintf(", wrote %s.\n", monitor.Count(total.RowsWritten, "row"))
	if total.LateRows+total.BadRecords > 0 && !m.keepsNothing {
		summary += fmt.Sprintf("Kept %s and %s in %s.\n", monitor.Count(total.LateRows, "late row"), monitor.Count(total.BadRecords, "bad record"), deadLetterDir)
	}
	if total.FutureRows > 0 {
		summary += fmt.Sprintf("%s far ahead of the clock did not move the watermark.\n", monitor.Count(total.FutureRows, "row"))
	}
	if dataDir != "" && !m.keepsNothing {
		summary += fmt.Sprintf("Epoch %d is saved in %s; running the script again resumes from it.\n", outcome.Epoch, dataDir)
	}
	if outcome.Err != nil {
		summary = ""
	}
	_, _ = fmt.Fprint(m.stderr(), summary)
	m.bar = nil
}

func rate(rows uint64, elapsed time.Duration) string {
	return humanize.Comma(int64(float64(rows)/max(elapsed, time.Millisecond).Seconds())) + " rows/s" // Windows' clock may not have moved.
}
