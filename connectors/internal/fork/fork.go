// Package fork spreads a connector's work over the cores. A panic in that work comes back as an error, so that it
// fails one job and not the process.
package fork

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// LeastBytes is how much data some work must have to be worth another goroutine.
const LeastBytes = 64 << 10

// Start does some work on another goroutine, or on the first to wait for it if that is sooner. Any number can wait.
func Start(work func() error) (wait func() error) {
	wait = sync.OnceValue(func() error { return guard(work) })
	go wait() //nolint:errcheck // Those who wait get the error.
	return wait
}

// Each does work for the numbers below n, on every core if it has enough bytes in all, and returns the error of the
// lowest number that failed.
func Each(n, bytes int, work func(i int) error) error {
	var next atomic.Int64
	errs := make([]error, n)
	share := func() error {
		for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
			errs[i] = work(i)
		}
		return nil
	}
	if bytes < LeastBytes {
		_ = share()
		return cmp.Or(errs...)
	}
	var waits []func() error
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		waits = append(waits, Start(share))
	}
	panicked := guard(share)
	for _, wait := range waits {
		panicked = cmp.Or(panicked, wait())
	}
	return cmp.Or(panicked, cmp.Or(errs...))
}

func guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
