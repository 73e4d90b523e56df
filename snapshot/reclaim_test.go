package snapshot

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// A store's first deletion reclaims space. A folder with the name of a file that that makes keeps it from being made.
func TestAFailureToReclaimSpaceLosesNothing(t *testing.T) {
	for name, file := range map[string]string{"flush": "000001.sst", "memtable": "00002.mem", "compaction": "000002.sst"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			store := open(t, dir)
			job, other, item := store.Chunks("job"), store.Chunks("other"), bytes.Repeat([]byte("x"), 1<<16)
			kept := putItem(t, other, 1, item)
			putItem(t, job, 1, item)
			committed := putItem(t, job, 2, []byte("small"))
			check(t, os.Mkdir(filepath.Join(dir, file), 0o700))
			if err := job.Keep(committed); (err == nil) != (name == "compaction") {
				t.Errorf("reclaiming gave %v", err)
			}
			check(t, os.Remove(filepath.Join(dir, file)))

			_, err := Items(t.Context(), job, committed.Parts)
			check(t, err)
			store.garbage.Store(valueLogBytes)
			check(t, job.Keep(putItem(t, job, 3, item)))
			check(t, store.Close())
			_, err = Items(t.Context(), open(t, dir).Chunks("other"), kept.Parts)
			check(t, err)
		})
	}
}

func TestReclaimingSpaceMovesNoValueThatIsBeingRead(t *testing.T) {
	store, key, value := open(t, t.TempDir()), []byte(chunkPrefix+"read"), bytes.Repeat([]byte("x"), 1<<16)
	check(t, store.write([][]byte{key}, [][]byte{value}))
	for range valueLogBytes/pieceBytes + 2 { // Each makes garbage of the one before, until the log's first file is full.
		check(t, store.write([][]byte{[]byte(chunkPrefix + "rewritten")}, [][]byte{make([]byte, pieceBytes)}))
	}
	reclaimed := make(chan struct{})
	check(t, store.view(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		check(t, err)
		go func() {
			defer close(reclaimed)
			if err := store.reclaim(valueLogBytes, 0); err != nil {
				t.Error(err)
			}
		}()
		select {
		case <-reclaimed:
		case <-time.After(300 * time.Millisecond): // It is waiting, as it should.
		}
		got, err := item.ValueCopy(nil)
		if !bytes.Equal(got, value) {
			t.Errorf("read %d bytes of %d", len(got), len(value))
		}
		return err
	}))
	<-reclaimed
}
