package millrace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestANodeListsSavesAndCancelsAJob(t *testing.T) {
	dir := t.TempDir()
	node := must(millrace.StartNode(t.Context(), millrace.NodeConfig{
		Config: millrace.Config{Program: shouting, DataDir: filepath.Join(dir, "data")}, Bind: testkit.FreeAddress(t)}))(t)
	defer node.Close() //nolint:errcheck // The test is over.
	endless := strings.Replace(shoutingScript(t, dir), "'format' = 'csv'", "'format' = 'csv', 'source.monitor-interval' = '1 s'", 1)
	testkit.Eventually(t, "a leader", func() bool { return node.SubmitSQL(t.Context(), "loud", endless) == nil })
	testkit.Eventually(t, "both rows to be read", func() bool {
		jobs := node.Jobs(t.Context())
		return len(jobs) == 1 && jobs[0].Name == "loud" && jobs[0].Running && jobs[0].RowsRead == 2
	})

	saved := must(node.Savepoint(t.Context(), "loud", filepath.Join(dir, "loud.savepoint")))(t)
	if must(os.Stat(saved))(t).Size() == 0 {
		t.Error("the savepoint is empty")
	}

	if err := node.Cancel(t.Context(), "loud"); err != nil {
		t.Fatal(err)
	}
	if err := node.Wait(t.Context(), "loud"); err == nil || !strings.Contains(err.Error(), "has ended") {
		t.Errorf("waiting for a cancelled job gave %v", err)
	}
	wantWords(t, filepath.Join(dir, "sql"), "[{MILL} {MILL}]")
}
