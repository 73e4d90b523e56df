package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
)

// scan is one look at the files under a table's path.
type scan struct {
	*settings
	files   map[string]version
	matched bool            // The path led somewhere, if only to an empty folder.
	torn    bool            // A file went away as it was looked at, perhaps to a name that was not seen.
	entered map[string]bool // Folders by their real paths, so that links neither loop nor repeat files.
}

func (s localVolume) scan() (*scan, error) {
	found := &scan{settings: s.settings, files: map[string]version{}, entered: map[string]bool{}}
	info, err := os.Stat(s.dir.resolve(s.path))
	switch {
	case err == nil && !info.IsDir() && !info.Mode().IsRegular():
		err = fmt.Errorf("path '%s' is a pipe or a device, which cannot be read again after a failure; copy it to a file", s.written)
	case err == nil:
		err = found.visit(s.path)
	case isGlob(s.path):
		err = found.glob()
	case isAbsent(err):
		err = nil
	}
	return found, err
}

func isGlob(path string) bool { return strings.ContainsAny(path, "*?[{") }

func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// isAbsent reports whether an error means that a path leads nowhere.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

// unlessAbsent forgives a file for going away while it is looked at.
func unlessAbsent(err error) error {
	if isAbsent(err) {
		return nil
	}
	return err
}

func (s *scan) glob() error {
	base, pattern := doublestar.SplitPattern(filepath.ToSlash(s.path))
	options := []doublestar.GlobOption{doublestar.WithFailOnIOErrors()}
	if strings.Contains(pattern, "**") {
		options = append(options, doublestar.WithNoFollow())
	}
	matches, err := doublestar.Glob(os.DirFS(s.dir.resolve(base)), pattern, options...)
	if err != nil {
		return fmt.Errorf("path '%s': %w", s.written, err)
	}
	slices.Sort(matches)
	if _, err := s.mark(base); len(matches) > 0 && err != nil { // A link back to the base must not widen the pattern.
		return err
	}
	for _, match := range matches {
		if !s.reachesHidden(pattern, match) {
			if err := s.visit(filepath.Join(base, match)); err != nil {
				return err
			}
		}
	}
	return nil
}

// reachesHidden reports whether a match has a hidden name whose first character the pattern does not spell out.
func (s *settings) reachesHidden(pattern, match string) bool {
	for name := range strings.SplitSeq(match, "/") {
		spells := func(part string) bool {
			return strings.HasPrefix(part, name[:1]) && doublestar.MatchUnvalidated(part, name)
		}
		if name != "." && s.layout.hides(name) && !slices.ContainsFunc(strings.Split(pattern, "/"), spells) {
			return true
		}
	}
	return false
}

func (s *scan) visit(path string) error {
	info, err := os.Stat(s.dir.resolve(path))
	if err != nil {
		_, notLink := os.Readlink(s.dir.resolve(path)) // A broken link stays broken.
		s.torn = s.torn || notLink != nil
		return unlessAbsent(err)
	}
	s.matched = true
	switch {
	case info.IsDir():
		return unlessAbsent(s.enter(path))
	case !info.Mode().IsRegular():
		return nil
	case s.filter != nil:
		absolute, err := filepath.Abs(s.dir.resolve(path))
		if err != nil || !s.filter.MatchString(filepath.ToSlash(absolute)) {
			return err
		}
	}
	s.files[path] = versionOf(info)
	return nil
}

// mark notes that a folder has been entered, and reports whether that is the first time.
func (s *scan) mark(folder string) (first bool, err error) {
	target, err := filepath.Abs(s.dir.resolve(folder))
	if err == nil {
		target, err = filepath.EvalSymlinks(target)
	}
	if err != nil || s.entered[target] {
		return false, err
	}
	s.entered[target] = true
	return true, nil
}

func (s *scan) enter(folder string) error {
	if first, err := s.mark(folder); !first {
		return err
	}
	entries, err := os.ReadDir(s.dir.resolve(folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !s.layout.hides(entry.Name()) {
			if err := s.visit(filepath.Join(folder, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// addFolder adds every file directly in a folder, whether or not the table would list it.
func (s *scan) addFolder(folder string) error {
	entries, err := os.ReadDir(s.dir.resolve(folder))
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if _, listed := s.files[path]; listed || !entry.Type().IsRegular() {
			continue
		}
		info, err := entry.Info()
		if s.torn = s.torn || isAbsent(err); err == nil {
			s.files[path] = versionOf(info)
		}
	}
	return unlessAbsent(err)
}
