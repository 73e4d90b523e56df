package snapshot

import (
	"slices"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/messages"
)

// life commits epochs five seconds apart, each with one chunk.
type life struct {
	record   messages.JobRecord
	revision uint32
	assured  int
}

func (l *life) commit(epochs int, bytes uint64, changing bool) {
	for range epochs {
		epoch := l.record.Committed.GetEpoch() + 1
		ref := &messages.ChunkRef{Epoch: epoch, Size: bytes}
		if changing {
			ref.Checksum = epoch
		}
		next := &messages.Manifest{Epoch: epoch, Revision: l.revision, TakenAtMillis: int64(epoch) * 5000,
			Parts: []*messages.Part{{Sections: []*messages.Section{{Chunks: []*messages.ChunkRef{ref}}}}}}
		l.record.History, l.record.Committed = Retain(&l.record, next, l.assured), next
	}
}

func (l *life) epochs() (numbers []uint64) {
	for _, retained := range Epochs(&l.record) {
		numbers = append(numbers, retained.Manifest.Epoch)
	}
	return numbers
}

func TestHistoryThinsOutWithAge(t *testing.T) {
	var l life
	const perHour = int(time.Hour / (5 * time.Second))
	l.commit(30*perHour, 1000, true)
	kept, now := l.epochs(), uint64(30*perHour)
	if len(kept) > 56 || kept[len(kept)-recentEpochs] != now-recentEpochs+1 {
		t.Errorf("kept %v, want the latest ten and a few dozen more", kept)
	}
	for _, age := range []uint64{12, 60, 360, 3600, 16000} {
		if !slices.ContainsFunc(kept, func(epoch uint64) bool { return now-epoch >= age && now-epoch <= 2*age }) {
			t.Errorf("none of %v is about %d epochs old", kept, age)
		}
	}
	if oldest := now - kept[0]; oldest > uint64(25*perHour) {
		t.Errorf("kept an epoch that is %d old", oldest)
	}
}

func TestLargeStateKeepsFewEpochsButTheLastBeforeAnUpdate(t *testing.T) {
	var l life
	l.commit(20, 1<<30, true)
	if kept := l.epochs(); !slices.Equal(kept, []uint64{19, 20}) {
		t.Errorf("kept %v", kept)
	}
	l.revision++
	l.commit(1000, 1<<30, true)
	if kept := l.epochs(); !slices.Equal(kept, []uint64{20, 1020}) {
		t.Errorf("kept %v", kept)
	}
	l.assured = 4
	l.commit(10, 1<<30, true)
	if kept := l.epochs(); !slices.Equal(kept, []uint64{20, 1027, 1028, 1029, 1030}) {
		t.Errorf("kept %v", kept)
	}
}

func TestIdleEpochsPushOutNothing(t *testing.T) {
	var l life
	l.commit(3, 1000, true)
	l.commit(5000, 1000, false)
	if kept := l.epochs(); !slices.Equal(kept, []uint64{1, 2, 3, 4, 5003}) || l.record.History[3].LastEpoch != 5002 {
		t.Errorf("kept %v, the last standing for those up to %d", kept, l.record.History[3].LastEpoch)
	}
}
