//go:build unix

package file

import (
	"io/fs"
	"syscall"
)

// identityOf returns what a file keeps when it is renamed: its inode number.
func identityOf(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }
