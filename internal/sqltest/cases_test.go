package sqltest

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
	"go.uber.org/goleak"
	"golang.org/x/tools/txtar"
)

var (
	casesDir = flag.String("cases", "testdata", "the folder of cases")
	seed     = flag.Uint64("seed", 1, "varies generated data and the points where jobs are stopped")
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

func TestCases(t *testing.T) {
	err := fs.WalkDir(os.DirFS(*casesDir), ".", func(path string, _ fs.DirEntry, err error) error {
		if name, isCase := strings.CutSuffix(path, ".txtar"); isCase {
			t.Run(name, func(t *testing.T) { runCase(t, filepath.Join(*casesDir, path)) })
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func runCase(t *testing.T, path string) {
	t.Parallel()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = string(file.Data)
	}
	take := func(name string) string {
		defer delete(files, name)
		return files[name]
	}
	if _, hasRows := files["want"]; !hasRows && files["error"] == "" {
		t.Fatal("the case has neither want nor error")
	}
	script, flags := take("job.sql"), lines(string(archive.Comment))
	e := expectation{want: take("want"), deadLetters: take("dead-letters"), failure: take("error"),
		appendOnly: slices.Contains(flags, "append-only"), ordered: slices.Contains(flags, "ordered"), approximate: slices.Contains(flags, "approximate")}
	checkEveryWay(t, ways, script, files, e)
}

func checkEveryWay(t *testing.T, ways []way, script string, files map[string]string, e expectation) {
	t.Helper()
	for _, w := range ways {
		t.Run(w.name, func(t *testing.T) {
			r := newRun(t, w, files, *seed+xxh3.HashString(t.Name()))
			e.check(t, r, r.execute(script))
		})
	}
}
