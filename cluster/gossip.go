package cluster

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// gossip knows which nodes seem alive. It decides nothing: nodes can disagree, and be wrong.
type gossip struct {
	node *Node
	list *memberlist.Memberlist

	mutex   sync.Mutex
	self    *messages.Member
	members map[string]member // Replaced, never changed.
	joining map[string]bool
}

type member struct {
	*messages.Member
	since time.Time // When this start of the process was last found alive.
}

func (n *Node) openGossip() (err error) {
	g := n.gossip
	g.self = &messages.Member{Id: n.id, Name: n.Name(), Boot: randomID(), Url: n.config.URL, Build: n.config.Build, Cluster: n.consensus.affiliation()}
	config := memberlist.DefaultLANConfig()
	config.Name, config.BindAddr, config.BindPort, config.AdvertisePort = n.id, "0.0.0.0", n.bind.Port, n.bind.Port
	if !n.bind.IP.IsUnspecified() && n.bind.IP != nil {
		config.BindAddr = n.bind.IP.String()
	}
	if n.config.Advertise != "" {
		advertised, err := net.ResolveIPAddr("ip", n.config.Advertise)
		if err != nil {
			return err
		}
		config.AdvertiseAddr = advertised.IP.String()
	}
	if n.config.Secret != nil {
		config.SecretKey = n.config.Secret.gossipKey
	}
	// A silent node is suspected within about half a second, and has a second and a half to deny it.
	config.ProbeInterval, config.ProbeTimeout, config.SuspicionMult, config.SuspicionMaxTimeoutMult = 300*time.Millisecond, 150*time.Millisecond, 5, 2
	config.GossipInterval, config.PushPullInterval, config.TCPTimeout = 200*time.Millisecond, 5*time.Second, 2*time.Second
	config.DeadNodeReclaimTime = time.Nanosecond // A node can come back at another address.
	config.EnableCompression = false             // Its tables would be most of an idle node's garbage, and packets are small.
	config.Delegate, config.Events, config.Alive = g, g, g
	config.Logger = slog.NewLogLogger(n.log.Handler(), slog.LevelDebug)
	if len(g.NodeMeta(0)) > memberlist.MetaMaxSize-64 {
		return errors.New("the node's URL and build are too long to gossip")
	}
	transport, err := memberlist.NewNetTransport(&memberlist.NetTransportConfig{BindAddrs: []string{config.BindAddr}, BindPort: config.BindPort, Logger: config.Logger})
	if err != nil {
		return fmt.Errorf("gossiping on %s: %w", n.bind, err)
	}
	config.Transport = overhear(transport, func() {
		if len(g.alive()) <= 1 {
			n.founding.postpone(nextCallPatience)
		}
	})
	if g.list, err = memberlist.Create(config); err != nil {
		return errors.Join(fmt.Errorf("gossiping on %s: %w", n.bind, err), transport.Shutdown())
	}
	n.closers = append(n.closers, func() error {
		_ = g.list.Leave(300 * time.Millisecond) // Unheard, it is found dead soon enough.
		return g.list.Shutdown()
	})
	return nil
}

// alive returns the live members by ID, this node among them.
func (g *gossip) alive() map[string]member {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.members
}

// update changes what the node says of itself.
func (g *gossip) update(change func(*messages.Member)) {
	g.mutex.Lock()
	change(g.self)
	g.mutex.Unlock()
	_ = g.list.UpdateNode(time.Millisecond) // It takes effect here at once, and spreads whether or not that is waited for.
}

// keepJoining calls on every known address that has no live member. That finds the cluster at first, and joins its
// halves after a partition, by when memberlist has forgotten the other side.
func (g *gossip) keepJoining() {
	var calls sync.WaitGroup
	defer calls.Wait()
	for again := true; again; again = sleep(g.node.ctx, 500*time.Millisecond) {
		for _, address := range g.missing() {
			calls.Go(func() {
				_, err := g.list.Join([]string{address})
				if err != nil && g.node.consensus.affiliation() == nil && !strings.Contains(err.Error(), "refused") {
					g.node.log.Warn("could not join; check that every node has the same secret", "address", address, "error", err)
					sleep(g.node.ctx, 2*time.Second)
				}
				g.mutex.Lock()
				defer g.mutex.Unlock()
				delete(g.joining, address)
			})
		}
	}
}

// missing returns the addresses to call on, and marks them as being called.
func (g *gossip) missing() []string {
	wanted, alive := map[string]bool{}, g.alive()
	for _, seed := range g.node.config.Join {
		if resolved, err := net.ResolveTCPAddr("tcp", seed); err == nil {
			seed = resolved.String()
		}
		wanted[seed] = true
	}
	for _, m := range alive {
		delete(wanted, m.Address)
	}
	for id, address := range g.node.consensus.addresses() {
		if alive[id].Member == nil && address != alive[g.node.id].GetAddress() {
			wanted[address] = true
		}
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	maps.DeleteFunc(wanted, func(address string, _ bool) bool { return g.joining[address] })
	maps.Copy(g.joining, wanted)
	return slices.Collect(maps.Keys(wanted))
}

// What follows is called by memberlist, under its lock.

func decodeMember(node *memberlist.Node) (*messages.Member, error) {
	m := new(messages.Member)
	err := proto.Unmarshal(node.Meta, m)
	m.Id, m.Address = node.Name, node.Address()
	return m, err
}

// NotifyAlive keeps out the nodes of other clusters.
func (g *gossip) NotifyAlive(node *memberlist.Node) error {
	m, err := decodeMember(node)
	if ours, theirs := g.node.consensus.affiliation().GetId(), m.Cluster.GetId(); ours != "" && theirs != "" && ours != theirs {
		return fmt.Errorf("%s belongs to another cluster", m.Address)
	}
	return err
}

func (g *gossip) NotifyJoin(node *memberlist.Node) { g.NotifyUpdate(node) }

func (g *gossip) NotifyUpdate(node *memberlist.Node) {
	m, _ := decodeMember(node) // NotifyAlive has checked it.
	g.change(func(members map[string]member) {
		known := members[m.Id]
		if known.GetBoot() != m.Boot {
			known.since = time.Now()
			g.node.log.Info("node is up", "node", m.Name, "address", m.Address)
		}
		members[m.Id] = member{m, known.since}
	})
}

func (g *gossip) NotifyLeave(node *memberlist.Node) {
	if node.Name != g.node.id {
		g.change(func(members map[string]member) {
			g.node.log.Info("node is down", "node", members[node.Name].GetName())
			delete(members, node.Name)
		})
	}
}

func (g *gossip) change(edit func(map[string]member)) {
	defer g.node.changed.fire()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.members = maps.Clone(g.members)
	edit(g.members)
}

func (g *gossip) NodeMeta(int) []byte {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	meta, _ := proto.Marshal(g.self) // Its strings have been checked.
	return meta
}

func (*gossip) NotifyMsg([]byte)                {}
func (*gossip) GetBroadcasts(int, int) [][]byte { return nil }
func (*gossip) LocalState(bool) []byte          { return nil }
func (*gossip) MergeRemoteState([]byte, bool)   {}
