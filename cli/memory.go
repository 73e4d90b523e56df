package cli

import (
	"fmt"
	"math"
	"runtime/debug"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/millrace-engine/millrace/internal/spill"
)

// memoryBudget is the --memory flag.
type memoryBudget int64

func (m *memoryBudget) addTo(flags *pflag.FlagSet) {
	flags.Var(m, "memory", "memory budget, such as 512MiB; state beyond it goes to disk (default: three quarters of the cgroup's or the machine's)")
}

func (*memoryBudget) Type() string { return "size" }

func (m *memoryBudget) String() string {
	if *m == 0 {
		return ""
	}
	return humanize.IBytes(uint64(*m))
}

func (m *memoryBudget) Set(text string) error {
	const least = 32 << 20
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < least || bytes > math.MaxInt64 {
		return fmt.Errorf("give a size of at least %s, such as 512MiB or 4GiB", humanize.IBytes(least))
	}
	*m = memoryBudget(bytes)
	return nil
}

// apply makes the garbage collector and keyed state keep to the budget, and returns it.
func (m memoryBudget) apply() (int64, error) {
	if m == 0 {
		budget, err := spill.DefaultBudget()
		if err != nil {
			return 0, fmt.Errorf("finding how much memory there is: %w; pass --memory", err)
		}
		m = memoryBudget(budget)
	}
	debug.SetMemoryLimit(int64(m))
	paceCollector()
	return int64(m), nil
}
