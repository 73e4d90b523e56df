package state

import "github.com/millrace-engine/millrace/internal/column"

// Move saves one owner's state and restores it in a new one, which leaves behind whatever was dead. If keep is not
// nil, only the saved rows that it returns are moved. The old owner must not be used again.
func Move(from, to Keyed, keep func(*column.Batch) []int32) error {
	saver := memorySaver{keep: keep}
	from.Save(&saver)
	for _, saved := range saver.sections {
		batches := func(yield func(*column.Batch, error) bool) {
			for i, b := range saved.batches {
				if saved.batches[i] = nil; !yield(b, nil) {
					return
				}
			}
		}
		if err := to.Restore(Section{Name: saved.name, Watermark: from.Watermark(), Batches: batches}); err != nil {
			return err
		}
	}
	return nil
}

type memorySaver struct {
	keep     func(*column.Batch) []int32
	sections []memorySection
}

type memorySection struct {
	name    string
	batches []*column.Batch
}

func (m *memorySaver) Section(name string, _ bool) (all bool) {
	m.sections = append(m.sections, memorySection{name: name})
	return true
}

func (m *memorySaver) Write(b *column.Batch) {
	kept, section := new(column.Batch), &m.sections[len(m.sections)-1]
	if m.keep == nil {
		kept.Copy(b)
	} else {
		kept.Select(b, m.keep(b))
	}
	if kept.Len > 0 {
		section.batches = append(section.batches, kept)
	}
}
