package sqltest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/linked"
	"github.com/millrace-engine/millrace/internal/spill"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/snapshot"
)

// way is one way of running a script.
type way struct {
	name        string
	parallelism int
	tuning      actors.Tuning
	stops       int // How often it is stopped and restored at another parallelism.
}

var inMemory = []way{
	{name: "straight", parallelism: 2},
	{name: "row by row", parallelism: 3, tuning: actors.Tuning{ChunkBytes: 5, BatchRows: 1}},
	{name: "restored", parallelism: 1, tuning: actors.Tuning{ChunkBytes: 40}, stops: 3},
}

var ways = append(slices.Clone(inMemory),
	way{name: "on disk", parallelism: 2, tuning: onDisk(0, 20)},
	way{name: "on disk and restored", parallelism: 1, tuning: onDisk(1, 40), stops: 3})

var measureHeap = sync.OnceFunc(runtime.GC)

// onDisk returns a tuning under which memory is always short: pages have one key, a few, or many.
func onDisk(variant, chunkBytes int) actors.Tuning {
	measureHeap()
	return actors.Tuning{ChunkBytes: chunkBytes, Spill: spill.NewPool([]int64{1, 2 << 10, 16 << 10}[variant%3])}
}

// run is one execution of a script, in a folder of its own.
type run struct {
	way
	dir       string
	random    *rand.Rand
	inputSize int
	changelog bytes.Buffer
	epochs    atomic.Int64
}

func newRun(t *testing.T, w way, files map[string]string, seed uint64) *run {
	t.Helper()
	r := &run{way: w, dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 1))}
	for name, text := range files {
		path := filepath.Join(r.dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		r.inputSize += bytes.Count([]byte(text), []byte("\n"))
	}
	return r
}

func (r *run) deadLetterDir() string { return filepath.Join(r.dir, ".dead-letters") }

// execute runs a script to its end.
func (r *run) execute(script string) (err error) {
	options := engine.Options{Parallelism: r.parallelism, Tuning: r.tuning, DeadLetterDir: r.deadLetterDir()}
	if r.stops > 0 {
		if options.Store, err = snapshot.Open(filepath.Join(r.dir, ".state")); err != nil {
			return err
		}
		defer options.Store.Close() //nolint:errcheck // The folder is thrown away.
	}
	for attempt := 0; ; attempt++ {
		finished, err := r.attempt(script, options, attempt < r.stops)
		if finished || err != nil {
			return err
		}
		options.Parallelism = 1 + (options.Parallelism+r.random.IntN(4))%5
	}
}

func (r *run) attempt(text string, options engine.Options, interrupt bool) (finished bool, err error) {
	script, err := sql.Compile("job.sql", text, sql.Config{Registry: linked.Registry(), Dir: r.dir, Stdout: io.Discard, Stderr: io.Discard,
		Results: func(columns []types.Field, _, _ bool, zone *time.Location) connectors.Sink {
			return &recorder{run: r, encoder: json.Display(columns, zone)(&r.changelog)}
		}})
	if err != nil {
		return false, err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	gate := &gate{stop: stop, epochs: &r.epochs}
	gate.left.Store(1 + r.random.Int64N(int64(1+r.inputSize/max(1, r.stops))))
	for i, step := range script.Steps {
		if step.Job == nil {
			continue
		}
		if interrupt {
			step.Job.EpochInterval, gate.paced = time.Millisecond, !step.Inserts
			for _, node := range step.Job.Nodes {
				if node.Scan != nil {
					node.Scan.Source = gatedSource{node.Scan.Source, gate}
				}
			}
		}
		options.Name = strconv.Itoa(i)
		if outcome := engine.Run(ctx, step.Job, options); !outcome.Finished {
			return false, outcome.Err
		}
	}
	return true, nil
}

// gate stops a job after some chunks. Before each of the last few it waits for an epoch, so that what is restored is
// a base and several rounds of changes.
type gate struct {
	left      atomic.Int64
	stop      func()
	paced     bool
	epochs    *atomic.Int64
	lastEpoch atomic.Int64
}

func (g *gate) open() bool {
	const pacedChunks = 4
	switch left := g.left.Load(); {
	case left <= 0:
		g.stop()
		return false
	case left <= pacedChunks && g.paced && g.lastEpoch.Swap(g.epochs.Load()) == g.epochs.Load():
		return false
	}
	g.left.Add(-1)
	return true
}

type (
	gatedSource struct {
		connectors.Source
		*gate
	}
	gatedReader struct {
		connectors.Reader
		*gate
	}
	gatedSplit struct {
		connectors.Split
		*gate
	}
)

func (s gatedSource) Open(ctx context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	reader, err := s.Source.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	return gatedReader{reader, s.gate}, nil
}

func (r gatedReader) Poll() (connectors.Listing, error) {
	listing, err := r.Reader.Poll()
	for i, split := range listing.Ready {
		listing.Ready[i] = gatedSplit{split, r.gate}
	}
	return listing, err
}

func (s gatedSplit) Read() (connectors.Fetch, error) {
	if !s.open() {
		time.Sleep(100 * time.Microsecond)
		return connectors.Fetch{Then: connectors.More}, nil
	}
	return s.Split.Read()
}

// recorder is the sink of a SELECT.
type recorder struct {
	*run
	encoder connectors.Encoder
}

func (*recorder) String() string              { return "the test" }
func (*recorder) Mode() connectors.OutputMode { return connectors.Changelog }
func (*recorder) Transactional() bool         { return false }
func (*recorder) Publish([][]byte) error      { return nil }
func (r *recorder) Close(bool) error          { return r.encoder.Close() }

func (r *recorder) Open(context.Context, connectors.WriteRequest) (connectors.Writer, error) {
	return r, nil
}

func (r *recorder) Write(rows *column.Batch) error {
	for _, v := range rows.Columns {
		if v.Len() != rows.Len || v.Dictionary != nil {
			return fmt.Errorf("a sink was given a %s column that is coded, or has %d rows of %d", v.Type, v.Len(), rows.Len)
		}
	}
	return r.encoder.Encode(rows)
}

func (r *recorder) Stage(uint64) ([][]byte, error) {
	r.epochs.Add(1)
	return nil, nil
}
