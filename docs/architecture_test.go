package docs

import (
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

const module = "github.com/millrace-engine/millrace"

func TestImportsPointDownTheTableOfPackages(t *testing.T) {
	rows := map[string]int{}
	for row, cells := range regexp.MustCompile("(?m)^\\| (`.*?) \\|").FindAllStringSubmatch(testkit.ReadFile(t, "architecture.md"), -1) {
		for _, name := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(cells[1], -1) {
			rows[name[1]] = row
		}
	}
	// A folder is in its parent's row.
	rowOf := func(pkg string) int {
		for name := strings.Replace(strings.TrimPrefix(pkg, module+"/"), module, "millrace", 1); name != "."; name = path.Dir(name) {
			if row, listed := rows[name]; listed {
				return row
			}
		}
		t.Fatalf("the table in architecture.md does not have %s", pkg)
		return 0
	}
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../cmd/...", "../stream/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		names := strings.Fields(line)
		for _, imported := range names[1:] {
			if strings.HasPrefix(imported, module) && rowOf(imported) < rowOf(names[0]) {
				t.Errorf("%s imports %s, which is above it", names[0], imported)
			}
		}
	}
}
