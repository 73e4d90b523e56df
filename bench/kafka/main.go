// Kafka times the Yahoo streaming benchmark's job from one Kafka topic to another, exactly once, on Millrace and, if it
// is given a way to run it, on Flink. It checks each answer. docs/kafka.md has the method and the figures.
//
//	go run ./bench/kafka -brokers HOST:PORT [-flink COMMAND -flink-lookup CLASS]
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/millrace-engine/millrace/internal/kafkatest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

var (
	brokers = flag.String("brokers", os.Getenv(kafkatest.Variable), "where Kafka is; topics are made there, and deleted")
	rows    = flag.Int("rows", 4_000_000, "how many events there are")
	runs    = flag.Int("runs", 3, "how often each engine runs the job; the median is reported")
	flink   = flag.String("flink", "", `a command that runs scripts on Flink with its Kafka connector, and prints "seconds N" as each job ends`)
	lookup  = flag.String("flink-lookup", "", "the class of a Flink function from an ad to its campaign, in the CSV file that $TABLE_campaigns names")
	lead    = flag.Float64("lead", 3, "fail unless Flink takes so many times the CPU time")
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); *brokers == "" || *rows < 1 || *runs < 1 || (*flink == "") != (*lookup == "") {
		log.Fatal("give -brokers, at least one row and one run, and both or neither of -flink and -flink-lookup")
	}
	if err := benchmark(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func benchmark(ctx context.Context) error {
	w, err := newWorkload()
	if err != nil {
		return err
	}
	defer w.close(ctx)
	binary := filepath.Join(w.dir, "millrace.exe")
	if err := testkit.Build(binary); err != nil {
		return err
	}
	full, err := w.fill(ctx, *rows)
	if err != nil {
		return err
	}
	ours, err := timeMillrace(ctx, binary, w, full)
	if err != nil {
		return err
	}
	if report("Millrace", ours); *flink == "" {
		return nil
	}
	theirs, err := timeFlink(ctx, w, full)
	if err != nil {
		return err
	}
	report("Flink", theirs)
	ratio := median(theirs) / median(ours)
	if fmt.Printf("Flink takes %.1f times the CPU time\n", ratio); ratio < *lead {
		return fmt.Errorf("that is less than %.1f", *lead)
	}
	return nil
}

func median(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)/2] }

func report(engine string, seconds []float64) {
	fmt.Printf("%-9s %6.2f CPU seconds for %d rows, %.2f million rows a CPU second; all runs: %.2f\n",
		engine, median(seconds), *rows, float64(*rows)/median(seconds)/1e6, seconds)
}

// timeMillrace counts the whole of each process.
func timeMillrace(ctx context.Context, binary string, w *workload, in input) (seconds []float64, err error) {
	views := fmt.Sprintf(`CREATE TABLE campaigns (ad_id STRING, campaign_id STRING) WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '%s');
		CREATE TEMPORARY VIEW seen AS SELECT c.campaign_id, a.ts FROM ads AS a
		JOIN campaigns FOR SYSTEM_TIME AS OF a.proc AS c ON a.ad_id = c.ad_id WHERE a.event_type = 'view';`, w.campaignFile())
	for range *runs {
		j, err := w.newJob(ctx, in, views)
		if err != nil {
			return nil, err
		}
		command := exec.Command(binary, "run", j.script, "--data-dir", j.script+".state")
		if said, err := command.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w\n%s", err, said)
		}
		if err := j.check(ctx); err != nil {
			return nil, fmt.Errorf("on Millrace: %w", err)
		}
		seconds = append(seconds, (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds())
	}
	return seconds, nil
}

// timeFlink leaves out what does not grow with the input. In one JVM it runs the whole job to warm up, then the job over
// one row, and then the timed jobs, from each of which it takes what the one row cost.
func timeFlink(ctx context.Context, w *workload, full input) ([]float64, error) {
	one, err := w.fill(ctx, 1)
	if err != nil {
		return nil, err
	}
	views := fmt.Sprintf(`CREATE TEMPORARY FUNCTION campaign_of AS '%s';
		CREATE TEMPORARY VIEW seen AS SELECT campaign_of(ad_id) AS campaign_id, ts FROM ads WHERE event_type = 'view';`, *lookup)
	args := []string{fmt.Sprint("-Dparallelism.default=", runtime.GOMAXPROCS(0)), "-Dpipeline.object-reuse=true", "-Dstate.backend.type=hashmap",
		"-Dexecution.checkpointing.dir=file://" + filepath.ToSlash(w.dir), "-Dtaskmanager.memory.managed.size=1g", "-Dheartbeat.timeout=600s"}
	var jobs []job
	for _, in := range append([]input{full, one}, slices.Repeat([]input{full}, *runs)...) {
		j, err := w.newJob(ctx, in, views)
		if err != nil {
			return nil, err
		}
		jobs, args = append(jobs, j), append(args, j.script)
	}
	command := exec.Command(*flink, args...)
	command.Env = append(os.Environ(), "TABLE_campaigns="+w.campaignFile())
	used, err := timeEach(command)
	if err != nil || len(used) != len(jobs) {
		return nil, errors.Join(err, fmt.Errorf("%s ran %d of %d jobs", *flink, len(used), len(jobs)))
	}
	for i := 2; i < len(jobs); i++ {
		if err := jobs[i].check(ctx); err != nil {
			return nil, fmt.Errorf("on Flink: %w", err)
		}
		used[i] -= used[1]
	}
	return used[2:], nil
}

// timeEach returns the CPU time that a process uses from the end of each job to the end of the next.
func timeEach(jvm *exec.Cmd) (used []float64, _ error) {
	messages, err := jvm.StderrPipe()
	if err == nil {
		err = jvm.Start()
	}
	if err != nil {
		return nil, err
	}
	var before time.Duration
	for lines := bufio.NewScanner(messages); lines.Scan(); {
		log.Println("flink:", lines.Text())
		if times, err := (&process.Process{Pid: int32(jvm.Process.Pid)}).Times(); err == nil && strings.HasPrefix(lines.Text(), "seconds ") {
			now := time.Duration((times.User + times.System) * float64(time.Second))
			used, before = append(used, (now-before).Seconds()), now
		}
	}
	return used, jvm.Wait()
}
