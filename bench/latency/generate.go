//go:build linux

package main

import (
	"net"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// generate sends each millisecond's events as it starts, as CSV of the time and a key, until the connection closes. The
// first of them closes any window that ends then.
func generate(conn net.Conn) {
	runtime.LockOSThread()
	var lines []byte
	for millis, key := time.Now().UnixMilli()+1, 0; ; millis++ {
		stamp := append(strconv.AppendInt(nil, millis, 10), ",key"...)
		lines = lines[:0]
		for range *rate / 1000 {
			key = (key + 1) % *keys
			lines = append(strconv.AppendInt(append(lines, stamp...), int64(key), 10), '\n')
		}
		// Go's own timers can be a millisecond late.
		due := unix.NsecToTimespec(millis * int64(time.Millisecond))
		for time.Now().UnixMilli() < millis {
			_ = unix.ClockNanosleep(unix.CLOCK_REALTIME, unix.TIMER_ABSTIME, &due, nil) // A signal cuts it short.
		}
		if _, err := conn.Write(lines); err != nil {
			return
		}
	}
}
