package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"github.com/millrace-engine/millrace/messages"
)

// peers has a gRPC connection to each live start of a node that has been needed, this one included.
type peers struct {
	node   *Node
	mutex  sync.Mutex
	byBoot map[string]*peer
}

type peer struct {
	messages.PeerClient
	id   string
	conn *grpc.ClientConn
	link *link // Nil until actors need it.
	// keepUntil is how long it is kept without gossip's word that it is alive: the leader can name a node that this
	// one has yet to hear of.
	keepUntil time.Time
}

// The limits of both ends. Credits bound what is under way, and a message can hold a very large record.
const (
	maxMessageBytes = math.MaxInt32
	windowBytes     = 8 << 20
	pingInterval    = 10 * time.Second // The least that gRPC allows.
	pingTimeout     = 5 * time.Second
)

func (n *Node) credentials() credentials.TransportCredentials {
	if n.tls == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(n.tls)
}

func (p *peers) to(m *messages.Member) (*peer, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if known := p.byBoot[m.GetBoot()]; known != nil {
		return known, nil
	}
	if m == nil || p.byBoot == nil {
		return nil, errNodeDown
	}
	conn, err := grpc.NewClient("passthrough:///"+portAfter(m.Address, grpcPort), grpc.WithTransportCredentials(p.node.credentials()),
		grpc.WithNoProxy(), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)),
		grpc.WithStaticStreamWindowSize(windowBytes), grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.WithConnectParams(grpc.ConnectParams{MinConnectTimeout: 2 * time.Second,
			Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, MaxDelay: time.Second}}))
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", m.Name, err)
	}
	made := &peer{PeerClient: messages.NewPeerClient(conn), id: m.Id, conn: conn}
	if p.byBoot[m.Boot] = made; p.node.gossip.alive()[m.Id].GetBoot() != m.Boot {
		made.keepUntil = time.Now().Add(pingInterval)
	}
	return made, nil
}

var errNodeDown = errors.New("the node is down")

// prune closes the connection to a node when gossip finds it dead or restarted. That ends every call that is
// waiting for it, which a frozen process would otherwise hold for ever.
func (p *peers) prune() {
	p.node.always(p.node.ctx, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		alive := p.node.gossip.alive()
		for boot, known := range p.byBoot {
			if alive[known.id].GetBoot() == boot {
				known.keepUntil = time.Time{}
			} else if time.Now().After(known.keepUntil) {
				_ = known.conn.Close()
				delete(p.byBoot, boot)
			}
		}
	})
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, known := range p.byBoot {
		_ = known.conn.Close()
	}
	p.byBoot = nil
}

// askAll calls members at once, and returns their answers and errors by ID.
func askAll[Reply any](ctx context.Context, p *peers, members map[string]member, timeout time.Duration,
	ask func(context.Context, messages.PeerClient) (Reply, error),
) (map[string]Reply, map[string]error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	replies, failures := map[string]Reply{}, map[string]error{}
	var calls sync.WaitGroup
	var mutex sync.Mutex
	for id, m := range members {
		calls.Go(func() {
			var reply Reply
			to, err := p.to(m.Member)
			if err == nil {
				reply, err = ask(ctx, to)
			}
			mutex.Lock()
			defer mutex.Unlock()
			if err != nil {
				failures[id] = err
			} else {
				replies[id] = reply
			}
		})
	}
	calls.Wait()
	return replies, failures
}
