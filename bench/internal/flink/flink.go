// Package flink times SQL scripts on a real, local Apache Flink, through bench/race/flink-sql.
package flink

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// Timing is what one job cost.
type Timing struct {
	Seconds    float64 // The job alone, with no JVM start or planning.
	CPUSeconds float64 // What the JVM used in those seconds.
}

// Run gives flink-sql some arguments, which FlinkSql.java describes, and times each INSERT that ends. All run in one JVM,
// which keeps its checkpoints under dir.
func Run(dir string, args ...string) (timings []Timing, _ error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return nil, fmt.Errorf("finding the repository: %w", err)
	}
	command := filepath.Join(strings.TrimSpace(string(root)), "bench", "race", "flink-sql")
	jvm := exec.Command(command, append([]string{"-Dexecution.checkpointing.dir=file://" + filepath.ToSlash(dir)}, args...)...)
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
		var t Timing
		if _, err := fmt.Sscanf(lines.Text(), "seconds %f", &t.Seconds); err == nil {
			t.CPUSeconds = meter.since(time.Now().Add(-time.Duration(t.Seconds * float64(time.Second))))
			timings = append(timings, t)
		}
		log.Println("flink:", lines.Text())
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
