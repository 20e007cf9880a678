//go:build !linux

package embedded

// keepTombstoneRoom needs a system that can set space aside behind the end of a file.
func (storeFolder) keepTombstoneRoom(int64) {}
