package docs

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// A reading is some pages whose commands are one session, in a folder that has testdata/folder's files.
type reading struct {
	name  string
	pages []string
	needs []string // Programs, besides millrace and those of any Unix.
}

var readings = []reading{
	{"a job's life", []string{"getting-started.md", "shell.md", "monitoring.md", "results.md", "backfill.md", "operations.md", "savepoints.md"}, nil},
	{"clusters", []string{"cluster.md", "http-api.md", "console.md"}, []string{"curl", "jq"}},
	{"one process", []string{"install.md", "run.md", "connectors.md"}, []string{"curl"}},
}

// notRun matches the blocks of commands that are left out. development.md says why.
var notRun = regexp.MustCompile(`\bbench/|(?m)^(go test|go get|deploy/release|systemctl|docker|kubectl) `)

func TestTheManualsCommandsRun(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the manual's commands are for a Unix shell")
	}
	bin, ports := t.TempDir(), freePorts(t, (len(readings)+1)*portsPerSession)
	readme := newSession(t, bin, ports+len(readings)*portsPerSession)
	readme.dir = ".."
	for _, step := range stepsOf("sh", blocks(t, "../README.md", "sh")[0]) {
		if !notRun.MatchString(step.command) {
			readme.enter(step)
		}
	}
	readme.stopServers()

	for i, r := range readings {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			for _, program := range r.needs {
				if _, err := exec.LookPath(program); err != nil {
					testkit.Lack(t, program+" is not on PATH")
				}
			}
			s := newSession(t, bin, ports+i*portsPerSession)
			if err := os.CopyFS(s.dir, os.DirFS("testdata/folder")); err != nil {
				t.Fatal(err)
			}
			s.save("getting-started.md") // Other pages use its job.
			for _, page := range r.pages {
				s.follow(page)
			}
			s.stopServers()
		})
	}
	t.Run("scripts", func(t *testing.T) {
		t.Parallel()
		runScripts(t, bin)
	})
}

func TestEveryPageWithCommandsIsRead(t *testing.T) {
	for _, page := range pages() {
		commands := slices.DeleteFunc(slices.Concat(blocks(t, page, "sh"), blocks(t, page, "console")), notRun.MatchString)
		if read := slices.ContainsFunc(readings, func(r reading) bool { return slices.Contains(r.pages, page) }); read != (len(commands) > 0) {
			t.Errorf("%s must be in one of the readings if, and only if, it has commands to run", page)
		}
		for _, block := range slices.Concat(blocks(t, page, "text"), blocks(t, page, "bash"), blocks(t, page, "shell")) {
			if regexp.MustCompile(`(?m)^(\$|millrace) `).MatchString(block) {
				t.Errorf("%s has commands in a block that is neither sh nor console:\n%s", page, block)
			}
		}
	}
}

// enter does what a page leaves to its reader, such as using a second terminal, and has the shell do the rest.
func (s *session) enter(step step) {
	switch command := step.command; {
	case strings.HasPrefix(command, "export "):
		s.env = append(s.env, s.here(strings.TrimPrefix(command, "export ")))
	case command == "millrace demo":
		s.stopServers()
		s.serve(command+" --http 127.0.0.1:8081", "…the console is at…")
	case command == "millrace local":
		s.stopServers()
		s.serve(fmt.Sprintf("%s --http-port %d --port %d", command, s.port, s.port+localPorts), step.shownOr("A cluster of three nodes is running.…"))
	case strings.HasPrefix(command, "millrace node "):
		s.startMachines(command)
	case strings.HasSuffix(command, " &"):
		s.serve(strings.TrimSuffix(command, " &"), "…")
	case strings.HasPrefix(command, "millrace run ") && strings.Contains(command, "--http"):
		s.stopServers()
		s.run(step)
	case strings.HasPrefix(command, "millrace rollback takings "):
		step.command = regexp.MustCompile(`\b\d+\b`).ReplaceAllString(command, s.epochBeforeUpdate("takings"))
		s.run(step)
	case strings.HasPrefix(command, "go tool pprof "):
		step.command = strings.NewReplacer("seconds=10", "seconds=1", ":8081", ":8082").Replace(command) // The first node has been killed.
		s.run(step)
	default:
		s.run(step)
	}
}

// startMachines runs the command of machine a for each of three, and waits for their cluster.
func (s *session) startMachines(command string) {
	s.run(step{command: "millrace secret cluster.secret"})
	for i, name := range []string{"a", "b", "c"} {
		own := strings.NewReplacer("/var/lib/millrace", name, "--name a", "--name "+name,
			"--bind 10.0.0.1", fmt.Sprint("--bind 10.0.0.", i+1), "--http 10.0.0.1", fmt.Sprint("--http 10.0.0.", i+1))
		s.serve(own.Replace(command), "…node has started…")
	}
	s.run(step{"millrace nodes --server 10.0.0.1:8081 --secret-file cluster.secret --format json | grep -cE '\"role\":\"(leader|voter)\"'", "3"})
}

func (s *session) epochBeforeUpdate(job string) string {
	output, err := s.shell("millrace epochs --format json " + job).Output()
	epochs := testkit.Rows[struct{ Epoch, Revision int }](s, string(output))
	for _, epoch := range epochs {
		if epoch.Revision < epochs[0].Revision {
			return fmt.Sprint(epoch.Epoch)
		}
	}
	s.Fatalf("no epoch is of an earlier revision (error: %v):\n%s", err, output)
	return ""
}
