package cluster

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/deadletter"
	"github.com/millrace-engine/millrace/messages"
)

// DeadLetters gathers a job's from the disks of all nodes, and names those that did not give theirs.
func (n *Node) DeadLetters(ctx context.Context, job *messages.Job, newest int, take deadletter.Take) (silent []string, err error) {
	request := &messages.DeadLettersRequest{JobName: job.Spec.Name, JobId: job.Record.Id, Newest: uint32(newest)}
	alive, holders := n.gossip.alive(), map[string]string{} // An epoch that two nodes published has one name on both.
	for _, id := range slices.Sorted(maps.Keys(n.consensus.catalog().GetNodes())) {
		unreachable := n.deadLettersOn(ctx, alive[id].Member, request, func(piece *messages.DeadLetterLines) bool {
			if holder, known := holders[piece.File]; !known || holder == id {
				holders[piece.File], err = id, take(piece.File, piece.Lines)
			}
			return err == nil
		})
		if err != nil || ctx.Err() != nil {
			return nil, errors.Join(err, ctx.Err())
		} else if unreachable != nil {
			silent = append(silent, n.nameOf(id))
		}
	}
	return silent, nil
}

func (n *Node) deadLettersOn(ctx context.Context, m *messages.Member, request *messages.DeadLettersRequest, take func(*messages.DeadLetterLines) (more bool)) error {
	peer, err := n.peers.to(m)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	overdue := time.AfterFunc(answerPatience, cancel)
	defer overdue.Stop()
	stream, err := messages.NewResultsClient(peer.conn).DeadLetters(ctx, request)
	for err == nil {
		var piece *messages.DeadLetterLines
		piece, err = stream.Recv()
		if overdue.Stop(); errors.Is(err, io.EOF) || err == nil && !take(piece) {
			return nil
		}
		overdue.Reset(answerPatience)
	}
	return err
}

func (s resultsServer) DeadLetters(request *messages.DeadLettersRequest, stream messages.Results_DeadLettersServer) error {
	if err := control.CheckName("job", request.JobName); err != nil { // It is part of a path.
		return err
	}
	return deadletter.Read(s.node.deadLetterDir(request.JobName), request.JobId, int(request.Newest), func(file string, lines []byte) error {
		return stream.Send(&messages.DeadLetterLines{File: file, Lines: lines})
	})
}
