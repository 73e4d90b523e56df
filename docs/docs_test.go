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

	"github.com/millrace-engine/millrace/cli"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/blackhole"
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
			config := sql.Config{Registry: cli.Registry(), Stdout: io.Discard, Stderr: io.Discard, Results: discard, Dir: ".."}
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
