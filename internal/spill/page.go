package spill

import (
	"math"
	"math/bits"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/windowing"
)

// span is the keys whose hashes have a low half from first to last. Key groups are such spans too.
type span struct{ first, last uint32 }

var noKeys = span{first: math.MaxUint32}

// page is some keys' state as an operator saved it, and a log of the input that has come for them since.
type page struct {
	span
	used       span          // Covers the keys that it has had.
	least      *column.Batch // Where pages are ranges in an order, the row that this one starts at; nil for the first.
	state, log tape
	// The bytes of each tape that are in no other page. The rest come from a broadcast input.
	stateBytes, logBytes int64
	standing
	part *messages.Part // Its state in the last snapshot, if that has not changed.
}

// standing is how far the operator that saved a page had come.
type standing struct {
	watermark int64 // Its own.
	nowMillis int64
	passed    int64 // The watermark of its output, or windowing.End if that does not depend on its state.
	wake      operators.Wake
	unflushed bool // It may be holding output back for a flush.
	summoned  bool // It is due whatever the signal, even if it is empty.
	ended     bool
}

// due reports whether a signal must be given to the page before it is passed on.
func (p *page) due(s operators.Signal, nowMillis int64) bool {
	woken := !p.ended && (s.Watermark >= p.wake.Watermark || nowMillis >= p.wake.ClockMillis)
	return p.log.size() > 0 || p.summoned || p.state.size() > 0 && (woken || s.Flush && p.unflushed)
}

// divisible reports whether the page has keys that can be parted.
func (p *page) divisible() bool { return p.used.first < p.used.last }

// divide returns up to n empty pages that stand where p does, and share its keys about evenly.
func (p *page) divide(n int64) []*page {
	width := int64(p.used.last-p.used.first) + 1
	pages := make([]*page, min(n, width))
	edge := func(i int) uint32 { return p.used.first + uint32(width*int64(i)/int64(len(pages))) }
	for i := range pages {
		pages[i] = &page{span: span{edge(i), edge(i+1) - 1}, used: noKeys, standing: p.standing}
	}
	pages[0].first, pages[len(pages)-1].last = p.first, p.last
	return pages
}

// passedBy returns the watermark that some pages' output has reached.
func passedBy(pages []*page) int64 {
	passed := windowing.End
	for _, p := range pages {
		if p.state.size() > 0 {
			passed = min(passed, p.passed)
		}
	}
	return passed
}

// dealer parts rows among adjacent pages.
type dealer struct {
	operators.Paging
	pages  []*page
	near   []int32 // For each run of hashes, the first page that has some of it.
	shift  int
	hashes []uint64
	shares [][]int32
	share  column.Batch
}

func (d *dealer) use(pages []*page) {
	first, last := pages[0].first, pages[len(pages)-1].last
	d.pages, d.shares, d.near = pages, column.Extend(d.shares, len(pages)), d.near[:0]
	d.shift = max(0, bits.Len32(last-first)-bits.Len(uint(8*len(pages))))
	at := 0
	for hash := uint64(first); hash <= uint64(last); hash += 1 << d.shift {
		for uint64(pages[at].last) < hash {
			at++
		}
		d.near = append(d.near, int32(at))
	}
}

// deal gives each page its rows of b, in order.
func (d *dealer) deal(b *column.Batch, give func(*page, *column.Batch) error) error {
	if len(d.pages) == 1 { // Its used span covers these rows already.
		return give(d.pages[0], b)
	}
	if d.Order != nil {
		d.shareInOrder(b, d.Order)
	} else {
		d.shareByHash(b)
	}
	for at, p := range d.pages {
		for rows := range slices.Chunk(d.shares[at], column.BatchRows) {
			d.share.Select(b, rows)
			if err := give(p, &d.share); err != nil {
				return err
			}
		}
		if d.shares[at] = d.shares[at][:0]; cap(d.shares[at]) > column.BatchRows {
			d.shares[at] = nil
		}
	}
	return nil
}

func (d *dealer) shareByHash(b *column.Batch) {
	d.hashes = column.Hash(d.hashes, b.Columns[:d.Keys], b.Len)
	first := d.pages[0].first
	for row, whole := range d.hashes {
		hash := uint32(whole)
		at := d.near[(hash-first)>>d.shift]
		for d.pages[at].last < hash {
			at++
		}
		used := &d.pages[at].used
		used.first, used.last = min(used.first, hash), max(used.last, hash)
		d.shares[at] = append(d.shares[at], int32(row))
	}
}
