package embedded

import (
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A server that does not sync also replaces and deletes files before what succeeds them is on the
// disk, and a power loss at that moment would take acknowledged messages with it. So each stream
// has a snapshot: a folder of hard links to its files as of the last sync. The server only appends
// to those, and after a crash they take the place of whatever it has made since.
const (
	snapshotFolder = "synced"
	// snapshotMarker exists while the snapshots are valid. Any nats-server deletes this name as it
	// starts, so no snapshot undoes the work of a server that has had the folder in between.
	snapshotMarker = ".snap-staging"
	indexFile      = "index.db"
	// streamDepth is the length of ACCOUNT/streams/NAME.
	streamDepth = 3
	// parallelSyncs lets files share one commit of the file system's journal.
	parallelSyncs = 16
)

// storeFolder is JetStream's folder. The paths that its methods take and return are relative to it.
type storeFolder string

func (s storeFolder) path(name string) string { return filepath.Join(string(s), name) }

// splitStream returns the folder of the stream that a path is in, and the rest.
func splitStream(path string) (stream, rest string) {
	parts := strings.SplitN(path, string(filepath.Separator), streamDepth+1)
	if len(parts) < streamDepth {
		return "", ""
	}
	return filepath.Join(parts[:streamDepth]...), filepath.Join(parts[streamDepth:]...)
}

// matters reports whether a path leads to streams, or is a part of one that recovery needs.
func matters(path string) bool {
	parts := strings.Split(path, string(filepath.Separator))
	name := parts[len(parts)-1]
	switch len(parts) {
	case 1, streamDepth:
		// The server hides a stream that it is deleting.
		return name == "." || !strings.HasPrefix(name, ".")
	case 2:
		return name == "streams"
	case streamDepth + 1:
		if name == snapshotFolder {
			return false
		}
	}
	// The index can be ahead of the messages on the disk, and the server rebuilds it.
	return name != indexFile && filepath.Ext(name) != ".tmp" && filepath.Ext(name) != ".new"
}

// walk visits all that matters at or below a path, each folder before it is read.
func (s storeFolder) walk(path string, visit func(path string, entry fs.DirEntry) error) error {
	return fs.WalkDir(os.DirFS(string(s)), filepath.ToSlash(path), func(path string, entry fs.DirEntry, err error) error {
		switch path = filepath.FromSlash(path); {
		case err != nil:
			return unlessGone(err)
		case matters(path):
			return visit(path, entry)
		case entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
}

// link returns where a file is in its stream's snapshot.
func (s storeFolder) link(file string) string {
	stream, rest := splitStream(file)
	return filepath.Join(string(s), stream, snapshotFolder, url.PathEscape(rest))
}

// nextLink returns where a file waits to join the snapshot.
func (s storeFolder) nextLink(file string) string { return s.link(file) + ".tmp" }

// linked returns the files in a stream's snapshot, and with them those that wait to join it.
func (s storeFolder) linked(stream string) (files []string, err error) {
	entries, err := os.ReadDir(filepath.Join(string(s), stream, snapshotFolder))
	for _, entry := range entries {
		if rest, err := url.PathUnescape(entry.Name()); err == nil && filepath.IsLocal(rest) {
			files = append(files, filepath.Join(stream, rest))
		}
	}
	return files, unlessGone(err)
}

func (s storeFolder) streams() (streams []string, err error) {
	err = s.walk(".", func(path string, entry fs.DirEntry) error {
		if stream, _ := splitStream(path); stream != "" && entry.IsDir() {
			streams = append(streams, stream)
			return fs.SkipDir
		}
		return nil
	})
	return streams, err
}

// bytes returns the size of the streams.
func (s storeFolder) bytes() (total int64, err error) {
	err = s.walk(".", func(_ string, entry fs.DirEntry) error {
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return unlessGone(err)
	})
	return total, err
}

// markSnapshots declares the snapshots valid.
func (s storeFolder) markSnapshots() error {
	if err := os.WriteFile(s.path(snapshotMarker), nil, 0o600); err != nil {
		return err
	}
	return syncPath(string(s))
}

// dropSnapshots leaves the folder as any nats-server would. The streams' own files must be synced.
func (s storeFolder) dropSnapshots() error {
	if err := os.RemoveAll(s.path(snapshotMarker)); err != nil {
		return err
	}
	if err := syncPath(string(s)); err != nil {
		return err
	}
	streams, err := s.streams()
	for _, stream := range streams {
		err = errors.Join(err, os.RemoveAll(filepath.Join(string(s), stream, snapshotFolder)))
	}
	return err
}

// dropIndexes makes the server rebuild each stream's state from its messages.
func (s storeFolder) dropIndexes() error {
	streams, err := s.streams()
	for _, stream := range streams {
		err = errors.Join(err, os.RemoveAll(filepath.Join(string(s), stream, "msgs", indexFile)))
	}
	return err
}

// recover takes each stream back to its snapshot, if the last server left valid ones.
func (s storeFolder) recover() error {
	marker, err := os.Stat(s.path(snapshotMarker))
	if unlessGone(err) != nil {
		return err
	}
	if err == nil && !marker.IsDir() {
		streams, err := s.streams()
		for _, stream := range streams {
			err = errors.Join(err, s.restore(stream))
		}
		if err != nil {
			return err
		}
	}
	return s.dropSnapshots()
}

// restore leaves the snapshot as it is, so that it can be cut off and done again.
func (s storeFolder) restore(stream string) error {
	files, err := s.linked(stream)
	// A stream with no snapshot is too new to have acknowledged anything, or was put here by hand.
	if len(files) == 0 {
		return err
	}
	folders := map[string]bool{}
	err = filepath.WalkDir(s.path(stream), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == filepath.Join(string(s), stream, snapshotFolder):
			return fs.SkipDir
		case entry.IsDir():
			folders[path] = true
			return nil
		}
		file, err := filepath.Rel(string(s), path)
		if err != nil || sameFile(path, s.link(file)) {
			return err
		}
		return os.Remove(path)
	})
	if err != nil {
		return err
	}
	for _, file := range files {
		if !matters(file) || sameFile(s.path(file), s.link(file)) {
			continue
		}
		folder := filepath.Dir(s.path(file))
		folders[folder] = true
		if err := errors.Join(os.MkdirAll(folder, 0o700), os.Link(s.link(file), s.path(file))); err != nil {
			return err
		}
	}
	return syncPaths(slices.Collect(maps.Keys(folders)))
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

func syncPaths(paths []string) error {
	if len(paths) == 1 {
		return syncPath(paths[0])
	}
	var group errgroup.Group
	group.SetLimit(parallelSyncs)
	for _, path := range paths {
		group.Go(func() error { return syncPath(path) })
	}
	return group.Wait()
}

// syncPath syncs a file or a folder, unless it is gone.
func syncPath(path string) error {
	// Windows cannot sync a folder, and its server syncs its own files.
	if runtime.GOOS == "windows" {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return unlessGone(err)
	}
	return errors.Join(file.Sync(), file.Close())
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
