package file

import (
	"cmp"
	"math"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

// rollingPolicy says when a file is finished. The zero policy finishes it at the end of its epoch, whatever its size.
type rollingPolicy struct {
	bytes        int64
	age, silence time.Duration
}

func readRollingPolicy(options *connectors.Options) (policy rollingPolicy) {
	const defaultBytes, defaultTime = 128 << 20, 30 * time.Minute
	rolling := options.Under("sink.rolling-policy.")
	rolling.Ignore("check-interval") // Files are checked at each epoch, and could not be published sooner.
	for _, key := range []string{"file-size", "rollover-interval", "inactivity-interval"} {
		if _, given := rolling.Lookup(key); given {
			policy = rollingPolicy{rolling.Bytes("file-size", defaultBytes),
				rolling.Duration("rollover-interval", defaultTime), rolling.Duration("inactivity-interval", defaultTime)}
		}
	}
	// One writer has all of a partition's rows, so it can write the files that compaction would leave.
	options.Ignore("compaction.parallelism")
	if target := options.Bytes("compaction.file-size", cmp.Or(policy.bytes, defaultBytes)); options.Bool("auto-compaction", false) {
		policy.bytes = target
	}
	return policy
}

func (p rollingPolicy) isDue(file *output, now time.Time) bool {
	return now.Sub(file.opened) >= p.age || now.Sub(file.written) >= p.silence
}

// plain reports whether a file's bytes are counted as soon as its rows are written. A compressor or a format of columns
// holds some back, so the size is then estimated, from the last file or else from the rows in memory.
func (w *writer) plain() bool { return w.format.File == nil && w.compression.writer == nil }

// size returns about how big a file is, and how much one more of some rows would add.
func (w *writer) size(file *output, rows *column.Batch) (fileBytes, rowBytes float64) {
	if fileBytes = float64(file.stored.bytes); w.plain() {
		return fileBytes, fileBytes / float64(max(file.rows, 1))
	}
	rowBytes = cmp.Or(w.rowBytes, float64(rows.Size())/float64(rows.Len))
	return max(fileBytes, rowBytes*float64(file.rows)), rowBytes
}

// room returns how many of some rows to write before looking at a file's size again.
func (w *writer) room(file *output, rows *column.Batch) int {
	if w.rolling.bytes == 0 {
		return rows.Len
	}
	fileBytes, rowBytes := w.size(file, rows)
	if rowBytes == 0 {
		return 1
	}
	return int(min(max(1, math.Ceil((float64(w.rolling.bytes)-fileBytes)/rowBytes)), float64(rows.Len)))
}

func (w *writer) isFull(file *output, rows *column.Batch) bool {
	if w.rolling.bytes == 0 {
		return false
	}
	fileBytes, _ := w.size(file, rows)
	return fileBytes >= float64(w.rolling.bytes)
}

// measure learns from a finished file, unless it is so short that its header and footer would mislead.
func (w *writer) measure(file *output) {
	if file.rows >= w.measuredRows/2 && file.rows > 0 {
		w.rowBytes, w.measuredRows = float64(file.stored.bytes)/float64(file.rows), file.rows
	}
}
