//go:build linux

package file

import (
	"os"

	"golang.org/x/sys/unix"
)

// birthOf returns when a file was created, or 0 if its file system does not say.
func birthOf(file *os.File) (nanos int64) {
	var info unix.Statx_t
	err := unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &info)
	if err != nil || info.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return info.Btime.Sec*1e9 + int64(info.Btime.Nsec)
}

// startWriteBack asks for a range to go to disk without waiting for it. It is a hint: a failure shows in the sync.
func startWriteBack(file *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
