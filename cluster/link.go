package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/millrace-engine/millrace/messages"
)

// link is one gRPC stream that carries all actor messages to one node, in order. It is an [actor.Process], which
// stands for every actor there. It never reconnects: what it had in hand when it broke is lost, so the generations
// that used it are too, and the next gets a new link. Its queue is bounded by their credits.
type link struct {
	address string // In the PIDs of the actors that it reaches.
	broken  context.Context

	mutex  sync.Mutex
	queue  []*messages.Envelope
	queued chan struct{}
}

// linkTo returns an unbroken link to a node.
func (p *peers) linkTo(m *messages.Member) (*link, error) {
	to, err := p.to(m)
	if err != nil {
		return nil, err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if to.link == nil || to.link.broken.Err() != nil {
		ctx, fail := context.WithCancelCause(p.node.ctx)
		l := &link{address: randomID(), broken: ctx, queued: make(chan struct{}, 1)}
		to.link = l
		go func() {
			fail(fmt.Errorf("the link from %s to %s broke: %w", p.node.Name(), m.Name, l.carry(ctx, to)))
			p.node.changed.fire()
		}()
	}
	return to.link, nil
}

// resolve is an [actor.AddressResolver].
func (p *peers) resolve(pid *actor.PID) (actor.Process, bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, known := range p.byBoot {
		if known.link != nil && known.link.address == pid.Address {
			return known.link, true
		}
	}
	return nil, false
}

// carry sends until the stream ends. Whatever is queued while one frame is being sent goes in the next.
func (l *link) carry(ctx context.Context, to messages.PeerClient) error {
	stream, err := to.Link(ctx)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- stream.RecvMsg(new(emptypb.Empty)) }()
	for {
		select {
		case <-l.queued:
			if frame := l.take(); len(frame) > 0 && stream.Send(&messages.Frame{Envelopes: frame}) != nil {
				return <-ended
			}
		case err := <-ended:
			return err
		}
	}
}

func (l *link) take() []*messages.Envelope {
	const frameBytes = 1 << 20
	l.mutex.Lock()
	defer l.mutex.Unlock()
	n := 0
	for bytes := 0; n < len(l.queue) && bytes < frameBytes; n++ {
		bytes += len(l.queue[n].GetDelivery().GetRows())
	}
	frame := l.queue[:n:n]
	if l.queue = slices.Clone(l.queue[n:]); len(l.queue) > 0 {
		l.wake()
	}
	return frame
}

func (l *link) wake() {
	select {
	case l.queued <- struct{}{}:
	default:
	}
}

// SendUserMessage implements [actor.Process].
func (l *link) SendUserMessage(to *actor.PID, message any) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.broken.Err() != nil {
		l.queue = nil
		return
	}
	l.queue = append(l.queue, wrap(to.Id, message))
	l.wake()
}

// SendSystemMessage implements [actor.Process]. No node supervises or stops another's actors.
func (*link) SendSystemMessage(*actor.PID, any) {}

// Stop implements [actor.Process].
func (*link) Stop(*actor.PID) {}

func wrap(to string, message any) *messages.Envelope {
	envelope := &messages.Envelope{To: to}
	switch message := message.(type) {
	case *messages.Delivery:
		envelope.Message = &messages.Envelope_Delivery{Delivery: message}
	case *messages.Credit:
		envelope.Message = &messages.Envelope_Credit{Credit: message}
	case *messages.Barrier:
		envelope.Message = &messages.Envelope_Barrier{Barrier: message}
	case *messages.Start:
		envelope.Message = &messages.Envelope_Start{Start: message}
	case *messages.Publish:
		envelope.Message = &messages.Envelope_Publish{Publish: message}
	case *messages.Poll:
		envelope.Message = &messages.Envelope_Poll{Poll: message}
	case *messages.Report:
		envelope.Message = &messages.Envelope_Report{Report: message}
	case *messages.Hold:
		envelope.Message = &messages.Envelope_Hold{Hold: message}
	case *messages.Pace:
		envelope.Message = &messages.Envelope_Pace{Pace: message}
	default:
		panic(fmt.Sprintf("a %T cannot cross nodes", message))
	}
	return envelope
}

// unwrap returns an envelope's message, or nil if it is of a kind that this release does not know.
func unwrap(envelope *messages.Envelope) any {
	reflected := envelope.ProtoReflect()
	if field := reflected.WhichOneof(reflected.Descriptor().Oneofs().Get(0)); field != nil {
		return reflected.Get(field).Message().Interface()
	}
	return nil
}
