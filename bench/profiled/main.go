// Profiled is the millrace command, except that each run leaves a CPU profile in the folder that $MILLRACE_PROFILES
// names. Give it to a benchmark as its binary; docs/performance.md has an example.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"

	"github.com/millrace-engine/millrace/cli"
)

func main() {
	profile, err := os.CreateTemp(os.Getenv("MILLRACE_PROFILES"), "*.pprof")
	if err = errors.Join(err, pprof.StartCPUProfile(profile)); err != nil {
		log.Fatal(err)
	}
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt)
	code := cli.Execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
	pprof.StopCPUProfile()
	os.Exit(code)
}
