//go:build linux

package main

import (
	"bytes"
	"os/exec"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// comparison says that one run may cost at most so many times another.
type comparison struct {
	name        string
	base, other variant
	limit       float64
	inWallTime  bool // Rather than CPU time.
}

type variant struct {
	job
	shape
}

// maxGrowth is how much more ten times as much of anything may cost.
const maxGrowth = 12

func comparisons(rows int) []comparison {
	usual, small := shape{rows: rows}, shape{rows: rows / 10}
	reshaped := func(name, query string, base, other shape) comparison {
		return comparison{name: name, base: variant{job{query: query}, base}, other: variant{job{query: query}, other}, limit: maxGrowth}
	}
	requeried := func(name, base, other string, limit float64) comparison {
		return comparison{name: name, base: variant{job{query: base}, usual}, other: variant{job{query: other}, usual}, limit: limit}
	}
	cores := func(name, query string) comparison {
		long := shape{rows: 4 * rows}
		return comparison{name: name, limit: 1 / 1.7, inWallTime: true,
			base: variant{job{query: query, drive: onCores("0")}, long}, other: variant{job{query: query, drive: onCores("0,1")}, long}}
	}
	epochs := job{query: "SELECT device, COUNT(*) FROM views GROUP BY device", drive: smallEpochs}
	counts, byUser := minutely("url", "COUNT(*)"), windowed("TUMBLE", "INTERVAL '1' DAY", "user_id", "COUNT(*)")
	return []comparison{
		cores("scaling/two cores, windows", counts),
		cores("scaling/two cores, distinct", minutely("url", "COUNT(DISTINCT user_id)")),
		cores("scaling/two cores, parquet", "SELECT country, COUNT(*), MAX(device) FROM views_parquet GROUP BY country"),
		{name: "scaling/epochs, ten times the state", base: variant{epochs, small}, other: variant{epochs, usual}, limit: 1.5},
		requeried("scaling/an hour sliding each second", windowed("TUMBLE", "INTERVAL '1' HOUR", "MOD(size, 10)", "COUNT(*), MAX(size)"),
			windowed("HOP", "INTERVAL '1' SECOND, INTERVAL '1' HOUR", "MOD(size, 10)", "COUNT(*), MAX(size)"), 1.5),
		reshaped("scaling/ten times the keys", byUser, shape{rows: rows, keys: rows / 10}, shape{rows: rows, keys: rows}),
		reshaped("scaling/ten times the columns", "SELECT * FROM wide", small, shape{rows: rows / 10, columns: 1000}),
		requeried("scaling/ten times the windows", windowed("TUMBLE", "INTERVAL '0.02' SECOND", "country", "COUNT(*)"),
			windowed("TUMBLE", "INTERVAL '0.002' SECOND", "country", "COUNT(*)"), maxGrowth),
		{name: "scaling/ten times the jobs", limit: maxGrowth,
			base: variant{job{query: counts, drive: onNode(4)}, small}, other: variant{job{query: counts, drive: onNode(40)}, small}},
	}
}

// smallEpochs builds a job's state, and then costs only some epochs that each change one key.
func smallEpochs(t trial) (cost, error) {
	var used time.Duration
	c, err := t.serve(func(job *exec.Cmd, post func([]byte) error) error {
		if err := t.postAll(post); err != nil {
			return err
		}
		running := &process.Process{Pid: int32(job.Process.Pid)}
		before, err := running.Times()
		for epoch := 0; epoch < min(300, t.rows/100) && err == nil; epoch++ {
			err = post(bytes.Repeat([]byte("2026-01-01 00:00:00,/,1,AA,device-1,1\n"), 10))
		}
		if err != nil {
			return err
		}
		after, err := running.Times()
		if err == nil {
			used = time.Duration((after.User + after.System - before.User - before.System) * float64(time.Second))
		}
		return err
	})
	c.cpu = used
	return c, err
}
