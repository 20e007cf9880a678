package embedded

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The server keeps only a stream's newest block of messages open for writing, and closes any other
// file before it answers. An event for each message would add half to the cost of its write, so that
// block has a watch of its own, which ends at the first write and is set again before the sync.

// tail is the newest block in a folder.
type tail struct {
	number     uint64
	descriptor int32
}

// blockNumber returns 0 for a file that is no block.
func blockNumber(file string) uint64 {
	digits, isBlock := strings.CutSuffix(filepath.Base(file), ".blk")
	number, err := strconv.ParseUint(digits, 10, 32)
	if !isBlock || err != nil {
		return 0
	}
	return number
}

// newestBlock returns that of a folder, or "" if it has none.
func (s storeFolder) newestBlock(folder string) (newest string, err error) {
	entries, err := os.ReadDir(s.path(folder))
	for _, entry := range entries {
		if entry.Type().IsRegular() && blockNumber(entry.Name()) > blockNumber(newest) {
			newest = filepath.Join(folder, entry.Name())
		}
	}
	return newest, unlessGone(err)
}

// follow comes between any change to a file and its sync. If the file is or was the newest block
// of its folder, it watches and returns the one that is so now. That may have been written unseen.
func (w *watcher) follow(file string) (newest string, err error) {
	folder, number := filepath.Dir(file), blockNumber(file)
	if number == 0 || number < w.tails[folder].number {
		return "", nil
	}
	if err := w.watchTail(file); !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	return w.findTail(folder)
}

// findTail watches and returns the newest block of a folder, if it has any.
func (w *watcher) findTail(folder string) (newest string, err error) {
	for {
		if newest, err = w.store.newestBlock(folder); err != nil {
			return "", err
		}
		if newest == "" {
			w.dropTail(folder)
			return "", nil
		}
		if err := w.watchTail(newest); !errors.Is(err, fs.ErrNotExist) {
			return newest, err
		}
	}
}

func (w *watcher) watchTail(file string) error {
	// Without IN_MASK_ADD, a watch that is still there would be deaf for a moment.
	descriptor, err := w.addWatch(file, unix.IN_MODIFY|unix.IN_ONESHOT|unix.IN_MASK_ADD)
	if err != nil {
		return err
	}
	folder := filepath.Dir(file)
	if w.tails[folder].descriptor != descriptor {
		w.dropTail(folder)
	}
	w.tails[folder], w.blocks[descriptor] = tail{blockNumber(file), descriptor}, file
	return nil
}

// dropTail ends a watch. As at a write, its end shows as a change, so one that has moved with its file is set again.
func (w *watcher) dropTail(folder string) {
	if old, found := w.tails[folder]; found {
		_, _ = unix.InotifyRmWatch(w.inotify, uint32(old.descriptor)) // it fails if the watch has ended by itself
		delete(w.tails, folder)
	}
}
