// Package catalog is the rules by which jobs change: the state machine that Raft replicates in a cluster, and that
// one process keeps in its store. It does no I/O and reads no clock. Start at [Apply].
package catalog

import (
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// Apply returns the catalog after a command. It changes neither, and the result shares what it can with both, so a
// catalog can be read without a lock.
func Apply(before *messages.Catalog, command *messages.Command) (*messages.Catalog, error) {
	after := &messages.Catalog{Jobs: map[string]*messages.Job{}, Nodes: map[string]*messages.Enrolment{},
		DeletedJobs: before.GetDeletedJobs(), Dismissed: before.GetDismissed(), Recoveries: before.GetRecoveries()}
	maps.Copy(after.Jobs, before.GetJobs())
	maps.Copy(after.Nodes, before.GetNodes())
	var err error
	switch change := command.Change.(type) {
	case *messages.Command_Enrol:
		after.Nodes[command.Node] = change.Enrol
	case *messages.Command_Forget:
		delete(after.Nodes, command.Node)
		after.Dismissed = remember(after.Dismissed, change.Forget)
	case *messages.Command_Recovered:
		// The lost nodes may have started generations that this catalog never heard of, and sinks know those numbers.
		const skipped = 1_000_000
		after.Recoveries = change.Recovered
		for name, job := range after.Jobs {
			after.Jobs[name] = proto.CloneOf(job)
			after.Jobs[name].Record.Generation += skipped
		}
	default:
		err = replaceJob(after, command)
	}
	if err != nil {
		return before, err
	}
	return after, nil
}

func replaceJob(c *messages.Catalog, command *messages.Command) error {
	job, err := Change(c.Jobs[command.Job], command)
	if err != nil {
		return err
	}
	if before, id := c.Jobs[command.Job].GetRecord().GetId(), job.GetRecord().GetId(); before != id {
		// A job can come back from its checkpoint folder.
		if c.DeletedJobs = slices.DeleteFunc(slices.Clone(c.DeletedJobs), func(deleted string) bool { return deleted == id }); before != "" {
			c.DeletedJobs = remember(c.DeletedJobs, before)
		}
	}
	if c.Jobs[command.Job] = job; job == nil {
		delete(c.Jobs, command.Job)
	}
	return nil
}

// remember adds to a list of which only the latest are kept.
func remember(list []string, item string) []string {
	const kept = 1000
	return slices.Concat(list[max(0, len(list)-kept):], []string{item})
}
