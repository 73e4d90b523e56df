package file

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/millrace-engine/millrace/internal/localfs"
	"github.com/millrace-engine/millrace/messages"
)

const writeBackBytes = 8 << 20

// localDraft sends its bytes on to the disk as it grows, so that an epoch's sync has little left to wait for.
type localDraft struct {
	file          *os.File
	part          *messages.FilePart
	written, sent int64
	kept          bool
}

func createDraft(path string, part *messages.FilePart) (Draft, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &localDraft{file: file, part: part}, nil
}

func (d *localDraft) Write(data []byte) (int, error) {
	n, err := d.file.Write(data)
	d.written += int64(n)
	if due := d.written - d.written%writeBackBytes; due > d.sent {
		startWriteBack(d.file, d.sent, due-d.sent)
		d.sent = due
	}
	return n, err
}

func (d *localDraft) Keep() error {
	d.kept = true
	return d.file.Sync()
}

func (d *localDraft) Finish() error {
	info, err := d.file.Stat()
	if err == nil {
		d.part.ModifiedSeconds, err = info.ModTime().Unix(), d.file.Sync()
	}
	return errors.Join(err, d.file.Close())
}

func (d *localDraft) Drop() error {
	if err := d.file.Close(); err != nil || d.kept {
		return err
	}
	return unlessAbsent(os.Remove(d.file.Name()))
}

// makeFolder makes a folder, and syncs the parent of each folder that is new.
func makeFolder(folder string) error {
	var parents []string
	for path := folder; path != filepath.Dir(path) && !exists(path); path = filepath.Dir(path) {
		parents = append(parents, filepath.Dir(path))
	}
	err := os.MkdirAll(folder, 0o777)
	for i := 0; i < len(parents) && err == nil; i++ {
		err = localfs.SyncFolder(parents[i])
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !isAbsent(err)
}
