package json

import (
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/cell"
)

// Values writes rows as arrays, whose values are as [Display] shows them.
type Values struct{ e *encoder }

// NewValues returns a Values for one goroutine.
func NewValues(columns []connectors.Field, zone *time.Location) Values {
	f := &format{columns: columns, style: cell.Style{Display: zone}, nullKeys: "LITERAL", nullKey: "null"}
	return Values{&encoder{format: f, parts: f.newParts(columns)}}
}

// Bind says which flat rows the calls that follow are about.
func (v Values) Bind(rows *connectors.Batch) { bindParts(v.e.parts, rows.Columns) }

// Append appends a row.
func (v Values) Append(dst []byte, row int) []byte {
	dst = append(dst, '[')
	for _, p := range v.e.parts {
		dst = append(v.e.appendValue(dst, p, row), ',')
	}
	return closeWith(dst, ']')
}
