package scan

import "golang.org/x/sys/cpu"

func mark(marks, blocks []byte, a, b, c byte) (ascii bool) {
	if cpu.X86.HasAVX2 {
		return markAVX2(marks, blocks, a, b, c)
	}
	return markPortable(marks, blocks, a, b, c)
}

//go:noescape
func markAVX2(marks, blocks []byte, a, b, c byte) (ascii bool)
