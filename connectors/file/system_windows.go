package file

import (
	"io/fs"
	"syscall"
)

// identityOf returns what a file keeps when it is renamed: the time of its creation.
func identityOf(info fs.FileInfo) uint64 {
	return uint64(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds())
}
