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
	return badger.Open(settings)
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

// syncWatcher is a logger that counts the syncs of the value log that fail, which Badger reports in no other way.
type syncWatcher struct{ atomic.Int64 }

func (w *syncWatcher) Errorf(format string, _ ...any) {
	if strings.Contains(strings.ToLower(format), "sync") {
		w.Add(1)
	}
}

func (*syncWatcher) Warningf(string, ...any) {}
func (*syncWatcher) Infof(string, ...any)    {}
func (*syncWatcher) Debugf(string, ...any)   {}
