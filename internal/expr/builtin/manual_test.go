package builtin

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

var update = flag.Bool("update", false, "rewrite the generated part of the manual")

const (
	manualPath = "../../../docs/functions.md"
	marker     = "<!-- The rest is generated: go test ./internal/expr/builtin -update -->\n"
)

func reference() string {
	var out strings.Builder
	row := func(code, doc string) {
		escape := strings.NewReplacer("|", `\|`)
		fmt.Fprintf(&out, "| `%s` | %s |\n", escape.Replace(code), escape.Replace(doc))
	}
	out.WriteString("\n## Parameter types\n\n| Written | Accepts |\n| --- | --- |\n")
	for _, class := range function.Classes {
		row(class.Name, class.Doc)
	}
	for _, topic := range topics {
		fmt.Fprintf(&out, "\n## %s\n\n| Function | Result |\n| --- | --- |\n", topic.title)
		for _, definition := range topic.definitions {
			row(definition.Signature, definition.Doc)
		}
	}
	return out.String()
}

func TestManualIsCurrent(t *testing.T) {
	manual, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	written, generated, _ := strings.Cut(strings.ReplaceAll(string(manual), "\r\n", "\n"), marker)
	if *update {
		if err := os.WriteFile(manualPath, []byte(written+marker+reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if generated != reference() {
		t.Error("docs/functions.md is out of date; run go test ./internal/expr/builtin -update")
	}
}

func TestSignaturesAreWellFormed(t *testing.T) {
	for _, topic := range topics {
		for _, definition := range topic.definitions {
			definition.Bind = func(*function.Call) (kernel.Kernel, error) { return nil, nil }
			if _, err := function.Resolve([]function.Definition{definition}, function.Call{}); err != nil && !strings.Contains(err.Error(), "it takes") {
				t.Error(err)
			}
		}
	}
}
