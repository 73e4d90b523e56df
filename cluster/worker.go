package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	virtual "github.com/asynkron/protoactor-go/cluster"
	"github.com/asynkron/protoactor-go/remote"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/messages"
)

// worker hosts the generations that have been deployed to this node. It is protoactor's identity lookup: an
// identity's owner is fixed by its generation's placement, and it is activated there by its first message.
type worker struct {
	node    *Node
	virtual *virtual.Cluster

	mutex    sync.RWMutex
	hosted   map[string]*hosted // By job ID.
	fences   map[string]uint64  // For each job, the generation below which none is taken.
	stopping sync.WaitGroup
	retiring int
}

type hosted struct {
	*actors.Generation
	*messages.Deployment
	links map[string]*link // By node ID.
}

func (h *hosted) number() uint64 { return h.Plan.Job.Generation }

const taskKind = "task"

func newWorker(n *Node) *worker {
	w := &worker{node: n, hosted: map[string]*hosted{}, fences: map[string]uint64{}}
	system := actors.NewSystem()
	system.ProcessRegistry.RegisterAddressResolver(n.peers.resolve)
	// Neither protoactor's remote nor its gossip is started: they drop and reorder messages, and trust any caller.
	unused := remote.Configure("", 0)
	w.virtual = virtual.New(system, virtual.Configure("millrace", nil, w, unused))
	w.virtual.Remote, w.virtual.IdentityLookup = remote.NewRemote(system, unused), w
	return w
}

// Compile builds a job's graph, and survives a panic in doing so.
func (n *Node) Compile(spec *messages.JobSpec) (job *dataflow.Job, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic while planning the job: %v", cause)
		}
	}()
	return n.config.Compile(spec)
}

func (w *worker) deploy(d *messages.Deployment) error {
	n, record := w.node, d.Plan.Job
	job, err := n.Compile(d.Spec)
	if err != nil {
		return err
	}
	h := &hosted{Deployment: d, links: map[string]*link{}}
	for _, m := range d.Members {
		if m.Id != n.id {
			if h.links[m.Id], err = n.peers.linkTo(m); err != nil {
				return err
			}
		}
	}
	layout := actors.NewLayout(job, d.Plan)
	host := actors.Host{System: w.virtual.ActorSystem, Locate: w.locate, Chunks: newCopies(n, d, layout), Tuning: n.config.Tuning, Taps: &n.taps,
		Log: n.log.With("job", d.Spec.Name), DeadLetters: n.deadLetters(d.Spec.Name, job.DeadLetterRetention)}
	// A chunk is cut among many partitions here, and each piece is a message, so larger ones pay.
	host.ChunkBytes = cmp.Or(host.ChunkBytes, 2<<20)
	host.Workers = cmp.Or(host.Workers, runtime.GOMAXPROCS(0))
	host.SpillDir = n.store.Dir()
	h.Generation = actors.NewGeneration(layout, host)

	w.retire(record.Id, record.Generation-1)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if record.Generation < w.fences[record.Id] || w.hosted[record.Id] != nil || n.ctx.Err() != nil {
		return catalog.ErrFenced
	}
	w.hosted[record.Id] = h
	return nil
}

func (n *Node) deadLetters(job string, retention time.Duration) connectors.Sink {
	return engine.DeadLetterFolder(n.deadLetterDir(job), retention)
}

func (n *Node) deadLetterDir(job string) string {
	return filepath.Join(n.config.DataDir, "dead-letters", job)
}

// retire stops a job's generations up to the given one, and refuses them from now on. It does not wait, since a
// sink may be stuck: the outside system fences that.
func (w *worker) retire(jobID string, generation uint64) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.fences[jobID] = max(w.fences[jobID], generation+1)
	if h := w.hosted[jobID]; h != nil && h.number() <= generation {
		delete(w.hosted, jobID)
		w.retiring++
		w.stopping.Go(func() {
			defer w.node.changed.fire()
			h.Stop()
			w.mutex.Lock()
			defer w.mutex.Unlock()
			w.retiring--
		})
	}
}

func (w *worker) find(jobID string) *hosted {
	w.mutex.RLock()
	defer w.mutex.RUnlock()
	return w.hosted[jobID]
}

func (w *worker) idle() bool {
	w.mutex.RLock()
	defer w.mutex.RUnlock()
	return len(w.hosted) == 0 && w.retiring == 0
}

func (w *worker) check(ref *messages.GenerationRef) error {
	h := w.find(ref.JobId)
	if h == nil || h.number() != ref.Generation {
		return errors.New("node " + w.node.Name() + " has lost its tasks")
	}
	for _, l := range h.links {
		if err := context.Cause(l.broken); err != nil {
			return err
		}
	}
	return nil
}

// reconcile retires what the catalog has superseded, for when the leader could not say so.
func (w *worker) reconcile() {
	w.node.always(w.node.ctx, func() {
		current := w.node.consensus.catalog()
		for _, job := range current.GetJobs() {
			if !catalog.Active(job) {
				w.retire(job.Record.Id, job.Record.Generation)
			} else if job.Record.Generation > 0 {
				w.retire(job.Record.Id, job.Record.Generation-1)
			}
		}
		for _, id := range current.GetDeletedJobs() {
			if h := w.find(id); h != nil {
				w.retire(id, h.number())
			}
		}
	})
}

// sweep deletes the chunks that the catalog's commits have made useless. An out-of-date catalog only deletes less.
func (w *worker) sweep() {
	const finished = ^uint64(0)
	swept := map[string]uint64{}
	keep := func(jobID string, epoch uint64, record *messages.JobRecord) {
		if epoch != swept[jobID] {
			swept[jobID] = epoch
			w.node.logFailure("could not delete old snapshots", w.node.store.Chunks(jobID).Keep(record.GetCommitted(), record.GetHistory()...))
		}
	}
	for sleep(w.node.ctx, 500*time.Millisecond) {
		current := w.node.consensus.catalog()
		for _, job := range current.GetJobs() {
			keep(job.Record.Id, job.Record.Committed.GetEpoch(), job.Record)
		}
		for _, id := range current.GetDeletedJobs() {
			keep(id, finished, nil)
		}
	}
}

func (w *worker) close() {
	w.mutex.RLock()
	hosted := maps.Clone(w.hosted)
	w.mutex.RUnlock()
	for id, h := range hosted {
		w.retire(id, h.number())
	}
	w.stopping.Wait()
}

func (w *worker) locate(identity string) *actor.PID { return w.virtual.Get(identity, taskKind) }

// deliver hands an actor a message from another node.
func (w *worker) deliver(identity string, message any) {
	if pid := w.locate(identity); pid.Address == w.virtual.ActorSystem.Address() && message != nil {
		w.virtual.ActorSystem.Root.Send(pid, message)
	}
}

// Get implements [virtual.IdentityLookup]. An identity of any generation but the current one leads nowhere.
func (w *worker) Get(of *virtual.ClusterIdentity) *actor.PID {
	jobID, _, _ := strings.Cut(of.Identity, "/")
	h, owner := w.find(jobID), ""
	if h != nil {
		if task, isTask := h.Task(of.Identity); isTask {
			owner = h.Placement.Owners[task.Slot]
		} else if of.Identity == h.Generation.Coordinator() {
			owner = h.Coordinator
		}
	}
	switch owner {
	case "":
		return actor.NewPID("nowhere", of.Identity)
	case w.node.id:
		return h.Local(of.Identity)
	}
	return actor.NewPID(h.links[owner].address, of.Identity)
}

// The rest of [virtual.IdentityLookup] has nothing to do, as nothing is cached or shared.

func (*worker) RemovePid(*virtual.ClusterIdentity, *actor.PID) {}
func (*worker) Setup(*virtual.Cluster, []string, bool)         {}
func (*worker) Shutdown()                                      {}
