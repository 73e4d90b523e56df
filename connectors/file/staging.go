package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/millrace-engine/millrace/internal/failpoint"
	"github.com/millrace-engine/millrace/internal/localfs"
	"github.com/millrace-engine/millrace/messages"
)

const (
	stagingPrefix = ".millrace-"
	fencedSuffix  = ".fenced"
	scratchName   = ".scratch"
)

// staging is the local [Staging]: one generation's hidden folder inside a sink's folder. Every step that shows a file
// goes through that folder's name, and nothing but TakeOver creates it, so an heir stops this generation by renaming it.
type staging struct {
	Author
	folder    string
	transient bool
	lease     *flock.Flock // Held by a transient job.
	unsynced  bool         // The hidden folder has new names.
}

func (s *staging) prefix() string { return fmt.Sprintf("%s%s-%d-", stagingPrefix, s.Job, s.Sink) }

func (s *staging) folderOf(generation uint64) string {
	return filepath.Join(s.folder, s.prefix()+strconv.FormatUint(generation, 10))
}

func (s *staging) own() string { return s.folderOf(s.Generation) }

// pathOf returns where a part waits to be published.
func (s *staging) pathOf(part *messages.FilePart) string {
	folder := s.folderOf(part.Generation)
	if part.Generation < s.Generation {
		folder += fencedSuffix
	}
	return filepath.Join(folder, "."+ordinal(part.Number))
}

// TakeOver can be done again by the next generation after a crash at any step, since a fenced folder's name does not
// depend on who fenced it.
func (s *staging) TakeOver(unpublished []*messages.FilePart) error {
	// Each generation shows itself before it looks for others, so that of two that start together one sees the other.
	if err := inOrder(func() error { return makeFolder(s.folder) }, func() error { return os.Mkdir(s.own(), 0o777) }); err != nil {
		return err
	}
	s.removeAbandoned()
	if s.transient {
		s.takeLease()
	}
	older, err := s.older()
	if err == nil {
		err = s.inherit(older, unpublished)
	}
	if err != nil {
		return errors.Join(err, s.Leave(false))
	}
	return nil
}

// older lists the earlier generations that left a folder, and fails if a later one has one.
func (s *staging) older() (generations []uint64, err error) {
	entries, err := os.ReadDir(s.folder)
	for _, entry := range entries {
		number, ours := strings.CutPrefix(entry.Name(), s.prefix())
		generation, invalid := strconv.ParseUint(strings.TrimSuffix(number, fencedSuffix), 10, 64)
		switch {
		case !ours || invalid != nil:
		case generation > s.Generation:
			return nil, s.Superseded(s.folder, generation)
		case generation < s.Generation:
			generations = append(generations, generation)
		}
	}
	return generations, err
}

func (s *staging) inherit(older []uint64, unpublished []*messages.FilePart) error {
	for _, generation := range older {
		if err := unlessAbsent(os.Rename(s.folderOf(generation), s.folderOf(generation)+fencedSuffix)); err != nil {
			return err
		}
	}
	failpoint.Reach("after-fence")
	if err := inOrder(func() error { return localfs.SyncFolder(s.folder) }, func() error { return s.Publish(unpublished) }); err != nil {
		return err
	}
	failpoint.Reach("after-inherit")
	for _, generation := range older {
		if err := os.RemoveAll(s.folderOf(generation) + fencedSuffix); err != nil {
			return err
		}
	}
	return nil
}

func (s *staging) Create(part *messages.FilePart) (Draft, error) {
	s.unsynced = true
	draft, err := createDraft(s.pathOf(part), part)
	return draft, s.explain(err)
}

func (s *staging) Sync() error {
	if !s.unsynced {
		return nil
	}
	s.unsynced = false
	return s.explain(localfs.SyncFolder(s.own()))
}

func (s *staging) Leave(abort bool) error {
	if s.lease != nil {
		closeReadOnly(s.lease)
	}
	if abort {
		return os.RemoveAll(s.own())
	}
	if parts, err := os.ReadDir(s.own()); err != nil || len(parts) > 0 {
		return unlessAbsent(err)
	}
	return unlessAbsent(os.Remove(s.own()))
}

// explain replaces an error that comes of having been fenced.
func (s *staging) explain(err error) error {
	if err != nil && !exists(s.own()) {
		return s.fenced()
	}
	return err
}

func (s *staging) fenced() error {
	return fmt.Errorf("the staging folder %s is gone: a later start of this job has taken over, or it was deleted", s.own())
}
