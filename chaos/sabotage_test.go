//go:build unix

package chaos

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

var sabotage = flag.Bool("sabotage", false, "show that the checker fails builds that lack a safeguard")

// edit replaces some text of the product's source, for one build.
type edit struct{ file, from, to string }

var sabotages = []struct {
	safeguard, faults, verdict string
	edits                      []edit
}{
	{"fencing", "^freeze-before-commit$", "wrong output: .*", []edit{
		// The catalog's refusal of a commit goes unheeded.
		{"cluster/supervisor.go", "return clusterFault{err}\n\t}\n\treturn nil", "return nil\n\t}\n\treturn nil"},
		// A superseded generation goes on for a while.
		{"actors/coordinator.go", "acted && !c.over;", "acted;"},
		{"cluster/worker.go", "h.Stop()", "time.Sleep(3 * time.Second)\nh.Stop()"},
		// The heir leaves its staging folder alone.
		{"connectors/file/staging.go", "if part.Generation < s.Generation {", "if false {"},
		{"connectors/file/staging.go", "s.inherit(older, unpublished)", "s.inherit(older[:0], unpublished)"},
	}},
	{"replication", "^wipe", "stuck: .*", []edit{
		{"cluster/copies.go", "c.send(ctx, second, capture.Chunks)", "nil"},
	}},
}

// Without this, a change to the product could leave the sabotage with nothing to take out.
func TestSabotageStillFitsTheSource(t *testing.T) {
	for _, s := range sabotages {
		overlay(t, s.edits)
	}
}

func TestCheckerCatchesSabotage(t *testing.T) {
	if !*sabotage {
		t.Skip("give -sabotage to run it")
	}
	for _, s := range sabotages {
		t.Run(s.safeguard, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			broken := filepath.Join(dir, "millrace")
			must(t, testkit.Build(broken, "-tags", "failpoints", "-overlay", overlay(t, s.edits)))
			run := func(program string) (string, error) {
				command := exec.Command(os.Args[0], "-test.run", "^TestLong$", "-binary", program,
					"-faults", "16", "-only", s.faults, "-patience", "45s", "-seed", fmt.Sprint(*seed))
				command.Env = append(os.Environ(), "TMPDIR="+dir)
				output, err := command.CombinedOutput()
				return string(output), err
			}
			if output, err := run(testkit.Binary); err != nil {
				t.Fatalf("the same faults fail the whole product:\n%s", output)
			}
			output, err := run(broken)
			verdict := regexp.MustCompile(s.verdict).FindString(output)
			if err == nil || verdict == "" {
				t.Fatalf("the checker did not find %q:\n%s", s.verdict, output)
			}
			t.Logf("at fault %d: %s", len(regexp.MustCompile(`fault \d+:`).FindAllString(output, -1)), verdict)
		})
	}
}

// overlay returns the path of a file for `go build -overlay`.
func overlay(t *testing.T, edits []edit) string {
	t.Helper()
	dir, replacements := t.TempDir(), map[string]string{}
	for _, e := range edits {
		original, err := filepath.Abs(filepath.Join("..", e.file))
		must(t, err)
		text := testkit.ReadFile(t, cmp.Or(replacements[original], original))
		if strings.Count(text, e.from) != 1 {
			t.Fatalf("%s no longer has %q just once; update the sabotage", e.file, e.from)
		}
		replacements[original] = filepath.Join(dir, e.file)
		testkit.WriteFile(t, replacements[original], strings.Replace(text, e.from, e.to, 1))
	}
	index, err := json.Marshal(map[string]map[string]string{"Replace": replacements})
	must(t, err)
	testkit.WriteFile(t, filepath.Join(dir, "overlay.json"), string(index))
	return filepath.Join(dir, "overlay.json")
}
