package testkit

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// FreeAddress returns a loopback address whose port, and the three after it, are free: a node's three and one for its
// HTTP API. They are below the ports that the kernel hands out, so they stay free while a node restarts.
func FreeAddress(t testing.TB) string {
	t.Helper()
	const first, blocks, size = 10_000, 5000, 4
	for range 100 {
		port := first + size*rand.IntN(blocks)
		if free(port) && free(port+1) && free(port+2) && free(port+3) {
			return fmt.Sprintf("127.0.0.1:%d", port)
		}
	}
	t.Fatal("no ports are free")
	return ""
}

func free(port int) bool {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	return err == nil && listener.Close() == nil
}
