// Package docs has only the tests that keep the manual honest.
package docs

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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

// blocks returns a page's fenced blocks in one language.
func blocks(t *testing.T, page, language string) (texts []string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(testkit.ReadFile(t, page), -1) {
		texts = append(texts, block[1])
	}
	return texts
}

func discard(columns []types.Field, _, _ bool, _ *time.Location) connectors.Sink {
	sink, _ := blackhole.Connector().Sink(connectors.Table{Columns: columns, Options: connectors.NewOptions(nil)})
	return sink
}

func TestEveryScriptPlans(t *testing.T) {
	for _, page := range pages() {
		for _, block := range blocks(t, page, "sql") {
			for _, variable := range regexp.MustCompile(`\$\{env:(\w+)}`).FindAllStringSubmatch(block, -1) {
				t.Setenv(variable[1], "example")
			}
			config := sql.Config{Registry: linked.Registry(), Stdout: io.Discard, Stderr: io.Discard, Results: discard, Dir: ".."}
			if _, err := sql.Compile(page, block, config); err != nil {
				t.Error(err)
			}
		}
	}
}

var fenced = regexp.MustCompile("(?s)```.*?```")

// anchors returns what GitHub makes of a page's headings.
func anchors(page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range append(pages(), "../CHANGELOG.md") {
		prose := regexp.MustCompile("`[^`\n]*`").ReplaceAllString(fenced.ReplaceAllString(testkit.ReadFile(t, page), ""), "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(prose, -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page))), link[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(testkit.ReadFile(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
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
		for _, block := range blocks(t, page, "go") {
			if !strings.Contains(tested.String(), squeeze(block)) {
				t.Errorf("%s has a snippet that no example or test has:\n%s", page, block)
			}
		}
	}
}
