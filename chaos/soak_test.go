//go:build unix

package chaos

import (
	"flag"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

var soakFor = flag.Duration("soak", 0, "how long TestSoak runs")

var gauges = []struct {
	name, metric string // Disk use is no metric.
	slack        float64
}{{"bytes of heap", "go_memstats_heap_alloc_bytes", 4e6}, {"goroutines", "go_goroutines", 10}, {"open files", "process_open_fds", 5}, {"bytes on disk", "", 32e6}}

// One node is never restarted, so whatever a fault leaves behind adds up there.
func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("give -soak to run it")
	}
	f := newFleet(t).found(3)
	w := newFiles(t, f.dir, time.Second, 1)
	rows := 200 * int(soakFor.Seconds())
	w.more = ballast(2000, rows, 200)
	tr, elder := f.begin(w), f.nodes[0]
	younger := func() *node { return tr.nodes[1+tr.random.IntN(2)] }
	pack := append(matching(`^(freeze|freeze-leader|freeze-all|pause)$`, processFaults()),
		fault{"kill", func(tr *trial) { tr.outage(younger, tr.kill) }},
		fault{"terminate", func(tr *trial) { tr.outage(younger, tr.terminate) }},
		fault{"wipe", func(tr *trial) { tr.loseDisk(younger) }})
	samples, faults := make([][]float64, len(gauges)), 0
	for began := time.Now(); time.Since(began) < *soakFor; faults++ {
		tr.endure(1, pack)
		tr.awaitSpread()
		time.Sleep(5 * time.Second)
		now := f.gauge(elder)
		t.Logf("%4.0f s: %.0f", time.Since(began).Seconds(), now)
		for i, value := range now {
			samples[i] = append(samples[i], value)
		}
	}
	for i, gauge := range gauges {
		var medians []float64
		for third := range slices.Chunk(samples[i], (faults+2)/3) {
			medians = append(medians, slices.Sorted(slices.Values(third))[len(third)/2])
		}
		t.Logf("%s, the median of each third of %d faults: %.0f", gauge.name, faults, medians)
		if last := len(medians) - 1; medians[last] > 1.1*medians[last-1]+gauge.slack {
			t.Errorf("%s are still growing", gauge.name)
		}
	}
	w.more = ballast(2000, rows, 100_000) // The faults have left it behind.
	tr.finish()
}

// gauge reads a node's gauges, just after a garbage collection.
func (f *fleet) gauge(n *node) (values []float64) {
	get := func(path string) string {
		response, err := http.Get("http://" + n.api() + path)
		must(f.t, err)
		defer response.Body.Close() //nolint:errcheck // It is only read.
		text, err := io.ReadAll(response.Body)
		must(f.t, err)
		return string(text)
	}
	get("/debug/pprof/heap?gc=1")
	metrics := get("/metrics")
	for _, gauge := range gauges {
		value := float64(f.diskUse(n))
		if gauge.metric != "" {
			var err error
			value, err = strconv.ParseFloat(regexp.MustCompile(`(?m)^` + gauge.metric + ` (\S+)`).FindStringSubmatch(metrics)[1], 64)
			must(f.t, err)
		}
		values = append(values, value)
	}
	return values
}
