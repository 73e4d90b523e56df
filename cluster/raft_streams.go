package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/millrace-engine/millrace/messages"
)

// raftAddress is a member's ID and where it gossips. Raft itself would let a wiped node, back at the same address,
// vote in the name of the old one, with no memory of what that had promised.
func raftAddress(id, address string) raft.ServerAddress {
	return raft.ServerAddress(id + "@" + address)
}

func splitRaftAddress(joined raft.ServerAddress) (id, address string) {
	id, address, _ = strings.Cut(string(joined), "@")
	return id, address
}

// portAfter returns one of the other addresses of the node that gossips at the given one.
func portAfter(address string, offset int) string {
	host, port, _ := net.SplitHostPort(address)
	number, _ := strconv.Atoi(port)
	return net.JoinHostPort(host, strconv.Itoa(number+offset))
}

// raftStreams owns Raft's port, and lends it to each instance of Raft in turn.
type raftStreams struct {
	consensus *consensus
	listener  net.Listener
	current   atomic.Pointer[raftLayer]
}

func (s *raftStreams) accept() {
	var greeting sync.WaitGroup
	defer greeting.Wait()
	for {
		conn, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			sleep(s.consensus.node.ctx, 100*time.Millisecond)
			continue
		}
		if config := s.consensus.node.tls; config != nil {
			conn = tls.Server(conn, config)
		}
		greeting.Go(func() {
			if !s.admit(conn) {
				_ = conn.Close()
			}
		})
	}
}

func (s *raftStreams) admit(conn net.Conn) bool {
	var greeting messages.RaftGreeting
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	err := protodelim.UnmarshalOptions{MaxSize: 256}.UnmarshalFrom(unbuffered{conn}, &greeting)
	if err == nil && greeting.Cluster != nil {
		s.consensus.node.founding.postpone(nextCallPatience)
	}
	if err != nil || greeting.To != s.consensus.node.id || greeting.Cluster == nil || s.consensus.adopt(greeting.Cluster) != nil {
		return false
	}
	_ = conn.SetDeadline(time.Time{})
	layer := s.current.Load()
	select {
	case layer.accepted <- layer.own(conn):
		return true
	case <-layer.open.Done():
		return false
	}
}

// unbuffered reads no further than it is asked to.
type unbuffered struct{ io.Reader }

func (u unbuffered) ReadByte() (byte, error) {
	var one [1]byte
	_, err := io.ReadFull(u.Reader, one[:])
	return one[0], err
}

func (s *raftStreams) layer() raft.StreamLayer {
	layer := &raftLayer{node: s.consensus.node, accepted: make(chan net.Conn)}
	layer.open, layer.close = context.WithCancel(context.Background())
	s.current.Store(layer)
	return layer
}

// raftLayer is a [raft.StreamLayer].
type raftLayer struct {
	node     *Node
	accepted chan net.Conn
	open     context.Context
	close    context.CancelFunc
}

// own closes a connection with the layer, which Raft's transport does not.
func (l *raftLayer) own(conn net.Conn) net.Conn {
	return ownedConn{conn, context.AfterFunc(l.open, func() { _ = conn.Close() })}
}

type ownedConn struct {
	net.Conn
	disown func() bool
}

func (c ownedConn) Close() error {
	c.disown()
	return c.Conn.Close()
}

func (l *raftLayer) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *raftLayer) Close() error {
	l.close()
	return nil
}

func (l *raftLayer) Addr() net.Addr  { return l }
func (l *raftLayer) Network() string { return "tcp" }
func (l *raftLayer) String() string  { return string(raftAddress(l.node.id, l.node.bind.String())) }

func (l *raftLayer) Dial(to raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	id, address := splitRaftAddress(to)
	if m := l.node.gossip.alive()[id]; m.Member != nil {
		address = m.Address
	}
	conn, err := net.DialTimeout("tcp", portAfter(address, raftPort), timeout)
	if err != nil {
		return nil, err
	}
	if conn = l.own(conn); l.node.tls != nil {
		conn = tls.Client(conn, l.node.tls)
	}
	_ = conn.SetDeadline(time.Now().Add(timeout))
	if _, err := protodelim.MarshalTo(conn, &messages.RaftGreeting{To: id, Cluster: l.node.consensus.affiliation()}); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, conn.SetDeadline(time.Time{})
}
