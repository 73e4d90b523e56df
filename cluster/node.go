// Package cluster makes a process one node of a cluster that needs no outside service. Gossip finds nodes and suspects
// failures; a Raft catalog decides which generation of each job is current and which epochs have committed; the
// catalog's leader places each job's tasks, which are virtual actors, and coordinates them; and every snapshot is kept
// on two nodes. Start at [Start].
//
// This is a part of the engine, and not a stable API: applications start a node with millrace.StartNode.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/tap"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// DefaultBind is where a node gossips unless it is told otherwise.
const DefaultBind = "127.0.0.1:7946"

// Config says how to run a node.
type Config struct {
	DataDir string
	Name    string // Unique in the cluster. The default comes from the node's random ID.
	// Bind is the HOST:PORT of gossip. gRPC takes the next port, and Raft the one after.
	Bind string
	// Advertise is the host that other nodes reach this one at, if that is not Bind's.
	Advertise string
	Join      []string // The Bind addresses of any other nodes.
	// Expect is how many nodes found the cluster together. With neither it nor Join, a node founds one alone.
	Expect int
	Secret *Secret // Needed for any address but loopback.
	URL    string  // Of the node's HTTP API, for others to show.

	// Build names the compiled-in code. A job runs only on nodes that share the leader's.
	Build string
	// Compile builds a job's graph. It gives the same one on every node, and its errors are final.
	Compile func(*messages.JobSpec) (*dataflow.Job, error)
	Tuning  actors.Tuning
	Log     *slog.Logger
}

// Node is a running node.
type Node struct {
	config  Config
	log     *slog.Logger
	bind    *net.TCPAddr
	tls     *tls.Config // Nil without a secret.
	store   *snapshot.Store
	id      string
	changed signal // Of anything that a loop may be waiting for: members, the catalog, leadership or links.

	founding  deadline // Before which the node founds no cluster.
	gossip    *gossip
	consensus *consensus
	peers     *peers
	worker    *worker
	leader    *leader
	server    *grpc.Server
	taps      tap.Set

	ctx       context.Context
	stop      context.CancelFunc
	loops     sync.WaitGroup
	dismissed chan struct{}
	dismiss   func()
	closers   []func() error // In the order that things were opened.
}

func randomID() string { return strings.ToLower(rand.Text()[:16]) }

// Start opens a node's data directory and ports. The node then finds or founds its cluster in the background.
func Start(config Config) (_ *Node, err error) {
	n := &Node{config: config, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), dismissed: make(chan struct{})}
	n.ctx, n.stop = context.WithCancel(context.Background())
	n.dismiss = sync.OnceFunc(func() { close(n.dismissed) })
	for _, open := range []func() error{n.checkConfig, n.openStore, n.openConsensus, n.openServer, n.openGossip} {
		if err := open(); err != nil {
			return nil, errors.Join(err, n.Close())
		}
	}
	n.consensus.serve()
	for _, loop := range []func(){n.beat, n.gossip.keepJoining, n.found, n.leader.watch, n.worker.reconcile, n.worker.sweep, n.peers.prune} {
		n.loops.Go(loop)
	}
	return n, nil
}

func (n *Node) checkConfig() (err error) {
	if n.bind, err = ResolveListener(cmp.Or(n.config.Bind, DefaultBind), n.config.Secret); err != nil {
		return err
	}
	if n.bind.Port < 1 || n.bind.Port+raftPort > 65535 {
		return fmt.Errorf("a node takes its port and the two after it, so %d cannot be used", n.bind.Port)
	}
	if n.config.Name != "" {
		if err := control.CheckName("node", n.config.Name); err != nil {
			return err
		}
	}
	n.tls, err = n.config.Secret.mutualTLS()
	return err
}

// The ports of a node, from that of its gossip.
const (
	grpcPort = 1
	raftPort = 2
)

func (n *Node) listen(port int) (net.Listener, error) {
	return net.ListenTCP("tcp", &net.TCPAddr{IP: n.bind.IP, Port: n.bind.Port + port, Zone: n.bind.Zone})
}

func (n *Node) openStore() (err error) {
	if n.store, err = snapshot.Open(filepath.Join(n.config.DataDir, "snapshots")); err == nil {
		n.closers = append(n.closers, n.store.Close)
	}
	return err
}

// Name returns the node's name.
func (n *Node) Name() string { return cmp.Or(n.config.Name, "node-"+n.id[:6]) }

// Dismissed is closed when the node has left its cluster for good, and should be closed.
func (n *Node) Dismissed() <-chan struct{} { return n.dismissed }

// Drain asks the cluster to move the node's work elsewhere, after an epoch so that nothing is replayed, and waits
// until it has or ctx ends. The node stays a member, as for a restart.
func (n *Node) Drain(ctx context.Context) {
	n.gossip.update(func(self *messages.Member) { self.Draining = true })
	n.await(ctx, func() bool {
		return n.consensus.leaderID() == "" || n.worker.idle() && (!n.consensus.leading() || !n.leader.hasHeir())
	})
}

// Close stops the node at once.
func (n *Node) Close() (err error) {
	n.stop()
	if n.consensus != nil {
		err = n.consensus.close() // First, since loops may be waiting for it.
	}
	n.loops.Wait()
	for len(n.closers) > 0 {
		last := len(n.closers) - 1
		err, n.closers = errors.Join(err, n.closers[last]()), n.closers[:last]
	}
	return err
}

// signal wakes all who wait for it.
type signal struct {
	mutex sync.Mutex
	next  chan struct{}
}

// upcoming is closed by the next fire. Take it before looking at what it signals.
func (s *signal) upcoming() <-chan struct{} {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// beat wakes every loop at once, for what only the passing of time changes. Waking is most of an idle node's cost.
func (n *Node) beat() {
	for sleep(n.ctx, 500*time.Millisecond) {
		n.changed.fire()
	}
}

// await checks a condition after each change and each beat, until it holds or ctx ends.
func (n *Node) await(ctx context.Context, holds func() bool) bool {
	for ctx.Err() == nil && n.ctx.Err() == nil {
		changed := n.changed.upcoming()
		if holds() {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-n.ctx.Done():
		}
	}
	return false
}

// always runs a step after each change, until ctx ends.
func (n *Node) always(ctx context.Context, step func()) {
	n.await(ctx, func() bool {
		step()
		return false
	})
}

func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
