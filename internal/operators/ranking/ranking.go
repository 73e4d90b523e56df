// Package ranking holds the operators that keep the first rows of each key: [TopN] in some order, and [Head] as they
// arrive.
package ranking

import (
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/internal/types"
)

// Function is how rows that tie are ranked.
type Function uint8

// The functions.
const (
	RowNumber Function = iota // 1, 2, 3: by arrival.
	Rank                      // 1, 1, 3.
	DenseRank                 // 1, 1, 2.
)

func (f Function) String() string { return [...]string{"ROW_NUMBER", "RANK", "DENSE_RANK"}[f] }

// Spec says which rows an operator keeps.
type Spec struct {
	Columns     []types.Type // Of the input, and of the output.
	Keys        int          // How many leading columns are the key.
	Order       order.By
	Function    Function
	First, Last int64 // The ranks that are wanted, from 1.
	Numbered    bool  // The output ends with the rank, a BIGINT.
	LaterWins   bool  // Under RowNumber, the later of rows that tie ranks first.
	Updating    bool  // The input has retractions.
	Final       bool  // Emit nothing until the input ends.
}
