package raw

import (
	"testing"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/types"
)

func table(t types.Type) formattest.Table {
	return formattest.Table{Format: Format(), Columns: formattest.Fields("line", t)}
}

func TestLines(t *testing.T) {
	lines := table(types.String)
	lines.Check(t, "\ufeff a \r\n\n50%\r100%\nlast", `" a "`, `""`, `"50%\r100%"`, `"last"`)
	lines.Check(t, "one\rtwo\r", `"one"`, `"two"`)
	lines.Check(t, "")
	lines.Check(t, "caf\ufffd\ncaf\xe9\n", "\"caf\ufffd\"", `bad ...column "line": "caf\xe9" is not valid UTF-8...`)
	table(types.Bytes).Check(t, "caf\xe9\n", `"caf\xe9"`)
	lines.Wanted = []int{}
	lines.Check(t, "one\ntwo\n", "", "")
}

func TestWrite(t *testing.T) {
	lines := table(types.String)
	rows := lines.Rows(t, "one\n two\n")
	rows.Columns[0].AppendNull()
	rows.Len++
	if got, err := lines.Write(rows); got != "one\n two\n\n" || err != nil {
		t.Errorf("wrote %q, %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	table(types.Int).Check(t, "1\n", "error: the raw format needs exactly one column...")
	table(types.String).With("raw.charset", "latin1").Check(t, "a\n", "error: ...only 'UTF-8' is supported")
}

func FuzzLines(f *testing.F) {
	for _, seed := range []string{"\ufeff a \r\n\n50%\r100%\nlast", "one\rtwo\r", "caf\xe9\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) { table(types.String).Read(t, input) }) // Which fails if chunks change the rows.
}

func FuzzMessages(f *testing.F) { table(types.String).FuzzMessages(f, "good", "", "a\nb", "caf\xe9") }
