// Package docs has only the test that keeps the manual honest.
package docs

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/blackhole"
	"github.com/millrace-engine/millrace/internal/linked"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/internal/types"
)

func pages() []string {
	paths, _ := filepath.Glob("*.md")
	return append(paths, "../README.md")
}

func discard(columns []types.Field, _, _ bool, _ *time.Location) connectors.Sink {
	sink, _ := blackhole.Connector().Sink(connectors.Table{Columns: columns, Options: connectors.NewOptions(nil)})
	return sink
}

func TestEveryScriptPlans(t *testing.T) {
	for _, page := range pages() {
		for _, block := range regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(testkit.ReadFile(t, page), -1) {
			for _, variable := range regexp.MustCompile(`\$\{env:(\w+)}`).FindAllStringSubmatch(block[1], -1) {
				t.Setenv(variable[1], "example")
			}
			config := sql.Config{Registry: linked.Registry(), Stdout: io.Discard, Stderr: io.Discard, Results: discard, Dir: ".."}
			if _, err := sql.Compile(page, block[1], config); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range pages() {
		prose := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAllString(testkit.ReadFile(t, page), "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`).FindAllStringSubmatch(prose, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestTheReadmeShowsItsExampleAndListsEveryPage(t *testing.T) {
	readme := testkit.ReadFile(t, "../README.md")
	if _, script, _ := strings.Cut(testkit.ReadFile(t, "../examples/hourly/job.sql"), "\n"); !strings.Contains(readme, script) {
		t.Error("the README's script differs from examples/hourly/job.sql")
	}
	for _, page := range pages() {
		if page != "../README.md" && !strings.Contains(readme, "(docs/"+page+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
}

// Examples and tests are compiled and run, so a snippet that is taken from one works.
func TestEveryGoSnippetIsFromTestedCode(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var tested strings.Builder
	for _, pattern := range []string{"../examples/*/*.go", "../*_test.go", "../*/*_test.go", "../*/*/*_test.go",
		"../internal/operators/not_null.go", "../internal/dataflow/write.go", "../internal/expr/builtin/text.go"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			tested.WriteString(squeeze(testkit.ReadFile(t, path)))
		}
	}
	for _, page := range pages() {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(testkit.ReadFile(t, page), -1) {
			if !strings.Contains(tested.String(), squeeze(block[1])) {
				t.Errorf("%s has a snippet that no example or test has:\n%s", page, block[1])
			}
		}
	}
}
