package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/messages"
)

// membership is the leader's care of who is in the cluster and who votes. It makes one change at a time.
type membership struct {
	*leader
	lastSeen map[string]time.Time
	refused  string // The last start of a node that was turned away, so that the log says so once.

	// As of the step in hand.
	raft     *raftInstance
	alive    map[string]member
	enrolled map[string]*messages.Enrolment
	servers  map[string]raft.Server
}

// deadVoterPatience is how long a voter can be away, as for a restart, before another node takes its vote.
const deadVoterPatience = 5 * time.Second

func (m *membership) step() {
	for changed := true; changed; {
		c := m.node.consensus
		m.raft, m.alive, m.enrolled, m.servers = c.current.Load(), m.node.gossip.alive(), c.catalog().GetNodes(), c.servers()
		for id := range m.servers {
			if m.alive[id].Member != nil || m.lastSeen[id].IsZero() {
				m.lastSeen[id] = time.Now()
			}
		}
		changed = false
		for _, next := range []func() func() error{m.removal, m.admission, m.vote, m.handover} {
			if change := next(); change != nil {
				err := change()
				m.node.logFailure("could not change the membership", err)
				changed = err == nil
				break
			}
		}
	}
}

// admission enrols a live node, or corrects what is known of one.
func (m *membership) admission() func() error {
	for id, candidate := range m.alive {
		known, address := m.enrolled[id], raftAddress(id, candidate.Address)
		switch {
		case known.GetLeaving() || candidate.Draining || m.dismissed(candidate):
		case m.nameTaken(candidate):
			if m.refused != candidate.Boot {
				m.refused = candidate.Boot
				m.node.log.Warn("a node is kept out because a live one has its name", "node", candidate.Name, "address", candidate.Address)
			}
		case m.servers[id].Address != address: // For a voter this changes only the address.
			return func() error { return m.raft.wait(m.raft.AddNonvoter(raft.ServerID(id), address, 0, 0)) }
		case known.GetName() != candidate.Name || known.GetAddress() != candidate.Address:
			return func() error {
				return m.node.enrol(id, &messages.Enrolment{Name: candidate.Name, Address: candidate.Address})
			}
		}
	}
	return nil
}

func (m *membership) dismissed(candidate member) bool {
	return slices.Contains(m.node.consensus.catalog().GetDismissed(), candidate.Boot)
}

func (m *membership) nameTaken(candidate member) bool {
	for id, known := range m.enrolled {
		if id != candidate.Id && known.Name == candidate.Name {
			return true
		}
	}
	return false
}

func (n *Node) enrol(id string, enrolment *messages.Enrolment) error {
	_, err := n.consensus.apply(&messages.Command{Node: id, Change: &messages.Command_Enrol{Enrol: enrolment}})
	return err
}

// removal takes out a node that has been asked to leave, once it is not needed, or a dead one that has been replaced
// by another with its name.
func (m *membership) removal() func() error {
	for id, known := range m.enrolled {
		leaver, replaced := m.alive[id], false
		for other, candidate := range m.alive {
			replaced = replaced || leaver.Member == nil && m.enrolled[other] == nil && candidate.Name == known.Name
		}
		if id != m.node.id && (replaced || known.Leaving && (leaver.Member == nil || !m.needed(id))) {
			return func() error { return m.remove(id, leaver) }
		}
	}
	for id := range m.servers { // A node can be lost between the two steps of its admission.
		if m.enrolled[id] == nil && time.Since(m.lastSeen[id]) > deadVoterPatience {
			return func() error { return m.raft.wait(m.raft.RemoveServer(raft.ServerID(id), 0, 0)) }
		}
	}
	return nil
}

// needed reports whether a node has tasks, or a copy of some snapshot.
func (m *membership) needed(id string) bool {
	for _, job := range m.node.consensus.catalog().GetJobs() {
		if catalog.Active(job) && slices.Contains(planOf(job.Placement).Nodes(), id) {
			return true
		}
		for _, part := range catalog.Needed(job.Record) {
			if slices.Contains(part.Holders, id) {
				return true
			}
		}
	}
	return false
}

func (m *membership) remove(id string, leaver member) error {
	if err := m.raft.wait(m.raft.RemoveServer(raft.ServerID(id), 0, 0)); err != nil {
		return err
	}
	m.node.log.Info("node has left", "node", m.enrolled[id].Name)
	if leaver.Member != nil {
		_, _ = askAll(m.node.ctx, m.node.peers, map[string]member{id: leaver}, 5*time.Second,
			func(ctx context.Context, peer messages.PeerClient) (any, error) { return peer.Dismiss(ctx, nil) })
	}
	_, err := m.node.consensus.apply(&messages.Command{Node: id, Change: &messages.Command_Forget{Forget: leaver.GetBoot()}})
	return err
}

// vote keeps three voters, or five in a cluster of at least five, and gives a dead node's vote to a live one.
func (m *membership) vote() func() error {
	var voters, spares, dead []string
	available := m.node.available()
	for _, id := range slices.Sorted(maps.Keys(m.servers)) {
		if m.servers[id].Suffrage != raft.Voter {
			if available[id].Member != nil {
				spares = append(spares, id)
			}
		} else if voters = append(voters, id); time.Since(m.lastSeen[id]) > deadVoterPatience || m.enrolled[id].GetLeaving() {
			dead = append(dead, id)
		}
	}
	dead = slices.DeleteFunc(dead, func(id string) bool { return id == m.node.id })
	wanted := 3
	if len(m.servers) >= 5 {
		wanted = 5
	}
	if len(dead) > 0 || len(voters) < wanted {
		spares = m.following(spares)
	}
	demote := func(id string) func() error {
		return func() error { return m.raft.wait(m.raft.DemoteVoter(raft.ServerID(id), 0, 0)) }
	}
	switch {
	case len(dead) > 0 && (len(spares) > 0 || len(voters) > wanted):
		return demote(dead[0])
	case len(spares) > 0 && len(voters) < wanted:
		return func() error {
			return m.raft.wait(m.raft.AddVoter(raft.ServerID(spares[0]), m.servers[spares[0]].Address, 0, 0))
		}
	case len(voters) > wanted && len(available) == len(m.servers):
		return demote(slices.DeleteFunc(voters, func(id string) bool { return id == m.node.id })[0])
	}
	return nil
}

// following returns those of some nodes that say, now, that they follow this one. Gossip can still show a node that has
// just died, and giving that a vote could cost the quorum.
func (m *membership) following(ids []string) []string {
	asked := map[string]member{}
	for _, id := range ids {
		asked[id] = m.alive[id]
	}
	descriptions := m.node.describe(m.node.ctx, asked)
	return slices.DeleteFunc(ids, func(id string) bool { return descriptions[id].GetLeader() != m.node.id })
}

// handover passes the lead on from a node that is going, once its jobs have taken their last epochs.
func (m *membership) handover() func() error {
	heir := m.heir()
	if _, staying := m.node.available()[m.node.id]; staying || heir == "" || !m.node.worker.idle() {
		return nil
	}
	return func() error {
		return m.raft.wait(m.raft.LeadershipTransferToServer(raft.ServerID(heir), m.servers[heir].Address))
	}
}
