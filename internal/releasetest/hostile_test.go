package releasetest

import (
	"context"
	"flag"
	"io"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/linked"
	"github.com/millrace-engine/millrace/internal/operators"
	compiled "github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/savepoint"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

var mutations = flag.Int("mutations", 50, "how many damaged copies of each saved batch to restore")

type memory map[snapshot.ChunkID][]byte

func (m memory) Put(_ context.Context, capture *snapshot.Capture) ([]string, error) {
	for _, chunk := range capture.Chunks {
		m[snapshot.IDOf(chunk.Ref)] = chunk.Data
	}
	return nil, nil
}

func (m memory) Get(_ context.Context, ref *messages.ChunkRef, _ []string) ([]byte, error) {
	return m[snapshot.IDOf(ref)], nil
}

// sample is one batch of a section that a step saved.
type sample struct {
	node    *dataflow.Node
	keys    int
	section string
	batch   []byte
}

func samples(t testing.TB) (all []sample) {
	compiler := compiled.Compiler{Program: compiled.Program{Jobs: program.Jobs, Connectors: linked.Registry()}, Stdout: io.Discard, Stderr: io.Discard}
	for _, spec := range []*messages.JobSpec{{Name: "job", Script: testkit.ReadFile(t, "testdata/job.sql")}, {Name: "typed", GoJob: "typed"}} {
		chunks, path := memory{}, filepath.Join(unpack(t, fixture(snapshot.FormatVersion, spec.Name+"-process")), "saved.savepoint")
		record := must(savepoint.Start{Own: new(messages.JobRecord), Savepoint: must(savepoint.Locate(nil, path, "")), Log: slog.New(slog.DiscardHandler),
			Fits: func(*messages.JobRecord) error { return nil }, Chunks: func(string) snapshot.Chunks { return chunks }}.Adopt(t.Context()))
		for _, stage := range must(compiler.Job(spec)).Stages() {
			for _, node := range stage.Nodes {
				before := len(all)
				for _, part := range record.Committed.Parts {
					for i := 0; i < len(part.Sections) && part.State == node.State && node.Operator != nil; i++ {
						for _, batch := range must(snapshot.Items(t.Context(), chunks, []*messages.Part{{Sections: part.Sections[i : i+1]}})) {
							all = append(all, sample{node, stage.Head().Keys, part.Sections[i].Name, batch})
						}
					}
				}
				if node.State != "" && node.Operator != nil && len(all) == before {
					t.Errorf("the fixture has nothing of %s", node.State)
				}
			}
		}
	}
	return all
}

func allocatedBytes() uint64 {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	return allocated[0].Value.Uint64()
}

// restore gives the batch the right checksum, as someone who meant harm would. It must not panic.
func (s sample) restore(t *testing.T) error {
	capture, chunks := new(snapshot.Capture), memory{}
	part := &messages.Part{EndKeyGroup: 8, Sections: []*messages.Section{capture.Items(s.section, [][]byte{s.batch})}}
	must(chunks.Put(t.Context(), capture))
	operator := s.node.Operator(operators.Env{Context: t.Context(), Now: func() int64 { return 0 }}).(state.Keyed)
	before := allocatedBytes()
	err := snapshot.Share{State: s.node.State, Keys: s.keys, Groups: 8, Range: state.Range{End: 7}}.Restore(t.Context(), chunks, []*messages.Part{part}, operator)
	if taken := allocatedBytes() - before; taken > 16<<20+1000*uint64(len(s.batch)) {
		t.Fatalf("%s took %d bytes to restore %x", s.node.State, taken, s.batch)
	}
	return err
}

func TestHostileStateTakesLittleMemoryAndNeverPanics(t *testing.T) {
	all, random := samples(t), rand.New(rand.NewPCG(1, 2))
	for _, s := range all {
		check(t, s.restore(t))
		hostile := s
		hostile.batch = []byte{0xff, 0xff, 0xff, 0xff, 7, 0, 2, 0, 0, 0} // Two thousand million rows, of no columns.
		if hostile.restore(t) == nil {
			t.Errorf("%s takes rows that are not there", s.node.State)
		}
		for range *mutations {
			switch hostile.batch = slices.Clone(s.batch); random.IntN(10) {
			case 0:
				hostile.batch = all[random.IntN(len(all))].batch
			default:
				hostile.batch[random.IntN(len(s.batch))] = []byte{0, 1, 0x10, 0x7f, 0x80, 0xff}[random.IntN(6)]
			}
			_ = hostile.restore(t) // Some changes leave a state that could be.
		}
	}
}

func FuzzRestore(f *testing.F) {
	all := samples(f)
	for i, s := range all {
		if i == 0 || s.node != all[i-1].node {
			f.Add(uint(i), s.section, s.batch)
		}
	}
	f.Fuzz(func(t *testing.T, which uint, section string, batch []byte) {
		s := all[which%uint(len(all))]
		s.section, s.batch = section, batch
		_ = s.restore(t)
	})
}
