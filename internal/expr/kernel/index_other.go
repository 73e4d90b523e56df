//go:build !amd64

package kernel

const canFindPairs = false

func findPair(string, byte, byte, int) int { panic("it needs vector instructions") }
