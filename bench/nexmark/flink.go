package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// flinkTuning is Flink at its fastest: state on the heap, no copies between operators, and aggregates in mini-batches.
func flinkTuning(dir string) []string {
	return []string{
		fmt.Sprint("-Dparallelism.default=", runtime.GOMAXPROCS(0)), "-Dpipeline.object-reuse=true", "-Dstate.backend.type=hashmap",
		"-Dexecution.checkpointing.interval=10s", "-Dexecution.checkpointing.dir=file://" + filepath.ToSlash(filepath.Join(dir, "checkpoints")),
		"-Dtaskmanager.memory.managed.size=1g", "-Dheartbeat.timeout=600s",
		"-Dtable.exec.mini-batch.enabled=true", "-Dtable.exec.mini-batch.allow-latency=2s", "-Dtable.exec.mini-batch.size=50000",
	}
}

// runFlink runs every trial in one JVM.
func runFlink(command, dir string, trials []trial) ([]result, error) {
	args := append(flinkTuning(dir), "--each")
	for _, t := range trials {
		args = append(args, t.checked.file("job.sql"), t.timed.file("job.sql"))
	}
	timings, err := timeJobs(exec.Command(command, args...))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command, err)
	}
	results := make([]result, len(trials))
	for i, t := range trials {
		r := &results[i]
		for _, j := range []job{t.checked, t.timed} {
			if failure, err := os.ReadFile(j.file("flink.err")); err == nil {
				r.Failure, _, _ = strings.Cut(string(failure), "\n")
			} else if len(timings) == 0 {
				return nil, fmt.Errorf("%s gave no time for %s", command, j)
			} else {
				r.timing, timings = timings[0], timings[1:]
			}
		}
		if r.Answer, err = t.checked.answer(); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// timeJobs runs a process that prints "seconds N" as each job ends, and finds the CPU time that it used in those seconds.
func timeJobs(jvm *exec.Cmd) (timings []timing, _ error) {
	messages, err := jvm.StderrPipe()
	if err == nil {
		err = jvm.Start()
	}
	if err != nil {
		return nil, err
	}
	meter := cpuMeter{process: &process.Process{Pid: int32(jvm.Process.Pid)}}
	stop := make(chan struct{})
	defer close(stop)
	go meter.watch(stop)
	for lines := bufio.NewScanner(messages); lines.Scan(); {
		var t timing
		if _, err := fmt.Sscanf(lines.Text(), "seconds %f", &t.Seconds); err == nil {
			t.CPUSeconds = meter.since(time.Now().Add(-time.Duration(t.Seconds * float64(time.Second))))
			timings = append(timings, t)
		}
		fmt.Fprintln(os.Stderr, "flink:", lines.Text())
	}
	_, err = io.Copy(io.Discard, messages)
	return timings, errors.Join(err, jvm.Wait())
}

// cpuMeter remembers how much CPU time a process had used at each moment.
type cpuMeter struct {
	process *process.Process
	mutex   sync.Mutex
	moments []time.Time
	used    []float64
}

func (m *cpuMeter) watch(stop <-chan struct{}) {
	for ticks := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-stop:
			return
		case now := <-ticks:
			if times, err := m.process.Times(); err == nil {
				m.mutex.Lock()
				m.moments, m.used = append(m.moments, now), append(m.used, times.User+times.System)
				m.mutex.Unlock()
			}
		}
	}
}

func (m *cpuMeter) since(moment time.Time) float64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	first, _ := slices.BinarySearchFunc(m.moments, moment, time.Time.Compare)
	if first == len(m.used) {
		return 0
	}
	return m.used[len(m.used)-1] - m.used[first]
}
