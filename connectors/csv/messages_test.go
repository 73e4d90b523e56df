package csv

import (
	"testing"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/types"
)

func FuzzMessages(f *testing.F) {
	formattest.Table{Format: Format(), Columns: formattest.Fields("n s a", types.Int, types.String, types.Array(types.Double))}.
		FuzzMessages(f, "1,x,0.5;2", "2,\"a\nb\",", "3,\"open", "")
}
