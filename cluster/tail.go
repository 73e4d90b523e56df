package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/tap"
	"github.com/millrace-engine/millrace/messages"
)

// Tail listens to a table on every live node, and so follows its sink wherever that moves.
func (n *Node) Tail(ctx context.Context, table tap.Table, listener tap.Listener) error {
	var streams sync.WaitGroup
	defer streams.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tapped, listening := make(chan *messages.Tapped), new(sync.Map) // By the start of each node.
	connect := func() (answers *sync.WaitGroup) {
		answers = new(sync.WaitGroup)
		for _, m := range n.gossip.alive() {
			if _, known := listening.LoadOrStore(m.Boot, true); !known {
				answers.Add(1)
				answered := sync.OnceFunc(answers.Done)
				time.AfterFunc(answerPatience, answered)
				streams.Go(func() {
					defer listening.Delete(m.Boot)
					defer answered()
					n.tailOn(ctx, m.Member, table, answered, tapped)
				})
			}
		}
		return answers
	}
	connect().Wait()
	var rows column.Batch
	ticks, err := time.Tick(time.Second/4), listener.Ready()
	for err == nil {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-ticks:
			connect()
		case news := <-tapped:
			if news.Missed > 0 {
				err = listener.Missed(news.Missed)
			} else if err = rows.Unmarshal(news.Rows); err == nil {
				err = listener.Rows(&rows)
			}
		}
	}
	return err
}

// tailOn passes on what one node has, until that fails. Its caller then tries again.
func (n *Node) tailOn(ctx context.Context, m *messages.Member, table tap.Table, answered func(), to chan<- *messages.Tapped) {
	peer, err := n.peers.to(m)
	if err != nil {
		return
	}
	stream, err := messages.NewResultsClient(peer.conn).Tail(ctx, &messages.TailRequest{JobId: table.JobID, Table: table.Name})
	if err == nil {
		_, err = stream.Recv()
	}
	for answered(); err == nil; {
		var news *messages.Tapped
		if news, err = stream.Recv(); err == nil {
			select {
			case to <- news:
			case <-ctx.Done():
			}
		}
	}
}

func (s resultsServer) Tail(request *messages.TailRequest, stream messages.Results_TailServer) error {
	return s.node.taps.Listen(stream.Context(), tap.Table{JobID: request.JobId, Name: request.Table}, remoteListener{stream})
}

type remoteListener struct{ messages.Results_TailServer }

func (l remoteListener) Ready() error             { return l.Send(new(messages.Tapped)) }
func (l remoteListener) Missed(rows uint64) error { return l.Send(&messages.Tapped{Missed: rows}) }

func (l remoteListener) Rows(rows *column.Batch) error {
	return l.Send(&messages.Tapped{Rows: rows.Marshal(nil)})
}
