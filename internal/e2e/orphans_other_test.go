//go:build unix && !linux

package e2e

import "syscall"

func noOrphans() *syscall.SysProcAttr { return nil }
