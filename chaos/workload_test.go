//go:build unix

package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// workload is a job with the systems that it reads and writes. Another connector, or a Go job, needs only another one.
type workload interface {
	// args returns what follows `submit` or `run`. An endless job waits for more input. The other resumes from the
	// same state, and ends with the input.
	args(endless bool) []string
	// feed adds rows to the input. It is called from another goroutine than the rest.
	feed(rows int) error
	fed() int
	// published returns how many raw rows are out, and fails the test if any is out twice.
	published() int
	// audit fails the test if something that was published has changed or gone.
	audit()
	// check compares the output with the model, after the end of input.
	check()
}

// files is the model's job from CSV files to folders of JSON.
type files struct {
	t        *testing.T
	dir      string
	interval time.Duration // Between epochs.
	splits   int           // The files that input is dealt out to.
	more     extra

	mutex  sync.Mutex
	random *rand.Rand
	events []event

	texts map[string]string // Of each output file, when it was first seen.
	rows  map[string]map[result]int
}

func newFiles(t *testing.T, dir string, interval time.Duration, splits int) *files {
	w := &files{t: t, dir: dir, interval: interval, splits: splits, random: seeded(inputStream),
		texts: map[string]string{}, rows: map[string]map[result]int{}}
	for _, table := range tables {
		w.rows[table] = map[result]int{}
	}
	must(t, errors.Join(os.MkdirAll(filepath.Join(dir, "in"), 0o755), w.feed(100*splits)))
	return w
}

func (w *files) args(endless bool) []string {
	options := func(format, folder string) string {
		return fmt.Sprintf("'connector' = 'filesystem', 'format' = '%s', 'path' = '%s'", format, filepath.Join(w.dir, folder))
	}
	source, path := options("csv", "in"), filepath.Join(w.dir, "finish.sql")
	if endless {
		source, path = source+", 'source.monitor-interval' = '50 ms'", filepath.Join(w.dir, "watch.sql")
	}
	testkit.WriteFile(w.t, path, modelScript(w.interval, source, func(table string) string { return options("json", table) }, w.more))
	return []string{path}
}

func (w *files) feed(rows int) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	texts := make([][]byte, w.splits)
	for range rows {
		id := len(w.events)
		w.events = append(w.events, newEvent(w.random, int64(id)))
		texts[id%w.splits] = append(texts[id%w.splits], w.events[id].csv()...)
	}
	for split, text := range texts {
		file, err := os.OpenFile(filepath.Join(w.dir, "in", fmt.Sprintf("%d.csv", split)), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		if err != nil {
			return err
		}
		if _, err = file.Write(text); errors.Join(err, file.Close()) != nil {
			return fmt.Errorf("adding to %s: %w", file.Name(), err)
		}
	}
	return nil
}

func (w *files) fed() int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return len(w.events)
}

func (w *files) published() int {
	w.t.Helper()
	w.readNew("raw_rows")
	return len(w.rows["raw_rows"])
}

// readNew takes in the files that a table has gained. No two rows of the model are the same.
func (w *files) readNew(table string) {
	w.t.Helper()
	entries, _ := os.ReadDir(filepath.Join(w.dir, table)) // It is made with the job's first generation.
	for _, entry := range entries {
		name := table + "/" + entry.Name()
		if _, seen := w.texts[name]; seen || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		w.texts[name] = testkit.ReadFile(w.t, filepath.Join(w.dir, name))
		for _, row := range testkit.Rows[result](w.t, w.texts[name]) {
			if w.rows[table][row]++; w.rows[table][row] > 1 {
				w.t.Fatalf("wrong output: %s repeats %+v", name, row)
			}
		}
	}
}

func (w *files) audit() {
	w.t.Helper()
	for name, text := range w.texts {
		if now, err := os.ReadFile(filepath.Join(w.dir, name)); err != nil {
			w.t.Fatalf("wrong output: %s has gone since it was published: %v", name, err)
		} else if string(now) != text {
			w.t.Fatalf("wrong output: %s has changed since it was published", name)
		}
	}
	for _, table := range tables {
		w.readNew(table)
	}
}

func (w *files) check() {
	w.t.Helper()
	w.audit()
	compareWithModel(w.t, w.events, w.rows)
	w.t.Logf("checked %d rows, %d windows and %d sessions, in %d files", len(w.rows["raw_rows"]), len(w.rows["windows"]), len(w.rows["sessions"]), len(w.texts))
}
