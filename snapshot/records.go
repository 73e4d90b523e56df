package snapshot

import "github.com/dgraph-io/badger/v4"

// RecordNames lists the records whose names start with a prefix, in order and without it.
func (s *Store) RecordNames(prefix string) (names []string, err error) {
	start := recordKey(prefix)
	err = s.db.View(func(txn *badger.Txn) error {
		keys := txn.NewIterator(badger.IteratorOptions{Prefix: start})
		defer keys.Close()
		for keys.Rewind(); keys.Valid(); keys.Next() {
			names = append(names, string(keys.Item().Key()[len(start):]))
		}
		return nil
	})
	return names, err
}

// DeleteRecord forgets a named record.
func (s *Store) DeleteRecord(name string) error {
	return s.write([][]byte{recordKey(name)}, [][]byte{nil})
}
