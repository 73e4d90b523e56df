package file

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

// pollAttempts is how often a poll starts again because files were renamed while it looked at them.
const pollAttempts = 20

func (r *reader) Poll() (listing connectors.Listing, err error) {
	for range pollAttempts {
		if listing, err = r.poll(); !errors.Is(err, errChanged) {
			return listing, err
		}
	}
	if r.follows() {
		return connectors.Listing{}, nil // A later poll will find the files at rest.
	}
	return listing, err
}

// poll changes nothing unless it succeeds.
func (r *reader) poll() (connectors.Listing, error) {
	found, err := r.volume.scan()
	if err != nil {
		return connectors.Listing{}, err
	}
	if !found.matched && !r.Endless() && len(r.splits) == 0 {
		return connectors.Listing{}, r.missing()
	}
	m := &matcher{reader: r, listed: found.files, shifting: found.torn, taken: map[string]bool{}, homes: map[*split]entry{}}
	defer m.unlock()
	if err := m.match(); err != nil {
		return connectors.Listing{}, err
	}
	return r.apply(m), nil
}

// apply moves known splits to where their files now are, and makes splits of the files that are left over.
func (r *reader) apply(m *matcher) (listing connectors.Listing) {
	ids, owners := map[string]bool{}, map[uint64]*split{}
	for _, s := range slices.Concat(r.splits, r.traces.splits) {
		ids[s.id] = true
	}
	listing.Gone = r.traces.expire(len(r.splits))
	var ready []*split
	for _, s := range m.changed {
		switch home, found := m.homes[s]; {
		case found:
			listing.Backlog += s.moveTo(home)
			ready = append(ready, s)
		case m.shifting && s.started():
			s.seen = version{} // The next poll looks again, and judges whatever is at its path.
			m.taken[s.at.Path] = true
		case s.started() && !r.untraced:
			s.lose(true)
			r.traces.splits, ready = append(r.traces.splits, s), append(ready, s)
		default:
			s.lose(false)
			listing.Gone = append(listing.Gone, s.id)
		}
	}
	r.splits = slices.DeleteFunc(r.splits, func(s *split) bool { return s.gone })
	for _, s := range r.splits {
		owners[s.identity] = s
	}
	maps.DeleteFunc(m.listed, func(path string, v version) bool {
		return m.taken[path] || r.renamedSinceScan(owners[v.identity]) || !r.wants(entry{path, v})
	})
	for path, v := range m.listed {
		s := newSplit(r, freeID(path, ids), &messages.FilePosition{Path: path})
		listing.Backlog += s.moveTo(entry{path, v})
		r.splits, ready = append(r.splits, s), append(ready, s)
	}
	slices.SortFunc(ready, func(a, b *split) int { return cmp.Compare(a.at.Path, b.at.Path) })
	for _, s := range ready {
		listing.Ready = append(listing.Ready, s)
	}
	return listing
}

// renamedSinceScan tells a second link to a split's file from a rename that the scan saw both ends of. The next
// poll follows the rename.
func (r *reader) renamedSinceScan(s *split) bool {
	if s == nil {
		return false
	}
	now, err := r.volume.stat(s.at.Path)
	return err != nil || now.identity != s.identity
}

// freeID names a split by its first path, with a number if an earlier file had that name.
func freeID(path string, used map[string]bool) string {
	id := path
	for n := 2; used[id]; n++ {
		id = fmt.Sprintf("%s#%d", path, n)
	}
	used[id] = true
	return id
}
