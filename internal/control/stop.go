package control

import (
	"context"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/messages"
)

// Stop asks a generation for its last epoch, and returns once running ends. It abandons the generation, with a cause, if
// that takes longer than the job's entry allows, or if entry gives nil to say that the generation has been superseded.
func Stop(running context.Context, coordinator *actors.Coordinator, entry func() *messages.Job, cause error) {
	coordinator.Stop()
	// The entry is read each time, since a cancel can follow a pause, and has less patience.
	for asked, ticks := time.Now(), time.Tick(20*time.Millisecond); ; {
		if job := entry(); job == nil || time.Since(asked) > catalog.Patience(job) {
			coordinator.Abandon(cause)
			return
		}
		select {
		case <-ticks:
		case <-running.Done():
			return
		}
	}
}
