// Command spill runs jobs whose state is many times their memory budget, checks every row of their answers, and
// reports their memory and what they lose against ample memory. It needs Linux, whose /proc says what memory is a
// process's own.
//
//	go run ./bench/spill -memory 128MiB -data-dir -flink
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/bench/internal/flink"
	"github.com/millrace-engine/millrace/cli"
	"github.com/millrace-engine/millrace/stream"
)

var (
	memory    = flag.String("memory", "128MiB", "the budget")
	times     = flag.Int("times", 10, "how many times the budget the keys alone take")
	keyBytes  = flag.Int("key-bytes", 200, "the length of a key, at least 16")
	only      = flag.String("jobs", "", "which jobs to run, with commas between (default: all)")
	dataDir   = flag.Bool("data-dir", false, "take snapshots")
	restore   = flag.Bool("restore", false, "stop each job once it has every key, and restore it at another parallelism; implies -data-dir")
	nodes     = flag.Int("nodes", 0, "run on a cluster of this many, each with the budget and its own share of keys")
	firstPort = flag.Int("port", 21400, "where the nodes' ports start")
	ample     = flag.String("ample", "16GiB", "the budget to compare with, or none")
	onFlink   = flag.Bool("flink", false, "also run the SQL on Flink, with RocksDB in the same budget")
)

// serveAsMillrace does not return if the arguments are a command. That is how the Go job gets into a Millrace.
func serveAsMillrace() {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		cli.Main(millrace.Program{Jobs: map[string]func(*stream.Job, map[string]string) error{goJob: buildGoJob}})
	}
}

func main() {
	serveAsMillrace()
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	budget, err := humanize.ParseBytes(*memory)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "millrace-spill-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	keys := *times * max(*nodes, 1) * int(budget) / *keyBytes
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "events"), 0o700), generate(dir, 0, keys), generate(dir, 1, keys)); err != nil {
		return err
	}
	fmt.Printf("%d keys of %d bytes, each in two rows, with a budget of %s. Times are elapsed and CPU seconds.\n\n", keys, *keyBytes, *memory)
	fmt.Println("| Job | Peak own memory | Time | With ample memory | Its time | Slowdown by CPU | Flink on RocksDB |\n| --- | --- | --- | --- | --- | --- | --- |")
	for _, j := range jobs {
		if *only == "" || slices.Contains(strings.Split(*only, ","), j.name) {
			if err := j.compare(dir, keys, budget); err != nil {
				return fmt.Errorf("%s: %w", j.name, err)
			}
		}
	}
	return nil
}

func (j job) compare(dir string, keys int, budget uint64) error {
	tight, err := j.measure(dir, keys, *memory)
	if err != nil {
		return err
	}
	if !tight.spilled {
		return errors.New("its state never went to disk")
	}
	roomy, peer := "| |", ""
	if *ample != "none" {
		c, err := j.measure(dir, keys, *ample)
		if err != nil {
			return err
		}
		roomy = fmt.Sprintf("%d MiB | %.1f, %.1f | %.1f×", c.peakBytes>>20, c.Seconds, c.CPUSeconds, tight.CPUSeconds/c.CPUSeconds)
	}
	if *onFlink && j.query != "" {
		t, err := j.measureFlink(dir, budget)
		if err != nil {
			return err
		}
		peer = fmt.Sprintf("%.1f, %.1f", t.Seconds, t.CPUSeconds)
	}
	fmt.Printf("| %s | %d MiB, %.2f× | %.1f, %.1f | %s | %s |\n", j.name, tight.peakBytes>>20, float64(tight.peakBytes)/float64(budget),
		tight.Seconds, tight.CPUSeconds, roomy, peer)
	return nil
}

// measureFlink gives RocksDB the budget, and the JVM its heap besides. The rows are discarded, not checked.
func (j job) measureFlink(dir string, budget uint64) (flink.Timing, error) {
	script := filepath.Join(dir, "flink.sql")
	text := tables + "CREATE TABLE nowhere (id BIGINT, total BIGINT) WITH ('connector' = 'blackhole');\nINSERT INTO nowhere " + j.query + ";\n"
	if err := os.WriteFile(script, []byte(text), 0o600); err != nil {
		return flink.Timing{}, err
	}
	timings, err := flink.Run(filepath.Join(dir, "checkpoints"), "-Dstate.backend.type=rocksdb", "-Dexecution.checkpointing.incremental=true",
		fmt.Sprintf("-Dtaskmanager.memory.managed.size=%d", budget), "-Dio.tmp.dirs="+dir, script)
	if err != nil || len(timings) != 1 {
		return flink.Timing{}, errors.Join(errors.New("Flink did not finish"), err) //nolint:staticcheck // It is a name.
	}
	return timings[0], nil
}
