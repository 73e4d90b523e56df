package snapshot

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// FormatVersion is the version of everything that a store holds.
const FormatVersion = 1

// Store is a folder of chunks and small records, in Badger. Every write is durable when it returns.
type Store struct {
	dir string
	db  *badger.DB

	// Badger refuses writes while it is made to compact, so those share this lock and reclaiming takes it whole.
	writing sync.RWMutex
	garbage uint64 // Bytes deleted since space was last reclaimed.
}

// Open opens or creates a store. Only one process can have it open.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the data directory must be a folder that can be written: %w", err)
	}
	if err := s.checkRoom(0); err != nil {
		return nil, err
	}
	// A few large values, written once and seldom read, need none of Badger's caches and little of its tree.
	settings := badger.DefaultOptions(dir).WithLogger(nil).WithSyncWrites(true).
		WithMemTableSize(8 << 20).WithNumMemtables(2).WithValueThreshold(4 << 10).WithValueLogFileSize(valueLogBytes).
		WithCompression(options.None).WithBlockCacheSize(0).WithNumCompactors(2).WithDetectConflicts(false).
		WithMetricsEnabled(false).WithVerifyValueChecksum(true).WithChecksumVerificationMode(options.OnBlockRead)
	var err error
	// A kill can leave a memtable or a value log empty. Badger refuses such a file, but fills it in as it does so.
	for range 4 {
		if s.db, err = badger.Open(settings); err == nil || !strings.Contains(err.Error(), "Create a new file") {
			break
		}
	}
	if err != nil && strings.Contains(err.Error(), "Another process is using") {
		return nil, fmt.Errorf("%s is in use by another process; stop that one, or use another data directory", dir)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the snapshots in %s: %w", dir, err)
	}
	s.garbage = valueLogBytes // An earlier process may have left some.
	return s, nil
}

const valueLogBytes = 64 << 20

// Close closes the store.
func (s *Store) Close() error { return s.db.Close() }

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
	if err := s.checkRoom(bytes); err != nil {
		return err
	}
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
	return s.syncDir()
}

func setOrDelete(txn *badger.Txn, key, value []byte) error {
	if value == nil {
		return txn.Delete(key)
	}
	return txn.Set(key, value)
}

// syncDir makes new log files durable, which Badger does not.
func (s *Store) syncDir() error {
	if runtime.GOOS == "windows" {
		return nil // Folders cannot be synced there, and need not be.
	}
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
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

func recordKey(name string) []byte { return []byte("record/" + name) }

// SaveRecord replaces a named record, atomically.
func (s *Store) SaveRecord(name string, record proto.Message) error {
	data, err := Seal(record)
	if err != nil {
		return err
	}
	return s.write([][]byte{recordKey(name)}, [][]byte{data})
}

// LoadRecord reads a named record, or leaves it as it is if there is none.
func (s *Store) LoadRecord(name string, record proto.Message) error {
	data, found, err := s.read(nil, recordKey(name))
	if err == nil && found {
		err = Unseal(data, record)
	}
	if err != nil {
		return fmt.Errorf("reading the snapshots in %s: %w", s.dir, err)
	}
	return nil
}

// Seal encodes a record with the format's version and a checksum.
func Seal(record proto.Message) ([]byte, error) {
	data, err := proto.Marshal(record)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(&messages.Sealed{FormatVersion: FormatVersion, Record: data, Checksum: xxh3.Hash(data)})
}

// Unseal decodes what Seal gave.
func Unseal(data []byte, record proto.Message) error {
	var sealed messages.Sealed
	switch err := proto.Unmarshal(data, &sealed); {
	case err != nil || sealed.FormatVersion == 0 || sealed.Checksum != xxh3.Hash(sealed.Record):
		return errors.New("a record is damaged: it does not match its checksum")
	case sealed.FormatVersion > FormatVersion:
		return fmt.Errorf("they have format version %d, and this release reads up to %d; use a newer Millrace", sealed.FormatVersion, FormatVersion)
	}
	return proto.Unmarshal(sealed.Record, record)
}
