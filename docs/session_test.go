package docs

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// session types commands into a shell, as a reader would, but on loopback ports that are free.
type session struct {
	*testing.T
	dir     string
	env     []string
	port    int      // The first of its own, which `millrace local` has for HTTP.
	actual  []string // Pairs of what a page says, and what it is here.
	servers []*testkit.Process
}

// Where a session's other ports are, from its first.
const (
	localPorts      = 3  // Nine for the nodes of `millrace local`.
	machinePorts    = 12 // Four for each of three machines.
	connectorPort   = 24
	portsPerSession = 25
)

// newSession has `go install` put programs in bin, and finds them there.
func newSession(t *testing.T, bin string, port int) *session {
	s := &session{T: t, dir: t.TempDir(), port: port}
	s.env = append(os.Environ(), "GOBIN="+bin, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"),
		"MILLRACE_SERVER="+loopback(port), "MILLRACE_SECRET_FILE=", "PPROF_TMPDIR="+s.dir, "no_proxy=127.0.0.1")
	s.actual = []string{loopback(9000), loopback(port + connectorPort), "'9000'", fmt.Sprintf("'%d'", port+connectorPort)}
	for node := range 3 {
		machine, first := fmt.Sprint("10.0.0.", node+1), port+machinePorts+4*node
		s.actual = append(s.actual, loopback(8081+node), loopback(port+node), machine+":7946", loopback(first), machine+":8081", loopback(first+3))
	}
	return s
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// freePorts keeps clear of those that the kernel and other tests hand out, since a session uses some of its own late.
func freePorts(t *testing.T, count int) (first int) {
	testkit.Eventually(t, "free ports", func() bool {
		first = 30_000 + rand.IntN(2700-count)
		for port := first; port < first+count; port++ {
			if listener, err := net.Listen("tcp", loopback(port)); err != nil || listener.Close() != nil {
				return false
			}
		}
		return true
	})
	return first
}

// here returns a page's text as it is in this session.
func (s *session) here(text string) string { return strings.NewReplacer(s.actual...).Replace(text) }

// step is a command, and what a page shows that it prints, if anything.
type step struct{ command, shown string }

func (s step) shownOr(text string) string { return cmp.Or(s.shown, text) }

// stepsOf splits a block. In a console block commands follow a $, and in any other each line is one.
func stepsOf(language, block string) (steps []step) {
	block = strings.ReplaceAll(block, "\\\n", "")
	texts := strings.Split(strings.TrimSpace(block), "\n")
	if language == "console" {
		texts = regexp.MustCompile(`(?m)^\$ `).Split(block, -1)[1:]
	}
	for _, text := range texts {
		line, shown, _ := strings.Cut(text, "\n")
		command, _, _ := strings.Cut(line, " # ")
		steps = append(steps, step{strings.TrimSpace(command), shown})
	}
	return steps
}

var savedBlock = regexp.MustCompile("(?s)as `([^`]+)`:\n\n```\\w+\n(.*?)```")

// save writes each block that a page says to save.
func (s *session) save(page string) {
	for _, block := range savedBlock.FindAllStringSubmatch(testkit.ReadFile(s, page), -1) {
		testkit.WriteFile(s, filepath.Join(s.dir, block[1]), s.here(block[2]))
	}
}

// follow saves a page's files, and enters its commands.
func (s *session) follow(page string) {
	s.save(page)
	for _, block := range regexp.MustCompile("(?s)```(sh|console)\n(.*?)```").FindAllStringSubmatch(testkit.ReadFile(s, page), -1) {
		if !notRun.MatchString(block[2]) {
			for _, step := range stepsOf(block[1], block[2]) {
				s.enter(step)
			}
		}
	}
}

var onlyLooks = regexp.MustCompile(`^(sort|millrace (jobs|nodes|status|query|lookup|dead-letters))\b|^curl .*/api/(jobs|sql/query)$`)

// run runs a command, which must succeed and print what is shown, if anything is.
func (s *session) run(step step) {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		output, err := s.shell(step.command).CombinedOutput()
		if err == nil && s.matches(string(output), step.shownOr("…")) {
			return
		} else if !onlyLooks.MatchString(step.command) || time.Now().After(deadline) { // Otherwise the job may yet catch up.
			s.Fatalf("$ %s\n%s(error: %v)\nThe page has:\n%s", step.command, output, err, step.shown)
		}
	}
}

func (s *session) shell(line string) *exec.Cmd {
	line = s.here(line)
	for _, address := range regexp.MustCompile(`\d+\.\d+\.\d+\.\d+`).FindAllString(line, -1) {
		if address != "127.0.0.1" {
			s.Fatalf("$ %s\nThe session has nothing to stand for %s", line, address)
		}
	}
	command := exec.Command("sh", "-c", line)
	command.Dir, command.Env = s.dir, s.env
	return command
}

// serve starts a command that runs until it is stopped, and waits for it to say what is shown.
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
	}
	for _, server := range s.servers {
		server.Expect(s, 0)
	}
	s.servers = nil
}

// matches takes … for any text, and <name> for a number that later commands can use.
func (s *session) matches(output, shown string) bool {
	expression := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(s.here(shown))), "…", ".*?")
	pattern := regexp.MustCompile(`(?s)^\s*` + regexp.MustCompile(`<\w+>`).ReplaceAllString(expression, `(?P$0\d+)`) + `\s*$`)
	found := pattern.FindStringSubmatch(strings.ReplaceAll(output, " \n", "\n"))
	for i := 1; i < len(found); i++ {
		s.actual = append(s.actual, "<"+pattern.SubexpNames()[i]+">", found[i])
	}
	return found != nil
}
