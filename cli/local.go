package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/internal/console"
)

const (
	localNodes   = 3
	portsPerNode = 3
)

// localCluster is a cluster of child processes on loopback.
type localCluster struct {
	dataDir        string
	port, httpPort int
	secretFile     secretFile

	*terminal
	nodes []*exec.Cmd
	exits chan int // The place of each node that has exited.
}

func localCommand() *cobra.Command {
	var c localCluster
	command := &cobra.Command{
		Use:   "local",
		Short: "Start a three-node cluster on this machine, to try",
		Long: "Start three nodes on loopback, each a process of its own so that one can be killed. Ctrl-C stops them.\n" +
			"Starting it again with the same data directory resumes its jobs.",
		Example: "  millrace local\n  millrace local --data-dir /tmp/trial --port 9000 --http-port 9081",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			c.terminal = newTerminal(command.OutOrStdout(), command.ErrOrStderr())
			return failed(c.run(command.Context()))
		},
	}
	flags := command.Flags()
	flags.StringVar(&c.dataDir, "data-dir", filepath.Join(defaultDataDir, "local"), "where the nodes keep their data and logs")
	flags.IntVar(&c.port, "port", 7946, "the first of nine ports that the nodes use among themselves")
	flags.IntVar(&c.httpPort, "http-port", 8081, "the first of three ports for the console and the HTTP API")
	c.secretFile.addTo(flags)
	return command
}

func loopback(port int) string      { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
func localNodeName(node int) string { return "node" + strconv.Itoa(node+1) }

func (c *localCluster) logPath(node int) string {
	return filepath.Join(c.dataDir, localNodeName(node)+".log")
}

func (c *localCluster) run(ctx context.Context) error {
	// Were a port another cluster's, these nodes would join that one.
	if err := errors.Join(checkFree(c.port, localNodes*portsPerNode, "--port"), checkFree(c.httpPort, localNodes, "--http-port")); err != nil {
		return err
	}
	if err := os.MkdirAll(c.dataDir, 0o700); err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c.exits = make(chan int, localNodes)
	for node := range localNodes {
		process, err := c.start(ctx, node)
		if err != nil {
			return err
		}
		c.nodes = append(c.nodes, process)
		running.Go(func() {
			_ = process.Wait() // Its state says how it ended.
			c.exits <- node
		})
	}
	if err := c.awaitFounding(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	c.introduce()
	return c.watch(ctx)
}

func checkFree(first, count int, flag string) error {
	if last := math.MaxUint16 - count + 1; first < 1 || first > last {
		return exitError{fmt.Errorf("%s must be from 1 to %d", flag, last), exitUsage}
	}
	for port := first; port < first+count; port++ {
		listener, err := net.Listen("tcp", loopback(port))
		if err != nil {
			return adviseOnPort(err, "choose others with "+flag)
		}
		_ = listener.Close()
	}
	return nil
}

// arguments returns the command line of a node.
func (c *localCluster) arguments(node int) []string {
	var binds []string
	for other := range localNodes {
		binds = append(binds, loopback(c.port+other*portsPerNode))
	}
	args := []string{"node", "--name", localNodeName(node), "--data-dir", filepath.Join(c.dataDir, localNodeName(node)),
		"--bind", binds[node], "--http", loopback(c.httpPort + node), "--join", strings.Join(binds, ","), "--expect", strconv.Itoa(localNodes)}
	if c.secretFile != "" {
		args = append(args, "--secret-file", string(c.secretFile))
	}
	return args
}

// start runs a node until ctx ends. Closing its standard input stops it: that works on every system, happens however
// this process ends, and is not a second signal to a node that has had the terminal's Ctrl-C.
func (c *localCluster) start(ctx context.Context, node int) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(c.logPath(node), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close() //nolint:errcheck // The node has its own handle.
	process := exec.CommandContext(ctx, self, append(c.arguments(node), "--tethered")...)
	tether, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	process.Stdout, process.Stderr, process.Cancel, process.WaitDelay = c.out, log, tether.Close, 2*drainTimeout
	return process, process.Start()
}

func (c *localCluster) awaitFounding(ctx context.Context) error {
	secret, err := c.secretFile.read()
	if err != nil {
		return err
	}
	client, err := console.NewClient(loopback(c.httpPort), secret)
	if err != nil {
		return err
	}
	for ticks := time.Tick(50 * time.Millisecond); ctx.Err() == nil; {
		select {
		case node := <-c.exits:
			if ctx.Err() == nil {
				return fmt.Errorf("%s could not start (%s); %s says why", localNodeName(node), c.nodes[node].ProcessState, c.logPath(node))
			}
		case <-ticks:
			if nodes, _ := client.Nodes(ctx); founded(nodes) { // An error means that it is not listening yet.
				return nil
			}
		}
	}
	return nil
}

func founded(nodes []console.Node) bool {
	led := slices.ContainsFunc(nodes, func(n console.Node) bool { return n.Role == cluster.Leader })
	nodes = slices.DeleteFunc(nodes, func(n console.Node) bool {
		return n.State != cluster.Alive || n.Role != cluster.Leader && n.Role != cluster.Voter
	})
	return led && len(nodes) >= localNodes
}

func (c *localCluster) introduce() {
	c.say("A cluster of three nodes is running.\n")
	var servers []string
	for node, process := range c.nodes {
		servers = append(servers, loopback(c.httpPort+node))
		c.say("  %s  pid %d  API %s  log %s", localNodeName(node), process.Process.Pid, servers[node], c.logPath(node))
	}
	scheme := "http"
	if c.secretFile != "" {
		scheme = "https"
	}
	c.say("\nOpen the console at %s://%s, or in another terminal try:\n", scheme, loopback(c.httpPort))
	c.say("  export MILLRACE_SERVER=%s", strings.Join(servers, ","))
	if c.secretFile != "" {
		c.say("  export MILLRACE_SECRET_FILE=%s", c.secretFile)
	}
	c.say("  millrace submit job.sql\n  millrace jobs\n  kill -9 %d    # the job goes on without node3\n  millrace nodes\n\nCtrl-C stops the cluster.",
		c.nodes[localNodes-1].Process.Pid)
}

// watch reports the nodes that exit, until ctx ends.
func (c *localCluster) watch(ctx context.Context) error {
	for range c.nodes {
		select {
		case <-ctx.Done():
		case node := <-c.exits:
			if ctx.Err() == nil {
				c.say("\n%s has stopped (%s). To start it again:\n\n  millrace %s", localNodeName(node), c.nodes[node].ProcessState, strings.Join(c.arguments(node), " "))
			}
		}
	}
	if ctx.Err() == nil {
		return errors.New("every node has stopped")
	}
	c.say("Stopping the nodes. Their jobs are saved in %s.", c.dataDir)
	return nil
}
