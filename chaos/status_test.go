//go:build unix

package chaos

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

type jobStatus struct {
	Name, State, Detail       string
	Epoch, Generation, Copies int
	StateBytes                int `json:"state_bytes"`
	RowsRead                  int `json:"rows_read"` // In this generation.
	Tasks                     []taskStatus
}

type taskStatus struct {
	Identity, Kind, Node string
	StateBytes           int `json:"state_bytes"`
	FirstKeyGroup        int `json:"first_key_group"`
	EndKeyGroup          int `json:"end_key_group"`
}

type nodeStatus struct{ Name, ID, State, Role string }

// ask runs a command against one node.
func (f *fleet) ask(n *node, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), 15*time.Second) // The node can freeze while it is asked.
	defer cancel()
	scheme := map[bool]string{false: "http://", true: "https://"}[f.network != nil]
	command, complaint := f.command(ctx, n, append(args, "--server", scheme+n.api())...), new(strings.Builder)
	command.Stderr = complaint
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%v on %s: %w: %s", args, n.name, err, complaint)
	}
	return string(output), nil
}

// insist runs a command until it succeeds, or is refused for having done so already.
func (f *fleet) insist(done string, args ...string) {
	f.t.Helper()
	f.awaitStatus(fmt.Sprint(args), func() bool {
		_, err := f.ask(f.upNodes()[0], args...)
		if err == nil || done != "" && strings.Contains(err.Error(), done) {
			return true
		}
		f.t.Log(strings.TrimSpace(err.Error()))
		return false
	})
}

func (f *fleet) submit(name string, job []string) {
	f.t.Helper()
	f.insist("has not ended", slices.Concat([]string{"submit", "--name", name}, job)...)
}

// job returns a job's status, which is empty if there is no answer. No job of these tests may fail.
func (f *fleet) job(name string) (job jobStatus) {
	f.t.Helper()
	text, _ := f.ask(f.upNodes()[0], "jobs", name, "--format", "json")
	for _, job = range testkit.Rows[jobStatus](f.t, text) {
		if job.State == "failed" {
			f.t.Fatalf("the job failed: %s", job.Detail)
		}
	}
	return job
}

func (f *fleet) awaitJob(name, what string, holds func(jobStatus) bool) (job jobStatus) {
	f.t.Helper()
	f.awaitStatus("the job to "+what, func() bool {
		job = f.job(name)
		return holds(job)
	})
	return job
}

// members returns the nodes as one of them sees them; none if it does not answer.
func (f *fleet) members(asked *node) []nodeStatus {
	text, _ := f.ask(asked, "nodes", "--format", "json")
	return testkit.Rows[nodeStatus](f.t, text)
}

func (f *fleet) leader() (leader *node) {
	f.t.Helper()
	f.awaitStatus("a leader", func() bool {
		for _, m := range f.members(f.upNodes()[0]) {
			if m.Role == "leader" {
				leader = f.nodeNamed(m.Name)
			}
		}
		return leader != nil && leader.up()
	})
	return leader
}

// awaitMembers waits until the leader knows of just these nodes, all alive, and as many of them vote as should.
func (f *fleet) awaitMembers() {
	f.t.Helper()
	wanted := min(len(f.nodes), 3)
	if len(f.nodes) >= 5 {
		wanted = 5
	}
	f.awaitStatus("every node to be a member", func() bool {
		members, voters := f.members(f.leader()), 0
		for _, m := range members {
			if m.State != "alive" || m.Role == "joining" || f.nodeNamed(m.Name) == nil {
				return false
			} else if m.Role != "non-voter" {
				voters++
			}
		}
		return len(members) == len(f.nodes) && voters == wanted
	})
}

// awaitRenewal waits for a wiped node to have taken its old place, under its new ID.
func (f *fleet) awaitRenewal(n *node) {
	f.t.Helper()
	f.awaitStatus(n.name+" to be admitted", func() bool {
		return slices.ContainsFunc(f.members(n), func(m nodeStatus) bool { return m.Name == n.name && m.State == "alive" && m.Role != "joining" })
	})
	f.awaitMembers()
}
