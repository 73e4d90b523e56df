package millrace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/messages"
)

// NodeConfig says how to run a node. Its fields mean what the flags of `millrace node` do.
type NodeConfig struct {
	Config
	Name            string
	Bind, Advertise string
	Join            []string
	Expect          int
	SecretFile      string
	HTTP            string // The address of the HTTP API, which the command line can then use. Empty serves none.
}

// Node is a full member of a cluster. Its actors have a system of their own, whatever [Config.System] is. It is safe
// for concurrent use.
type Node struct {
	node    *cluster.Node
	locator connectors.Locator
	close   func() error
}

// StartNode starts a node, which finds or founds its cluster in the background. Cancelling ctx closes it.
func StartNode(ctx context.Context, config NodeConfig) (_ *Node, err error) {
	settings := cluster.Config{DataDir: config.DataDir, Name: config.Name, Bind: config.Bind, Advertise: config.Advertise, Join: config.Join,
		Expect: config.Expect, Compile: config.compiler().Job, Tuning: config.tuning(), Log: config.logger()}
	if config.DataDir == "" {
		return nil, errors.New("a node needs a DataDir")
	}
	if settings.Build, err = program.Program(config.Program).Version(); err != nil {
		return nil, err
	}
	if config.SecretFile != "" {
		if settings.Secret, err = cluster.ReadSecret(config.SecretFile); err != nil {
			return nil, err
		}
	}
	n, closeAPI := &Node{locator: config.Connectors.Locator()}, func() {}
	var api *console.Server
	if config.HTTP != "" {
		if api, err = console.Listen(config.HTTP, config.Advertise, settings.Secret); err != nil {
			return nil, err
		}
		settings.URL, closeAPI = api.URL, api.Close
	}
	if n.node, err = cluster.Start(settings); err != nil {
		closeAPI()
		return nil, err
	}
	var serving sync.WaitGroup
	if api != nil {
		serving.Go(func() {
			_ = api.Serve(console.Service{Runtime: n.node, Program: program.Program(config.Program), Log: settings.Log})
		}) // It returns when it is closed.
	}
	unregister, err := export(config.Metrics, n.node.Watched)
	shutDown := sync.OnceValue(func() error {
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), 8*time.Second)
		defer cancel()
		n.node.Drain(draining)
		closeAPI()
		serving.Wait()
		return n.node.Close()
	})
	if err != nil {
		return nil, errors.Join(err, shutDown())
	}
	forget := context.AfterFunc(ctx, func() { _ = shutDown() }) // Close gives the same error.
	n.close = sync.OnceValue(func() error {
		forget()
		unregister()
		return shutDown()
	})
	return n, nil
}

// Close moves the node's work to others, for up to a few seconds, and stops it. It stays a member, as for a restart.
func (n *Node) Close() error { return n.close() }

func (n *Node) plane() control.Plane { return control.Plane{Runtime: n.node} }

// ErrRunning is what submitting a job gives while one with its name is running, as when every node submits it.
var ErrRunning = errors.New("the job is already running")

// Submit starts one of the program's jobs on the cluster, under its own name. If it has run before, it resumes.
func (n *Node) Submit(ctx context.Context, job string, args map[string]string) error {
	return n.submit(ctx, &messages.JobSpec{Name: job, GoJob: job, Args: args})
}

// SubmitSQL starts a script of one INSERT, or one statement set, on the cluster.
func (n *Node) SubmitSQL(ctx context.Context, name, script string) error {
	return n.submit(ctx, &messages.JobSpec{Name: name, Script: script, ScriptName: name})
}

func (n *Node) submit(ctx context.Context, spec *messages.JobSpec) (err error) {
	if spec.Dir, err = os.Getwd(); err == nil {
		_, err = n.plane().Submit(ctx, control.Request{Spec: spec})
	}
	if status.Code(err) == codes.AlreadyExists {
		return ErrRunning
	}
	return plain(err)
}

// Wait waits for a job to end, and returns nil if it reached the end of its input.
func (n *Node) Wait(ctx context.Context, name string) error {
	for ticks := time.Tick(50 * time.Millisecond); ; {
		switch job, err := n.plane().Job(ctx, name); {
		case status.Code(err) == codes.NotFound:
			return plain(err)
		case job.GetState() == messages.JobState_FINISHED:
			return nil
		case job.GetState() == messages.JobState_FAILED, job.GetState() == messages.JobState_CANCELLED:
			return fmt.Errorf("job %s has ended: %s", name, cmp.Or(job.Detail, "it was cancelled"))
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Cancel stops a job after a last epoch, and keeps its state.
func (n *Node) Cancel(ctx context.Context, name string) error {
	_, err := n.plane().Cancel(ctx, name)
	return plain(err)
}

// Jobs lists the whole cluster's jobs.
func (n *Node) Jobs(ctx context.Context) (all []Status) {
	for _, job := range n.node.Jobs(ctx) {
		all = append(all, statusOf(job.Name, job.State == messages.JobState_RUNNING, job.Epoch, job.Counts))
	}
	return all
}

// plain takes gRPC's wrapping off an error.
func plain(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(status.Convert(err).Message())
}
