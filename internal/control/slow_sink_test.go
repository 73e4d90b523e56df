package control_test

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// stalling is a file that runs a hook before each write.
type stalling struct {
	io.Writer
	hook *atomic.Pointer[func()]
}

func (s stalling) Write(data []byte) (int, error) {
	if hook := s.hook.Swap(nil); hook != nil {
		(*hook)()
	}
	return s.Writer.Write(data)
}

func TestACancelThatGivesUpOnAFileSinkLosesAndRepeatsNothing(t *testing.T) {
	for name, options := range map[string]string{"a file for each epoch": "", "a file that stays open": ", 'sink.rolling-policy.rollover-interval' = '1 h'"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check := func(err error) {
				if t.Helper(); err != nil {
					t.Fatal(err)
				}
			}
			var hook atomic.Pointer[func()]
			dir, slow := t.TempDir(), json.Format()
			slow.Encoder = func(table connectors.Table) (connectors.NewEncoder, error) {
				encode, err := json.Format().Encoder(table)
				return func(to io.Writer) connectors.Encoder { return encode(stalling{to, &hook}) }, err
			}
			p := program.Program{Connectors: connectors.Registry{Connectors: []connectors.Connector{file.Connector()}, Formats: []connectors.Format{csv.Format(), slow}}}
			store, err := snapshot.Open(filepath.Join(dir, "state"))
			check(err)
			process, err := engine.OpenProcess(t.Context(), engine.Options{Store: store, DeadLetterDir: filepath.Join(dir, "letters")}, program.Compiler{Program: p}.Job)
			check(err)
			t.Cleanup(func() { process.Wait(); check(store.Close()) })
			plane := control.Plane{Runtime: process}
			feed := func(n int) {
				testkit.WriteFile(t, filepath.Join(dir, "in", fmt.Sprint(n)), fmt.Sprintln(n))
			}
			saved := func(n int) {
				testkit.Eventually(t, "an epoch", func() bool {
					epochs, _ := plane.Epochs(t.Context(), "job")
					return len(epochs) > 0 && len(epochs[0].Offsets) == n
				})
			}
			feed(1)
			_, err = plane.Submit(t.Context(), control.Request{Spec: &messages.JobSpec{Name: "job", Dir: dir, Script: strings.NewReplacer("OPTIONS", options).Replace(`
				SET 'execution.checkpointing.interval' = '20 ms';
				CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '10 ms');
				CREATE TABLE copies (n INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json' OPTIONS);
				INSERT INTO copies SELECT n FROM t`)}})
			check(err)
			saved(1)

			stalled := make(chan struct{})
			hook.Store(new(func() {
				close(stalled)
				job, _ := plane.Await(t.Context(), "job", catalog.Stopping)
				time.Sleep(catalog.Patience(job) + 500*time.Millisecond)
			}))
			feed(2)
			<-stalled
			feed(3)
			_, err = plane.Cancel(t.Context(), "job")
			check(err)
			job, err := plane.Entry(t.Context(), "job")
			check(err)
			t.Log("it gave up its last epoch:", !job.Record.Committed.Rolled)

			_, err = plane.Resume(t.Context(), "job")
			check(err)
			saved(3)
			_, err = plane.Pause(t.Context(), "job")
			check(err)
			type row struct{ N int }
			if rows := testkit.PublishedRows[row](t, filepath.Join(dir, "out")); !slices.Equal(rows, []row{{1}, {2}, {3}}) {
				t.Errorf("the table has %v", rows)
			}
		})
	}
}
