package chaos

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
)

// goJob is the model as the example of a Go job has it, whose sessions come from keyed state and timers.
type goJob struct{ *files }

func (w goJob) args(endless bool) []string {
	return []string{"visits", "--arg", "dir=" + w.dir, "--arg", fmt.Sprint("watch=", endless)}
}

func TestAGoJobWithStateAndTimersSurvivesFaults(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.binary = filepath.Join(t.TempDir(), "clusterjob")
	if output, err := exec.Command("go", "build", "-tags", "failpoints", "-o", f.binary, "../examples/clusterjob").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	tr := f.found(3).begin(goJob{newFiles(t, f.dir, 0, 1)})
	tr.endure(max(4, *faultCount), processFaults())
	tr.finish()
}
