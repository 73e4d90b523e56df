//go:build failpoints

package failpoint

import (
	"os"
	"path/filepath"
	"syscall"
)

// Reach looks in the folder $MILLRACE_FAILPOINTS for a file NAME.kill or NAME.stop. If there is one, it removes it
// and sends the process SIGKILL or SIGSTOP.
func Reach(name string) {
	dir := os.Getenv("MILLRACE_FAILPOINTS")
	for suffix, signal := range map[string]syscall.Signal{".kill": syscall.SIGKILL, ".stop": syscall.SIGSTOP} {
		if dir != "" && os.Remove(filepath.Join(dir, name+suffix)) == nil {
			_ = syscall.Kill(os.Getpid(), signal)
		}
	}
}
