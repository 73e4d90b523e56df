package snapshot

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Store {
	t.Helper()
	store, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { check(t, store.Close()) })
	return store
}

// counter is COUNT(*) and COUNT(DISTINCT value) by key, saved epoch after epoch.
type counter struct {
	*operators.UpdatingAggregate
	t       *testing.T
	journal Journal
	chunks  JobChunks
	epoch   uint64
	part    *messages.Part
}

func newCounter(t *testing.T, chunks JobChunks, partition, partitions int) *counter {
	t.Helper()
	rows, err := aggregate.Bind(aggregate.Request{Name: "COUNT"})
	check(t, err)
	values, err := aggregate.Bind(aggregate.Request{Name: "COUNT", Distinct: true, Args: []*expr.Expr{expr.Column(1, "value", types.BigInt)}})
	check(t, err)
	return &counter{t: t, chunks: chunks,
		UpdatingAggregate: operators.NewUpdatingAggregate(aggregate.Grouping{Keys: []types.Type{types.BigInt}, Calls: aggregate.Calls{rows, values}}),
		journal:           Journal{Share: Share{Keys: 1, Groups: state.DefaultKeyGroups, Range: state.DefaultKeyGroups.Range(partition, partitions)}}}
}

// add pushes n rows, and returns the new counts of the keys that they changed.
func (c *counter) add(n int64, row func(i int64) (key, value int64)) map[int64][2]int64 {
	b := column.NewBatch([]types.Type{types.BigInt, types.BigInt})
	for i := range n {
		key, value := row(i)
		b.Columns[0].Ints, b.Columns[1].Ints, b.Len = append(b.Columns[0].Ints, key), append(b.Columns[1].Ints, value), b.Len+1
	}
	check(c.t, c.Push(b))
	out, err := c.Next()
	check(c.t, err)
	counts := map[int64][2]int64{}
	for i, key := range out.Columns[0].Ints {
		counts[key] = [2]int64{out.Columns[1].Ints[i], out.Columns[2].Ints[i]}
	}
	return counts
}

// save commits an epoch, and returns how many bytes it wrote.
func (c *counter) save() (written uint64) {
	c.epoch++
	capture := &Capture{Generation: 1, Epoch: c.epoch}
	c.part = c.journal.Save(c, capture)
	_, err := c.chunks.Put(c.t.Context(), capture)
	check(c.t, err)
	check(c.t, c.chunks.Keep(&messages.Manifest{Generation: 1, Epoch: c.epoch, Parts: []*messages.Part{c.part}}))
	for _, chunk := range capture.Chunks {
		written += chunk.Ref.Size
	}
	return written
}

func TestAnEpochWritesOnlyWhatChanged(t *testing.T) {
	c := newCounter(t, open(t, t.TempDir()).Chunks("job"), 0, 1)
	c.add(100_000, func(i int64) (int64, int64) { return i % 2 * i, i }) // Key 0 has half of all the values.
	base := c.save()
	if idle := c.save(); idle != 0 {
		t.Errorf("an epoch with no changes wrote %d bytes", idle)
	}
	c.add(100, func(i int64) (int64, int64) { return i, -i })
	if changes := c.save(); changes > base/200 {
		t.Errorf("a hundred changes wrote %d bytes, and the base %d", changes, base)
	}
}

func TestChainsStayShortAndRestoreAtAnyParallelism(t *testing.T) {
	const keys = 2000
	chunks, random := open(t, t.TempDir()).Chunks("job"), rand.New(rand.NewPCG(1, 1))
	c, want := newCounter(t, chunks, 0, 1), map[int64][2]int64{}
	c.add(10*keys, func(i int64) (int64, int64) { return i % keys, i / keys })
	base := c.save()
	for range 60 {
		c.add(300, func(int64) (int64, int64) { return random.Int64N(keys), random.Int64N(12) })
		if c.save(); size(c.part.Sections[0].Chunks) > 3*base {
			t.Fatalf("the chain has grown to %d bytes from a base of %d", size(c.part.Sections[0].Chunks), base)
		}
	}
	touchAll := func(i int64) (int64, int64) { return i, 0 }
	maps.Copy(want, c.add(keys, touchAll))
	got := map[int64][2]int64{}
	for partition := range 3 {
		heir := newCounter(t, chunks, partition, 3)
		check(t, heir.journal.Restore(t.Context(), chunks, []*messages.Part{c.part}, heir))
		for key, counts := range heir.add(keys, touchAll) {
			if _, twice := got[key]; counts[0] > 1 && twice {
				t.Fatalf("two partitions restored key %d", key)
			} else if counts[0] > 1 {
				got[key] = counts
			}
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("restored %d keys of %d; key 7 has %v, want %v", len(got), len(want), got[7], want[7])
	}
}

func putItem(t *testing.T, chunks JobChunks, epoch uint64, item []byte) *messages.Manifest {
	t.Helper()
	capture := &Capture{Generation: 1, Epoch: epoch}
	part := &messages.Part{Sections: []*messages.Section{capture.Items("items", [][]byte{item})}}
	_, err := chunks.Put(t.Context(), capture)
	check(t, err)
	return &messages.Manifest{Generation: 1, Epoch: epoch, Parts: []*messages.Part{part}}
}

func TestDiskUseStaysFlat(t *testing.T) {
	dir := t.TempDir()
	store, err := Open(dir)
	check(t, err)
	item := bytes.Repeat([]byte("millrace"), 20<<20/8)
	var last *messages.Manifest
	for epoch := range uint64(25) {
		last = putItem(t, store.Chunks("job"), epoch+1, item)
		check(t, store.Chunks("job").Keep(last))
	}
	check(t, store.Close())
	var used int64
	check(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		used += info.Size()
		return err
	}))
	if used > 4*valueLogBytes {
		t.Errorf("500 MiB of epochs, of which 20 is kept, take %d MiB", used>>20)
	}
	if items, err := Items(t.Context(), open(t, dir).Chunks("job"), last.Parts); err != nil || !bytes.Equal(items[0], item) {
		t.Errorf("the kept epoch does not read back: %v", err)
	}
}

func TestKeepSparesLaterEpochsAndOtherJobs(t *testing.T) {
	store := open(t, t.TempDir())
	a, b := store.Chunks("a"), store.Chunks("b")
	old, committed, later, other := putItem(t, a, 1, []byte("1")), putItem(t, a, 2, []byte("2")), putItem(t, a, 3, []byte("3")), putItem(t, b, 1, []byte("b"))
	check(t, a.Keep(committed))
	for manifest, chunks := range map[*messages.Manifest]JobChunks{old: a, committed: a, later: a, other: b} {
		if _, err := Items(t.Context(), chunks, manifest.Parts); (err != nil) != (manifest == old) {
			t.Errorf("reading %v: %v", manifest, err)
		}
	}
}

func TestDamageIsAnError(t *testing.T) {
	dir := t.TempDir()
	store, err := Open(dir)
	check(t, err)
	manifest := putItem(t, store.Chunks("job"), 1, bytes.Repeat([]byte("x"), 1<<16))
	check(t, store.Close())
	logs, _ := filepath.Glob(filepath.Join(dir, "*.vlog"))
	data, err := os.ReadFile(logs[0])
	check(t, err)
	data[len(data)/2] ^= 1
	check(t, os.WriteFile(logs[0], data, 0o600))
	if _, err := Items(t.Context(), open(t, dir).Chunks("job"), manifest.Parts); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("got %v", err)
	}
}

func TestRecordsHaveAVersionAndAChecksum(t *testing.T) {
	data, err := Seal(NewJobRecord(8))
	check(t, err)
	for want, spoil := range map[string]func(*messages.Sealed){
		"damaged":          func(s *messages.Sealed) { s.Record[3] ^= 1 },
		"format version 2": func(s *messages.Sealed) { s.FormatVersion++ },
	} {
		var sealed messages.Sealed
		check(t, proto.Unmarshal(data, &sealed))
		spoil(&sealed)
		spoilt, err := proto.Marshal(&sealed)
		check(t, err)
		if err := Unseal(spoilt, new(messages.JobRecord)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOneProcessAtATime(t *testing.T) {
	dir := t.TempDir()
	open(t, dir)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "in use by another process") {
		t.Errorf("got %v", err)
	}
}

func TestFilesThatAKillLeftEmptyDoNoHarm(t *testing.T) {
	dir := t.TempDir()
	store, err := Open(dir)
	check(t, err)
	manifest := putItem(t, store.Chunks("job"), 1, bytes.Repeat([]byte("x"), 1<<16))
	check(t, store.Close())
	for _, name := range []string{"00009.mem", "000009.vlog"} {
		check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	_, err = Items(t.Context(), open(t, dir).Chunks("job"), manifest.Parts)
	check(t, err)
}
