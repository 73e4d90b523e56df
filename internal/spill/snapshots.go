package spill

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Restore takes the operator's share of some parts. If that may not fit, it goes straight to pages.
func (o *Operator) Restore(chunks snapshot.Chunks, parts []*messages.Part) error {
	if o.Pool != nil {
		if o.setWeight(o.Bytes(parts)); o.weight > o.Pool.slight() && !o.Pool.admits() {
			if err := o.startPages(); err != nil {
				return err
			}
			o.leftAt = 2 * o.weight // It has not been found too large, only thought so.
			return o.Share.Restore(o.Env.Context, chunks, parts, pageState{shelf: &o.paged.shelf})
		}
	}
	return o.Share.Restore(o.Env.Context, chunks, parts, o.whole)
}

// Save adds the state to a capture, after a flush. Each page is a part, as if it were a partition, and one that has not
// changed keeps its chunks.
func (o *Operator) Save(capture *snapshot.Capture) (parts []*messages.Part, _ error) {
	if o.State == "" { // It holds rows only until a flush.
		return nil, nil
	}
	if o.paged == nil {
		return []*messages.Part{o.journal.Save(o.whole, capture)}, nil
	}
	for _, p := range o.paged.pages {
		if p.part == nil {
			var err error
			journal := snapshot.Journal{Share: o.Share}
			if o.Keys > 0 { // Otherwise pages have nothing to do with key groups.
				journal.Range = state.Range{First: o.Groups.Of(uint64(p.first)), End: o.Groups.Of(uint64(p.last)) + 1}
			}
			if p.part = journal.Save(pageState{&o.paged.shelf, p, &err}, capture); err != nil {
				return nil, err
			}
		}
		parts = append(parts, proto.CloneOf(p.part))
	}
	// A page that slept has an old watermark, which must not be all that a restore finds.
	return append(parts, (&snapshot.Journal{Share: o.Share}).Save(o.paged.blank, capture)), nil
}

// pageState is a [state.Keyed] that saves one page as it is on disk, and restores to all of a shelf's.
type pageState struct {
	*shelf
	page *page
	err  *error
}

func (p pageState) Watermark() int64 { return p.page.watermark }

func (p pageState) Save(saver state.Saver) {
	*p.err = p.sections(p.page, func(section state.Section) error {
		saver.Section(section.Name, true)
		for rows, err := range section.Batches {
			if err != nil {
				return err
			}
			saver.Write(rows)
		}
		return nil
	})
}

// FlushCost returns how long the flush before a snapshot spent on moving pages.
func (o *Operator) FlushCost() time.Duration {
	if o.paged == nil {
		return 0
	}
	return o.paged.moving
}
