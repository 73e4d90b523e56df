package spill

import (
	"slices"
	"sort"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/order"
)

// divideInOrder returns up to n empty pages that stand where p does, and are about even ranges of its rows. If nearly
// all of those tie, it returns one.
func (s *shelf) divideInOrder(p *page, n int64) ([]*page, error) {
	const samplesPerPage = 16
	by := s.dealer.Order
	samples, err := s.sample(p, max(1, (p.stateBytes+p.logBytes)/(n*samplesPerPage)))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(samples, func(a, b *column.Batch) int { return by.Compare(a.Columns, 0, b.Columns, 0) })
	pages := []*page{{span: p.span, used: p.used, least: p.least, standing: p.standing}}
	for i, last := int64(1), 0; i < n && len(samples) > 0; i++ {
		if at := int(i * int64(len(samples)) / n); by.Compare(samples[last].Columns, 0, samples[at].Columns, 0) < 0 {
			pages, last = append(pages, &page{span: p.span, used: p.used, least: samples[at], standing: p.standing}), at
		}
	}
	return pages, nil
}

// sample returns a row from about every strideBytes of a page, each as a batch.
func (s *shelf) sample(p *page, strideBytes int64) (samples []*column.Batch, _ error) {
	r, skip := &s.state, int64(0)
	for _, t := range []tape{p.state, p.log} {
		for r.open(s.file, t); r.next(); {
			size, rows := int64(r.rows.Size()), int64(r.rows.Len)
			for ; skip < size; skip += max(strideBytes, size/rows) {
				sample := new(column.Batch)
				sample.Select(&r.rows, []int32{int32(skip * rows / size)})
				samples = append(samples, sample)
			}
			skip -= size
		}
		if r.err != nil {
			return nil, r.err
		}
	}
	return samples, nil
}

// shareInOrder gives each row to the last page whose least row is not after it.
func (d *dealer) shareInOrder(b *column.Batch, by order.By) {
	for row := range b.Len {
		at := sort.Search(len(d.pages)-1, func(i int) bool { return by.Compare(b.Columns, row, d.pages[i+1].least.Columns, 0) < 0 })
		d.shares[at] = append(d.shares[at], int32(row))
	}
}
