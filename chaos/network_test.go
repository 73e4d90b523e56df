//go:build unix

package chaos

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// network gives each node a network namespace, on a bridge in one more. Nothing joins them to the machine's own.
type network struct {
	t      *testing.T
	prefix string
	secret string // The path of its file.
}

// isolate makes the fleet's nodes run in namespaces.
func (f *fleet) isolate() *fleet {
	if lack := lackForNamespaces(); lack != "" {
		testkit.Lack(f.t, "network faults need "+lack)
	}
	w := &network{t: f.t, prefix: filepath.Base(f.dir) + "-", secret: filepath.Join(f.dir, "secret")}
	must(f.t, os.WriteFile(w.secret, []byte(testkit.Run(f.t, f.dir, "secret").Out.String()), 0o600))
	w.addNamespace("hub")
	w.ip("hub", "link add name hub type bridge", "link set hub up")
	f.network = w
	return f
}

func lackForNamespaces() string {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return "root, on Linux"
	}
	for _, tool := range []string{"ip", "nft", "unshare"} {
		if _, err := exec.LookPath(tool); err != nil {
			return "iproute2, nftables and util-linux: " + err.Error()
		}
	}
	if output, err := exec.Command("unshare", "--net", "nft", "list", "ruleset").CombinedOutput(); err != nil {
		return "the right to make network namespaces: " + string(output)
	}
	return ""
}

func (w *network) run(input string, args ...string) {
	w.t.Helper()
	command := exec.Command(args[0], args[1:]...)
	command.Stdin = strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		w.t.Fatalf("%v %s: %v\n%s", args, input, err, output)
	}
}

func (w *network) addNamespace(name string) {
	w.run("", "ip", "netns", "add", w.prefix+name)
	w.t.Cleanup(func() { w.run("", "ip", "netns", "delete", w.prefix+name) })
}

func (w *network) ip(name string, commands ...string) {
	w.run(strings.Join(commands, "\n"), "ip", "-netns", w.prefix+name, "-batch", "-")
}

// inside returns the arguments that run a command in a namespace, as the same process.
func (w *network) inside(name string, args ...string) []string {
	return append([]string{"ip", "netns", "exec", w.prefix + name}, args...)
}

// connect makes a node's namespace, and returns its address there.
func (w *network) connect(name string, number int) netip.AddrPort {
	address := netip.AddrFrom4([4]byte{10, 77, byte(number >> 8), byte(number)})
	w.addNamespace(name)
	w.ip("hub", fmt.Sprintf("link add %s type veth peer name wire netns %s", name, w.prefix+name), "link set "+name+" master hub up")
	w.ip(name, fmt.Sprintf("address add %s/16 dev wire", address), "link set wire up", "link set lo up")
	return netip.AddrPortFrom(address, 7946)
}

// drop makes a node lose the arriving packets that match an nftables expression. Their senders are not told.
func (w *network) drop(at *node, match string) {
	w.run(fmt.Sprintf("table inet chaos {\n chain in {\n type filter hook input priority 0;\n iifname wire %s drop\n }\n}\n", match),
		w.inside(at.name, "nft", "-f", "-")...)
}

// block drops all that some nodes send to some others.
func (w *network) block(from, to []*node) {
	for _, sender := range from {
		for _, receiver := range to {
			if sender != receiver {
				w.drop(receiver, "ip saddr "+sender.address.Addr().String())
			}
		}
	}
}

func (f *fleet) mendNetwork() {
	for _, n := range f.nodes {
		f.network.run("flush ruleset\n", f.network.inside(n.name, "nft", "-f", "-")...)
		n.cutOff = false
	}
}

func networkFaults() []fault {
	return []fault{
		{"partition", func(tr *trial) { tr.outage(tr.anyNode, tr.cut(true, true)) }},
		{"partition-leader", func(tr *trial) { tr.outage(tr.leader, tr.cut(true, true)) }},
		{"deafen", func(tr *trial) { tr.outage(tr.anyNode, tr.cut(true, false)) }},
		{"deafen-leader", func(tr *trial) { tr.outage(tr.leader, tr.cut(true, false)) }},
		{"mute", func(tr *trial) { tr.outage(tr.anyNode, tr.cut(false, true)) }},
		{"mute-leader", func(tr *trial) { tr.outage(tr.leader, tr.cut(false, true)) }},
		{"cut-link", (*trial).cutLink},
		{"split", (*trial).split},
		{"lose-packets", (*trial).losePackets},
	}
}

// cut parts a node from all the others, in one direction or both.
func (f *fleet) cut(inward, outward bool) harm {
	return func(n *node) (heal func()) {
		if n.cutOff = true; inward {
			f.network.block(f.nodes, []*node{n})
		}
		if outward {
			f.network.block([]*node{n}, f.nodes)
		}
		return f.mendNetwork
	}
}

// cutLink blocks one direction between two nodes, which gossip does not notice since others still reach both.
func (tr *trial) cutLink() {
	tr.awaitWhole()
	pair := tr.shuffled()
	tr.network.block(pair[:1], pair[1:2])
	tr.awaitProgress()
	tr.mendNetwork()
}

// split parts the cluster in two, perhaps with both copies of some state on the smaller side.
func (tr *trial) split() {
	nodes, half := tr.shuffled(), len(tr.nodes)/2
	tr.network.block(nodes[:half], nodes[half:])
	tr.network.block(nodes[half:], nodes[:half])
	tr.linger()
	tr.linger()
	tr.linger()
	tr.mendNetwork()
}

func (tr *trial) losePackets() {
	percent := 5 + tr.random.IntN(36)
	for _, n := range tr.nodes {
		tr.network.drop(n, fmt.Sprintf("numgen random mod 100 < %d", percent))
	}
	tr.linger()
	tr.linger()
	tr.mendNetwork()
}
