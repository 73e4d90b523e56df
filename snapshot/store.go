package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"
	"google.golang.org/protobuf/types/known/emptypb"
)

// Store is a folder of records, and of chunks in Badger. Every write is durable when it returns.
type Store struct {
	Records
	dir string
	db  *badger.DB

	faults   faultWatcher
	reserved atomic.Int64 // The bytes of the writes that are under way.

	// Badger refuses writes while it is made to compact, so those share this lock and reclaiming takes it whole.
	writing sync.RWMutex
	garbage uint64 // Bytes deleted since space was last reclaimed.
}

// Open opens or creates a store. Only one process can have it open.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir, Records: Records(filepath.Join(dir, "records")), faults: faultWatcher{failedFlush: make(chan error)}}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the data directory must be a folder that can be written: %w", err)
	}
	if err := cmp.Or(s.checkVersion(), s.checkRoom(0)); err != nil {
		return nil, err
	}
	// A few large values, written once and seldom read, need none of Badger's caches and little of its tree. Its
	// compactors would wake forty times a second, so reclaim does their work, and no write may wait for them.
	settings := badger.DefaultOptions(dir).WithLogger(&s.faults).WithSyncWrites(true).
		WithMemTableSize(memtableBytes).WithNumMemtables(2).WithValueThreshold(4 << 10).WithValueLogFileSize(valueLogBytes).
		WithCompression(options.None).WithBlockCacheSize(0).WithDetectConflicts(false).
		WithNumCompactors(0).WithNumLevelZeroTablesStall(math.MaxInt32).
		WithMetricsEnabled(false).WithVerifyValueChecksum(true).WithChecksumVerificationMode(options.OnBlockRead)
	var err error
	// A kill can leave a memtable or a value log empty. Badger refuses such a file, but fills it in as it does so.
	for range 4 {
		if s.db, err = openBadger(settings); err == nil || !strings.Contains(err.Error(), "Create a new file") {
			break
		}
	}
	if err != nil && strings.Contains(err.Error(), "Another process is using") {
		return nil, fmt.Errorf("%s is in use by another process; stop that one, or use another data directory", dir)
	}
	if err != nil {
		return nil, explainOpening(dir, err)
	}
	if _, err := OpenRecords(string(s.Records)); err != nil {
		return nil, errors.Join(explainOpening(dir, err), s.db.Close())
	}
	s.garbage = valueLogBytes // An earlier process may have left some.
	return s, nil
}

const memtableBytes, valueLogBytes = 8 << 20, 64 << 20

// checkVersion comes before Badger, which would change the files of a later release.
func (s *Store) checkVersion() error {
	names, _ := s.RecordNames("")
	if len(names) == 0 {
		return nil
	}
	return s.LoadRecord(names[0], new(emptypb.Empty))
}

// Close closes the store. That writes to it, so on a disk that is full or failing it stays open, with nothing lost.
func (s *Store) Close() error {
	if usage, err := disk.Usage(s.dir); err == nil && usage.Free < memtableBytes {
		return fmt.Errorf("the disk that holds %s is full", s.dir)
	}
	closed := make(chan error, 1)
	go func() { closed <- s.db.Close() }()
	select {
	case err := <-closed:
		return err
	case err := <-s.faults.failedFlush:
		return fmt.Errorf("closing the snapshots in %s: %w", s.dir, err)
	}
}

// checkRoom comes before every write, because Badger maps its files and a full disk would kill the process.
func (s *Store) checkRoom(bytes uint64) error {
	const margin = 32 << 20
	usage, err := disk.Usage(s.dir)
	if err == nil && usage.Free < bytes+margin {
		return fmt.Errorf("the disk that holds %s has %s free, and snapshots need %s; free some space and run the job again",
			s.dir, humanize.IBytes(usage.Free), humanize.IBytes(bytes+margin))
	}
	return err
}

// write sets each key to its value, or deletes it if that is nil. It is not atomic.
func (s *Store) write(keys, values [][]byte) error {
	var bytes uint64
	for _, value := range values {
		bytes += uint64(len(value))
	}
	s.writing.RLock()
	defer s.writing.RUnlock()
	defer s.reserved.Add(-int64(bytes))
	if err := s.checkRoom(uint64(s.reserved.Add(int64(bytes)))); err != nil {
		return err
	}
	failedSyncs := s.faults.failedSyncs.Load()
	for len(keys) > 0 {
		err := s.db.Update(func(txn *badger.Txn) error {
			// A transaction is one sync, but must fit in a part of the memtable and in one file of the value log.
			const maxEntries, maxBytes = 200, valueLogBytes / 2
			for entries, bytes := 0, 0; len(keys) > 0 && entries < maxEntries && bytes < maxBytes; entries++ {
				if err := setOrDelete(txn, keys[0], values[0]); err != nil {
					return err
				}
				bytes, keys, values = bytes+len(values[0]), keys[1:], values[1:]
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("writing a snapshot to %s: %w", s.dir, err)
		}
	}
	if s.faults.failedSyncs.Load() != failedSyncs {
		return fmt.Errorf("writing a snapshot to %s: the disk failed to sync it", s.dir)
	}
	return syncDir(s.dir) // Badger does not make its new log files durable.
}

func setOrDelete(txn *badger.Txn, key, value []byte) error {
	if value == nil {
		return txn.Delete(key)
	}
	return txn.Set(key, value)
}

// read appends a key's value to dst. A key that is absent adds nothing.
func (s *Store) read(dst, key []byte) (_ []byte, found bool, _ error) {
	err := s.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if err != nil {
			return err
		}
		return item.Value(func(value []byte) error {
			dst = append(dst, value...)
			return nil
		})
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return dst, false, nil
	}
	return dst, true, err
}
