package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/program"
)

// A node that is told to stop waits this long for its work to move, and then this long for itself to close.
const (
	drainTimeout = 8 * time.Second
	closeTimeout = 3 * time.Second
)

const oneCopy = "keeps one copy of each job's state, so losing its disk loses that; start another node with --join to keep two"

type nodeFlags struct {
	cluster.Config
	program    program.Program
	http       string
	secretFile secretFile
	memory     memoryBudget
	logLevel   slog.Level
	tethered   bool
}

func nodeCommand(p program.Program) *cobra.Command {
	f := nodeFlags{program: p}
	command := &cobra.Command{
		Use:   "node --data-dir DIR",
		Short: "Run a node of a cluster",
		Long: "Run a node of a cluster. With neither --join nor --expect it founds one alone, which others can join.\n" +
			"Any address but loopback needs --secret-file. SIGINT or SIGTERM moves the node's work elsewhere and exits.",
		Example: "  millrace node --data-dir data\n" +
			"  millrace node --data-dir data --name a --bind 10.0.0.1:7946 --http 10.0.0.1:8081 \\\n" +
			"      --join 10.0.0.2:7946,10.0.0.3:7946 --expect 3 --secret-file cluster.secret",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := f.check(); err != nil {
				return err
			}
			ctx, stop := context.WithCancel(command.Context())
			defer stop()
			if f.tethered {
				go func() {
					_, _ = io.Copy(io.Discard, command.InOrStdin())
					stop()
				}()
			}
			return failed(f.run(ctx, newTerminal(command.OutOrStdout(), command.ErrOrStderr())))
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.DataDir, "data-dir", "", "where the node keeps its identity, the catalog and snapshots (required)")
	flags.StringVar(&f.Name, "name", "", "the node's name, unique in the cluster (default: from its random id)")
	flags.StringVar(&f.Bind, "bind", cluster.DefaultBind, "`HOST:PORT` for other nodes; the two ports after it are used too")
	flags.StringVar(&f.Advertise, "advertise", "", "the `HOST` that other nodes reach this one at (default: that of --bind)")
	flags.StringVar(&f.http, "http", console.DefaultAddress, "`HOST:PORT` of the console and the HTTP API")
	flags.StringSliceVar(&f.Join, "join", nil, "the --bind addresses of other nodes, as `HOST:PORT,...`")
	flags.IntVar(&f.Expect, "expect", 0, "how many nodes found the cluster together")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "the least `LEVEL` that is logged: debug, info, warn or error")
	flags.BoolVar(&f.tethered, "tethered", false, "also stop when standard input closes, as it does when a parent process dies")
	f.secretFile.addTo(flags)
	f.memory.addTo(flags)
	return command
}

// check finds what is wrong with the flags before anything is opened.
func (f *nodeFlags) check() (err error) {
	if f.DataDir == "" {
		return errors.New("--data-dir is required")
	}
	if f.Expect < 0 {
		return errors.New("--expect cannot be negative")
	}
	for _, address := range f.Join {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("--join takes addresses such as %s: %w", cluster.DefaultBind, err)
		}
	}
	if f.Secret, err = f.secretFile.read(); err != nil {
		return err
	}
	if _, err := cluster.ResolveListener(f.Bind, f.Secret); err != nil {
		return fmt.Errorf("--bind: %w", err)
	}
	if _, err := cluster.ResolveListener(f.http, f.Secret); err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	return nil
}

func (f *nodeFlags) run(ctx context.Context, screen *terminal) (err error) {
	if f.Tuning.MemoryBytes, err = f.memory.apply(); err != nil {
		return err
	}
	if f.Build, err = f.program.Version(); err != nil {
		return err
	}
	api, err := console.Listen(f.http, f.publicHost(), f.Secret)
	if err != nil {
		return adviseOnPort(err, "choose another with --http")
	}
	f.URL = api.URL
	f.Log = slog.New(slog.NewTextHandler(screen.stderr(), &slog.HandlerOptions{Level: f.logLevel}))
	f.Compile = program.Compiler{Program: f.program, Stdout: screen.stdout(), Stderr: screen.stderr()}.Job
	node, err := cluster.Start(f.Config)
	if err != nil {
		api.Close()
		return adviseOnPort(err, "choose three free ones in a row with --bind")
	}
	f.Log.Info("node has started", "node", node.Name(), "bind", f.Bind, "api", api.URL, "build", f.Build)
	err = f.attend(ctx, node, api)
	api.Close() // Before the node, which a reply to `leave` still needs.
	return errors.Join(err, closeSoon(node, f.Log))
}

// closeSoon does not let a stuck task keep the process alive. Exiting without it is as safe as a crash.
func closeSoon(node *cluster.Node, log *slog.Logger) error {
	closed := make(chan error, 1)
	go func() { closed <- node.Close() }()
	select {
	case err := <-closed:
		return err
	case <-time.After(closeTimeout):
		log.Warn("part of the node did not close in time; exiting without it")
		return nil
	}
}

// publicHost is the host that other machines know this one by, if the flags say.
func (f *nodeFlags) publicHost() string {
	host, _, _ := net.SplitHostPort(f.Bind) // It has been checked.
	if net.ParseIP(host).IsUnspecified() {
		host = ""
	}
	return cmp.Or(f.Advertise, host)
}

func adviseOnPort(err error, advice string) error {
	if network, isNetwork := errors.AsType[*net.OpError](err); isNetwork && network.Op == "listen" {
		return fmt.Errorf("%w; if something else has that port, %s", err, advice)
	}
	return err
}

// attend serves the API until the node is dismissed, or ctx ends and the node has drained.
func (f *nodeFlags) attend(ctx context.Context, node *cluster.Node, api *console.Server) error {
	broken, log := make(chan error, 1), f.Log
	go func() {
		broken <- api.Serve(console.Service{Runtime: node, Program: f.program, Infer: inferFiles, Log: log})
	}()
	var idle trimmer
	for wasAlone, ticks := false, time.Tick(time.Second); ; {
		select {
		case <-ticks:
			nodes := node.Nodes()
			alone := len(nodes) == 1 && nodes[0].Role == cluster.Leader
			if alone && !wasAlone {
				log.Warn("this node is alone and " + oneCopy)
			}
			wasAlone = alone
			idle.note(slices.ContainsFunc(nodes, func(n cluster.NodeStatus) bool { return n.Tasks > 0 && n.Name == node.Name() }))
		case err := <-broken:
			return fmt.Errorf("serving the HTTP API: %w", err)
		case <-node.Dismissed():
			log.Info("this node has left the cluster")
			return nil
		case <-ctx.Done():
			log.Info("moving this node's work elsewhere before it stops")
			draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
			defer cancel()
			node.Drain(draining)
			return nil
		}
	}
}
