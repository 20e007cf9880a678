package embedded

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// keepTombstoneRoom sets some of the free space aside behind each stream's newest block, where no other file can take it.
// A purge appends 30 bytes there for each message, and nats-server locks up for good if only a part of those fits.
func (s storeFolder) keepTombstoneRoom(free int64) {
	const leastBytes, mostBytes = 4 << 10, 64 << 10
	streams, _ := s.streams() // as for any error here, purges then have only what happens to be free
	for _, stream := range streams {
		newest, _ := s.newestBlock(filepath.Join(stream, "msgs"))
		if newest == "" {
			continue
		}
		block, err := os.OpenFile(s.path(newest), os.O_WRONLY, 0)
		if err != nil {
			continue
		}
		if info, err := block.Stat(); err == nil {
			_ = unix.Fallocate(int(block.Fd()), unix.FALLOC_FL_KEEP_SIZE, info.Size(), max(leastBytes, min(free/2/int64(len(streams)), mostBytes)))
		}
		_ = block.Close() // nothing was written
	}
}
