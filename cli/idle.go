package cli

import (
	"runtime/debug"
	"time"
)

// trimmer gives memory back to the system while a node has no work. Go's own scavenger takes minutes over that.
type trimmer struct{ due time.Time }

func (t *trimmer) note(busy bool) {
	const settle, interval = 2 * time.Second, 20 * time.Second
	if now := time.Now(); busy || t.due.IsZero() {
		t.due = now.Add(settle)
	} else if now.After(t.due) {
		t.due = now.Add(interval)
		debug.FreeOSMemory()
		releaseExecutable()
	}
}
