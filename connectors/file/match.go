package file

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace-engine/millrace/messages"
)

// errChanged says that a file is not what it was a moment ago. A poll finds out what became of it.
var errChanged = errors.New("the file was moved or changed while it was being read; run the job again")

const startAfresh = "Put it back as it was, or start the job afresh with an empty data directory"

// entry is a file at a path.
type entry struct {
	path string
	version
}

// matcher works out, for one poll, what became of the file of each known split.
type matcher struct {
	*reader
	listed  map[string]version // The table's files.
	taken   map[string]bool    // The paths that belong to known splits.
	changed []*split           // Those whose files are not as they were last seen. They are locked.
	homes   map[*split]entry   // Where their files are. A changed split with no home is gone, unless files are shifting.

	byIdentity map[uint64][]entry // Where a renamed file may be. Made when first needed.
	shifting   bool               // Files moved during the two scans, so one that neither saw may not be lost.
}

// match goes from the strongest evidence to the weakest, so that no split takes a file that is more surely another's.
func (m *matcher) match() error {
	for _, s := range m.splits {
		s.mu.Lock()
		if now, err := m.occupant(s); err == nil && now.version == s.seen && !m.taken[now.path] {
			m.taken[now.path] = true
			s.mu.Unlock()
		} else {
			m.changed = append(m.changed, s)
		}
	}
	for _, step := range []func(*split) error{m.findInPlace, m.findRenamed, m.findCopy, m.checkLoss} {
		for _, s := range m.changed {
			if _, found := m.homes[s]; found {
				continue
			}
			if err := unlessAbsent(step(s)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *matcher) unlock() {
	for _, s := range m.changed {
		s.mu.Unlock()
	}
}

// occupant returns the file at a split's path. That path can be outside the table, where a rotated log is followed.
func (m *matcher) occupant(s *split) (entry, error) {
	if v, found := m.listed[s.at.Path]; found {
		return entry{s.at.Path, v}, nil
	}
	if !s.started() {
		return entry{}, os.ErrNotExist
	}
	now, err := m.volume.stat(s.at.Path)
	return entry{s.at.Path, now}, err
}

func (m *matcher) findInPlace(s *split) error {
	now, err := m.occupant(s)
	if err != nil || now.identity != s.identity {
		return err
	}
	return m.offer(s, now)
}

func (m *matcher) findRenamed(s *split) error {
	if !s.started() || m.bucket != nil {
		return nil // Under its new name it is simply a new file.
	}
	if err := m.indexIdentities(); err != nil {
		return err
	}
	for _, candidate := range m.byIdentity[s.identity] {
		another, err := m.isAnother(s, candidate)
		if err == nil && !another {
			err = m.offer(s, candidate)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isAnother reports whether a file is not the split's own, though a delete may have handed it the same identity.
func (m *matcher) isAnother(s *split, candidate entry) (bool, error) {
	if candidate.identity != s.identity || candidate.version == versionAt(s.at) {
		return candidate.identity != s.identity, nil
	}
	file, err := m.open(candidate)
	if err != nil {
		return false, err
	}
	defer closeReadOnly(file)
	if born := file.bornNanos(); born != 0 && s.at.BornNanos != 0 {
		return born != s.at.BornNanos, nil
	}
	// With no birth times, a file under a new name that was written later and is no longer is taken for a new one.
	return candidate.path != s.at.Path && s.at.Finished && candidate.size == s.at.Size, nil
}

// indexIdentities scans again, since one scan can miss a file that is renamed while it runs.
func (m *matcher) indexIdentities() error {
	if m.byIdentity != nil {
		return nil
	}
	again, err := m.volume.scan()
	if err != nil {
		return err
	}
	folders := map[string]bool{}
	for _, s := range m.changed {
		folders[filepath.Dir(s.at.Path)] = true
	}
	for folder := range folders {
		if err := again.addFolder(folder); err != nil {
			return err
		}
	}
	m.shifting = m.shifting || again.torn
	for path, v := range m.listed {
		m.shifting = m.shifting || again.files[path].identity != v.identity
	}
	m.byIdentity = map[uint64][]entry{}
	for _, path := range slices.Sorted(maps.Keys(again.files)) {
		v := again.files[path]
		m.byIdentity[v.identity] = append(m.byIdentity[v.identity], entry{path, v})
	}
	return nil
}

// findCopy accepts another file under the same name, if it starts with what was read.
func (m *matcher) findCopy(s *split) error {
	now, err := m.occupant(s)
	if err != nil || !s.started() {
		return err
	}
	return m.offer(s, now)
}

// offer gives a file to a split if both are free and the file starts with what the split has read.
func (m *matcher) offer(s *split, candidate entry) error {
	_, settled := m.homes[s]
	resized := m.whole != nil && s.started() && candidate.size != s.at.Read.Length
	if settled || resized || m.taken[candidate.path] {
		return nil
	}
	same, err := m.holds(candidate, s.at.Read)
	if same {
		m.homes[s], m.taken[candidate.path] = candidate, true
	}
	return err
}

func (m *matcher) holds(candidate entry, want *messages.FileFingerprint) (bool, error) {
	if want == nil {
		return true, nil
	}
	file, err := m.open(candidate)
	if err != nil {
		return false, err
	}
	defer closeReadOnly(file)
	return startsWith(file, want)
}

// open opens the file that a scan saw, and no other that has taken its path since.
func (m *matcher) open(candidate entry) (handle, error) {
	file, err := m.volume.open(candidate.path)
	if err != nil {
		return nil, err
	}
	now, err := file.version()
	if err == nil && now.identity != candidate.identity {
		err = fmt.Errorf("%s: %w", candidate.path, errChanged)
	}
	if err != nil {
		closeReadOnly(file)
		return nil, err
	}
	return file, nil
}

// checkLoss decides whether the job can go on without a split's file.
func (m *matcher) checkLoss(s *split) error {
	now, err := m.occupant(s)
	vacated := isAbsent(err) || m.taken[s.at.Path]
	switch {
	case !s.started(), m.shifting && m.follows():
		return nil
	case m.shifting:
		return fmt.Errorf("%s: %w", s.place(), errChanged)
	case vacated && s.at.Finished:
		return nil
	case vacated:
		return fmt.Errorf("%s: the file was deleted or moved away before it was read to its end. %s", s.place(), startAfresh)
	case err != nil:
		return err
	}
	another, err := m.isAnother(s, now)
	if err != nil {
		return err
	}
	if m.Endless() && s.at.Finished && another {
		// Another file with another first record is the log's successor. With the same one, it is an edited copy.
		if edited, err := m.holds(now, s.at.Opening); !edited {
			return err
		}
	}
	change := "rewritten"
	if now.size < s.at.Read.Length {
		change = "truncated"
	}
	return fmt.Errorf("%s: the file was %s after it was read up to here, but a file may only grow. "+
		"If this is new data, give it a new name. Otherwise: %s", s.place(), change, startAfresh)
}
