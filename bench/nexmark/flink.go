package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-engine/millrace/bench/internal/flink"
)

// runFlink runs every trial in one JVM, with aggregates in mini-batches, which is their fastest form.
func runFlink(dir string, trials []trial) ([]result, error) {
	args := []string{"-Dtable.exec.mini-batch.enabled=true", "-Dtable.exec.mini-batch.allow-latency=2s", "-Dtable.exec.mini-batch.size=50000", "--each"}
	for _, t := range trials {
		args = append(args, t.checked.file("job.sql"), t.timed.file("job.sql"))
	}
	timings, err := flink.Run(filepath.Join(dir, "checkpoints"), args...)
	if err != nil {
		return nil, fmt.Errorf("running Flink: %w", err)
	}
	results := make([]result, len(trials))
	for i, t := range trials {
		r := &results[i]
		for _, j := range []job{t.checked, t.timed} {
			if failure, err := os.ReadFile(j.file("flink.err")); err == nil {
				r.Failure, _, _ = strings.Cut(string(failure), "\n")
			} else if len(timings) == 0 {
				return nil, fmt.Errorf("no time from Flink for %s", j)
			} else {
				r.timing, timings = timing(timings[0]), timings[1:]
			}
		}
		if r.Answer, err = t.checked.answer(); err != nil {
			return nil, err
		}
	}
	return results, nil
}
