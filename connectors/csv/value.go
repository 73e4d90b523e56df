package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// readFields appends the wanted fields of a record.
func (r *reader) readFields(fields []field) *connectors.Fault {
	for i := range r.targets {
		t := &r.targets[i]
		if err := r.readField(t, fields); err != nil {
			return &connectors.Fault{Column: t.name, Cause: err.Error()}
		}
	}
	return nil
}

func (r *reader) readField(t *target, fields []field) error {
	if t.place >= len(fields) {
		t.into.AppendNull()
		return nil
	}
	value := r.value(fields[t.place])
	if t.parts == nil {
		return r.readScalar(&t.cell, t.into, value)
	}
	if r.isNull(value) || len(value) == 0 && t.into.Layout == column.Structs {
		t.into.AppendNull()
		return nil
	}
	if t.into.Type.Kind == types.KindArray {
		return r.readArray(t, value)
	}
	return r.readRow(t, value)
}

func (f *format) isNull(value []byte) bool { return f.nullGiven && string(value) == f.null }

func (r *reader) readScalar(reader *cell.Reader, into *column.Vector, value []byte) (err error) {
	switch {
	case r.isNull(value), into.Layout != column.Strings && (len(bytes.TrimSpace(value)) == 0 || r.isNull(bytes.TrimSpace(value))):
		into.AppendNull()
		return nil
	case !utf8.Valid(value):
		err = fmt.Errorf("%s is not valid UTF-8; convert the input to UTF-8", text.Quote(value))
	default:
		err = reader.Read(into, value, 0, len(value))
	}
	if err != nil && !r.nullGiven && meansNull(value) {
		err = fmt.Errorf("%w; if it stands for NULL, set 'csv.null-literal' = '%s'", err, value)
	}
	return r.tolerate(into, err)
}

func meansNull(value []byte) bool {
	return slices.Contains([]string{"null", "na", "n/a", "#n/a", `\n`, "none", "nil", "-"}, strings.ToLower(string(value)))
}

// tolerate makes a NULL of a value that cannot be read, if the options say so.
func (r *reader) tolerate(into *column.Vector, err error) error {
	if err != nil && r.tolerant {
		into.AppendNull()
		return nil
	}
	return err
}

func (r *reader) readArray(t *target, value []byte) error {
	if len(value) > 0 {
		for element := range bytes.SplitSeq(value, []byte(r.elements)) {
			if err := r.readScalar(&t.parts[0], t.into.Children[0], element); err != nil {
				return err
			}
		}
	}
	t.into.EndList()
	return nil
}

func (r *reader) readRow(t *target, value []byte) error {
	separator := []byte(r.elements)
	if count := bytes.Count(value, separator) + 1; count != len(t.parts) {
		return r.tolerate(t.into, fmt.Errorf("expected %d parts separated by %q, and found %d in %s", len(t.parts), r.elements, count, text.Quote(value)))
	}
	for i, child := range t.into.Children {
		var part []byte
		part, value, _ = bytes.Cut(value, separator)
		if err := r.readScalar(&t.parts[i], child, part); err != nil {
			return err
		}
	}
	return nil
}
