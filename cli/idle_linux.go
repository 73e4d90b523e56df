package cli

import (
	"debug/elf"

	"golang.org/x/sys/unix"
)

// releaseExecutable unmaps the program's code and constants, most of which only start-up or a finished job touched.
// Pages that are needed again come back from the page cache. It is only a saving, so a failure does not matter.
func releaseExecutable() {
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return
	}
	defer self.Close() //nolint:errcheck // It is only read.
	for _, segment := range self.Progs {
		// A position-independent program is not where its file says. Nothing ever writes to these segments.
		if page := uint64(unix.Getpagesize()); self.Type == elf.ET_EXEC && segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_W == 0 {
			first, end := (segment.Vaddr+page-1)/page*page, (segment.Vaddr+segment.Filesz)/page*page
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(first), uintptr(max(first, end)-first), unix.MADV_DONTNEED)
		}
	}
}
