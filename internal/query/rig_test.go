package query

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/linked"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// rig is one process with a job named j, whose table t reads the CSV files in the folder in.
type rig struct {
	testing.TB
	*Service
	plane control.Plane
	dir   string
	files int
}

const (
	tableT   = `CREATE TABLE t (ts TIMESTAMP(3), k STRING, g INT, v INT, WATERMARK FOR ts AS ts) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '5 ms', 'on-error' = 'dead-letter');`
	settings = `SET 'execution.checkpointing.interval' = '10 ms'; SET 'parallelism.default' = '3';`
	nowhere  = `'connector' = 'blackhole'`
	inFiles  = `'connector' = 'filesystem', 'path' = 'out', 'format' = 'json'`
)

func newRig(t testing.TB, p program.Program, tuning actors.Tuning) *rig {
	t.Helper()
	r := &rig{TB: t, dir: t.TempDir()}
	store, err := snapshot.Open(filepath.Join(r.dir, "snapshots"))
	r.check(err)
	p.Connectors = linked.Registry()
	ctx, stop := context.WithCancel(context.Background())
	process, err := engine.OpenProcess(ctx, engine.Options{Store: store, DeadLetterDir: filepath.Join(r.dir, "letters"), Tuning: tuning},
		program.Compiler{Program: p, Stdout: io.Discard, Stderr: io.Discard}.Job)
	r.check(err)
	r.Service, r.plane = NewService(process, p), control.Plane{Runtime: process}
	t.Cleanup(func() {
		r.Close()
		stop()
		process.Wait()
		r.check(store.Close())
	})
	return r
}

// running returns a rig whose job has table t and some more statements.
func running(t *testing.T, script string) *rig {
	t.Helper()
	r := newRig(t, program.Program{}, actors.Tuning{})
	r.submit(script)
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) spec(script string) control.Request {
	return control.Request{Spec: &messages.JobSpec{Name: "j", Script: settings + tableT + script, Dir: r.dir}}
}

func (r *rig) submit(script string) {
	r.Helper()
	_, err := r.plane.Submit(r.Context(), r.spec(script))
	r.check(err)
}

func (r *rig) feed(lines ...string) {
	r.files++
	testkit.WriteFile(r, filepath.Join(r.dir, "in", fmt.Sprintf("%04d.csv", r.files)), strings.Join(lines, "\n")+"\n")
}

func (r *rig) entry() *messages.Job {
	r.Helper()
	job := r.runtime.Glance("j")
	if job.State == messages.JobState_FAILED {
		r.Fatal(job.Failure)
	}
	return job
}

// heard is an answer, each of whose rows is its values with commas between them, after its change unless that is +I.
type heard struct {
	Header
	mutex   sync.Mutex
	begun   bool
	rows    []string
	missed  uint64
	notices []string
	onRows  func() error
}

func (h *heard) locked(do func()) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	do()
}

func (h *heard) Begin(header Header) error {
	h.locked(func() { h.Header, h.begun = header, true })
	return nil
}

func (h *heard) Rows(rows *column.Batch) error {
	for row := range rows.Len {
		var values []string
		if change := rows.Change(row); change != column.Insert {
			values = append(values, change.String())
		}
		for _, v := range rows.Columns {
			values = append(values, string(text.AppendValue(nil, v, row, h.Zone)))
		}
		h.locked(func() { h.rows = append(h.rows, strings.Join(values, ",")) })
	}
	if h.onRows != nil {
		return h.onRows()
	}
	return nil
}

func (h *heard) Missed(rows uint64) error {
	h.locked(func() { h.missed += rows })
	return nil
}

func (h *heard) Notice(notice string) error {
	h.notices = append(h.notices, notice)
	return nil
}

func (h *heard) sorted() (rows []string) {
	h.locked(func() { rows = slices.Sorted(slices.Values(h.rows)) })
	return rows
}

func (r *rig) try(job, script string) (*heard, error) {
	h := new(heard)
	_, err := r.Run(r.Context(), Request{Script: script, Dir: r.dir, Job: job}, h)
	return h, err
}

func (r *rig) ask(script string) *heard {
	r.Helper()
	h, err := r.try("j", script)
	r.check(err)
	return h
}

func (r *rig) find(by []string, key ...string) *heard {
	r.Helper()
	found, err := r.Lookup(r.Context(), Lookup{Job: "j", Table: "r", By: by, Key: key})
	r.check(err)
	h := &heard{Header: found.Header}
	r.check(h.Rows(found.Rows))
	return h
}

// await waits for an answer to have some rows, in any order.
func (r *rig) await(get func() *heard, want ...string) *heard {
	r.Helper()
	var got *heard
	done := false
	defer func() {
		if !done && got != nil {
			r.Logf("the rows were %q", got.sorted())
		}
	}()
	testkit.Eventually(r, fmt.Sprintf("the rows %q", want), func() bool {
		r.entry()
		got = get()
		return slices.Equal(got.sorted(), slices.Sorted(slices.Values(want)))
	})
	done = true
	return got
}

func (r *rig) awaitQuery(script string, want ...string) *heard {
	r.Helper()
	return r.await(func() *heard { return r.ask(script) }, want...)
}

func (r *rig) awaitKey(key string, want ...string) {
	r.Helper()
	r.await(func() *heard { return r.find(nil, key) }, want...)
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}
