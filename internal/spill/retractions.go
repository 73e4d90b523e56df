package spill

import "github.com/millrace-engine/millrace/internal/column"

// withhold emits a batch that starts with a retraction, and keeps any other for the end of the sweep. The operators
// that ask for this never mix the two.
func (p *paged) withhold(b *column.Batch, emit emitter) error {
	if b.Change(0).Retracts() {
		return emit(b)
	}
	return p.file.append(&p.withheld, label{}, b)
}

func (p *paged) release(emit emitter) error {
	for p.log.open(p.file, p.withheld); p.log.next(); {
		if err := emit(&p.log.rows); err != nil {
			return err
		}
	}
	p.file.erase(&p.withheld)
	return p.log.err
}
