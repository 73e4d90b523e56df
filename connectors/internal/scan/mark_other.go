//go:build !amd64

package scan

func mark(marks, blocks []byte, a, b, c byte) (ascii bool) {
	return markPortable(marks, blocks, a, b, c)
}
