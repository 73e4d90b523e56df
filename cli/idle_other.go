//go:build !linux

package cli

func releaseExecutable() {}
