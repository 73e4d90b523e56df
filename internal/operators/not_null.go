package operators

import (
	"fmt"

	"github.com/millrace-engine/millrace/internal/column"
)

// NotNull passes rows on, and stops the job at a NULL in a column that must have none.
type NotNull struct {
	timeless
	pending
	table string
	names map[int]string
}

// NewNotNull guards some columns of a table, whose names are given by their places.
func NewNotNull(table string, names map[int]string) *NotNull {
	return &NotNull{table: table, names: names}
}

// Push implements [Operator].
func (n *NotNull) Push(b *column.Batch) error {
	for i, v := range b.Columns {
		if name, guarded := n.names[i]; guarded && v.HasNulls() {
			return fmt.Errorf("column %q of table %q is NOT NULL, and the query gave it a NULL; "+
				"filter such rows out, or fill them in with COALESCE", name, n.table)
		}
	}
	n.ready = b
	return nil
}
