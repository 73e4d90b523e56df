package savepoint

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want %q", err, text)
	}
}

func at(path string) connectors.Location { return must(Locate(nil, path, "")) }

type memory map[snapshot.ChunkID][]byte

func (m memory) Put(_ context.Context, capture *snapshot.Capture) ([]string, error) {
	for _, chunk := range capture.Chunks {
		m[snapshot.IDOf(chunk.Ref)] = chunk.Data
	}
	return nil, nil
}

func (m memory) Get(_ context.Context, ref *messages.ChunkRef, _ []string) ([]byte, error) {
	return m[snapshot.IDOf(ref)], snapshot.Verify(ref, m[snapshot.IDOf(ref)])
}

// host is a catalog with one job, whose state is some named texts.
type host struct {
	t testing.TB
	Start
	chunks memory
	mirror *Mirror
}

func newHost(t testing.TB, checkpoints connectors.Location) *host {
	h := &host{t: t, chunks: memory{}}
	h.Start = Start{Name: "job", Own: snapshot.NewJobRecord(8), Checkpoints: checkpoints, Log: slog.New(slog.DiscardHandler),
		Fits: func(*messages.JobRecord) error { return nil }, Chunks: func(string) snapshot.Chunks { return h.chunks }}
	return h
}

func (h *host) begin() error {
	record, mirror, err := h.Begin(h.t.Context())
	if err == nil {
		h.Own, h.mirror = advanced(record, 1), mirror
	}
	return err
}

func (h *host) started() *host {
	h.t.Helper()
	check(h.t, h.begin())
	return h
}

// commit takes an epoch that sets one text.
func (h *host) commit(name, text string) error {
	capture := &snapshot.Capture{Generation: h.Own.Generation, Epoch: h.Own.Committed.GetEpoch() + 1}
	others := slices.DeleteFunc(slices.Clone(h.Own.Committed.GetParts()), func(part *messages.Part) bool { return part.State == name })
	manifest := &messages.Manifest{Generation: capture.Generation, Epoch: capture.Epoch,
		Parts: append(others, &messages.Part{State: name, Sections: []*messages.Section{capture.Items("all", [][]byte{[]byte(text)})}})}
	must(h.chunks.Put(h.t.Context(), capture))
	err := h.mirror.Commit(h.t.Context(), manifest)
	if err == nil {
		h.Own.Committed, h.Own.Published = manifest, false
	}
	return err
}

func (h *host) want(texts ...string) {
	h.t.Helper()
	items, err := snapshot.Items(h.t.Context(), h.chunks, h.Own.Committed.GetParts())
	if got := string(bytes.Join(items, []byte(" "))); err != nil || got != strings.Join(texts, " ") {
		h.t.Fatalf("the state is %.80q (%v), want %.80q", got, err, texts)
	}
}

func (h *host) save() (path string) {
	path = filepath.Join(h.t.TempDir(), "saved")
	must(Write(h.t.Context(), at(path), h.Name, h.Own, h.chunks))
	return path
}

func (h *host) from(path string) *host {
	h.Savepoint = at(path)
	return h
}

func saved(t testing.TB) (*host, string) {
	h := newHost(t, nil).started()
	check(t, errors.Join(h.commit("a", "one"), h.commit("b", "two")))
	return h, h.save()
}

func TestEachStartFromASavepointIsANewJobWhoseFilesSortLater(t *testing.T) {
	h, path := saved(t)
	for range 20 {
		heir, twin := newHost(t, nil).from(path).started(), newHost(t, nil).from(path).started()
		if heir.want("one", "two"); heir.Own.Id == twin.Own.Id || heir.Own.Id+"-" <= h.Own.Id+"-" || heir.Own.KeyGroups != 8 {
			t.Fatalf("after %s come %v and %s", h.Own.Id, heir.Own, twin.Own.Id)
		}
		h, path = heir, heir.save()
	}
}

func TestASavepointIsStartedFromOnceAndDiscardsNoStateUnasked(t *testing.T) {
	original, path := saved(t)
	heir := newHost(t, nil).from(path).started()
	check(t, heir.commit("b", "three"))
	heir.started().want("one", "three")

	check(t, original.commit("a", "later"))
	wantError(t, original.from(path).begin(), "state of its own, at epoch 3")
	original.DropState = true
	original.started().want("one", "two")

	check(t, os.Remove(path))
	heir.started().want("one", "three")
	wantError(t, newHost(t, nil).from(path).begin(), "there is no savepoint at")
}

func TestEveryCutAndFlipOfASavepointIsRefused(t *testing.T) {
	_, path := saved(t)
	whole := must(os.ReadFile(path))
	damaged := [][]byte{append(slices.Clone(whole), 0)}
	for i := range whole {
		damaged = append(damaged, whole[:i])
		for bit := range 8 {
			damaged = append(damaged, slices.Clone(whole))
			damaged[len(damaged)-1][i] ^= 1 << bit
		}
	}
	for _, data := range damaged {
		if _, _, err := Inspect(t.Context(), inMemory{data: data}); err == nil {
			t.Errorf("%x passes for %x", data, whole)
		}
	}
	must2(Inspect(t.Context(), inMemory{data: whole}))
}

func must2[A, B any](a A, _ B, err error) A { return must(a, err) }

type inMemory struct {
	connectors.Location
	data []byte
}

func (inMemory) String() string { return "memory" }

func (m inMemory) Open(context.Context) (io.ReadCloser, int64, error) {
	return io.NopCloser(bytes.NewReader(m.data)), int64(len(m.data)), nil
}

// FuzzHeader gives each header the right checksum, as someone who meant harm would.
func FuzzHeader(f *testing.F) {
	_, path := saved(f)
	header := must2(Inspect(f.Context(), at(path)))
	whole := must(os.ReadFile(path))
	chunks := whole[int64(len(whole))-sizeOf(contents(header)):]
	for _, change := range []func(*messages.Archive){
		func(*messages.Archive) {},
		func(h *messages.Archive) { h.Record = nil },
		func(h *messages.Archive) { h.Record.Id = "../../x" },
		func(h *messages.Archive) { h.Record.KeyGroups = 0 },
		func(h *messages.Archive) { h.Record.Committed = nil },
		func(h *messages.Archive) { h.Homes = []uint64{1} },
		func(h *messages.Archive) { refsOf(h.Record)[0].Size = 1 << 63 },
	} {
		changed := proto.CloneOf(header)
		change(changed)
		f.Add(must(proto.Marshal(changed)), chunks)
	}
	f.Fuzz(func(t *testing.T, encoded, chunks []byte) {
		var header messages.Archive
		if snapshot.Unseal(encoded, &header) == nil || proto.Unmarshal(encoded, &header) != nil {
			return
		}
		sealed, h := must(snapshot.Seal(&header)), newHost(t, nil)
		h.Savepoint = inMemory{data: slices.Concat(binary.BigEndian.AppendUint32([]byte(magic), uint32(len(sealed))), sealed, chunks)}
		if h.begin() != nil {
			return
		}
		_, _ = snapshot.Items(t.Context(), h.chunks, h.Own.Committed.Parts)
		if r := h.Own; strings.ContainsAny(r.Id, `./\`) || r.KeyGroups == 0 || sizeOf(refsOf(r)) > int64(len(chunks)) {
			t.Errorf("a job starts as %v", r)
		}
	})
}

func TestOutputThatIsHeldBackIsNotSettled(t *testing.T) {
	some := []*messages.Section{{}}
	for i, c := range []struct {
		parts                      []*messages.Part
		published, rolled, settled bool
	}{
		{[]*messages.Part{{State: "sink", Output: true}, {State: "sums", Sections: some}}, false, false, true},
		{[]*messages.Part{{State: "sink", Output: true, Sections: some}}, false, true, false},
		{[]*messages.Part{{State: "sink", Output: true, Sections: some}}, true, false, true},
		{[]*messages.Part{{State: "sink", Output: true}, {State: "sink", Sections: some}}, true, false, false},
		{[]*messages.Part{{State: "sink", Output: true}, {State: "sink", Sections: some}}, true, true, true},
	} {
		if Settled(&messages.JobRecord{Published: c.published, Committed: &messages.Manifest{Parts: c.parts, Rolled: c.rolled}}) != c.settled {
			t.Errorf("case %d should give %t", i, c.settled)
		}
	}
}
