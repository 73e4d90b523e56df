package cluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/messages"
)

// NodeStatus describes a node, as the one that is asked sees it.
type NodeStatus struct {
	Name, ID, Address, URL, Build string
	State                         NodeState
	Role                          NodeRole
	Tasks                         int // Of active jobs.
}

// NodeState says whether a node can be given work.
type NodeState string

// The states.
const (
	Alive    NodeState = "alive"
	Draining NodeState = "draining"
	Leaving  NodeState = "leaving"
	Dead     NodeState = "dead"
)

// NodeRole is a node's part in the catalog.
type NodeRole string

// The roles.
const (
	Leader   NodeRole = "leader"
	Voter    NodeRole = "voter"
	NonVoter NodeRole = "non-voter"
	Joining  NodeRole = "joining"
)

// Nodes lists the cluster's nodes by name, dead ones and those not yet admitted too.
func (n *Node) Nodes() []NodeStatus {
	current, servers := n.consensus.catalog(), n.consensus.servers()
	byID := map[string]NodeStatus{}
	for id, known := range current.GetNodes() {
		byID[id] = NodeStatus{Name: known.Name, ID: id, Address: known.Address, State: Dead}
	}
	for id, m := range n.gossip.alive() {
		if !slices.Contains(current.GetDismissed(), m.Boot) {
			state := map[bool]NodeState{false: Alive, true: Draining}[m.Draining]
			byID[id] = NodeStatus{Name: m.Name, ID: id, Address: m.Address, URL: m.Url, Build: m.Build, State: state}
		}
	}
	tasks := map[string]int{}
	for _, job := range current.GetJobs() {
		for _, id := range job.Placement.GetOwners() {
			if catalog.Active(job) {
				tasks[id]++
			}
		}
	}
	var nodes []NodeStatus
	for id, node := range byID {
		server, inRaft := servers[id]
		switch node.Tasks = tasks[id]; {
		case id == n.consensus.leaderID():
			node.Role = Leader
		case current.GetNodes()[id] == nil:
			node.Role = Joining
		case inRaft && server.Suffrage == raft.Voter:
			node.Role = Voter
		default:
			node.Role = NonVoter
		}
		if current.GetNodes()[id].GetLeaving() {
			node.State = Leaving
		}
		nodes = append(nodes, node)
	}
	slices.SortFunc(nodes, func(a, b NodeStatus) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return nodes
}

func (n *Node) listJobs() *messages.JobList {
	list, jobs := new(messages.JobList), n.consensus.catalog().GetJobs()
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		list.Jobs = append(list.Jobs, n.statusOf(jobs[name]))
	}
	return list
}

func (n *Node) statusOf(job *messages.Job) *messages.JobStatus {
	s, alive := control.Describe(job), n.gossip.alive()
	s.Copies = uint32(min(2, len(alive)))
	for _, part := range catalog.Needed(job.Record) {
		live := slices.DeleteFunc(slices.Clone(part.Holders), func(id string) bool { return alive[id].Member == nil })
		s.Copies = min(s.Copies, uint32(len(live)))
	}
	if supervisor := n.leader.supervisorOf(s.Name); supervisor != nil && supervisor.first == job.FirstGeneration {
		supervisor.describe(job, s)
	} else if catalog.Active(job) && !n.leader.ready() {
		s.State, s.Detail = messages.JobState_RECOVERING, "waiting for the cluster to have a leader"
	}
	return s
}

// describe adds what only the leader knows.
func (s *supervisor) describe(job *messages.Job, into *messages.JobStatus) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	control.DescribeProgress(into, job, s.layout, s.progress, func(task actors.Task) string { return s.node.nameOf(job.Placement.GetOwners()[task.Slot]) })
	if catalog.Active(job) && s.trouble != nil {
		into.State, into.Detail = messages.JobState_RECOVERING, s.trouble.Error()
	}
}
