package column

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for huge pages under a large slice, which many systems give only on request. State is read at
// random, and with small pages most of that time goes to translating addresses. It is a hint, so failure is harmless.
func preferHugePages[T any](s []T) {
	const hugePage, leastBytes = 2 << 20, 4 << 20
	if size := cap(s) * int(unsafe.Sizeof(*new(T))); size >= leastBytes {
		first := unsafe.Pointer(unsafe.SliceData(s))
		skip := int(-uintptr(first) % hugePage)
		_ = unix.Madvise(unsafe.Slice((*byte)(first), size)[skip:][:(size-skip)/hugePage*hugePage], unix.MADV_HUGEPAGE)
	}
}
