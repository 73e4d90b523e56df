package spill

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/windowing"
)

// rig drives a sort of rows that are a key and a time, as a partition would.
type rig struct {
	*Operator
	t         *testing.T
	heapBytes int64
	moves     []bool
	loads     int
	emitted   map[int64][]int64 // The times of each key.
	late      int
	watermark int64 // Of the output.
}

var keyAndTime = []types.Type{types.BigInt, types.BigInt}

const budget = 64 << 10

func newRig(t *testing.T, keys state.Range, watermark int64) *rig {
	r := &rig{t: t, emitted: map[int64][]int64{}, watermark: windowing.Beginning}
	pool := NewPool(budget)
	pool.heap = func() int64 { return r.heapBytes }
	spec := Spec{Pool: pool, Dir: t.TempDir(), Share: snapshot.Share{State: "rows", Keys: 1, Groups: 8, Range: keys},
		Env: operators.Env{Watermark: watermark, Now: func() int64 { return 0 }, Context: t.Context(),
			Late: func(*column.Batch, int) error { r.late++; return nil }},
		Create: func(env operators.Env) operators.Stateful {
			r.loads++
			return operators.NewSort(env, operators.Sorting{Columns: keyAndTime, Order: order.By{{Field: 1}}})
		},
		Moved: func(toDisk bool, _ int64) { r.moves = append(r.moves, toDisk) }}
	r.Operator = New(spec, spec.Create(spec.Env))
	t.Cleanup(r.Close)
	return r
}

var allKeys = state.Range{End: 8}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) drain() error {
	for {
		b, err := r.Next()
		if b == nil || err != nil {
			return err
		}
		for row, key := range b.Columns[0].Ints {
			if millis := b.Columns[1].Ints[row]; millis <= r.watermark {
				r.t.Fatalf("a row at %d came after the watermark %d", millis, r.watermark)
			}
			r.emitted[key] = append(r.emitted[key], b.Columns[1].Ints[row])
		}
	}
}

func (r *rig) signal(watermark int64, flush bool) error {
	for again := true; again; again = r.Sweeping() {
		passed := r.Advance(operators.Signal{Watermark: watermark, Flush: flush})
		if err := r.drain(); err != nil {
			return err
		}
		if passed.Watermark < r.watermark || passed.Flush && r.Behind() {
			r.t.Fatalf("%+v was passed on after the watermark %d, or with work put off", passed, r.watermark)
		}
		r.watermark = passed.Watermark
	}
	return nil
}

func (r *rig) push(b *column.Batch) {
	r.t.Helper()
	r.must(r.Push(b))
	r.must(r.drain())
}

// rows returns n rows, with keys below n and times from millis on.
func rows(random *rand.Rand, n int, millis, spread int64) *column.Batch {
	b := column.NewBatch(keyAndTime)
	for b.Len = 0; b.Len < n; b.Len++ {
		b.Columns[0].Ints = append(b.Columns[0].Ints, random.Int64N(int64(n)))
		b.Columns[1].Ints = append(b.Columns[1].Ints, millis+random.Int64N(spread))
	}
	return b
}

// onDisk returns a rig whose pages hold 2,000 rows, at times from 1,000 to 2,000.
func onDisk(t *testing.T) *rig {
	r := newRig(t, allKeys, windowing.Beginning)
	r.heapBytes = budget
	r.push(rows(rand.New(rand.NewPCG(1, 1)), 2000, 1000, 1000))
	if r.must(r.signal(0, true)); r.paged == nil {
		t.Fatal("the state is not on disk")
	}
	return r
}

func TestStateGoesToDiskAndBackAndGivesTheSameRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tight, ample := newRig(t, allKeys, windowing.Beginning), newRig(t, allKeys, windowing.Beginning)
	for step := range int64(300) {
		busy, watermark := step/50%2 == 0, 10*step
		b := rows(random, 3, watermark+1, 20)
		if tight.heapBytes = 0; busy {
			b, tight.heapBytes = rows(random, 1+random.IntN(100), watermark+1, 300), budget
		}
		if step%7 == 3 { // The first row is behind its split's watermark.
			b.Columns[1].Ints[0], b.Origins = watermark-5, column.New(column.OriginType)
			for _, field := range b.Origins.Children {
				field.AppendNull()
			}
			b.Origins.Children[column.OriginWatermark].Ints[0] = watermark
			padOrigins(b)
		}
		for _, r := range []*rig{tight, ample} {
			r.push(b)
			r.must(r.signal(watermark+10, step%25 == 24))
		}
	}
	tight.must(errors.Join(tight.signal(windowing.End, false), ample.signal(windowing.End, false)))
	if !maps.EqualFunc(tight.emitted, ample.emitted, slices.Equal) || tight.late != ample.late || ample.late == 0 {
		t.Errorf("the rows differ; %d and %d were late", tight.late, ample.late)
	}
	if want := []bool{true, false, true, false, true, false}; !slices.Equal(tight.moves, want) || len(ample.moves) > 0 {
		t.Errorf("the state moved to disk: %v, and with ample memory %v", tight.moves, ample.moves)
	}
}

func TestWatermarksAloneDoNotEachCauseASweep(t *testing.T) {
	r := onDisk(t)
	r.paged.restUntil, r.loads = time.Now().Add(time.Hour), 0
	for watermark := range int64(1500) {
		r.must(r.signal(watermark+1, false))
	}
	if r.loads > 0 || r.watermark != 0 || !r.Behind() {
		t.Fatalf("%d pages were loaded, and the watermark is %d", r.loads, r.watermark)
	}
	r.paged.restUntil = time.Time{}
	if r.must(r.signal(1500, false)); r.watermark != 1500 || r.Behind() || len(r.emitted) == 0 {
		t.Errorf("after the rest the watermark is %d, and %d keys have been emitted", r.watermark, len(r.emitted))
	}
}

// memoryChunks is a store that notes the most that it was given at once.
type memoryChunks struct {
	data    map[string][]byte
	largest int
}

func name(ref *messages.ChunkRef) string { return fmt.Sprint(ref.Epoch, ref.Number) }

func (m *memoryChunks) Put(_ context.Context, capture *snapshot.Capture) ([]string, error) {
	bytes := 0
	for _, chunk := range capture.Chunks {
		m.data[name(chunk.Ref)], bytes = chunk.Data, bytes+len(chunk.Data)
	}
	m.largest = max(m.largest, bytes)
	return nil, nil
}

func (m *memoryChunks) Get(_ context.Context, ref *messages.ChunkRef, _ []string) ([]byte, error) {
	return m.data[name(ref)], snapshot.Verify(ref, m.data[name(ref)])
}

func (r *rig) snapshot(epoch uint64, to *memoryChunks) []*messages.Part {
	capture := &snapshot.Capture{Epoch: epoch}
	capture.Stream(r.t.Context(), to, r.Pool.CaptureBytes())
	parts, err := r.Save(capture)
	r.must(err)
	_, err = to.Put(r.t.Context(), capture)
	r.must(err)
	return parts
}

func TestASnapshotIsStreamedSavesOnlyChangedPagesAndRescales(t *testing.T) {
	r, chunks := onDisk(t), &memoryChunks{data: map[string][]byte{}}
	whole := r.Bytes(r.snapshot(1, chunks))
	if int64(chunks.largest) > whole/8 {
		t.Errorf("%d bytes of %d were held at once", chunks.largest, whole)
	}
	r.push(rows(rand.New(rand.NewPCG(1, 3)), 1, 5000, 1))
	r.must(r.signal(0, true))
	before := len(chunks.data)
	parts := r.snapshot(2, chunks)
	if added := len(chunks.data) - before; added != 1 {
		t.Errorf("one row added %d chunks to %d", added, before)
	}

	restored := map[int64][]int64{}
	for partition := range 3 {
		heir := newRig(t, r.Groups.Range(partition, 3), 0)
		if heir.must(heir.Restore(chunks, parts)); heir.paged == nil {
			t.Error("the state was restored to memory")
		}
		heir.must(heir.signal(windowing.End, false))
		for key, times := range heir.emitted {
			restored[key] = append(restored[key], times...)
		}
	}
	if r.must(r.signal(windowing.End, false)); len(restored) == 0 || !maps.EqualFunc(restored, r.emitted, slices.Equal) {
		t.Error("the restored rows differ")
	}
}

func TestTheFileHasNoNameAndItsBlocksAreUsedAgain(t *testing.T) {
	r := onDisk(t)
	if left, _ := os.ReadDir(r.Dir); len(left) > 0 && runtime.GOOS != "windows" {
		t.Errorf("a crash would leave %v", left)
	}
	blocks := r.paged.file.blocks
	for watermark := range int64(20) {
		r.must(r.signal(watermark+1, true))
	}
	if r.paged.file.blocks != blocks {
		t.Errorf("sweeps grew the file from %d blocks to %d", blocks, r.paged.file.blocks)
	}
}

func TestFaultsOfTheDiskAreExplained(t *testing.T) {
	expect := func(t *testing.T, err error, text string) {
		t.Helper()
		if !errors.Is(err, ErrDisk) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	for _, at := range []int64{checksumAt, lengthAt + 5, nameLengthAt, headerBytes + 40} {
		r := onDisk(t)
		offset, _ := r.paged.pages[3].state.locate(at)
		_, err := r.paged.file.disk.WriteAt([]byte("bad"), offset)
		r.must(err)
		expect(t, r.signal(windowing.End, false), "does not match its checksum")
	}
	t.Run("no folder", func(t *testing.T) {
		r := newRig(t, allKeys, windowing.Beginning)
		r.heapBytes, r.Dir = budget, filepath.Join(r.Dir, "gone")
		r.push(rows(rand.New(rand.NewPCG(1, 1)), 2000, 1000, 1000))
		expect(t, r.signal(0, false), r.Dir)
	})
	t.Run("full", func(t *testing.T) {
		full, err := os.OpenFile("/dev/full", os.O_RDWR, 0)
		if err != nil {
			t.Skip("this system has no /dev/full")
		}
		defer full.Close() //nolint:errcheck // Nothing was written.
		r := onDisk(t)
		disk := r.paged.file.disk
		defer func() { r.paged.file.disk = disk }()
		r.paged.file.disk = full
		r.push(rows(rand.New(rand.NewPCG(1, 1)), 10, 1000, 1000))
		expect(t, r.signal(0, true), "no space left on device")
	})
}
