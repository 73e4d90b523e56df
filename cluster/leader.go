package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/monitor"
	"github.com/millrace-engine/millrace/messages"
)

// leader is what a node does while it leads the catalog: it keeps the membership right, supervises each active job,
// and repairs the snapshots of the others.
type leader struct {
	node     *Node
	monitors monitor.Set

	mutex       sync.Mutex
	supervisors map[string]*supervisor // By job name. It is nil unless the node leads and its catalog is current.
}

func (l *leader) watch() {
	n := l.node
	for n.await(n.ctx, n.consensus.leading) {
		instance := n.consensus.current.Load()
		term := instance.CurrentTerm()
		if instance.wait(instance.Barrier(0)) != nil || !l.skipLostGenerations() {
			sleep(n.ctx, 50*time.Millisecond)
			continue
		}
		n.log.Info("this node now leads the cluster")
		ctx, depose := context.WithCancel(n.ctx)
		var duties sync.WaitGroup
		l.setSupervisors(map[string]*supervisor{})
		duties.Go(func() { n.always(ctx, (&membership{leader: l, lastSeen: map[string]time.Time{}}).step) })
		duties.Go(func() { l.repair(ctx) })
		n.await(ctx, func() bool {
			l.superviseNewJobs(ctx, &duties)
			return !n.consensus.leading() || n.consensus.current.Load() != instance || instance.CurrentTerm() != term
		})
		l.setSupervisors(nil)
		depose()
		duties.Wait()
		l.monitors.Forget(func(string) bool { return true })
	}
}

// skipLostGenerations keeps generations rising after a recovery, which can have forgotten the latest.
func (l *leader) skipLostGenerations() bool {
	c := l.node.consensus
	if c.affiliation().GetRecoveries() == c.catalog().GetRecoveries() {
		return true
	}
	_, err := c.apply(&messages.Command{Change: &messages.Command_Recovered{Recovered: c.affiliation().GetRecoveries()}})
	return err == nil
}

func (l *leader) setSupervisors(supervisors map[string]*supervisor) {
	defer l.node.changed.fire()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.supervisors = supervisors
}

func (l *leader) ready() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.supervisors != nil
}

func (l *leader) supervisorOf(name string) *supervisor {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.supervisors[name]
}

// superviseNewJobs keeps a supervisor after its job has ended, for the sake of its counts.
func (l *leader) superviseNewJobs(ctx context.Context, duties *sync.WaitGroup) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	jobs := l.node.consensus.catalog().GetJobs()
	for name, s := range l.supervisors {
		if s.done.Load() && (jobs[name] == nil || catalog.Active(jobs[name])) {
			delete(l.supervisors, name)
		}
	}
	deleted := l.node.consensus.catalog().GetDeletedJobs()
	l.monitors.Forget(func(jobID string) bool { return slices.Contains(deleted, jobID) })
	for name, job := range jobs {
		if catalog.Active(job) && l.supervisors[name] == nil {
			s := newSupervisor(l.node, job)
			s.log = l.monitors.Of(job.Record.Id, time.Now()).Tee(s.log, l.node.Name())
			l.supervisors[name] = s
			duties.Go(func() { s.run(ctx) })
		}
	}
}

// available returns the live members that can be given work.
func (n *Node) available() map[string]member {
	available, enrolled := map[string]member{}, n.consensus.catalog().GetNodes()
	for id, m := range n.gossip.alive() {
		if enrolled[id] != nil && !enrolled[id].Leaving && !m.Draining {
			available[id] = m
		}
	}
	return available
}

// hasHeir reports whether another node could lead, or work, once this one has gone.
func (l *leader) hasHeir() bool { return l.heir() != "" }

func (l *leader) heir() string {
	servers := l.node.consensus.servers()
	for id := range l.node.available() {
		if server, inRaft := servers[id]; inRaft && id != l.node.id && server.Suffrage == raft.Voter {
			return id
		}
	}
	return ""
}
