//go:build failpoints

package failpoint

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// Reach looks in the folder $MILLRACE_FAILPOINTS for a file NAME.kill or NAME.stop. If there is one, it renames it to
// the ID of the process, and sends that SIGKILL or SIGSTOP. A signal takes a moment to reach every thread, so the
// caller also waits until the file is removed.
func Reach(name string) {
	dir := os.Getenv("MILLRACE_FAILPOINTS")
	if dir == "" {
		return
	}
	claim := filepath.Join(dir, strconv.Itoa(os.Getpid()))
	for suffix, signal := range map[string]syscall.Signal{".kill": syscall.SIGKILL, ".stop": syscall.SIGSTOP} {
		if syscall.Rename(filepath.Join(dir, name+suffix), claim) == nil {
			_ = syscall.Kill(os.Getpid(), signal)
			for _, err := os.Stat(claim); err == nil; _, err = os.Stat(claim) {
				time.Sleep(time.Millisecond)
			}
		}
	}
}
