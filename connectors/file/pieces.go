package file

import (
	"bytes"
	"cmp"
	"io"
	"runtime"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/fork"
	"github.com/millrace-engine/millrace/internal/column"
)

// pieces encodes and compresses the batches of one file on every core, and writes them in order.
type pieces struct {
	first       connectors.Continuable
	compression compression
	out         io.Writer
	busy, idle  []*piece // The oldest busy one is first.
	err         error
}

// piece is one batch on its way to the file.
type piece struct {
	rows         column.Batch
	encoder      connectors.Encoder
	compressor   compressor // Nil if the file is not compressed.
	compressed   bytes.Buffer
	out          io.Writer
	before, wait func() error // They wait for the piece before this one, and for this one.
}

// add copies some rows, and starts on them.
func (ps *pieces) add(rows *column.Batch) error {
	if ps.waitUntil(runtime.GOMAXPROCS(0)) != nil {
		return ps.err
	}
	p := ps.take()
	if p.before = func() error { return nil }; len(ps.busy) > 0 {
		p.before = ps.busy[len(ps.busy)-1].wait
	}
	p.rows.Copy(rows)
	p.wait, ps.busy = fork.Start(p.run), append(ps.busy, p)
	return nil
}

func (ps *pieces) take() (p *piece) {
	if last := len(ps.idle) - 1; last >= 0 {
		p, ps.idle = ps.idle[last], ps.idle[:last]
		return p
	}
	p = &piece{out: ps.out}
	var text io.Writer = p
	if ps.compression.writer != nil {
		p.compressor = ps.compression.writer()
		text = p.compressor
	}
	p.encoder = ps.first.Continue(text)
	return p
}

// waitUntil returns once no more than so many pieces are busy, with the first error that any has had.
func (ps *pieces) waitUntil(busy int) error {
	for ; len(ps.busy) > busy; ps.busy = ps.busy[1:] {
		ps.err, ps.idle = cmp.Or(ps.err, ps.busy[0].wait()), append(ps.idle, ps.busy[0])
	}
	return ps.err
}

// run ends after the piece before it has, whatever happens, so that no two write at once.
func (p *piece) run() (err error) {
	defer func() { err = cmp.Or(p.before(), err) }()
	if p.compressor == nil {
		return p.encoder.Encode(&p.rows)
	}
	p.compressed.Reset()
	p.compressor.Reset(&p.compressed)
	if err := cmp.Or(p.encoder.Encode(&p.rows), p.compressor.Close()); err != nil {
		return err
	}
	_, err = p.Write(p.compressed.Bytes())
	return err
}

// Write waits for the piece's turn.
func (p *piece) Write(data []byte) (int, error) {
	if err := p.before(); err != nil {
		return 0, err
	}
	return p.out.Write(data)
}
