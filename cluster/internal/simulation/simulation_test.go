package simulation

import (
	"flag"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first schedule")
	schedules = flag.Uint64("schedules", 3000, "how many schedules to run on small clusters")
)

func TestEveryRowIsPublishedOnce(t *testing.T) {
	t.Parallel()
	var generations uint64
	for seed := *firstSeed; seed < *firstSeed+*schedules; seed++ {
		w := newWorld(seed, 3+int(seed%3), 120, flaws{})
		if err := w.run(6); err != nil {
			t.Fatalf("-seed %d: %v", seed, err)
		}
		generations += w.job().Record.Generation
	}
	if generations < 3**schedules {
		t.Errorf("%d schedules had only %d generations, so most faults came too late to matter", *schedules, generations)
	}
}

func TestAHundredNodes(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+5; seed++ {
		if err := newWorld(seed, 100, 2000, flaws{}).run(4); err != nil {
			t.Fatalf("-seed %d: %v", seed, err)
		}
	}
}

func TestEachSafeguardIsNeeded(t *testing.T) {
	t.Parallel()
	for _, f := range []flaws{{noCatalogFence: true}, {noSinkFence: true}, {oneCopy: true}} {
		var err error
		for seed := uint64(1); err == nil && seed <= 3000; seed++ {
			err = newWorld(seed, 3, 120, f).run(6)
		}
		if t.Logf("%+v: %v", f, err); err == nil {
			t.Errorf("no schedule fails with %+v", f)
		}
	}
}

// The figures in the manual come from this test's log.
func TestMessagesPerEpoch(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{10, 30, 100} {
		w := newWorld(1, nodes, 200*nodes, flaws{})
		if err := w.run(0); err != nil {
			t.Fatal(err)
		}
		epochs, shape := int(w.job().Record.Committed.Epoch), w.current.shape
		t.Logf("%d nodes, %d partitions: %d barriers, %d to and from the leader, %d for copies, %d catalog entries", nodes, shape.partitions,
			w.messages["barrier"]/epochs, w.messages["control"]/epochs, w.messages["copy"]/epochs, w.messages["catalog"]/epochs)
		if control := w.messages["control"] / epochs; control > 4*len(w.current.tasks) {
			t.Errorf("the leader handles %d messages an epoch for %d tasks", control, len(w.current.tasks))
		}
	}
}
