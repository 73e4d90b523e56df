package placement

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

func nodes(n int) (ids []string) {
	for i := range n {
		ids = append(ids, fmt.Sprint("node", i))
	}
	return ids
}

func stage(partitions int) (slots []Slot) {
	for i := range partitions {
		slots = append(slots, Slot{Name: fmt.Sprint("2/", i), Stage: "2"})
	}
	return slots
}

func checkBalance(t *testing.T, plan Plan, workers []string) {
	t.Helper()
	loads := map[string]int{}
	for _, worker := range workers {
		loads[worker] = 0
	}
	for slot, owner := range plan.Owners {
		if loads[owner]++; len(workers) > 1 && (plan.Copies[slot] == owner || !slices.Contains(workers, plan.Copies[slot])) {
			t.Fatalf("%s is on %s, and its copy on %q", slot, owner, plan.Copies[slot])
		}
	}
	if counts := slices.Collect(maps.Values(loads)); len(loads) != len(workers) || slices.Max(counts) > slices.Min(counts)+1 {
		t.Fatalf("the loads are %v", loads)
	}
}

func TestAJoinMovesOnlyTheNewNodesShare(t *testing.T) {
	for _, partitions := range []int{12, 400} {
		slots := stage(partitions)
		before := Place("job", slots, nodes(1), nodes(1), Plan{})
		for n := 1; n < min(partitions, 100); n++ {
			after, moved := Place("job", slots, nodes(n+1), nodes(n+1), before), 0
			checkBalance(t, after, nodes(n+1))
			for slot, owner := range after.Owners {
				if owner != before.Owners[slot] {
					moved++
				}
			}
			if moved != partitions/(n+1) {
				t.Fatalf("a node that joined %d took %d of %d partitions", n, moved, partitions)
			}
			before = after
		}
	}
}

func TestALostNodesPartitionsMostlyGoToTheirCopies(t *testing.T) {
	slots, inherited, orphans := stage(20), 0, 0
	for job := range 100 {
		before := Place(fmt.Sprint(job), slots, nodes(5), nodes(5), Plan{})
		after := Place(fmt.Sprint(job), slots, nodes(4), nodes(4), before)
		checkBalance(t, after, nodes(4))
		for slot, owner := range before.Owners {
			if owner != "node4" && after.Owners[slot] != owner {
				t.Fatalf("%s moved from a node that is still there", slot)
			} else if owner == "node4" {
				if orphans++; after.Owners[slot] == before.Copies[slot] {
					inherited++
				}
			}
		}
	}
	if 2*inherited < orphans {
		t.Errorf("%d of %d went to their copies", inherited, orphans)
	}
}

func TestAPinnedSlotStaysOnItsNodeWithACopyElsewhere(t *testing.T) {
	plan := Place("job", []Slot{{Name: "1/0", Stage: "1", Pin: "node2"}}, nodes(3), nodes(3), Plan{Owners: map[string]string{"1/0": "node0"}})
	if plan.Owners["1/0"] != "node2" || plan.Copies["1/0"] == "node2" || plan.Copies["1/0"] == "" {
		t.Errorf("got %v", plan)
	}
}
