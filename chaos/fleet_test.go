//go:build unix

package chaos

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// fleet is a cluster of real processes, which it drives as a user would: by signals and the command line.
type fleet struct {
	binary   string // What nodes run, if not cmd/millrace.
	t        *testing.T
	dir      string
	founders int
	network  *network // Nil on loopback.
	nodes    []*node  // The members, up or not.
	named    int
	watch    func() // Is called all through every wait.
}

type node struct {
	*testkit.Process
	name    string
	address netip.AddrPort // Of its gossip.
	seeds   []string       // How it is told to find the others.
	frozen  bool
	cutOff  bool
}

// up reports whether the node should be able to work with the others.
func (n *node) up() bool { return !n.Exited() && !n.frozen && !n.cutOff }

// api is on loopback, even in a network namespace.
func (n *node) api() string { return fmt.Sprintf("127.0.0.1:%d", n.address.Port()+3) }

func newFleet(t *testing.T) *fleet {
	f := &fleet{t: t, dir: workDir(t), watch: func() {}}
	must(t, os.Mkdir(f.failpoints(), 0o755))
	return f
}

// found starts the first nodes, and waits for them to be a cluster.
func (f *fleet) found(size int) *fleet {
	for f.founders = size; len(f.nodes) < size; {
		f.add()
	}
	for _, n := range f.nodes {
		n.seeds = f.seeds()
		f.start(n)
	}
	f.awaitMembers()
	return f
}

// add makes a node that has yet to start.
func (f *fleet) add() *node {
	f.named++
	n := &node{name: fmt.Sprint("n", f.named), seeds: f.seeds()}
	if f.network != nil {
		n.address = f.network.connect(n.name, f.named)
	}
	for !n.address.IsValid() || slices.ContainsFunc(f.nodes, func(other *node) bool { return other.address == n.address }) {
		n.address = netip.MustParseAddrPort(testkit.FreeAddress(f.t))
	}
	f.nodes = append(f.nodes, n)
	return n
}

func (f *fleet) seeds() []string {
	var addresses []string
	for _, n := range f.nodes {
		addresses = append(addresses, n.address.String())
	}
	return []string{"--join", strings.Join(addresses, ","), "--expect", strconv.Itoa(f.founders)}
}

func (f *fleet) failpoints() string     { return filepath.Join(f.dir, "failpoints") }
func (f *fleet) dataDir(n *node) string { return filepath.Join(f.dir, n.name) }
func (f *fleet) logOf(n *node) string   { return f.dataDir(n) + ".log" }

// command runs the program where a node does.
func (f *fleet) command(ctx context.Context, n *node, args ...string) *exec.Cmd {
	args = slices.Insert(args, 0, cmp.Or(f.binary, testkit.Binary))
	if f.network != nil {
		args = f.network.inside(n.name, append(args, "--secret-file", f.network.secret)...)
	}
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir = f.dir
	return command
}

func (f *fleet) start(n *node) {
	log, err := os.OpenFile(f.logOf(n), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	must(f.t, err)
	flags := []string{"node", "--data-dir", f.dataDir(n), "--name", n.name, "--bind", n.address.String(), "--http", n.api()}
	command := f.command(context.Background(), n, append(flags, n.seeds...)...)
	command.Stdout, command.Stderr, command.Env = log, log, append(os.Environ(), "MILLRACE_FAILPOINTS="+f.failpoints())
	n.Process, n.frozen = testkit.StartCommand(f.t, command), false
	must(f.t, log.Close())
}

func (f *fleet) signal(n *node, signal syscall.Signal) {
	f.t.Helper()
	if err := n.Process.Process.Signal(signal); err != nil {
		n.Kill()
		f.checkNoneCrashed()
	}
	n.frozen = signal == syscall.SIGSTOP
}

// wipe kills a node and empties its data directory.
func (f *fleet) wipe(n *node) {
	n.Kill()
	must(f.t, os.RemoveAll(f.dataDir(n)))
}

// awaitExit waits for a node to stop of its own accord, and without an error.
func (f *fleet) awaitExit(n *node) {
	f.t.Helper()
	f.await(n.name+" to exit", n.Exited)
	if !n.ProcessState.Success() {
		f.t.Fatalf("%s ended with %v; see %s", n.name, n.ProcessState, f.logOf(n))
	}
}

func (f *fleet) upNodes() []*node {
	return slices.DeleteFunc(slices.Clone(f.nodes), func(n *node) bool { return !n.up() || n == f.tripped() })
}

func (f *fleet) nodeNamed(name string) *node {
	if at := slices.IndexFunc(f.nodes, func(n *node) bool { return n.name == name }); at >= 0 {
		return f.nodes[at]
	}
	return nil
}

// await polls a condition that is cheap to check.
func (f *fleet) await(what string, holds func() bool) {
	f.t.Helper()
	f.awaitEvery(50*time.Millisecond, what, holds)
}

// awaitStatus polls a condition that runs commands.
func (f *fleet) awaitStatus(what string, holds func() bool) {
	f.t.Helper()
	f.awaitEvery(300*time.Millisecond, what, holds)
}

func (f *fleet) awaitEvery(interval time.Duration, what string, holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(*patience); !holds(); time.Sleep(interval) {
		if f.watch(); time.Now().After(deadline) {
			f.t.Fatalf("stuck: gave up waiting for %s\n%s", what, f.describe())
		}
	}
}

// describe says what each node thinks, and has it add its goroutines to its log.
func (f *fleet) describe() string {
	var text strings.Builder
	for _, n := range f.upNodes() {
		nodes, _ := f.ask(n, "nodes")
		jobs, _ := f.ask(n, "jobs")
		fmt.Fprintf(&text, "%s says:\n%s%s", n.name, nodes, jobs)
	}
	for _, n := range f.upNodes() {
		f.signal(n, syscall.SIGQUIT)
		testkit.Eventually(f.t, "a node to quit", n.Exited)
	}
	return text.String()
}
