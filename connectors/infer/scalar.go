package infer

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/internal/types"
)

// The types that a value may have, the best first.
var (
	booleans = []types.Type{types.Boolean}
	numbers  = []types.Type{types.BigInt, types.Decimal(38, 0), types.Double, types.Decimal(38, 18)}
	times    = []types.Type{types.Date, types.Timestamp(3), types.Timestamp(6), types.Timestamp(9),
		types.TimestampLTZ(3), types.TimestampLTZ(6), types.TimestampLTZ(9)}
	anyScalar = slices.Concat(booleans, numbers, times)
)

// scalar narrows down the type of some values.
type scalar struct {
	seen       bool
	candidates []types.Type // Those that hold every value so far.
}

// add notes a value, which its spelling allows to be of one of the given types, or a string.
func (s *scalar) add(value []byte, allowed []types.Type) {
	if !s.seen {
		s.seen, s.candidates = true, slices.Clone(allowed)
	}
	s.candidates = slices.DeleteFunc(s.candidates, func(t types.Type) bool {
		return !slices.ContainsFunc(allowed, func(other types.Type) bool { return other.Kind == t.Kind }) || !cell.Holds(t, value)
	})
}

func (s *scalar) best() types.Type {
	if len(s.candidates) == 0 {
		return types.String
	}
	return s.candidates[0]
}
