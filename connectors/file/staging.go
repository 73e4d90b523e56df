package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/millrace-engine/millrace/internal/failpoint"
	"github.com/millrace-engine/millrace/messages"
)

const (
	draftName    = ".draft"
	fencedSuffix = ".fenced"
)

// staging is one generation's hidden folder inside a sink's folder. Every step that shows a file goes through that
// folder's name, and nothing but takeOver creates it, so an heir stops this generation by renaming it.
type staging struct {
	folder     string
	job        string
	sink       int
	generation uint64
}

func (s *staging) prefix() string { return fmt.Sprintf(".millrace-%s-%d-", s.job, s.sink) }

func (s *staging) folderOf(generation uint64) string {
	return filepath.Join(s.folder, s.prefix()+strconv.FormatUint(generation, 10))
}

func (s *staging) own() string   { return s.folderOf(s.generation) }
func (s *staging) draft() string { return filepath.Join(s.own(), draftName) }

// pathOf returns where a part waits to be published.
func (s *staging) pathOf(part *messages.FilePart) string {
	folder := s.folderOf(part.Generation)
	if part.Generation < s.generation {
		folder += fencedSuffix
	}
	return filepath.Join(folder, "."+ordinal(part.Epoch))
}

// takeOver fences earlier generations, publishes what they committed and removes the rest. A fenced folder's name
// does not depend on who fenced it, so after a crash at any step the next generation can do all of this again.
func (s *staging) takeOver(unpublished []*messages.FilePart) error {
	// Each generation shows itself before it looks for others, so that of two that start together one sees the other.
	if err := inOrder(s.makeFolder, func() error { return os.Mkdir(s.own(), 0o777) }); err != nil {
		return err
	}
	older, err := s.older()
	if err == nil {
		err = s.inherit(older, unpublished)
	}
	if err != nil {
		return errors.Join(err, s.leave(false))
	}
	return nil
}

// makeFolder makes the sink's folder, and syncs the parent of each folder that is new.
func (s *staging) makeFolder() error {
	var parents []string
	for path := s.folder; path != filepath.Dir(path) && !exists(path); path = filepath.Dir(path) {
		parents = append(parents, filepath.Dir(path))
	}
	err := os.MkdirAll(s.folder, 0o777)
	for i := 0; i < len(parents) && err == nil; i++ {
		err = syncFolder(parents[i])
	}
	return err
}

// older lists the earlier generations that left a folder, and fails if a later one has one.
func (s *staging) older() (generations []uint64, err error) {
	entries, err := os.ReadDir(s.folder)
	for _, entry := range entries {
		number, ours := strings.CutPrefix(entry.Name(), s.prefix())
		generation, invalid := strconv.ParseUint(strings.TrimSuffix(number, fencedSuffix), 10, 64)
		switch {
		case !ours || invalid != nil:
		case generation > s.generation:
			return nil, fmt.Errorf("%s is being written by a later start of this job (generation %d; this is %d)",
				s.folder, generation, s.generation)
		case generation < s.generation:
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
	if err := inOrder(func() error { return syncFolder(s.folder) }, func() error { return s.publish(unpublished) }); err != nil {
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

// stage turns the draft, which is already synced, into a part.
func (s *staging) stage(part *messages.FilePart) error {
	info, err := os.Stat(s.draft())
	if err != nil {
		return err
	}
	part.ModifiedSeconds = info.ModTime().Unix()
	if err := os.Rename(s.draft(), s.pathOf(part)); err != nil {
		return err
	}
	return syncFolder(s.own())
}

func (s *staging) publish(parts []*messages.FilePart) error {
	for i, part := range parts {
		if part.Replaces && i+1 < len(parts) && parts[i+1].Replaces && parts[i+1].Name == part.Name {
			continue
		}
		if err := s.show(part); err != nil {
			return err
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return syncFolder(s.folder)
}

func (s *staging) show(part *messages.FilePart) error {
	staged, published := s.pathOf(part), filepath.Join(s.folder, part.Name)
	if part.Replaces {
		if err := removeEarlier(staged); err != nil {
			return err
		}
	}
	err := os.Rename(staged, published)
	if !isAbsent(err) {
		return err
	}
	// A whole table's name is there from its first epoch on, so only its age says whether this part was published.
	if info, err := os.Stat(published); err == nil && (!part.Replaces || info.ModTime().Unix() >= part.ModifiedSeconds) {
		return nil
	}
	return fmt.Errorf("the output of epoch %d was committed, but is neither staged as %s nor published as %s. "+
		"Put the file back, or start the job afresh with an empty data directory", part.Epoch, staged, published)
}

// removeEarlier removes the parts that were staged before this one, so that none can ever take its place.
func removeEarlier(staged string) error {
	entries, err := os.ReadDir(filepath.Dir(staged))
	for _, entry := range entries {
		if err == nil && entry.Name() != draftName && entry.Name() < filepath.Base(staged) {
			err = os.Remove(filepath.Join(filepath.Dir(staged), entry.Name()))
		}
	}
	return unlessAbsent(err)
}

// leave removes the draft, and the folder too unless it holds parts that a later generation may need.
func (s *staging) leave(abort bool) error {
	if abort {
		return os.RemoveAll(s.own())
	}
	if err := unlessAbsent(os.Remove(s.draft())); err != nil {
		return err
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

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !isAbsent(err)
}
