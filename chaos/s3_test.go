//go:build unix

package chaos

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/s3test"
	"github.com/millrace-engine/millrace/internal/testkit"
)

// objects is the model's job from CSV files to JSON in a bucket. Its raw rows roll across epochs.
type objects struct {
	*files
	bucket *s3test.Folder
	tags   map[string]string // Of each object, when it was first seen.
}

func (w *objects) args(endless bool) []string {
	source := fmt.Sprintf("'connector' = 'filesystem', 'format' = 'csv', 'path' = '%s'", filepath.Join(w.dir, "in"))
	if endless {
		source += ", 'source.monitor-interval' = '50 ms'"
	}
	sink := func(table string) string {
		options := fmt.Sprintf(`'connector' = 'filesystem', 'format' = 'json', 'path' = '%s', 's3.endpoint' = '%s', 's3.path.style.access' = 'true',
			's3.access-key' = '%s', 's3.secret-key' = '%s'`, w.bucket.Path(table), w.bucket.Endpoint, s3test.AccessKey, s3test.SecretKey)
		if table == "raw_rows" {
			options += ", 'sink.rolling-policy.rollover-interval' = '700 ms'"
		}
		return options
	}
	path := filepath.Join(w.dir, "job.sql")
	testkit.WriteFile(w.t, path, modelScript(w.interval, source, sink, extra{}))
	return []string{path}
}

// published takes in new objects, and audits the others.
func (w *objects) published() int {
	w.t.Helper()
	now := w.bucket.Objects()
	for name, tag := range w.tags {
		if now[name] != tag {
			w.t.Fatalf("wrong output: %s has changed or gone since it was published", name)
		}
		delete(now, name)
	}
	for name, tag := range now {
		w.tags[name] = tag
		table, _, _ := strings.Cut(name, "/")
		for _, row := range testkit.Rows[result](w.t, w.bucket.Get(name)) {
			if w.rows[table][row]++; w.rows[table][row] > 1 {
				w.t.Fatalf("wrong output: %s repeats %+v", name, row)
			}
		}
	}
	return len(w.rows["raw_rows"])
}

func (w *objects) audit() { w.published() }

func (w *objects) check() {
	w.t.Helper()
	w.audit()
	compareWithModel(w.t, w.events, w.rows)
	if left := w.bucket.Uploads(); len(left) > 0 {
		w.t.Errorf("uploads to %q are left", left)
	}
	w.t.Logf("checked %d rows, in %d objects", len(w.rows["raw_rows"]), len(w.tags))
}

// With -faults, it goes on to that many of all the faults that there are.
func TestFilesToS3SurviveFaults(t *testing.T) {
	t.Parallel()
	const port = 18433
	bucket, restart := s3test.OnOwnServer(t, port)
	f := newFleet(t).found(3)
	tr := f.begin(&objects{newFiles(t, f.dir, 300*time.Millisecond, 1), bucket, map[string]string{}})
	serverFaults := []fault{
		{"restart-server", func(*trial) { restart() }},
		{"restart-server-before-publish", func(tr *trial) {
			n := tr.reach("before-publish", "stop")
			restart()
			tr.release(n)
			tr.freeze(n)()
		}},
	}
	pack := append(matching(`^(freeze-before-publish|kill-after-commit)$`, processFaults()), serverFaults[0])
	tr.endure(len(pack), pack)
	tr.endure(*faultCount, append(processFaults(), serverFaults...))
	tr.endure(1, matching(`^savepoint$`, processFaults()))
	tr.finish()
}
