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
	// folders are by watch descriptor.
	folders map[int32]string
	events  [64 << 10]byte
}

func newWatcher(store storeFolder) (*watcher, error) {
	inotify, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot use inotify (see fs.inotify.max_user_instances): %w", err)
	}
	return &watcher{store: store, inotify: inotify, folders: map[int32]string{}}, nil
}

func (w *watcher) close() error { return unix.Close(w.inotify) }

// watch watches a folder, but not those in it.
func (w *watcher) watch(folder string) error {
	const wanted = unix.IN_MODIFY | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	descriptor, err := unix.InotifyAddWatch(w.inotify, w.store.path(folder), wanted)
	switch {
	case errors.Is(err, unix.ENOSPC):
		return errors.New("fs.inotify.max_user_watches is used up")
	case err != nil:
		return unlessGone(&fs.PathError{Op: "watch", Path: w.store.path(folder), Err: err})
	}
	w.folders[int32(descriptor)] = folder
	return nil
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
	// Most events repeat one of a few writes.
	written := map[string]bool{}
	for len(events) > 0 {
		descriptor, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
		event := events[:unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(events[12:])]
		events = events[len(event):]
		if written[string(event)] {
			continue
		}
		folder, known := w.folders[descriptor]
		path := filepath.Join(folder, string(bytes.TrimRight(event[unix.SizeofInotifyEvent:], "\x00")))
		switch {
		case mask&unix.IN_Q_OVERFLOW != 0:
			changes = append(changes, change{".", folderReplaced})
		case mask&unix.IN_IGNORED != 0:
			delete(w.folders, descriptor)
		case !known || !matters(path):
		case mask&unix.IN_ISDIR != 0:
			changes = append(changes, change{path, folderReplaced})
		case mask&unix.IN_MODIFY != 0:
			written[string(event)] = true
			changes = append(changes, change{path, fileWritten})
		default:
			changes = append(changes, change{path, fileReplaced})
		}
	}
	return changes
}
