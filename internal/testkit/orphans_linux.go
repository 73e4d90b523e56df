package testkit

import "syscall"

// diesWithTest makes sure that a test which times out or is interrupted leaves no process behind.
func diesWithTest() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
