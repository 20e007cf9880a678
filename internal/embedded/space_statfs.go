//go:build linux || darwin || freebsd

package embedded

import (
	"os"

	"golang.org/x/sys/unix"
)

// freeBytes returns how much room a folder's disk has.
func freeBytes(folder string) (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(folder, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), os.NewSyscallError("statfs", err) //nolint:unconvert // the types differ between systems
}
