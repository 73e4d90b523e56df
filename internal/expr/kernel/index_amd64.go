package kernel

import "golang.org/x/sys/cpu"

var canFindPairs = cpu.X86.HasAVX2

// findPair returns the first place where s has one byte, and another some distance later; or -1.
//
//go:noescape
func findPair(s string, first, last byte, distance int) int
