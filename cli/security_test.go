package cli

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/memberlist"
	"github.com/hashicorp/raft"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protodelim"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/messages"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f folder) newSecret(name string) (path string, secret *cluster.Secret) {
	path = filepath.Join(f.dir, name)
	testkit.Run(f, f.dir, "secret", path)
	return path, must(cluster.ReadSecret(path))
}

// leadingNode starts node a alone, with any flags that its clients share.
func (f folder) leadingNode(flags ...string) *node {
	n := f.newNode("a", flags...).start()
	n.clientFlags = flags
	awaitText(f.T, n.Process, "keeps one copy")
	return n
}

// strangers are the ways to connect without the secret. They trust any server, so only the server can refuse.
func (f folder) strangers() map[string]*tls.Config {
	_, wrong := f.newSecret("wrong")
	certificate := must(wrong.ServerTLS()).Certificates[0]
	return map[string]*tls.Config{
		"no TLS":         nil,
		"no certificate": {InsecureSkipVerify: true},
		"another secret": {InsecureSkipVerify: true,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }},
	}
}

func (n *node) callGRPC(config *tls.Config) (*messages.Description, error) {
	security := insecure.NewCredentials()
	if config != nil {
		security = credentials.NewTLS(config)
	}
	conn := must(grpc.NewClient(n.port(1), grpc.WithTransportCredentials(security), grpc.WithNoProxy()))
	defer conn.Close() //nolint:errcheck // The call has ended.
	return messages.NewPeerClient(conn).Describe(n.folder.Context(), nil)
}

// greeter dials Raft's port as a member does, which knows the node's ID and its cluster's.
type greeter struct {
	net.Listener
	config   *tls.Config
	greeting *messages.RaftGreeting
}

func (g greeter) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	conn := must(net.DialTimeout("tcp", string(address), timeout))
	if g.config != nil {
		conn = tls.Client(conn, g.config)
	}
	_, err := protodelim.MarshalTo(conn, g.greeting)
	return conn, err
}

// callRaft asks whether the node would vote in a term that is long past, which changes nothing.
func (n *node) callRaft(config *tls.Config, of *messages.Description) error {
	layer := greeter{must(net.Listen("tcp", "127.0.0.1:0")), config, &messages.RaftGreeting{To: of.Leader, Cluster: of.Cluster}}
	transport := raft.NewNetworkTransportWithLogger(layer, 1, 10*time.Second, hclog.NewNullLogger())
	defer transport.Close() //nolint:errcheck // The call has ended.
	request := &raft.RequestPreVoteRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
	return transport.RequestPreVote("", raft.ServerAddress(n.port(2)), request, new(raft.RequestPreVoteResponse))
}

// answersPing reports whether anything at all comes back from an unencrypted ping over UDP.
func (n *node) answersPing(patience time.Duration) bool {
	conn := must(net.Dial("udp", n.bind))
	defer conn.Close()                                //nolint:errcheck // The call has ended.
	must(conn.Write([]byte("\x00\x81\xa5SeqNo\x01"))) // The kind of message, and then MessagePack.
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	_, err := conn.Read(make([]byte, 1500))
	return err == nil
}

// callGossip pings the node over UDP, and joins it over TCP.
func (n *node) callGossip(key []byte) (udp, tcp error) {
	config := memberlist.DefaultLocalConfig()
	config.BindAddr, config.BindPort, config.SecretKey, config.LogOutput = "127.0.0.1", 0, key, io.Discard
	config.ProbeTimeout, config.ProbeInterval = 2*time.Second, time.Minute
	list := must(memberlist.Create(config))
	defer list.Shutdown() //nolint:errcheck // It always succeeds.
	_, udp = list.Ping(n.nodes()[0].ID, net.UDPAddrFromAddrPort(netip.MustParseAddrPort(n.bind)))
	_, tcp = list.Join([]string{n.bind})
	return udp, tcp
}

// callHTTP returns the status and body of a reply. The headers are pairs of a name and a value.
func (n *node) callHTTP(config *tls.Config, method, path, body string, headers ...string) (int, string) {
	scheme := map[bool]string{true: "http://", false: "https://"}[config == nil]
	request := must(http.NewRequestWithContext(n.folder.Context(), method, scheme+n.api()+path, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	transport := &http.Transport{TLSClientConfig: config}
	defer transport.CloseIdleConnections()
	response := must(transport.RoundTrip(request))
	defer response.Body.Close() //nolint:errcheck // It is only read.
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

var everyEndpoint = [][2]string{{"GET", "/api/jobs"}, {"POST", "/api/jobs"}, {"GET", "/api/jobs/j"}, {"DELETE", "/api/jobs/j"},
	{"POST", "/api/jobs/j/cancel"}, {"GET", "/api/nodes"}, {"POST", "/api/nodes/a/leave"}, {"POST", "/api/recover"}, {"POST", "/"},
	{"GET", "/static"}}

func TestGRPCAndRaftRefuseAClientWithoutTheSecret(t *testing.T) {
	f := newFolder(t)
	path, secret := f.newSecret("right")
	a, member := f.leadingNode("--secret-file", path), must(secret.ServerTLS())
	description := must(a.callGRPC(member))
	if err := a.callRaft(member, description); err != nil {
		t.Fatalf("Raft refuses the right secret: %v", err)
	}
	for name, config := range f.strangers() {
		if _, err := a.callGRPC(config); err == nil {
			t.Errorf("gRPC answers with %s", name)
		}
		if a.callRaft(config, description) == nil {
			t.Errorf("Raft answers with %s", name)
		}
	}
}

func TestGossipRefusesAClientWithoutTheSecret(t *testing.T) {
	f := newFolder(t)
	open := f.newNode("open").start()
	if udp, tcp := open.callGossip(nil); udp != nil || tcp != nil || !open.answersPing(time.Minute) {
		t.Fatalf("a node with no secret should answer: %v, %v", udp, tcp)
	}
	path, _ := f.newSecret("right")
	a := f.leadingNode("--secret-file", path)
	for name, key := range map[string][]byte{"no key": nil, "another key": []byte(rand.Text()[:16] + rand.Text()[:16])} {
		if udp, tcp := a.callGossip(key); udp == nil || tcp == nil {
			t.Errorf("gossip answers with %s: over UDP %v, over TCP %v", name, udp, tcp)
		}
	}
	if a.answersPing(time.Second) || len(a.nodes()) != 1 {
		t.Errorf("a stranger was answered, or is among %v", a.nodes())
	}
}

func TestOnlyANodeWithTheSecretJoins(t *testing.T) {
	f := newFolder(t)
	right, _ := f.newSecret("right")
	wrong, _ := f.newSecret("wrong")
	a := f.leadingNode("--secret-file", right)
	awaitText(t, f.newNode("wrong", "--secret-file", wrong).start("--join", a.bind).Process, "same secret")
	awaitText(t, f.newNode("none").start("--join", a.bind).Process, "same secret")
	f.newNode("b", "--secret-file", right).start("--join", a.bind)
	testkit.Eventually(t, "b to join", func() bool {
		nodes := a.nodes()
		return len(nodes) > 1 && nodes[1].Role == cluster.Voter
	})
	f.script("", "", perMinute)
	f.write("in/1.csv", minute(1, "x", "y"))
	a.ask(0, "submit", "job.sql", "--wait")
	f.awaitSums("x=1", "y=1")
	if nodes := a.nodes(); len(nodes) != 2 || nodes[1].Name != "b" {
		t.Errorf("the nodes are %v, want a and b", nodes)
	}
}

func TestTheAPIRefusesAClientWithoutTheSecret(t *testing.T) {
	f := newFolder(t)
	path, _ := f.newSecret("right")
	wrongPath, wrong := f.newSecret("wrong")
	a := f.leadingNode("--secret-file", path)

	asCurl := &tls.Config{RootCAs: x509.NewCertPool()}
	asCurl.RootCAs.AppendCertsFromPEM([]byte(testkit.Run(t, f.dir, "secret", "--ca", path).Out.String()))
	token := strings.TrimSpace(testkit.Run(t, f.dir, "secret", "--token", path).Out.String())
	if code, body := a.callHTTP(asCurl, "GET", "/api/nodes", "", "Authorization", "Bearer "+token); code != http.StatusOK {
		t.Fatalf("the right token gets %d %s", code, body)
	}
	for _, endpoint := range everyEndpoint {
		for _, authorization := range []string{"", "Bearer ", "Bearer " + wrong.Token(), "Bearer " + token[1:], "Basic " + token} {
			if code, _ := a.callHTTP(asCurl, endpoint[0], endpoint[1], "", "Authorization", authorization); code != http.StatusUnauthorized {
				t.Errorf("%v with %q gets %d", endpoint, authorization, code)
			}
		}
	}

	a.clientFlags = nil
	wantText(t, &a.ask(1, "jobs").Err, "has a secret", "--secret-file")
	wantText(t, &a.ask(1, "jobs", "--secret-file", wrongPath).Err, "has another secret")
	wantText(t, &testkit.Start(t, f.dir, "jobs", "--server", "https://"+a.api()).Expect(t, 1).Err, "needs a secret")
	if log := a.Err.String(); strings.Contains(log, token) || strings.Contains(log, strings.TrimSpace(testkit.ReadFile(t, path))) {
		t.Errorf("the log has the secret:\n%s", log)
	}
}

func TestWebPagesCannotUseAnAPIWithNoSecret(t *testing.T) {
	f := newFolder(t)
	a := f.leadingNode()
	_, port, _ := net.SplitHostPort(a.api())
	for _, endpoint := range everyEndpoint {
		for _, headers := range [][]string{
			{"Origin", "http://page.invalid"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
			{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
			{"Host", "page.invalid:" + port, "Origin", "http://page.invalid:" + port, "Sec-Fetch-Site", "same-origin"},
			{"Host", "localhost.page.invalid"}, {"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"},
		} {
			if code, _ := a.callHTTP(nil, endpoint[0], endpoint[1], "", headers...); code != http.StatusForbidden {
				t.Errorf("%v with %v gets %d", endpoint, headers, code)
			}
		}
	}
	for _, headers := range [][]string{nil, {"Host", "localhost:" + port}, {"Host", "[::1]:" + port}, {"Origin", "http://" + a.api()}, {"Sec-Fetch-Site", "none"}} {
		if code, _ := a.callHTTP(nil, "GET", "/api/nodes", "", headers...); code != http.StatusOK {
			t.Errorf("%v gets %d", headers, code)
		}
	}
	path, _ := f.newSecret("needless")
	wantText(t, &a.ask(1, "jobs", "--secret-file", path).Err, "has no secret")
}

func TestAnotherSiteCanLinkToTheConsoleAndNoMore(t *testing.T) {
	a := newFolder(t).leadingNode()
	for _, c := range []struct {
		path, host, site, destination string
		want                          int
	}{
		{"/", "", "cross-site", "document", http.StatusOK},
		{"/", "", "cross-site", "iframe", http.StatusForbidden},
		{"/", "", "cross-site", "empty", http.StatusForbidden},
		{"/", "page.invalid", "none", "document", http.StatusForbidden},
		{"/static/app.js", "", "cross-site", "script", http.StatusForbidden},
		{"/static/app.js", "", "same-origin", "script", http.StatusOK},
		{"/static/lib", "", "same-origin", "empty", http.StatusNotFound},
		{"/static/../api/nodes", "", "same-origin", "empty", http.StatusNotFound},
	} {
		if code, _ := a.callHTTP(nil, "GET", c.path, "", "Host", c.host, "Sec-Fetch-Site", c.site, "Sec-Fetch-Dest", c.destination); code != c.want {
			t.Errorf("%+v gets %d", c, code)
		}
	}
}

func TestNothingOpensBeyondLoopbackWithoutASecret(t *testing.T) {
	f := newFolder(t)
	n := f.newNode("a")
	for offset := range portsPerNode + 1 { // A node that tried to listen first would complain of these instead.
		defer must(net.Listen("tcp", n.port(offset))).Close() //nolint:errcheck // Nothing connects.
	}
	for flag, address := range map[string]string{"--bind": n.bind, "--http": n.api()} {
		for _, host := range []string{"0.0.0.0", "[::]", ""} {
			wantText(t, &n.launch(flag, strings.Replace(address, "127.0.0.1", host, 1)).Expect(t, 2).Err, flag, "not a loopback address", "--secret-file")
		}
	}
	if made := must(os.ReadDir(n.home)); len(made) > 0 {
		t.Errorf("a refused node made %v", made)
	}
}

func TestASecretFileIsPrivateAndNeverOverwritten(t *testing.T) {
	f := newFolder(t)
	path, _ := f.newSecret("secret")
	first := testkit.ReadFile(t, path)
	wantText(t, &testkit.Start(t, f.dir, "secret", path).Expect(t, 1).Err, "exists")
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 || testkit.ReadFile(t, path) != first {
		t.Errorf("the file has changed, or has mode %v", mode)
	}
	if printed := testkit.Run(t, f.dir, "secret").Out.String(); printed == first || len(printed) != len(first) {
		t.Errorf("printed %q, want a new secret", printed)
	}
	f.write("short", "password")
	wantText(t, &testkit.Start(t, f.dir, "secret", "--token", "short").Expect(t, 2).Err, "could be guessed")
}
