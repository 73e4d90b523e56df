//go:build linux

// Table times each kind of operator, format, connector and interface on a small input and on a large one, and checks
// how costs grow. It prints Markdown. docs/performance.md has the method.
//
//	go run ./bench/table [PATTERN]
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"

	"github.com/millrace-engine/millrace/internal/testkit"
)

var (
	rows   = flag.Int("rows", 2_000_000, "how many rows the large input has; the small one has a tenth")
	runs   = flag.Int("runs", 1, "how often each job runs; the median is reported")
	binary = flag.String("millrace", "", "the binary (default: build it)")
	dir    = flag.String("dir", "", "where to keep the inputs for another run (default: delete them)")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	selected, err := regexp.Compile(flag.Arg(0))
	if err != nil || flag.NArg() > 1 || *rows < 1000 || *runs < 1 {
		log.Fatal("give at least 1000 rows and one run, and at most one regular expression for the names of rows, such as 'join|read/csv'")
	}
	if err := benchmark(selected); err != nil {
		log.Fatal(err)
	}
}

func benchmark(selected *regexp.Regexp) error {
	scratch, err := os.MkdirTemp("", "millrace-table")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // A temporary folder.
	b := &bench{binary: filepath.Join(scratch, "millrace"), inputDir: scratch, scratch: scratch, runs: *runs}
	if *binary == "" {
		err = testkit.Build(b.binary)
	} else {
		b.binary, err = filepath.Abs(*binary)
	}
	if err == nil && *dir != "" {
		if b.inputDir, err = filepath.Abs(*dir); err == nil {
			err = os.MkdirAll(b.inputDir, 0o750)
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(b.timeJobs(os.Stdout, selected, *rows), b.compare(os.Stdout, selected, *rows))
}

//nolint:errcheck // Printing.
func (b *bench) timeJobs(out io.Writer, selected *regexp.Regexp, rows int) (failures error) {
	heading := fmt.Sprintf("| %-28s | Small, ms | Large, ms | CPU, ns a row | Peak, MiB | Growth |\n| --- | ---: | ---: | ---: | ---: | ---: |\n", "Job")
	for _, j := range jobs() {
		if !selected.MatchString(j.name) {
			continue
		}
		small, large, err := b.both(variant{j, shape{rows: rows / 10, files: (j.files + 9) / 10}}, variant{j, shape{rows: rows, files: j.files}})
		if err == nil {
			growth := large.cpu.Seconds() / small.cpu.Seconds()
			fmt.Fprintf(out, "%s| %-28s | %9d | %9d | %13d | %9d | %6.1f |\n", heading, j.name,
				small.wall.Milliseconds(), large.wall.Milliseconds(), large.cpu.Nanoseconds()/int64(large.rows), large.peakBytes>>20, growth)
			heading, err = "", within(growth, maxGrowth)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", j.name, err))
		}
	}
	return failures
}

//nolint:errcheck // Printing.
func (b *bench) compare(out io.Writer, selected *regexp.Regexp, rows int) (failures error) {
	heading := fmt.Sprintf("\n| %-36s | Before, ms | After, ms | Ratio | Limit |\n| --- | ---: | ---: | ---: | ---: |\n", "Change")
	for _, c := range comparisons(rows) {
		if !selected.MatchString(c.name) {
			continue
		}
		base, other, err := b.both(c.base, c.other)
		if err == nil {
			before, after := base.cpu, other.cpu
			if c.inWallTime {
				before, after = base.wall, other.wall
			}
			ratio := after.Seconds() / before.Seconds()
			fmt.Fprintf(out, "%s| %-36s | %10d | %9d | %5.2f | %5.2f |\n", heading, c.name, before.Milliseconds(), after.Milliseconds(), ratio, c.limit)
			heading, err = "", within(ratio, c.limit)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	return failures
}

func (b *bench) both(first, second variant) (one, other cost, err error) {
	if one, err = b.median(first.job, first.shape); err == nil {
		other, err = b.median(second.job, second.shape)
	}
	return one, other, err
}

func within(ratio, limit float64) error {
	if ratio > limit {
		return fmt.Errorf("it costs %.2f times as much, and the limit is %.2f", ratio, limit)
	}
	return nil
}
