package scan

// mark is [markPortable] in SSE2, which every amd64 processor has.
//
//go:noescape
func mark(marks, blocks []byte, a, b, c byte) (ascii bool)
