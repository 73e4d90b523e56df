//go:build linux

// Command latency measures how long after the event that closes a window its results reach an at-least-once sink.
// Run it from the repository's root:
//
//	go run ./bench/latency -millrace ./millrace -rate 500000
//	go run ./bench/latency -millrace ./millrace -rate 100000 -nodes 3
//	go run ./bench/latency -flink -rate 500000
//
// The generator is open-loop: an event's time is when it was due to be sent, so time that it spends held up counts.
package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"slices"
	"time"
)

var (
	binary  = flag.String("millrace", "./millrace", "the binary")
	flink   = flag.Bool("flink", false, "measure Flink instead")
	nodes   = flag.Int("nodes", 1, "1 for one process, or the size of a cluster")
	rate    = flag.Int("rate", 500_000, "events a second, in thousands")
	keys    = flag.Int("keys", 100, "how many keys there are")
	window  = flag.Int64("window", 10, "the windows' size, in milliseconds")
	warmUp  = flag.Duration("warm-up", 5*time.Second, "how long results are not counted for")
	measure = flag.Duration("for", 30*time.Second, "how long they are")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "latency")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It is a temporary folder.
	results, printed, err := os.Pipe()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	engine := &engine{ctx: ctx, dir: dir, stdout: printed}
	defer engine.wait()
	defer stop()
	if err := engine.start(listener.Addr().(*net.TCPAddr).Port); err != nil {
		return err
	}
	_ = listener.(*net.TCPListener).SetDeadline(time.Now().Add(2 * time.Minute))
	conn, err := listener.Accept()
	if err != nil {
		return fmt.Errorf("the job did not connect: %w", err)
	}
	go generate(conn)
	from := time.Now().Add(*warmUp)
	_ = results.SetReadDeadline(from.Add(*measure + time.Minute))
	latencies, err := collect(results, from.UnixMilli(), from.Add(*measure).UnixMilli())
	go io.Copy(io.Discard, results) //nolint:errcheck // It only lets the job stop.
	if err == nil {
		report(latencies)
	}
	return err
}

// collect returns the latency of each result whose window ends in a span, and checks that they count every event.
func collect(results io.Reader, from, to int64) (latencies []time.Duration, _ error) {
	from, to = from / *window * *window, to / *window * *window
	missing, lines := (to-from)*int64(*rate/1000), bufio.NewScanner(results)
	for missing > 0 && lines.Scan() {
		arrived := time.Now()
		last, count, isResult := parse(lines.Bytes())
		if end := (last / *window + 1) * *window; isResult && end > from && end <= to {
			latencies, missing = append(latencies, arrived.Sub(time.UnixMilli(end))), missing-count
		}
	}
	if missing != 0 {
		return nil, errors.Join(fmt.Errorf("the results are out by %d events", missing), lines.Err())
	}
	return latencies, nil
}

// parse reads +I[time of the last event, count].
func parse(line []byte) (last, count int64, isResult bool) {
	_, fields, isResult := bytes.Cut(line, []byte("+I["))
	for _, c := range fields {
		if c == ',' {
			last, count = count, 0
		} else if '0' <= c && c <= '9' {
			count = 10*count + int64(c-'0')
		}
	}
	return last, count, isResult
}

func report(latencies []time.Duration) {
	slices.Sort(latencies)
	at := func(share float64) float64 { return latencies[int(share*float64(len(latencies)-1))].Seconds() * 1000 }
	fmt.Printf("%d results at %d events a second; in ms: median %.2f, 99th percentile %.2f, 99.9th %.2f, worst %.2f\n",
		len(latencies), *rate, at(0.5), at(0.99), at(0.999), at(1))
}
