package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/bench/internal/flink"
)

type cost struct {
	flink.Timing
	peakBytes int64
}

// measure runs a job to its end, and checks its answer.
func (j job) measure(dir string, keys int, budget string) (c cost, _ error) {
	output, state := filepath.Join(dir, outputDir), filepath.Join(dir, "state")
	err := errors.Join(os.RemoveAll(output), os.RemoveAll(state), os.Mkdir(output, 0o700),
		os.WriteFile(filepath.Join(dir, "job.sql"), []byte(tables+j.query), 0o600))
	if err != nil {
		return c, err
	}
	args := []string{"run", "job.sql", "--format", "json", "--memory", budget}
	if j.query == "" {
		args[1] = goJob
	}
	if *dataDir || *restore {
		args = append(args, "--data-dir", state)
	}
	if *restore {
		second, hidden := inputPath(dir, 1), filepath.Join(dir, "hidden.csv")
		if err := errors.Join(os.Rename(second, hidden), c.add(dir, "first.json", append(args, "--once", "--parallelism", "3")),
			os.Rename(hidden, second)); err != nil {
			return c, err
		}
	}
	if err := c.add(dir, "last.json", args); err != nil {
		return c, err
	}
	return c, make(answer, keys).check(output)
}

// add runs Millrace once.
func (c *cost) add(dir, outputName string, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	output, err := os.Create(filepath.Join(dir, outputDir, outputName))
	if err != nil {
		return err
	}
	defer output.Close() //nolint:errcheck // Only the child writes to it.
	var messages bytes.Buffer
	command, began := exec.Command(self, args...), time.Now()
	command.Dir, command.Stdout, command.Stderr = dir, output, &messages
	if err := command.Start(); err != nil {
		return err
	}
	exited := make(chan error)
	go func() { exited <- command.Wait() }()
	for ticks := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-ticks:
			c.peakBytes = max(c.peakBytes, ownMemory(command.Process.Pid))
		case err := <-exited:
			if err != nil {
				return fmt.Errorf("%w\n%s", err, &messages)
			}
			c.Seconds += time.Since(began).Seconds()
			c.CPUSeconds += (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
			return nil
		}
	}
}

// ownMemory returns a process's resident anonymous memory, or 0 if it has ended.
func ownMemory(pid int) (bytes int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if _, rest, found := strings.Cut(string(status), "RssAnon:"); found {
		_, _ = fmt.Sscan(rest, &bytes)
	}
	return bytes << 10
}
