//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// engine is the processes that run the job. All of them print to one pipe.
type engine struct {
	ctx       context.Context
	dir       string
	stdout    *os.File
	processes []*exec.Cmd
}

const (
	source = `CREATE TABLE events (millis BIGINT, k STRING, ts AS TO_TIMESTAMP_LTZ(millis, 3), WATERMARK FOR ts AS ts - INTERVAL '0.001' SECOND)
		WITH ('connector' = 'socket', 'hostname' = '127.0.0.1', 'port' = '%d', 'format' = 'csv');`
	sink  = `CREATE TABLE results (last_millis BIGINT, events BIGINT) WITH ('connector' = 'print')`
	query = `INSERT INTO results SELECT MAX(millis), COUNT(*)
		FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '%.3f' SECOND)) GROUP BY window_start, window_end, k`
)

func (e *engine) start(port int) error {
	insert := fmt.Sprintf(query, float64(*window)/1000)
	if *flink {
		return e.launch("bench/latency/flink", strconv.Itoa(port), e.dir, sink, insert)
	}
	script := filepath.Join(e.dir, "job.sql")
	if err := os.WriteFile(script, fmt.Appendf(nil, source+"%s; %s", port, sink, insert), 0o600); err != nil {
		return err
	}
	if *nodes == 1 {
		return e.launch(*binary, "run", script, "--data-dir", e.dir)
	}
	address := func(node, offset int) string { return fmt.Sprint("127.0.0.1:", 27400+4*node+offset) }
	for node := range *nodes {
		if err := e.launch(*binary, "node", "--data-dir", filepath.Join(e.dir, strconv.Itoa(node)), "--log-level", "warn",
			"--bind", address(node, 0), "--http", address(node, 3), "--join", address(0, 0), "--expect", strconv.Itoa(*nodes)); err != nil {
			return err
		}
	}
	time.Sleep(5 * time.Second) // Until the nodes have settled, since a job that moved would connect again.
	submit := exec.Command(*binary, "submit", script, "--server", address(0, 3))
	submit.Stderr = os.Stderr
	return submit.Run()
}

func (e *engine) launch(program string, args ...string) error {
	process := exec.CommandContext(e.ctx, program, args...)
	process.Stdout, process.Stderr = e.stdout, os.Stderr
	e.processes = append(e.processes, process)
	return process.Start()
}

func (e *engine) wait() {
	for _, process := range e.processes {
		_ = process.Wait() // It was killed.
	}
}
