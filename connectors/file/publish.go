package file

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/millrace-engine/millrace/internal/localfs"
	"github.com/millrace-engine/millrace/messages"
)

func (s *staging) Publish(parts []*messages.FilePart) error {
	changed := map[string]bool{}
	syncChanged := func() (err error) {
		for folder := range changed {
			err = errors.Join(err, localfs.SyncFolder(folder))
		}
		clear(changed)
		return err
	}
	for i, part := range parts {
		if part.Replaces && i+1 < len(parts) && parts[i+1].Replaces && parts[i+1].Name == part.Name {
			continue
		}
		if part.Marker && i > 0 && !parts[i-1].Marker {
			if err := syncChanged(); err != nil {
				return err
			}
		}
		published := filepath.Join(s.folder, filepath.FromSlash(part.Name))
		if err := s.show(part, published); err != nil {
			return s.explain(err)
		}
		changed[filepath.Dir(published)] = true
	}
	return syncChanged()
}

func (s *staging) show(part *messages.FilePart, published string) error {
	staged, err := s.pathOf(part), makeFolder(filepath.Dir(published))
	switch scratch := filepath.Join(s.own(), scratchName); {
	case err != nil, part.KeptBytes > 0 && exists(published):
		return err
	case part.Marker:
		return inOrder(func() error { return os.WriteFile(scratch, nil, 0o666) }, func() error { return os.Rename(scratch, published) })
	case part.KeptBytes > 0:
		// A writer that was only paused still has the file open, and could add to it under any name.
		if err = copyStart(scratch, staged, part.KeptBytes); err == nil {
			err = os.Rename(scratch, published)
		}
	case part.Replaces:
		err = inOrder(func() error { return removeEarlier(staged) }, func() error { return os.Rename(staged, published) })
	default:
		err = os.Rename(staged, published)
	}
	if !isAbsent(err) && !errors.Is(err, io.EOF) {
		return err
	}
	// A whole table's name is there from its first epoch on, so only its age says whether this part was published.
	if info, err := os.Stat(published); err == nil && (!part.Replaces || info.ModTime().Unix() >= part.ModifiedSeconds) {
		return nil
	}
	return Lost(staged, published)
}

// copyStart makes a durable copy of a file's first bytes. It returns io.EOF if the file is shorter.
func copyStart(to, from string, length int64) error {
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer closeReadOnly(original)
	copied, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.CopyN(copied, original, length)
	if err = errors.Join(err, copied.Sync(), copied.Close()); err != nil {
		return errors.Join(err, os.Remove(to))
	}
	return nil
}

// removeEarlier removes the parts that were staged before this one, so that none can ever take its place.
func removeEarlier(staged string) error {
	entries, err := os.ReadDir(filepath.Dir(staged))
	for _, entry := range entries {
		if err == nil && entry.Name() < filepath.Base(staged) { // Other names have letters, which come after digits.
			err = os.Remove(filepath.Join(filepath.Dir(staged), entry.Name()))
		}
	}
	return unlessAbsent(err)
}
