package infer_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/millrace-engine/millrace/connectors/infer"
)

// FuzzFiles gives its input no extension, so that the format is guessed too.
func FuzzFiles(f *testing.F) {
	for _, seed := range []string{
		`{"a": 1, "b": [1.5, null], "c": {"d": "2024-01-31T10:00:00Z"}}` + "\n" + `{"a": "x", "c": {}}`,
		"[\n{\"a\": true},\n{\"a\": 1e40}\n]",
		"shop;cents\r\n\"mi\"\"ll\";250\r\ninn;\r\n",
		"sep=|\n1|2024-01-31\n2|007\n",
		"a,a,\n1,2,3\n",
		"\xff\xfea\x00\t\x00b\x00\n\x001\x00\t\x002\x00",
		"PAR1\x00\x00\x00\x00PAR1",
	} {
		f.Add([]byte(seed))
	}
	path := filepath.Join(f.TempDir(), "input")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		table, _ := infer.Files(path) // Most inputs are refused.
		named := map[string]bool{}
		for _, column := range table.Columns {
			if named[column.Name] {
				t.Errorf("two columns are called %q", column.Name)
			}
			named[column.Name] = true
		}
	})
}
