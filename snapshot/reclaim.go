package snapshot

import (
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"
)

// reclaim gives deleted bytes back to the file system, once there is a log file's worth.
func (s *Store) reclaim(bytes uint64, keys int) error {
	const keyCost = 4 << 10 // So that deleted keys, which slow every scan, are also swept out in time.
	if s.garbage.Add(bytes+uint64(keys)*keyCost) < valueLogBytes {
		return nil
	}
	s.garbage.Store(0)
	return s.useAlone(func() error {
		err := s.compact()
		for err == nil {
			err = s.db.RunValueLogGC(0.5)
		}
		if errors.Is(err, badger.ErrNoRewrite) {
			return nil
		}
		return fmt.Errorf("reclaiming space in %s: %w", s.dir, err)
	})
}

// compact is how Badger learns of garbage. Dropping a prefix that has a key is the one way to make it write out its
// memtable first.
func (s *Store) compact() error {
	marker := []byte("compact")
	if err := s.db.Update(func(txn *badger.Txn) error { return txn.Set(marker, nil) }); err != nil {
		return err
	}
	return s.db.View(func(txn *badger.Txn) error {
		before := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(chunkPrefix)})
		defer before.Close()
		if err := s.db.DropPrefix(marker); err != nil {
			return err
		}
		return errors.Join(s.db.Flatten(1), s.putBackLost(txn, before))
	})
}

// putBackLost makes up for a compaction that could not write a table: Badger says nothing, and drops the table's keys.
// An iterator that was opened before still has them.
func (s *Store) putBackLost(txn *badger.Txn, before *badger.Iterator) error {
	for before.Rewind(); before.Valid(); before.Next() {
		item := before.Item()
		_, err := txn.Get(item.Key())
		if errors.Is(err, badger.ErrKeyNotFound) {
			var value []byte
			if value, err = item.ValueCopy(nil); err == nil {
				err = s.write([][]byte{item.KeyCopy(nil)}, [][]byte{value})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
