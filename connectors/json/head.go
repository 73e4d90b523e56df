package json

import (
	"bytes"
	"fmt"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// caseRecords is how many records get the chance to show that a key in another letter case was no mistake.
const caseRecords = 20

// Begin finds how records are laid out, and checks that the keys are in the letter case of the columns.
func (f *format) Begin(head []byte, whole bool, columns []int) (connectors.TextDecoder, int, error) {
	skip, err := scan.SkipByteOrderMark(head, whole)
	if err != nil {
		return nil, 0, err
	}
	head = head[skip:]
	d := &decoder{format: f, wanted: columns}
	r := d.newReader()
	r.load(head)
	var sure bool
	if d.freeForm, sure = r.isFreeForm(); !sure && !whole {
		return nil, 0, connectors.ErrShortHead
	}
	if !whole {
		head = head[:d.Frame(head)]
	}
	if err := r.checkCase(head, whole); err != nil {
		return nil, 0, err
	}
	return d, skip, nil
}

// isFreeForm reports whether the first record shows that lines and records are not the same thing.
func (r *reader) isFreeForm() (freeForm, sure bool) {
	data := r.data
	r.spansLines = true
	start := r.space(0)
	switch r.peek(start) {
	case '[':
		return r.opensRecords(start), r.space(start+1) < len(data)
	case '{':
	default:
		return false, start < len(data)
	}
	end, terminated := r.recordEnd(start)
	if !terminated || r.skipValue(start, 0) != end {
		// Damaged, or not all there. Only a brace that has a line to itself says that it was meant to go on.
		lineEnd, _ := scan.Line(data, start, '\n')
		return lineEnd == start+1, terminated
	}
	if bytes.ContainsAny(data[start:end], "\r\n") {
		return true, true
	}
	r.spansLines = false
	next := r.space(end)
	if next == len(data) {
		return false, false
	}
	return data[next] == '{' || data[next] == ',', true
}

// checkCase reads the first records until each column either has had its key or has had none like it.
func (r *reader) checkCase(records []byte, whole bool) error {
	fields := r.wantedFields()
	spans := new(connectors.Spans)
	r.begin(records, column.NewBatch(types.Of(fields)), spans)
	var err error
	for at, read := 0, 0; read < caseRecords; read = len(spans.Rows) + len(spans.Bad) {
		if at == len(records) {
			if !whole {
				return connectors.ErrShortHead
			}
			break
		}
		at = r.record(at)
		if err = r.root.caseMistake(""); err == nil && len(spans.Rows)+len(spans.Bad) > 0 {
			break
		}
	}
	return err
}

func (n *node) caseMistake(prefix string) error {
	for _, child := range n.children {
		if child.lookalike != "" && child.readIn == 0 {
			return fmt.Errorf("column %q is not in the first records, but %q is: JSON keys match in exact letter case, so declare it as `%s`",
				prefix+child.name, child.lookalike, child.lookalike)
		}
		if err := child.caseMistake(prefix + child.name + "."); err != nil {
			return err
		}
	}
	return nil
}
