package cli

import "testing"

func TestOnlyALargeHeapWithFewPointersIsCollectedSooner(t *testing.T) {
	const mib = 1 << 20
	for heap, want := range map[[2]uint64]int{
		{0, 0}: 100, {20 * mib, mib}: 100, {64 * mib, mib}: 50, {4000 * mib, 8 * mib}: 15, {4000 * mib, 500 * mib}: 50, {4000 * mib, 3000 * mib}: 100,
	} {
		if got := growthPercent(heap[0], heap[1]); got != want {
			t.Errorf("%d MiB, of which %d has pointers, may grow by %d%%, not %d%%", heap[0]/mib, heap[1]/mib, got, want)
		}
	}
}
