package spill

import (
	"cmp"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
)

// shelf is an operator's pages, in the order of their spans, and moves their contents to and from its file.
type shelf struct {
	file       *file
	broadcast  []bool
	pages      []*page
	serial     int64
	dealer     dealer
	state, log reader
}

func replicated(section string) bool { return strings.HasPrefix(section, state.Replicated) }

func (s *shelf) isBroadcast(input int) bool { return input < len(s.broadcast) && s.broadcast[input] }

// addState and addLog add rows to the pages that the dealer is using.
func (s *shelf) addState(l label, rows *column.Batch) error {
	return s.add(l, rows, replicated(l.section), func(p *page) (*tape, *int64) { return &p.state, &p.stateBytes })
}

func (s *shelf) addLog(l label, rows *column.Batch) error {
	return s.add(l, rows, s.isBroadcast(l.input), func(p *page) (*tape, *int64) { return &p.log, &p.logBytes })
}

func (s *shelf) add(l label, rows *column.Batch, toAll bool, choose func(*page) (*tape, *int64)) error {
	if rows.Len == 0 {
		return nil
	}
	if !toAll {
		return s.dealer.deal(rows, func(p *page, share *column.Batch) error {
			t, bytes := choose(p)
			*bytes += int64(share.Size())
			return s.file.append(t, l, share)
		})
	}
	for _, p := range s.dealer.pages {
		t, _ := choose(p)
		if err := s.file.append(t, l, rows); err != nil {
			return err
		}
	}
	return nil
}

// store replaces the state of some pages with an operator's.
func (s *shelf) store(operator state.Keyed, pages []*page, at standing) error {
	for _, p := range pages {
		s.file.erase(&p.state)
		p.stateBytes, p.standing, p.part = 0, at, nil
	}
	s.dealer.use(pages)
	saver := shelver{shelf: s, label: label{watermark: at.watermark}}
	operator.Save(&saver)
	return saver.err
}

// shelver is a [state.Saver] that wants everything.
type shelver struct {
	state.Pace
	shelf *shelf
	label
	err error
}

func (s *shelver) Section(name string, _ bool) (all bool) {
	s.shelf.serial++
	s.section, s.serial = name, s.shelf.serial
	return true
}

func (s *shelver) Write(rows *column.Batch) {
	if s.Note(rows); s.err == nil {
		s.err = s.shelf.addState(s.label, rows)
	}
}

// Restore adds a section of a snapshot to the pages. Its rows keep their order, so what is out of date stays so.
func (s *shelf) Restore(section state.Section) error {
	s.serial++
	s.dealer.use(s.pages)
	for rows, err := range section.Batches {
		if err == nil {
			err = s.addState(label{section: section.Name, serial: s.serial, watermark: section.Watermark}, rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sections gives take each section of a page's state.
func (s *shelf) sections(p *page, take func(state.Section) error) error {
	r := &s.state
	r.open(s.file, p.state)
	for more := r.next(); more; {
		serial := r.serial
		batches := func(yield func(*column.Batch, error) bool) {
			for more && r.serial == serial && yield(&r.rows, nil) {
				more = r.next()
			}
		}
		if err := take(state.Section{Name: r.section, Watermark: r.watermark, Batches: batches}); err != nil {
			return cmp.Or(r.err, err)
		}
		for more && r.serial == serial {
			more = r.next()
		}
	}
	return r.err
}

// load restores some pages' state in one operator.
func (s *shelf) load(operator state.Keyed, pages []*page) error {
	for i, p := range pages {
		err := s.sections(p, func(section state.Section) error {
			if i > 0 && replicated(section.Name) {
				return nil
			}
			return operator.Restore(section)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// split replaces a page with up to n, if its rows can be parted. It loads nothing to do so.
func (s *shelf) split(at int, n int64) (parted bool, err error) {
	var parts []*page
	old := s.pages[at]
	if s.dealer.Order != nil {
		parts, err = s.divideInOrder(old, n)
	} else if old.divisible() {
		parts = old.divide(n)
	}
	if len(parts) < 2 {
		return false, err
	}
	s.pages = slices.Replace(s.pages, at, at+1, parts...)
	s.dealer.use(parts)
	if err := s.move(&old.state, s.addState); err != nil {
		return false, err
	}
	return true, s.move(&old.log, s.addLog)
}

func (s *shelf) move(from *tape, add func(label, *column.Batch) error) error {
	r := &s.state
	for r.open(s.file, *from); r.next(); {
		if err := add(r.label, &r.rows); err != nil {
			return err
		}
	}
	s.file.erase(from)
	return r.err
}

// weight returns the bytes of state in all of the pages.
func (s *shelf) weight() (bytes int64) {
	for _, p := range s.pages {
		bytes += p.stateBytes
	}
	return bytes
}
