// Package localfs owns the steps on a local disk that Windows takes differently: syncing a folder, and making a file
// that no crash leaves behind.
package localfs

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// SyncFolder makes the changes to a folder's names durable.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // Folders cannot be synced there, and need not be.
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Scratch makes a file in a folder, which the system frees when it is closed or the process ends.
func Scratch(folder, prefix string) (*os.File, error) {
	const create, deleteOnClose = os.O_RDWR | os.O_CREATE | os.O_EXCL, 0x04000000 // Windows' FILE_FLAG_DELETE_ON_CLOSE.
	path := filepath.Join(folder, prefix+rand.Text())
	if runtime.GOOS == "windows" {
		return os.OpenFile(path, create|deleteOnClose, 0o600)
	}
	file, err := os.OpenFile(path, create, 0o600)
	if err != nil {
		return nil, err
	} else if err = os.Remove(path); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
