package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/bench/internal/flink"
)

// cost is the time of all processes, and the memory of the largest.
type cost struct {
	flink.Timing
	peakBytes int64
	spilled   bool
}

const stateDir = "state"

// measure runs a job to its end, and checks its answer.
func (j job) measure(dir string, keys int, budget string) (c cost, _ error) {
	output, run := filepath.Join(dir, outputDir), j.inOneProcess
	if *nodes > 0 {
		run = j.onCluster
	}
	if err := errors.Join(os.RemoveAll(output), os.RemoveAll(filepath.Join(dir, stateDir)), os.Mkdir(output, 0o700)); err != nil {
		return c, err
	}
	if err := run(dir, budget, &c); err != nil {
		return c, err
	}
	return c, make(answer, keys).check(output)
}

func (j job) target() string {
	if j.query == "" {
		return goJob
	}
	return "job.sql"
}

func (j job) inOneProcess(dir, budget string, c *cost) error {
	if err := os.WriteFile(filepath.Join(dir, "job.sql"), []byte(tables+j.query), 0o600); err != nil {
		return err
	}
	args := []string{"run", j.target(), "--format", "json", "--memory", budget}
	if *dataDir || *restore {
		args = append(args, "--data-dir", stateDir)
	}
	if *restore {
		second, hidden := inputPath(dir, 1), filepath.Join(dir, "hidden.csv")
		if err := errors.Join(os.Rename(second, hidden), c.add(dir, "first.json", append(args, "--once", "--parallelism", "3")),
			os.Rename(hidden, second)); err != nil {
			return err
		}
	}
	return c.add(dir, "last.json", args)
}

// add runs Millrace once.
func (c *cost) add(dir, outputName string, args []string) error {
	output, err := os.Create(filepath.Join(dir, outputDir, outputName))
	if err != nil {
		return err
	}
	began := time.Now()
	p, err := start(dir, output, args...)
	if err == nil {
		err = p.wait(c)
	}
	c.Seconds += time.Since(began).Seconds()
	return errors.Join(err, output.Close())
}

// process is a Millrace whose memory is being watched.
type process struct {
	*exec.Cmd
	messages bytes.Buffer
	exited   chan struct{}
	peak     chan int64
}

func start(dir string, output io.Writer, args ...string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{Cmd: exec.Command(self, args...), exited: make(chan struct{}), peak: make(chan int64)}
	p.Dir, p.Stdout, p.Stderr = dir, output, &p.messages
	if err := p.Start(); err != nil {
		return nil, err
	}
	go func() {
		for peak, ticks := int64(0), time.Tick(5*time.Millisecond); ; {
			select {
			case <-ticks:
				peak = max(peak, ownMemory(p.Process.Pid))
			case <-p.exited:
				p.peak <- peak
				return
			}
		}
	}()
	return p, nil
}

// wait adds the process's memory and CPU time to c once it has ended.
func (p *process) wait(c *cost) error {
	err := p.Wait()
	close(p.exited)
	c.peakBytes = max(c.peakBytes, <-p.peak)
	c.spilled = c.spilled || strings.Contains(p.messages.String(), "state has outgrown")
	c.CPUSeconds += (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds()
	if err != nil {
		return fmt.Errorf("%w\n%s", err, &p.messages)
	}
	return nil
}

// ownMemory returns a process's resident anonymous memory, or 0 if it has ended.
func ownMemory(pid int) (bytes int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if _, rest, found := strings.Cut(string(status), "RssAnon:"); found {
		_, _ = fmt.Sscan(rest, &bytes)
	}
	return bytes << 10
}
