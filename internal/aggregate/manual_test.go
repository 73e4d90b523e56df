package aggregate

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the generated part of the manual")

func TestManualIsCurrent(t *testing.T) {
	const path, marker = "../../docs/aggregates.md", "<!-- The rest is generated: go test ./internal/aggregate -update -->\n"
	want := "\n| Function | Takes | Result |\n| --- | --- | --- |\n"
	for _, name := range Names() {
		want += fmt.Sprintf("| `%s` | %s | %s |\n", name, strings.ReplaceAll(functions[name].takes, "|", `\|`), functions[name].doc)
	}
	manual, err := os.ReadFile(path)
	written, generated, _ := strings.Cut(strings.ReplaceAll(string(manual), "\r\n", "\n"), marker)
	switch {
	case err != nil:
		t.Fatal(err)
	case *update:
		if err := os.WriteFile(path, []byte(written+marker+want), 0o644); err != nil {
			t.Fatal(err)
		}
	case generated != want:
		t.Error("docs/aggregates.md is out of date; run go test ./internal/aggregate -update")
	}
}
