package scratch

import "golang.org/x/sys/unix"

// Discard says that some bytes are not needed any more. They may then read as zeros.
func (f *File) Discard(offset, bytes int64) {
	// A file system that has no holes keeps the bytes.
	_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, bytes)
}
