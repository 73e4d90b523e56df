package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/savepoint"
	"github.com/millrace-engine/millrace/messages"
)

// watch coordinates one generation, and ends it when it cannot go on or should be somewhere else.
type watch struct {
	*supervisor
	mirror     *savepoint.Mirror
	deployment *messages.Deployment
	nodes      survey // As of the last time that they were asked.
	surveyed   time.Time
}

const (
	// settleDelay is how long a node must have been up before work moves to it.
	settleDelay = 3 * time.Second
	// silencePatience is how long a node that gossip finds alive can go without answering the leader.
	silencePatience = 8 * time.Second
)

func (w *watch) run(ctx context.Context) actors.Outcome {
	n, record := w.node, w.deployment.Plan.Job
	h := n.worker.find(record.Id)
	if h == nil || h.number() != record.Generation {
		return actors.Outcome{Err: clusterFault{catalog.ErrFenced}}
	}
	w.log.Info("generation is starting", "generation", record.Generation, "epoch", record.Committed.GetEpoch(), "nodes", len(w.deployment.Members))
	supervision := actors.Supervision{Catalog: w, EpochInterval: w.graph.EpochInterval, PollInterval: 500 * time.Millisecond,
		Progress: w.observe}
	if record.Committed != nil { // Its first epoch is what replaces lost copies.
		supervision.FirstInterval = min(w.graph.EpochInterval, time.Second)
	}
	coordinator := h.Coordinate(supervision)
	w.mutex.Lock()
	w.coordinator, w.surveyed = coordinator, time.Now()
	w.mutex.Unlock()

	watching, stop := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer stop()
	watchers.Go(func() { n.always(watching, w.checkMembers) })
	watchers.Go(func() { w.obeyCatalog(watching) })
	watchers.Go(func() { w.checkHosts(watching) })
	watchers.Go(func() { w.rebalance(watching) })
	select {
	case outcome := <-w.coordinator.Done:
		w.observe(outcome.Progress)
		return w.attribute(ctx, outcome)
	case <-ctx.Done():
		return actors.Outcome{Err: clusterFault{ctx.Err()}}
	}
}

// attribute blames the cluster for a task's failure if one of the generation's nodes is in trouble.
func (w *watch) attribute(ctx context.Context, outcome actors.Outcome) actors.Outcome {
	if outcome.Err != nil && !actors.IsPermanent(outcome.Err) && !errors.As(outcome.Err, new(clusterFault)) && len(w.ask(ctx)) > 0 {
		outcome.Err = clusterFault{outcome.Err}
	}
	return outcome
}

func (w *watch) abandon(cause error) { w.coordinator.Abandon(clusterFault{cause}) }

// obeyCatalog ends the generation when the job is told to stop.
func (w *watch) obeyCatalog(ctx context.Context) {
	if w.node.await(ctx, func() bool { return catalog.Stopping(w.job()) }) {
		control.Stop(ctx, w.coordinator, w.job, clusterFault{errors.New("it was stopped without a last epoch")})
	}
}

func (w *watch) checkMembers() {
	alive, available := w.node.gossip.alive(), w.node.available()
	if w.job() == nil { // It was rolled back.
		w.abandon(catalog.ErrFenced)
		return
	}
	going := false
	for _, m := range w.deployment.Members {
		if alive[m.Id].GetBoot() != m.Boot {
			w.abandon(fmt.Errorf("node %s was lost", m.Name))
			return
		}
		going = going || available[m.Id].Member == nil
	}
	if err := w.node.worker.check(refOf(w.deployment)); err != nil {
		w.abandon(err)
	} else if going {
		w.coordinator.Stop()
	}
}

// checkHosts finds what gossip cannot: a broken link between two other nodes, or a node that only the leader cannot reach.
func (w *watch) checkHosts(ctx context.Context) {
	for answered := time.Now(); sleep(ctx, 500*time.Millisecond); {
		failures := w.ask(ctx)
		if len(failures) == 0 {
			answered = time.Now()
		}
		for id, err := range failures {
			if status.Code(err) == codes.Aborted {
				w.abandon(errors.New(status.Convert(err).Message()))
			} else if time.Since(answered) > silencePatience {
				w.abandon(fmt.Errorf("node %s does not answer", w.node.nameOf(id)))
			}
		}
	}
}

func (w *watch) ask(ctx context.Context) map[string]error {
	_, failures := askAll(ctx, w.node.peers, hostsOf(w.deployment), time.Second, func(ctx context.Context, peer messages.PeerClient) (any, error) {
		return peer.Check(ctx, refOf(w.deployment))
	})
	return failures
}

// rebalance stops the generation cleanly when a node that has settled would be given some of its work.
func (w *watch) rebalance(ctx context.Context) {
	for sleep(ctx, 500*time.Millisecond) {
		job, newcomer := w.job(), false
		for id, m := range w.node.available() {
			newcomer = newcomer || w.nodes.answered[id].GetBoot() != m.Boot && time.Since(m.since) > settleDelay
		}
		if job == nil || !newcomer || time.Since(w.surveyed) < settleDelay {
			continue
		}
		nodes, err := w.node.survey(ctx, job.Spec, w.graph)
		if w.surveyed = time.Now(); err != nil {
			continue
		}
		w.nodes = nodes
		current := w.deployment.Placement
		if p, err := w.node.place(job, w.graph, nodes); err == nil && (!maps.Equal(p.Owners, current.Owners) || len(p.Copies) > len(current.Copies)) {
			w.log.Info("moving work to a new node")
			w.coordinator.Stop()
			return
		}
	}
}

// Commit implements [actors.Catalog].
func (w *watch) Commit(ctx context.Context, manifest *messages.Manifest) error {
	if err := w.mirror.Commit(ctx, manifest); err != nil {
		return err
	}
	return w.write(&messages.Command{Generation: manifest.Generation, Change: &messages.Command_Commit{Commit: manifest}})
}

// Published implements [actors.Catalog].
func (w *watch) Published(ctx context.Context, manifest *messages.Manifest) error {
	if err := w.write(&messages.Command{Generation: manifest.Generation, Change: &messages.Command_Published{Published: manifest.Epoch}}); err != nil {
		return err
	}
	return w.mirror.Published(ctx)
}
