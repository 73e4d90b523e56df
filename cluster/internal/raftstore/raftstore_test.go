package raftstore

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/hashicorp/raft"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var members = raft.Configuration{Servers: []raft.Server{{ID: "a", Address: "here"}}}

func takeSnapshot(t *testing.T, s *Store, index uint64) {
	t.Helper()
	sink := must(s.Create(raft.SnapshotVersionMax, index, 1, members, 1, nil))
	must(fmt.Fprint(sink, "state ", index))
	check(t, sink.Close())
}

func TestTheLogIsWhatRaftLeftOfIt(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	s, want, first, last := must(Open(dir)), map[uint64]raft.Log{}, uint64(1), uint64(0)
	for step := range uint64(150) {
		switch choice := random.IntN(8); {
		case choice == 0 && last > first:
			from := first + 1 + random.Uint64N(last-first)
			check(t, s.DeleteRange(from, last))
			last = from - 1
		case choice == 1 && last > first:
			to := first + random.Uint64N(last-first)
			takeSnapshot(t, s, to)
			check(t, s.DeleteRange(must(s.FirstIndex()), to))
			first = to + 1
		case choice == 2:
			s = must(Open(dir))
		default:
			var logs []*raft.Log
			for range 1 + random.IntN(4) {
				last++
				want[last] = raft.Log{Index: last, Term: step, Type: raft.LogType(step % 2), Data: fmt.Append(nil, step, last)}
				logs = append(logs, new(want[last]))
			}
			check(t, s.StoreLogs(logs))
		}
		var got raft.Log
		if must(s.LastIndex()) != last || must(s.FirstIndex())+4 < first || s.GetLog(last+1, &got) == nil {
			t.Fatalf("step %d: the log has %v, and should have %d to %d", step, s.span(), first, last)
		}
		for index := first; index <= last; index++ {
			if check(t, s.GetLog(index, &got)); !reflect.DeepEqual(got, want[index]) {
				t.Fatalf("step %d: got %v, want %v", step, got, want[index])
			}
		}
	}
}

func TestAnOlderSnapshotReplacesNoLaterOne(t *testing.T) {
	s := must(Open(t.TempDir()))
	takeSnapshot(t, s, 9)
	takeSnapshot(t, s, 5)
	meta, state, err := s.Open(must(s.List())[0].ID)
	if check(t, err); meta.Index != 9 || !reflect.DeepEqual(meta.Configuration, members) || string(must(io.ReadAll(state))) != "state 9" {
		t.Errorf("got %+v", meta)
	}
}

func TestEveryCutAndFlipIsNoticed(t *testing.T) {
	dir := t.TempDir()
	s := must(Open(dir))
	takeSnapshot(t, s, 1)
	check(t, s.StoreLogs([]*raft.Log{{Index: 2, Term: 1, Data: []byte("two")}, {Index: 3, Term: 1}}))
	check(t, s.StoreLog(&raft.Log{Index: 4, Term: 2}))
	check(t, s.SetUint64([]byte("CurrentTerm"), 2))
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*"))) {
		whole := must(os.ReadFile(path))
		for at := range whole {
			flipped := append([]byte(nil), whole...)
			flipped[at] ^= 1 << (at % 8)
			for _, damaged := range [][]byte{whole[:at], flipped} {
				check(t, os.WriteFile(path, damaged, 0o600))
				s, err := Open(dir)
				if err == nil {
					_, err = s.GetUint64([]byte("CurrentTerm"))
				}
				if err == nil {
					t.Errorf("%s opens as %x, having been %x", path, damaged, whole)
				}
			}
		}
		check(t, os.WriteFile(path, whole, 0o600))
	}
	check(t, s.records.DeleteRecord(run{first: 2}.name()))
	if _, err := Open(dir); err == nil {
		t.Error("the log opens with a gap")
	}
}
