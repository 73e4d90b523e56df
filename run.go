package millrace

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/monitor"
)

// Run is a job that an engine has started.
type Run struct {
	stop    context.CancelFunc
	done    chan struct{}
	err     error
	epoch   atomic.Uint64
	monitor *monitor.Monitor
}

// Done is closed when the job has ended.
func (r *Run) Done() <-chan struct{} { return r.done }

// Wait waits for the job to end, and returns nil if it reached the end of its input or stopped cleanly.
func (r *Run) Wait() error {
	<-r.done
	return r.err
}

// Stop commits an epoch, stops the job with its windows open, and returns what Wait does.
func (r *Run) Stop() error {
	r.stop()
	return r.Wait()
}

func (r *Run) note(progress actors.Progress) {
	r.epoch.Store(progress.Epoch)
	r.monitor.Note(progress, func(actors.Task) string { return "" }, time.Now())
}

func (r *Run) ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}
