package snapshot

import (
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

	"github.com/millrace-engine/millrace/internal/localfs"
)

// Store is a folder of records, and of chunks in Badger. Every write is durable when it returns.
type Store struct {
	Records
	dir      string
	settings badger.Options
	db       *badger.DB

	faults   faultWatcher
	reserved atomic.Int64 // The bytes of the writes that are under way.

	// While space is reclaimed Badger refuses writes, and a read can find that its value has moved. So those share this
	// lock, and reclaiming takes it whole.
	using   sync.RWMutex
	garbage atomic.Uint64 // Bytes deleted since space was last reclaimed.
	spoilt  atomic.Bool   // Reclaiming has failed, after which Badger panics unless it is opened again.
}

// Open opens or creates a store. Only one process can have it open.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir, Records: Records(filepath.Join(dir, "records")), faults: faultWatcher{failedFlush: make(chan error)}}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the data directory must be a folder that can be written: %w", err)
	}
	if err := s.checkVersion(); err != nil {
		return nil, err
	}
	// A few large values, written once and seldom read, need none of Badger's caches and little of its tree. Its
	// compactors would wake forty times a second, so reclaim does their work, and no write may wait for them.
	s.settings = badger.DefaultOptions(dir).WithLogger(&s.faults).WithSyncWrites(true).
		WithMemTableSize(memtableBytes).WithNumMemtables(2).WithValueThreshold(4 << 10).WithValueLogFileSize(valueLogBytes).
		WithCompression(options.None).WithBlockCacheSize(0).WithDetectConflicts(false).
		WithNumCompactors(0).WithNumLevelZeroTablesStall(math.MaxInt32).
		WithMetricsEnabled(false).WithVerifyValueChecksum(true).WithChecksumVerificationMode(options.OnBlockRead)
	if err := s.open(); err != nil {
		return nil, err
	}
	if _, err := OpenRecords(string(s.Records)); err != nil {
		return nil, errors.Join(explainOpening(dir, err), s.db.Close())
	}
	s.garbage.Store(valueLogBytes) // An earlier process may have left some.
	return s, nil
}

const memtableBytes, valueLogBytes = 8 << 20, 64 << 20

func (s *Store) open() (err error) {
	if err := s.checkRoom(0); err != nil {
		return err
	}
	// A kill can leave a memtable or a value log empty. Badger refuses such a file, but fills it in as it does so.
	for range 4 {
		var db *badger.DB
		if db, err = openBadger(s.settings); err == nil {
			s.db = db
			return nil
		} else if !strings.Contains(err.Error(), "Create a new file") {
			break
		}
	}
	if strings.Contains(err.Error(), "Another process is using") {
		return fmt.Errorf("%s is in use by another process; stop that one, or use another data directory", s.dir)
	}
	return explainOpening(s.dir, err)
}

// use runs a task that reads or writes Badger.
func (s *Store) use(task func() error) error {
	for s.using.RLock(); s.spoilt.Load(); s.using.RLock() {
		s.using.RUnlock()
		if err := s.useAlone(func() error { return nil }); err != nil {
			return err
		}
	}
	defer s.using.RUnlock()
	return task()
}

// useAlone runs a task while no other does. If that fails, Badger is opened again before the next.
func (s *Store) useAlone(task func() error) (err error) {
	s.using.Lock()
	defer s.using.Unlock()
	defer func() { s.spoilt.Store(err != nil) }()
	if s.spoilt.Load() {
		if err := s.Close(); err != nil {
			return err
		} else if err := s.open(); err != nil {
			return err
		}
	}
	return task()
}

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
	s.spoilt.Store(false) // So that nothing opens it again.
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

// write sets each key to its value, or deletes it if that is nil. It is not atomic. Its caller is using the store.
func (s *Store) write(keys, values [][]byte) error {
	var bytes uint64
	for _, value := range values {
		bytes += uint64(len(value))
	}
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
	return localfs.SyncFolder(s.dir) // Badger does not make its new log files durable.
}

func setOrDelete(txn *badger.Txn, key, value []byte) error {
	if value == nil {
		return txn.Delete(key)
	}
	return txn.Set(key, value)
}

func (s *Store) view(look func(*badger.Txn) error) error {
	return s.use(func() error { return s.db.View(look) })
}

// read appends a key's value to dst. A key that is absent adds nothing.
func (s *Store) read(dst, key []byte) (_ []byte, found bool, _ error) {
	err := s.view(func(txn *badger.Txn) error {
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
