package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// change is something that has happened at a path.
type change struct {
	path string
	kind changeKind
}

type changeKind int

const (
	fileWritten changeKind = iota
	// fileReplaced and folderReplaced are also for one that has come or gone.
	fileReplaced
	folderReplaced
)

// watcher finds what has changed in a store. It asks inotify directly, since the libraries for
// that deliver events some time later, and cannot say that there are no more.
type watcher struct {
	store   storeFolder
	inotify int
	// folders and blocks are by watch descriptor.
	folders, blocks map[int32]string
	// tails are by folder.
	tails  map[string]tail
	events [64 << 10]byte
}

func newWatcher(store storeFolder) (*watcher, error) {
	inotify, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot use inotify (see fs.inotify.max_user_instances): %w", err)
	}
	return &watcher{store: store, inotify: inotify, folders: map[int32]string{}, blocks: map[int32]string{}, tails: map[string]tail{}}, nil
}

func (w *watcher) close() error { return unix.Close(w.inotify) }

// watch watches a folder, but not those in it. Its files may have been written unseen until then.
func (w *watcher) watch(folder string) error {
	descriptor, err := w.addWatch(folder, unix.IN_CLOSE_WRITE|unix.IN_CREATE|unix.IN_DELETE|unix.IN_MOVE|unix.IN_MASK_ADD)
	if err != nil {
		return unlessGone(err)
	}
	w.folders[descriptor] = folder
	_, err = w.findTail(folder)
	return err
}

func (w *watcher) addWatch(path string, mask uint32) (int32, error) {
	descriptor, err := unix.InotifyAddWatch(w.inotify, w.store.path(path), mask)
	switch {
	case errors.Is(err, unix.ENOSPC):
		return 0, errors.New("fs.inotify.max_user_watches is used up")
	case err != nil:
		return 0, &fs.PathError{Op: "watch", Path: w.store.path(path), Err: err}
	}
	return int32(descriptor), nil
}

// take returns, in order, each change that was complete when it was called and that it has not returned before.
func (w *watcher) take() (changes []change, err error) {
	for {
		n, err := unix.Read(w.inotify, w.events[:])
		if errors.Is(err, unix.EAGAIN) {
			return changes, nil
		} else if err != nil {
			return nil, fmt.Errorf("cannot read from inotify: %w", err)
		}
		changes = w.parse(changes, w.events[:n])
		// A read that had room for one more event has emptied the queue.
		if n+unix.SizeofInotifyEvent+unix.NAME_MAX+1 <= len(w.events) {
			return changes, nil
		}
	}
}

func (w *watcher) parse(changes []change, events []byte) []change {
	for len(events) > 0 {
		descriptor, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
		event := events[:unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(events[12:])]
		events = events[len(event):]
		folder, known := w.folders[descriptor]
		path := filepath.Join(folder, string(bytes.TrimRight(event[unix.SizeofInotifyEvent:], "\x00")))
		switch block, isBlock := w.blocks[descriptor]; {
		case mask&unix.IN_Q_OVERFLOW != 0:
			// The ends of watches may be among what is lost. The scan names all that still matter.
			clear(w.folders)
			clear(w.blocks)
			for folder := range w.tails {
				w.dropTail(folder)
			}
			changes = append(changes, change{".", folderReplaced})
		case mask&unix.IN_IGNORED != 0 && isBlock:
			// This event, unlike that of the write, comes when the watch can be set again.
			delete(w.blocks, descriptor)
			changes = append(changes, change{block, fileWritten})
		case mask&unix.IN_IGNORED != 0:
			delete(w.folders, descriptor)
		case !known || !matters(path):
		case mask&unix.IN_ISDIR != 0:
			changes = append(changes, change{path, folderReplaced})
		case mask&unix.IN_CLOSE_WRITE != 0:
			changes = append(changes, change{path, fileWritten})
		default:
			changes = append(changes, change{path, fileReplaced})
		}
	}
	return changes
}
