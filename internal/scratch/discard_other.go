//go:build !linux

package scratch

// Discard does nothing on this system.
func (*File) Discard(_, _ int64) {}
