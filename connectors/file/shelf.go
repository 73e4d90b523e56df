package file

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/millrace-engine/millrace/internal/localfs"
)

func (s *staging) shown(name string) string { return filepath.Join(s.folder, filepath.FromSlash(name)) }

// Revoke renames each folder before it removes it, so that its writer can add nothing more.
func (s *staging) Revoke(after uint64, _ string) error {
	entries, err := os.ReadDir(s.folder)
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), fencedSuffix)
		generation, invalid := strconv.ParseUint(name[strings.LastIndexByte(name, '-')+1:], 10, 64)
		if !strings.HasPrefix(name, stagingPrefix+s.Job+"-") || invalid != nil || generation <= after || generation >= s.Generation {
			continue
		}
		fenced := s.shown(name + fencedSuffix)
		err = errors.Join(err, unlessAbsent(os.Rename(s.shown(name), fenced)), os.RemoveAll(fenced))
	}
	return err
}

func (s *staging) Sizes(start string) (map[string]int64, error) {
	sizes, root := map[string]int64{}, path.Dir(start+"x")
	return sizes, fs.WalkDir(os.DirFS(s.folder), root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == root:
			return unlessAbsent(err)
		case entry.IsDir() && (start != "" || !isPartition(entry.Name())):
			return fs.SkipDir
		case entry.IsDir() || !strings.HasPrefix(name, start):
			return nil
		}
		info, err := entry.Info()
		if err == nil {
			sizes[name] = info.Size()
		}
		return unlessAbsent(err)
	})
}

func (s *staging) Copy(from, to string, length int64) error {
	scratch, folder := filepath.Join(s.own(), scratchName), filepath.Dir(s.shown(to))
	return inOrder(func() error { return makeFolder(folder) }, func() error { return copyStart(scratch, s.shown(from), length) },
		func() error { return os.Rename(scratch, s.shown(to)) }, func() error { return localfs.SyncFolder(folder) })
}

// Move also removes the partitions that it leaves empty.
func (s *staging) Move(sizes map[string]int64, folder string) (err error) {
	changed := map[string]bool{}
	for name := range sizes {
		to := s.shown(folder + name)
		if err := inOrder(func() error { return makeFolder(filepath.Dir(to)) }, func() error { return os.Rename(s.shown(name), to) }); err != nil {
			return err
		}
		changed[path.Dir(name)] = true
	}
	for partition := range changed {
		err = errors.Join(err, localfs.SyncFolder(s.shown(folder+partition)), unlessAbsent(localfs.SyncFolder(s.shown(partition))))
		for partition != "." && os.Remove(s.shown(partition)) == nil {
			partition = path.Dir(partition)
		}
	}
	return err
}
