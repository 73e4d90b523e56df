package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
)

// openBadger survives the damage that makes Badger panic.
func openBadger(settings badger.Options) (_ *badger.DB, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a file cannot be read: %v", strings.TrimSpace(fmt.Sprint(cause)))
		}
	}()
	if err := checkTables(settings); err != nil {
		return nil, err
	}
	db, err := badger.Open(settings)
	if err != nil && strings.Contains(err.Error(), "file does not exist for table") && forgetFailedTables(settings) == nil {
		return badger.Open(settings)
	}
	return db, err
}

// checkTables reads the files that Badger would on goroutines of its own, where a panic ends the process. They have the
// chunks' keys, and are small.
func checkTables(settings badger.Options) error {
	file, err := os.Open(filepath.Join(settings.Dir, badger.ManifestFilename))
	if err != nil {
		return nil // Badger makes one, or says why it cannot.
	}
	defer file.Close() //nolint:errcheck // It is only read.
	manifest, _, err := badger.ReplayManifestFile(file, settings.ExternalMagicVersion, settings)
	for id := range manifest.Tables {
		data, err := os.ReadFile(table.NewFilename(id, settings.Dir))
		if errors.Is(err, fs.ErrNotExist) {
			continue // Another process may be compacting them, which Badger's lock will say.
		} else if err == nil {
			err = checkTable(data, id)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", table.IDToFilename(id), err)
		}
	}
	return err
}

func checkTable(data []byte, id uint64) (err error) {
	defer func() {
		if recover() != nil || err != nil {
			err = errDamaged
		}
	}()
	opened, err := table.OpenInMemoryTable(data, id, &table.Options{ChkMode: options.OnBlockRead})
	if err != nil {
		return err
	}
	return opened.VerifyChecksum()
}

// explainOpening goes by the text, since Badger does not wrap its causes.
func explainOpening(dir string, err error) error {
	cause, _, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n") // A stack can follow.
	for _, refusal := range []error{syscall.EACCES, syscall.EPERM, syscall.EROFS} {
		if strings.Contains(err.Error(), refusal.Error()) {
			return fmt.Errorf("the data directory must be a folder that can be written: %s: %w", dir, refusal)
		}
	}
	return fmt.Errorf("opening the snapshots in %s: %s\nIf they are damaged: %s", dir, cause, damageAdvice)
}

// faultWatcher is a logger that notes the failures which Badger reports in no other way.
type faultWatcher struct {
	failedSyncs atomic.Int64 // Of the value log.
	failedFlush chan error   // Badger tries a memtable again for ever, so whoever waits for that must give up.
}

func (w *faultWatcher) Errorf(format string, args ...any) {
	if strings.Contains(strings.ToLower(format), "sync") {
		w.failedSyncs.Add(1)
	} else if strings.Contains(format, "flushing memtable") {
		select {
		case w.failedFlush <- fmt.Errorf(strings.TrimSuffix(format, ", retrying"), args...):
		default:
		}
	}
}

func (*faultWatcher) Warningf(string, ...any) {}
func (*faultWatcher) Infof(string, ...any)    {}
func (*faultWatcher) Debugf(string, ...any)   {}
