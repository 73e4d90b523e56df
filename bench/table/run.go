//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"
)

// bench is what every run shares.
type bench struct {
	binary            string
	inputDir, scratch string
	runs              int
}

// cost is what a process used.
type cost struct {
	wall, cpu time.Duration
	peakBytes int64
	rows      int
}

// trial is one run of a job, in a folder of its own.
type trial struct {
	*bench
	job
	shape
	ctx    context.Context
	dir    string
	tables []string // The inputs that the job names, in that order.
	paths  []string // Their folders.
}

// driver runs a trial's process and gives it its input.
type driver func(trial) (cost, error)

// median returns the middle one of several runs.
func (b *bench) median(j job, s shape) (cost, error) {
	costs := make([]cost, b.runs)
	for i := range costs {
		var err error
		if costs[i], err = b.run(j, s); err != nil {
			return cost{}, err
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	return costs[len(costs)/2], nil
}

func (b *bench) run(j job, s shape) (c cost, err error) {
	t, known := trial{bench: b, job: j, shape: s}, inputs(s)
	for _, word := range regexp.MustCompile(`\w+`).FindAllString(j.setup+j.query, -1) {
		if _, isInput := known[word]; isInput && !slices.Contains(t.tables, word) {
			path, err := b.folder(word, s)
			if err != nil {
				return c, fmt.Errorf("writing %s: %w", word, err)
			}
			t.tables, t.paths = append(t.tables, word), append(t.paths, path)
		}
	}
	if t.dir, err = os.MkdirTemp(b.scratch, "run"); err != nil {
		return c, err
	}
	const patience = 2 * time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if t.ctx = ctx; j.drive == nil {
		j.drive = fromFiles
	}
	c, err = j.drive(t)
	c.rows = known[t.tables[0]].rows(s)
	return c, errors.Join(err, os.RemoveAll(t.dir))
}

// script writes job.sql. Its first input is read by the given connector.
func (t trial) script(connector string) error {
	var text string
	for i, name := range t.tables {
		if i > 0 {
			connector = files(t.paths[i])
		}
		text += inputs(t.shape)[name].declare(name, connector)
	}
	return t.scriptAfter(text)
}

func (t trial) scriptAfter(tables string) error {
	text := fmt.Sprintf("%s%s\nCREATE TABLE answer WITH (%s) AS %s;\n", tables, t.setup, cmp.Or(t.sink, "'connector' = 'blackhole'"), t.query)
	return os.WriteFile(filepath.Join(t.dir, "job.sql"), []byte(text), 0o600)
}

func (t trial) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.ctx, program, args...)
	command.Dir = t.dir
	return command
}

func (t trial) runCommand() *exec.Cmd {
	return t.command(t.binary, "run", "job.sql", "--data-dir", "state")
}

// measure runs a process to its end. If it would not end by itself, work is what it serves before it is stopped.
func measure(command *exec.Cmd, work func() error) (c cost, err error) {
	var said bytes.Buffer
	command.Stderr = &said
	began := time.Now()
	if err := command.Start(); err != nil {
		return c, err
	}
	if work != nil {
		err = errors.Join(work(), command.Process.Signal(os.Interrupt))
	}
	if err = errors.Join(err, command.Wait()); err != nil {
		return c, fmt.Errorf("%w\n%s", err, &said)
	}
	state := command.ProcessState
	return cost{wall: time.Since(began), cpu: state.UserTime() + state.SystemTime(), peakBytes: state.SysUsage().(*syscall.Rusage).Maxrss << 10}, nil
}
