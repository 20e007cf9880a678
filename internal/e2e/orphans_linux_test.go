package e2e

import "syscall"

// noOrphans ends a process with the test, even if that is killed.
func noOrphans() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
