package cluster

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/cluster/internal/raftstore"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// consensus is the node's share in Raft, and its copy of the catalog. Every node has one: three or five vote, and
// the others only follow.
type consensus struct {
	node    *Node
	machine *machine
	streams *raftStreams
	record  atomic.Pointer[messages.NodeRecord]
	current atomic.Pointer[raftInstance]

	changing sync.Mutex // Held while the affiliation changes, and Raft restarts for it.
	closed   bool
}

type raftInstance struct {
	*raft.Raft

	answering sync.RWMutex // Read-held by each wait.
	halted    bool
}

// wait returns a request's outcome. Raft never answers one that is still queued when it shuts down, so it is kept
// running until then. That is not long: a leader that cannot commit steps down when its lease ends, and fails them all.
func (r *raftInstance) wait(request raft.Future) error {
	r.answering.RLock()
	defer r.answering.RUnlock()
	if r.halted {
		return raft.ErrRaftShutdown
	}
	return request.Error()
}

const nodeRecordName = "node"

func (n *Node) openConsensus() error {
	record := &messages.NodeRecord{Id: randomID()}
	if err := n.store.LoadRecord(nodeRecordName, record); err != nil {
		return err
	}
	n.id, n.gossip = record.Id, &gossip{node: n, members: map[string]member{}, joining: map[string]bool{}}
	listener, err := n.listen(raftPort)
	if err != nil {
		return err
	}
	c := &consensus{node: n, machine: &machine{changed: &n.changed}}
	n.consensus, c.streams = c, &raftStreams{consensus: c, listener: listener}
	if err := c.save(record); err != nil {
		return err
	}
	if record.Cluster == nil {
		if err := os.RemoveAll(c.dir()); err != nil { // What a node that has left did not get to delete.
			return err
		}
	}
	return c.start(false)
}

func (c *consensus) dir() string { return filepath.Join(c.node.config.DataDir, "raft") }

func (c *consensus) save(record *messages.NodeRecord) error {
	err := c.node.store.SaveRecord(nodeRecordName, record)
	if err == nil {
		c.record.Store(record)
	}
	return err
}

// start runs Raft from what is on disk. If alone, this node first becomes the only member of it.
func (c *consensus) start(alone bool) error {
	config := raft.DefaultConfig()
	config.LocalID = raft.ServerID(c.node.id)
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = 800*time.Millisecond, 800*time.Millisecond, 800*time.Millisecond
	config.CommitTimeout = 400 * time.Millisecond // How often an idle leader repeats itself, which no job waits for.
	config.SnapshotInterval, config.SnapshotThreshold, config.TrailingLogs = 5*time.Second, 128, 128
	config.ShutdownOnRemove = false
	config.Logger = hclog.FromStandardLogger(slog.NewLogLogger(c.node.log.Handler(), slog.LevelDebug), &hclog.LoggerOptions{Name: "raft"})
	store, err := raftstore.Open(c.dir())
	if err != nil {
		return fmt.Errorf("opening the catalog in %s: %w", c.dir(), err)
	}
	transport := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{Stream: c.streams.layer(), MaxPool: 3, Timeout: 2 * time.Second, Logger: config.Logger})
	only := raft.Configuration{Servers: []raft.Server{{ID: config.LocalID, Address: transport.LocalAddr()}}}
	if existing, _ := raft.HasExistingState(store, store, store); alone && existing {
		err = raft.RecoverCluster(config, &machine{changed: &c.node.changed}, store, store, store, transport, only)
	} else if alone || c.record.Load().Founder && !existing {
		err = raft.BootstrapCluster(config, store, store, store, transport, only)
	}
	instance := new(raftInstance)
	if c.machine.catalog.Store(nil); err == nil {
		instance.Raft, err = raft.NewRaft(config, c.machine, &tellingLog{Store: store, node: c.node}, patientTerms{store, c.node}, store, transport)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("opening the catalog in %s: %w", c.dir(), err), transport.Close())
	}
	// The filter is all that is wanted of the observer: it is called for each change of state, leader or peers.
	instance.RegisterObserver(raft.NewObserver(nil, false, func(seen *raft.Observation) bool {
		if _, ofPeer := seen.Data.(raft.PeerObservation); ofPeer {
			transport.CloseStreams() // Or the idle connections to a node that was replaced would be kept for ever.
		}
		c.node.changed.fire()
		return false
	}))
	c.current.Store(instance)
	return nil
}

// tellingLog says why the log cannot be written. Raft only steps down, or refuses the leader, and tries again.
type tellingLog struct {
	*raftstore.Store
	node    *Node
	failing atomic.Bool
}

func (l *tellingLog) StoreLogs(entries []*raft.Log) error {
	err := l.Store.StoreLogs(entries)
	if !l.failing.Swap(err != nil) {
		l.node.logFailure(cannotWrite, err)
	}
	return err
}

const cannotWrite = "the node cannot take part in the cluster until it can write"

// patientTerms waits for the disk to take a term, since Raft panics if it is told that one was not saved. To the others,
// the node is then paused.
type patientTerms struct {
	raft.StableStore
	node *Node
}

func (p patientTerms) SetUint64(key []byte, term uint64) error {
	for delay := 100 * time.Millisecond; ; delay = min(2*delay, 5*time.Second) {
		err := p.StableStore.SetUint64(key, term)
		if err == nil {
			return nil
		}
		if p.node.logFailure(cannotWrite, err); !sleep(p.node.ctx, delay) {
			runtime.Goexit() // The node is closing, and Raft must not act on a term that a restart would forget.
		}
	}
}

func (c *consensus) halt() error {
	instance := c.current.Load()
	if instance == nil {
		return nil
	}
	instance.answering.Lock()
	instance.halted = true
	instance.answering.Unlock()
	return instance.Shutdown().Error()
}

func (c *consensus) serve() { c.node.loops.Go(c.streams.accept) }

func (c *consensus) close() error {
	c.changing.Lock()
	defer c.changing.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	return errors.Join(c.streams.listener.Close(), c.halt())
}

func (c *consensus) affiliation() *messages.Affiliation { return c.record.Load().GetCluster() }

var errForeign = errors.New("the node belongs to another cluster, or to a later recovery of this one")

// adopt follows a cluster, if this node has none yet. If it has the same one from before a recovery, it forgets its
// own history of the catalog, which would conflict.
func (c *consensus) adopt(theirs *messages.Affiliation) error {
	return c.reaffiliate(func(ours *messages.Affiliation) error {
		switch record := (&messages.NodeRecord{Id: c.node.id, Cluster: theirs}); {
		case proto.Equal(ours, theirs):
			return nil
		case ours == nil:
			return c.save(record)
		case ours.Id != theirs.GetId() || ours.Recoveries > theirs.Recoveries:
			return errForeign
		default:
			c.node.log.Warn("the cluster was recovered without this node, which now joins it afresh")
			if err := errors.Join(c.halt(), os.RemoveAll(c.dir())); err != nil {
				return err
			}
			return errors.Join(c.save(record), c.start(false))
		}
	})
}

// takeOver makes this node the only voter: of a new cluster, or of the next recovery of its own.
func (c *consensus) takeOver(expected *messages.Affiliation) error {
	return c.reaffiliate(func(ours *messages.Affiliation) error {
		next := &messages.Affiliation{Id: randomID()}
		if !proto.Equal(ours, expected) {
			return errForeign
		} else if ours != nil {
			next = &messages.Affiliation{Id: ours.Id, Recoveries: ours.Recoveries + 1}
		}
		if err := errors.Join(c.halt(), c.save(&messages.NodeRecord{Id: c.node.id, Cluster: next, Founder: true})); err != nil {
			return err
		}
		return c.start(true)
	})
}

func (c *consensus) reaffiliate(change func(ours *messages.Affiliation) error) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	if c.closed {
		return raft.ErrRaftShutdown
	}
	before := c.affiliation()
	err := change(before)
	if after := c.affiliation(); after != before {
		c.node.gossip.update(func(self *messages.Member) { self.Cluster = after })
	}
	return err
}

// catalog returns this node's copy, which can be behind unless it leads. It must not be changed.
func (c *consensus) catalog() *messages.Catalog { return c.machine.catalog.Load() }

func (c *consensus) leading() bool { return c.current.Load().State() == raft.Leader }

func (c *consensus) leaderID() string {
	_, id := c.current.Load().LeaderWithID()
	return string(id)
}

// servers returns Raft's members by node ID, as far as this node has heard.
func (c *consensus) servers() map[string]raft.Server {
	servers := map[string]raft.Server{}
	for _, server := range c.current.Load().GetConfiguration().Configuration().Servers {
		servers[string(server.ID)] = server
	}
	return servers
}

// addresses returns where each of Raft's members last gossiped. That is known before there is a quorum to read the
// catalog with, so nodes find each other again with no list to join.
func (c *consensus) addresses() map[string]string {
	addresses := map[string]string{}
	for id, server := range c.servers() {
		_, addresses[id] = splitRaftAddress(server.Address)
	}
	return addresses
}

// apply commits a command and returns the catalog after it. After an error that is not the catalog's own, the
// command may or may not have been applied.
func (c *consensus) apply(command *messages.Command) (*messages.Catalog, error) {
	data, err := snapshot.Seal(command)
	if err != nil {
		return nil, err
	}
	instance := c.current.Load()
	future := instance.Apply(data, 10*time.Second)
	if err := instance.wait(future); err != nil {
		return nil, fmt.Errorf("writing to the catalog: %w", err)
	}
	outcome := future.Response().(applied)
	return outcome.catalog, outcome.err
}
