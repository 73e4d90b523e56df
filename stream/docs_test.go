package stream_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualQuotesTestedCode(t *testing.T) {
	read := func(pattern string) (text string) {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			must(t, err)
			text += string(data)
		}
		return text
	}
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	code := squeeze(read("example_test.go") + read("../examples/*/*.go"))
	snippets := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindAllStringSubmatch(read("../docs/go.md"), -1)
	for _, snippet := range snippets {
		if !strings.Contains(code, squeeze(snippet[1])) {
			t.Errorf("no example has:\n%s", snippet[1])
		}
	}
	if len(snippets) == 0 {
		t.Error("the manual has no Go")
	}
}
