package docs

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// The pages with console blocks, which are one session, in this order.
var transcripts = []string{"getting-started.md", "shell.md", "monitoring.md", "results.md", "backfill.md", "operations.md", "savepoints.md"}

func TestTheReadmeAndTheTranscriptsRun(t *testing.T) {
	s := newSession(t)
	s.dir = ".."
	for line := range strings.Lines(blocks(t, "../README.md", "sh")[0]) {
		if command, _, _ := strings.Cut(line, "#"); !strings.HasPrefix(command, "go test") { // That is what runs this.
			s.enter(strings.TrimSpace(command), "")
		}
	}
	s.stopServers()

	s.dir = t.TempDir()
	for _, page := range transcripts {
		s.follow(page)
	}
	s.stopServers()

	for _, page := range pages() {
		if has := len(blocks(t, page, "console")) > 0; has != slices.Contains(transcripts, page) {
			t.Errorf("%s must be in the list of transcripts if, and only if, it has one", page)
		}
	}
}

// session types commands into a shell, as a reader would, but on ports that are free.
type session struct {
	*testing.T
	dir     string
	env     []string
	port    int      // The first of three for HTTP, and then nine for the nodes.
	actual  []string // Pairs of what a page says, and what it is here.
	servers []*testkit.Process
}

func newSession(t *testing.T) *session {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the manual's commands are for a Unix shell")
	}
	s, bin := &session{T: t, port: freePorts(t, 12)}, t.TempDir()
	s.env = append(os.Environ(), "GOBIN="+bin, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"),
		"MILLRACE_SERVER="+loopback(s.port), "MILLRACE_SECRET_FILE=")
	for node := range 3 {
		s.actual = append(s.actual, loopback(8081+node), loopback(s.port+node))
	}
	return s
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func freePorts(t *testing.T, count int) (first int) {
	testkit.Eventually(t, "free ports", func() bool {
		first = int(netip.MustParseAddrPort(testkit.FreeAddress(t)).Port())
		for port := first; port < first+count; port++ {
			if listener, err := net.Listen("tcp", loopback(port)); err != nil || listener.Close() != nil {
				return false
			}
		}
		return true
	})
	return first
}

// follow saves each block that a page says to save, and enters the commands of its console blocks.
func (s *session) follow(page string) {
	for _, block := range regexp.MustCompile("(?s)(?:as `([^`]+)`:\n\n)?```(\\w+)\n(.*?)```").FindAllStringSubmatch(testkit.ReadFile(s, page), -1) {
		if file, language, text := block[1], block[2], block[3]; file != "" {
			testkit.WriteFile(s, filepath.Join(s.dir, file), text)
		} else if language == "console" {
			for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(text, -1)[1:] {
				command, output, _ := strings.Cut(step, "\n")
				s.enter(command, output)
			}
		}
	}
}

var onlyLooks = regexp.MustCompile(`^(sort|millrace (jobs|nodes|status|query|lookup|dead-letters))\b`)

// enter runs a command, which must succeed and print what is shown, if anything is.
func (s *session) enter(command, shown string) {
	here := strings.NewReplacer(s.actual...)
	command, shown = here.Replace(command), here.Replace(shown)
	if variable, exports := strings.CutPrefix(command, "export "); exports {
		s.env = append(s.env, variable)
		return
	}
	switch command {
	case "millrace demo":
		s.serve(command+" --http "+loopback(s.port), "…the console is at…")
	case "millrace local":
		s.serve(fmt.Sprintf("%s --http-port %d --port %d", command, s.port, s.port+3), shown)
	default:
		for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
			output, err := s.shell(command).CombinedOutput()
			if err == nil && (shown == "" || s.matches(string(output), shown)) {
				return
			} else if !onlyLooks.MatchString(command) || time.Now().After(deadline) { // Otherwise the job may yet catch up.
				s.Fatalf("$ %s\n%s(error: %v)\nThe page has:\n%s", command, output, err, shown)
			}
		}
	}
}

func (s *session) shell(line string) *exec.Cmd {
	command := exec.Command("sh", "-c", line)
	command.Dir, command.Env = s.dir, s.env
	return command
}

func (s *session) serve(command, shown string) {
	server, started := testkit.StartCommand(s, s.shell("exec "+command)), false
	testkit.Eventually(s, command, func() bool {
		started = s.matches(server.Err.String(), shown)
		return started || server.Exited()
	})
	if !started {
		s.Fatalf("$ %s\n%s", command, &server.Err)
	}
	s.servers = append(s.servers, server)
}

func (s *session) stopServers() {
	for _, server := range s.servers {
		_ = server.Process.Signal(os.Interrupt) // If it has exited, its code says why.
		server.Expect(s, 0)
	}
	s.servers = nil
}

// matches takes … for any text, and <name> for a number that later commands can use.
func (s *session) matches(output, shown string) bool {
	expression := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(shown)), "…", ".*?")
	pattern := regexp.MustCompile(`(?s)^\s*` + regexp.MustCompile(`<\w+>`).ReplaceAllString(expression, `(?P$0\d+)`) + `\s*$`)
	found := pattern.FindStringSubmatch(strings.ReplaceAll(output, " \n", "\n"))
	for i := 1; i < len(found); i++ {
		s.actual = append(s.actual, "<"+pattern.SubexpNames()[i]+">", found[i])
	}
	return found != nil
}
