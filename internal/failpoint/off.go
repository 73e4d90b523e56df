//go:build !failpoints

// Package failpoint names moments at which a test can make the process die or freeze. Without the build tag
// "failpoints" it does nothing.
package failpoint

// Reach marks a named moment.
func Reach(string) {}
