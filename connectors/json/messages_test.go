package json

import (
	"testing"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/types"
)

func FuzzMessages(f *testing.F) {
	formattest.Table{Format: Format(), Columns: formattest.Fields("n s a", types.Int, types.String, types.Array(types.Double))}.
		FuzzMessages(f, `{"n":1,"s":"x","a":[0.5]}`, "{\n\"s\": \"\\u00e9\"\n}", `[{"n":2},{"n":3}]`, `{"a":[1,`)
}
