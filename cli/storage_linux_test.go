package cli

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

var damages = flag.Int("damages", 2, "how many cuts, and how many flips, each file of a data directory is tried with")

// manyKeys make a chunk that is large enough for Badger's value log.
var manyKeys = func() (keys []string) {
	for i := range 500 {
		keys = append(keys, fmt.Sprintf("key%03d", i))
	}
	return keys
}()

func (f folder) feed(number int) {
	f.write(fmt.Sprintf("in/%d.csv", number), minute(number, manyKeys...))
}

// awaitMinutes waits for the windows of the first so many minutes, and checks that each is there once.
func (f folder) awaitMinutes(minutes int) {
	f.Helper()
	testkit.Eventually(f, "the windows", func() bool { return len(f.sums()) >= minutes*len(manyKeys) })
	f.wantMinutes(minutes)
}

func (f folder) wantMinutes(minutes int) {
	f.Helper()
	var want []string
	for _, key := range manyKeys {
		for number := range minutes {
			want = append(want, fmt.Sprint(key, "=", number+1))
		}
	}
	if got := slices.Sorted(slices.Values(f.sums())); !slices.Equal(got, want) {
		f.Fatalf("published %d rows, and not each of %d once: %.200s", len(got), len(want), fmt.Sprint(got))
	}
}

func (f folder) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func need(t *testing.T, what string, err error) {
	t.Helper()
	if err != nil {
		testkit.Lack(t, fmt.Sprintf("this needs %s: %v", what, err))
	}
}

// outcome waits for a process to succeed, or to fail with an error of its own.
func (f folder) outcome(p *testkit.Process) (succeeded bool) {
	f.Helper()
	testkit.Eventually(f, "the process to exit", p.Exited)
	if code, text := p.ProcessState.ExitCode(), p.Err.String(); code != 0 && (code != 1 || !strings.Contains(text, "error: ") || strings.Contains(text, ".go:")) {
		f.Fatalf("it ended with %s:\n%.1500s", p.ProcessState, text)
	}
	return p.ProcessState.Success()
}

// killedAfter leaves a data directory whose logs have the epochs of some minutes.
func (f folder) killedAfter(minutes int, settings string) {
	f.script(watched, "", settings+perMinute)
	f.feed(1)
	p := testkit.Start(f, f.dir, "run", "job.sql")
	for number := 1; number <= minutes; number++ {
		f.feed(number + 1)
		f.awaitMinutes(number)
	}
	p.Kill()
}

// content returns a file less the zeros that pad it, of which Badger's logs have many megabytes.
func content(path string) []byte {
	file := must(os.Open(path))
	defer file.Close() //nolint:errcheck // It is only read.
	return bytes.TrimRight(must(io.ReadAll(io.LimitReader(file, 4<<20))), "\x00")
}

func (f folder) files(under string) (names []string) {
	f.check(fs.WalkDir(os.DirFS(f.dir), under, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func (f folder) clone(t *testing.T) folder {
	to := newFolder(t)
	for _, name := range f.files(".") {
		to.write(name, string(content(f.path(name))))
		to.check(os.Truncate(to.path(name), must(os.Stat(f.path(name))).Size()))
	}
	return to
}

func (f folder) flip(name string, at int) {
	file := must(os.OpenFile(f.path(name), os.O_WRONLY, 0))
	must(file.WriteAt([]byte{content(f.path(name))[at] ^ 1<<(at%8)}, int64(at)))
	f.check(file.Close())
}

func TestDamageToAnyFileGivesAnErrorOrTheRightAnswer(t *testing.T) {
	for name, closed := range map[string]bool{"killed": false, "closed": true} {
		t.Run(name, func(t *testing.T) {
			sound, random := newFolder(t), rand.New(rand.NewPCG(1, 2))
			if sound.killedAfter(2, ""); closed {
				sound.run(0, "--once")
			}
			sound.feed(4)
			for _, name := range sound.files(defaultDataDir) {
				for i, size := 0, len(content(sound.path(name))); i < 2**damages && size > 0; i++ {
					at, cut := random.IntN(size)*min(i, 1), i%2 == 0
					t.Run(fmt.Sprintf("%s at %d of %d, cut %t", filepath.Base(name), at, size, cut), func(t *testing.T) {
						f := sound.clone(t)
						if cut {
							f.check(os.Truncate(f.path(name), int64(at)))
						} else {
							f.flip(name, at)
						}
						for range 2 { // The first attempt must not hide the damage from the second.
							if f.outcome(testkit.Start(f, f.dir, "run", "job.sql", "--once")) {
								f.wantMinutes(3)
								return
							}
							f.wantMinutes(2)
						}
					})
				}
			}
		})
	}
}

func (f folder) loseChunks(dataDir string) {
	for _, name := range f.files(dataDir) {
		if strings.HasSuffix(name, ".vlog") {
			f.check(os.Truncate(f.path(name), 100))
		}
	}
}

func TestDamagedStateIsHealedFromTheCheckpointFolder(t *testing.T) {
	f := newFolder(t)
	f.killedAfter(1, checkpointed)
	f.loseChunks(defaultDataDir)
	f.feed(3)
	wantText(t, &f.run(0, "--once").Err, "restored from its checkpoint folder")
	f.wantMinutes(2)

	f.feed(4)
	f.flip(defaultDataDir+"/snapshots/records/job%2fjob.record", 50)
	wantText(t, &f.run(1, "--once").Err, "job.record: it is damaged", "start with an empty one")
	f.remove(defaultDataDir)
	last := slices.Max(must(fs.Glob(os.DirFS(f.dir), "checkpoints/job/*.checkpoint")))
	end := len(content(f.path(last))) - 1
	f.flip(last, end-10)
	wantText(t, &f.run(1, "--once").Err, "does not match its checksum")
	f.flip(last, end-10)
	f.run(0, "--once")
	f.wantMinutes(3)
}

func TestANodesDamageIsHealedFromTheOthers(t *testing.T) {
	f := newFolder(t)
	nodes := f.threeNodes()
	a, b := nodes[0], nodes[1]
	f.script(watched, "", perMinute)
	f.feed(1)
	f.feed(2)
	a.ask(0, "submit", "job.sql", "--parallelism", "2")
	f.awaitMinutes(1)
	a.ask(0, "pause", "job")
	home, join := folder{t, b.home}, []string{"--join", a.bind}
	b.Kill()
	home.loseChunks("data")
	b.start(join...)
	f.feed(3)
	a.ask(0, "resume", "job")
	f.awaitMinutes(2)

	b.Kill()
	f.check(os.Truncate(slices.Max(must(filepath.Glob(home.path("data/raft/log-*")))), 10))
	wantText(t, &b.launch(join...).Expect(t, 1).Err, "it is damaged", "gets its copies from the others")
	home.remove("data")
	b.start(join...)
	f.feed(4)
	f.awaitMinutes(3)
}

func TestAFailedSyncOrRenameStopsTheJobAndLosesNothing(t *testing.T) {
	need(t, "strace", exec.Command("strace", "-o", os.DevNull, "true").Run())
	sound := newFolder(t)
	sound.killedAfter(1, "SET 'execution.checkpointing.interval' = '1 s';"+checkpointed)
	sound.feed(3)
	for _, call := range []string{"fsync", "msync", "?renameat,?renameat2", "linkat", "ftruncate"} {
		for nth := range *damages + 1 {
			t.Run(fmt.Sprint(call, " from ", nth+1), func(t *testing.T) {
				f := sound.clone(t)
				command := exec.Command("strace", "-f", "-o", "calls", "-e", "trace="+call, "-e", fmt.Sprintf("inject=%s:error=EIO:when=%d+", call, nth+1),
					testkit.Binary, "run", "job.sql", "--once")
				command.Dir = f.dir
				if f.outcome(testkit.StartCommand(t, command)) && strings.Contains(testkit.ReadFile(t, f.path("calls")), "INJECTED") {
					t.Error("the failure went unreported")
				}
				f.run(0, "--once")
				f.wantMinutes(2)
			})
		}
	}
}

// disk is a small file system.
type disk struct {
	folder
	dir string
}

func (f folder) mount(dir string) disk {
	f.check(os.MkdirAll(dir, 0o700))
	need(f.T, "root", syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=48m"))
	f.Cleanup(func() { f.check(syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return disk{f, dir}
}

func (d disk) fill() {
	if err := os.WriteFile(filepath.Join(d.dir, ".filler"), make([]byte, 48<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.Fatalf("the disk is not full: %v", err)
	}
}

func (d disk) free() { d.check(os.Remove(filepath.Join(d.dir, ".filler"))) }
func (d disk) remount(flags uintptr) {
	d.check(syscall.Mount("", d.dir, "", syscall.MS_REMOUNT|flags, ""))
}

func TestAProcessResumesAfterAFullOrReadOnlyDisk(t *testing.T) {
	for _, name := range []string{defaultDataDir, "out", "checkpoints"} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			disk := f.mount(f.path(name))
			f.script(watched, "", checkpointed+perMinute)
			f.feed(1)
			f.feed(2)
			p := testkit.Start(t, f.dir, "run", "job.sql")
			f.awaitMinutes(1)
			disk.fill()
			f.feed(3)
			for _, p := range []*testkit.Process{p.Expect(t, 1), f.run(1, "--once")} {
				wantText(t, &p.Err, name, "space")
			}
			disk.free()
			disk.remount(syscall.MS_RDONLY)
			wantText(t, &f.run(1, "--once").Err, name, "read-only")
			disk.remount(0)
			f.run(0, "--once")
			f.wantMinutes(2)
		})
	}
}

func TestAClusterResumesAfterAFullDisk(t *testing.T) {
	f := newFolder(t)
	nodes := []*node{f.newNode("a"), f.newNode("b"), f.newNode("c")}
	var disks []disk
	for _, n := range nodes {
		disks = append(disks, f.mount(filepath.Join(n.home, "data")))
		n.start("--expect", "3", "--join", nodes[0].bind+","+nodes[1].bind)
	}
	testkit.Eventually(t, "three voters", func() bool { return founded(nodes[0].nodes()) })
	f.script(watched, "", perMinute)
	f.feed(1)
	f.feed(2)
	nodes[0].ask(0, "submit", "job.sql", "--parallelism", "3")
	f.awaitMinutes(1)
	for _, disk := range disks {
		disk.fill()
	}
	f.feed(3)
	testkit.Eventually(t, "a node to say why the job has stopped", func() bool {
		return slices.ContainsFunc(nodes, func(n *node) bool { return n.Exited() || strings.Contains(n.Err.String(), "space") })
	})
	for i, disk := range disks {
		if disk.free(); nodes[i].Exited() {
			t.Fatalf("a node has ended:\n%.3000s", &nodes[i].Err)
		}
	}
	f.awaitMinutes(2)
}
