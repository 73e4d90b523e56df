package connectors

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

// Batch is some rows, held as columns. A decoder appends as many values to each [Vector] in its Columns, and sets
// its Len to that number. Change(row) says what a row does; a decoder of a changelog appends a [Change] for every row
// to Changes.
type Batch = column.Batch

// Vector is one column of a [Batch]. Its Type says where the values are:
//
//	BOOLEAN                            Bools, a []bool
//	Integers, dates, times, intervals  Ints, an []int64, in the units of their Kind
//	FLOAT, DOUBLE                      Floats, a []float64
//	DECIMAL                            Decimals, a []Decimal
//	Text and bytes                     Bytes(row) reads one; AppendString and AppendBytes add one
//	ROW                                Children, a vector for each field
//	ARRAY, MAP, MULTISET               Rows Offsets[row] to Offsets[row+1] of Children; EndList adds one
//
// IsNull(row) and AppendNull work for every type. Truncate(n) drops what a bad record has left after n rows. Text must
// be valid UTF-8.
type Vector = column.Vector

// Decimal is a DECIMAL without its point: a 128-bit integer, in Lo and Hi. Append(dst, scale) writes it as text.
type Decimal = decimal.Value

// Change says what a row of a changelog does to its table.
type Change = column.Change

// The changes, which print as +I, -U, +U and -D.
const (
	Insert       = column.Insert
	UpdateBefore = column.UpdateBefore
	UpdateAfter  = column.UpdateAfter
	Delete       = column.Delete
)

// Field is a column of a table, or a part of a ROW: a Name and a [Type].
type Field = types.Field

// Type is a SQL type: a [Kind], with a Precision and a Scale, or Fields if it holds other types. It prints as SQL
// spells it.
type Type = types.Type

// Kind is a [Type] without its parameters.
type Kind = types.Kind

// The kinds.
const (
	KindBoolean        = types.KindBoolean
	KindTinyInt        = types.KindTinyInt
	KindSmallInt       = types.KindSmallInt
	KindInt            = types.KindInt
	KindBigInt         = types.KindBigInt
	KindFloat          = types.KindFloat // A float64 that holds a float32.
	KindDouble         = types.KindDouble
	KindDecimal        = types.KindDecimal
	KindChar           = types.KindChar
	KindString         = types.KindString
	KindBinary         = types.KindBinary
	KindBytes          = types.KindBytes
	KindDate           = types.KindDate         // Days since 1970-01-01.
	KindTime           = types.KindTime         // Milliseconds since midnight.
	KindTimestamp      = types.KindTimestamp    // Ticks of a wall clock since 1970, of which the type has TicksPerSecond().
	KindTimestampLTZ   = types.KindTimestampLTZ // Ticks since 1970 in UTC.
	KindIntervalMillis = types.KindIntervalMillis
	KindIntervalMonths = types.KindIntervalMonths
	KindArray          = types.KindArray
	KindMap            = types.KindMap // Its Fields, and a vector's Children, are the key and the value.
	KindMultiset       = types.KindMultiset
	KindRow            = types.KindRow
)
