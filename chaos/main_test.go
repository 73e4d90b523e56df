//go:build unix

package chaos

import (
	"flag"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

var (
	seed     = flag.Uint64("seed", 0, "decides the input and the faults; 0 picks one")
	binary   = flag.String("binary", "", "the program that nodes run, built with -tags failpoints; by default, cmd/millrace")
	patience = flag.Duration("patience", 2*time.Minute, "how long a cluster can go without progress before it is called stuck")
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // The tests mostly wait for timeouts.
	if flag.Parse(); *seed == 0 {
		*seed = 1 + rand.Uint64N(1e9)
	}
	if *binary == "" {
		testkit.Main(m, "-tags", "failpoints")
	} else {
		testkit.Binary = *binary
		m.Run()
	}
}

// The input and the faults have streams of their own, so that how much input a run takes does not change its faults.
const (
	inputStream = iota
	faultStream
)

func seeded(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*seed, stream)) }

// workDir returns a folder that is kept if the test fails.
func workDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "millrace-chaos-") //nolint:usetesting // It may outlive the test.
	must(t, err)
	t.Logf("-seed %d, in %s", *seed, dir)
	t.Cleanup(func() {
		if !t.Failed() {
			must(t, os.RemoveAll(dir))
		}
	})
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
