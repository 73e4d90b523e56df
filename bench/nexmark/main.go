// Nexmark times the queries q0 to q22 on Millrace and, if asked, on Flink, and checks that their
// answers agree. docs/nexmark.md has the method and the figures.
//
//	go run ./bench/nexmark [-flink] [QUERY...]
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

var (
	events = flag.Int("events", 2_000_000, "how many people, auctions and bids there are in all")
	seed   = flag.Uint64("seed", 1, "varies the events")
	runs   = flag.Int("runs", 3, "how often Millrace runs each query; the median is reported")
	rerun  = flag.Bool("flink", false, "run Flink too (default: use its last results)")
	lead   = flag.Float64("lead", 0, "fail unless every query is so many times as fast as on Flink")
	cache  = flag.String("dir", "", "where events and Flink's results are kept (default: in the user's cache folder)")
)

type timing struct{ Seconds, CPUSeconds float64 }

// result is how a query did on one engine.
type result struct {
	timing
	Answer  answer
	Failure string
}

// inputs are the folders of events.
type inputs struct{ full, small string }

func main() {
	log.SetFlags(0)
	if flag.Parse(); *events < 1 || *runs < 1 {
		log.Fatal("-events and -runs must be at least 1")
	}
	names := flag.Args()
	if len(names) == 0 {
		names = queryNames()
	}
	if err := benchmark(names); err != nil {
		log.Fatal(err)
	}
}

func benchmark(names []string) error {
	dir, in, err := prepareEvents()
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(dir, "run")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // A temporary folder.
	binary := filepath.Join(scratch, "millrace.exe")
	if err := testkit.Build(binary); err != nil {
		return err
	}
	theirs, err := flinkResults(filepath.Join(dir, "flink.json"), filepath.Join(scratch, "flink"), names, in)
	if err != nil {
		return err
	}
	trials, err := newTrials(scratch, names, in)
	if err != nil {
		return err
	}
	var r report
	for i, name := range names {
		ours, err := runMillrace(binary, trials[i])
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		r.add(name, ours, theirs[name])
	}
	return r.finish(*lead)
}

// prepareEvents writes the events, unless an earlier run has.
func prepareEvents() (dir string, in inputs, err error) {
	if *cache == "" {
		if *cache, err = os.UserCacheDir(); err != nil {
			return "", in, err
		}
	}
	if dir, err = filepath.Abs(filepath.Join(*cache, "millrace-nexmark", fmt.Sprintf("%d-%d", *events, *seed))); err != nil {
		return "", in, err
	}
	in = inputs{filepath.Join(dir, "events"), filepath.Join(dir, "fewer-events")}
	for folder, count := range map[string]int{in.full: *events, in.small: *events / 5} {
		if _, absent := os.Stat(folder); absent != nil && err == nil {
			if err = writeEvents(folder+".partial", count, *seed); err == nil {
				err = os.Rename(folder+".partial", folder)
			}
		}
	}
	return dir, in, err
}

func newTrials(dir string, names []string, in inputs) ([]trial, error) {
	trials := make([]trial, len(names))
	for i, name := range names {
		q, err := loadQuery(name)
		if err == nil {
			trials[i], err = q.newTrial(dir, in)
		}
		if err != nil {
			return nil, err
		}
	}
	return trials, nil
}

// flinkResults returns those that are saved in a file, having first renewed them if asked.
func flinkResults(file, scratch string, names []string, in inputs) (map[string]result, error) {
	results := map[string]result{}
	if saved, err := os.ReadFile(file); err == nil {
		if err := json.Unmarshal(saved, &results); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	if !*rerun {
		return results, nil
	}
	trials, err := newTrials(scratch, names, in)
	if err != nil {
		return nil, err
	}
	fresh, err := runFlink(scratch, trials)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		results[name] = fresh[i]
	}
	saved, err := json.MarshalIndent(results, "", " ")
	return results, errors.Join(err, os.WriteFile(file, saved, 0o644))
}

func runMillrace(binary string, t trial) (r result, err error) {
	if _, err = t.checked.run(binary); err != nil {
		return r, err
	}
	timings := make([]timing, *runs)
	for i := range timings {
		if timings[i], err = t.timed.run(binary); err != nil {
			return r, err
		}
	}
	slices.SortFunc(timings, func(a, b timing) int { return cmp.Compare(a.Seconds, b.Seconds) })
	r.timing = timings[len(timings)/2]
	r.Answer, err = t.checked.answer()
	return r, errors.Join(err, os.RemoveAll(string(t.checked)), os.RemoveAll(string(t.timed)))
}

// run times a whole process, which starts afresh and saves its state.
func (j job) run(binary string) (timing, error) {
	if err := errors.Join(os.RemoveAll(j.file("state")), os.RemoveAll(j.file("out"))); err != nil {
		return timing{}, err
	}
	command := exec.Command(binary, "run", "job.sql", "--data-dir", "state")
	command.Dir = string(j)
	began := time.Now()
	if messages, err := command.CombinedOutput(); err != nil {
		return timing{}, fmt.Errorf("%w\n%s", err, messages)
	}
	return timing{time.Since(began).Seconds(), (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()}, nil
}
