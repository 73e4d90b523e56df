// Kafka times the Yahoo streaming benchmark's job from one Kafka topic to another, exactly once, on Millrace and, if
// asked, on Flink. It checks each answer. docs/kafka.md has the method and the figures.
//
//	go run ./bench/kafka -brokers HOST:PORT [-flink]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/millrace-engine/millrace/bench/internal/flink"
	"github.com/millrace-engine/millrace/internal/kafkatest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

var (
	brokers = flag.String("brokers", os.Getenv(kafkatest.Server.Variable()), "where Kafka is; topics are made there, and deleted")
	rows    = flag.Int("rows", 4_000_000, "how many events there are")
	runs    = flag.Int("runs", 3, "how often each engine runs the job; the median is reported")
	both    = flag.Bool("flink", false, "run Flink too; $FLINK_JARS must name its Kafka connector")
	lead    = flag.Float64("lead", 3, "fail unless Flink takes so many times the CPU time")
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); *brokers == "" || *rows < 1 || *runs < 1 {
		log.Fatal("give -brokers, and at least one row and one run")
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
	if report("Millrace", ours); !*both {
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
	views := `CREATE TEMPORARY FUNCTION campaign_of AS 'FlinkSql$CampaignLookup';
		CREATE TEMPORARY VIEW seen AS SELECT campaign_of(ad_id) AS campaign_id, ts FROM ads WHERE event_type = 'view';`
	var scripts []string
	var jobs []job
	for _, in := range append([]input{full, one}, slices.Repeat([]input{full}, *runs)...) {
		j, err := w.newJob(ctx, in, views)
		if err != nil {
			return nil, err
		}
		jobs, scripts = append(jobs, j), append(scripts, j.script)
	}
	if err := os.Setenv("TABLE_campaigns", w.campaignFile()); err != nil {
		return nil, err
	}
	timings, err := flink.Run(w.dir, scripts...)
	if err != nil || len(timings) != len(jobs) {
		return nil, errors.Join(err, fmt.Errorf("%d of %d jobs ran on Flink", len(timings), len(jobs)))
	}
	var seconds []float64
	for i := 2; i < len(jobs); i++ {
		if err := jobs[i].check(ctx); err != nil {
			return nil, fmt.Errorf("on Flink: %w", err)
		}
		seconds = append(seconds, timings[i].CPUSeconds-timings[1].CPUSeconds)
	}
	return seconds, nil
}
