//go:build !linux

package file

import "os"

// birthOf returns 0, for unknown: it matters on Linux, which reuses inode numbers at once.
func birthOf(*os.File) int64 { return 0 }

// startWriteBack does nothing here, so the sync does all of the writing.
func startWriteBack(*os.File, int64, int64) {}
