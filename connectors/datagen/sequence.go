package datagen

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

// sequence returns a field that counts from its start to its end, and how many rows that is.
func (s spec) sequence() (field, int64) {
	if !s.IsNumeric() && !s.IsText() && !s.IsBinary() {
		s.fail("kind", "cannot be 'sequence' for a column of type %s", s.Type)
		return field{}, 0
	}
	options := s.table.Options
	options.Required(s.key("start"))
	options.Required(s.key("end"))
	least, greatest := s.countingRange()
	start := wholeNumber(options, s.key("start"), 0, least, greatest)
	end := wholeNumber(options, s.key("end"), start, start, greatest)
	rows := int64(min(uint64(end-start), math.MaxInt64-2)) + 1
	return field{bytes: wordBytes, generate: func(into *column.Vector, rows run) {
		s.count(into, start+rows.first, int64(rows.count))
	}}, rows
}

// countingRange returns the least and greatest whole numbers that the type holds.
func (s spec) countingRange() (least, greatest int64) {
	const maxDigits = 18 // Of an int64.
	switch whole := s.Precision - s.Scale; {
	case s.IsInteger():
		return s.IntegerRange()
	case s.Kind == types.KindDecimal && whole <= maxDigits:
		greatest = int64(math.Pow10(whole)) - 1
		return -greatest, greatest
	}
	return math.MinInt64, math.MaxInt64
}

func (s spec) count(into *column.Vector, first, n int64) {
	layout, single, text := into.Layout, s.Kind == types.KindFloat, s.IsText()
	for i := range n {
		switch value := first + i; {
		case layout == column.Ints:
			into.Ints = append(into.Ints, value)
		case single:
			into.Floats = append(into.Floats, float64(float32(value)))
		case layout == column.Floats:
			into.Floats = append(into.Floats, float64(value))
		case layout == column.Decimals:
			scaled, _ := decimal.FromInt(value).Rescale(0, s.Scale) // The counting range fits.
			into.Decimals = append(into.Decimals, scaled)
		case text:
			into.Data = strconv.AppendInt(into.Data, value, 10)
			into.EndString()
		default:
			into.Data = binary.BigEndian.AppendUint64(into.Data, uint64(value))
			into.EndString()
		}
	}
}
