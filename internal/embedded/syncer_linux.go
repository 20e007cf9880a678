package embedded

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// syncer syncs what a server has written to its store, and keeps the snapshots. It is for one goroutine at a time.
type syncer struct {
	store   storeFolder
	watcher *watcher
}

// newSyncer syncs the whole store. It fails where there is no inotify, no hard link or no room.
func newSyncer(store storeFolder) (*syncer, error) {
	probe := store.path(".link")
	err := errors.Join(os.WriteFile(probe, nil, 0o600), os.RemoveAll(probe+"ed"), os.Link(probe, probe+"ed"))
	if err := errors.Join(err, os.RemoveAll(probe), os.RemoveAll(probe+"ed")); err != nil {
		return nil, err
	}
	watcher, err := newWatcher(store)
	if err != nil {
		return nil, err
	}
	s := &syncer{store, watcher}
	if err := s.syncChanges([]change{{".", folderReplaced}}); err != nil {
		return nil, errors.Join(err, s.close(), store.dropSnapshots())
	}
	return s, nil
}

func (s *syncer) close() error { return s.watcher.close() }

// sync makes all that was written before the call safe.
func (s *syncer) sync() error {
	changes, err := s.watcher.take()
	if len(changes) == 0 {
		return err
	}
	return s.syncChanges(changes)
}

// round is the work of one sync.
type round struct {
	*syncer
	// written are the files whose data is to be synced, and folders the full paths whose entries are.
	written, folders map[string]bool
	// replaced has the files that have come, gone or been replaced, in that order, and exists says which are there.
	replaced []string
	exists   map[string]bool
}

func (s *syncer) syncChanges(changes []change) error {
	r, err := s.newRound(changes)
	if err != nil {
		return err
	}
	return r.finish()
}

func (s *syncer) newRound(changes []change) (*round, error) {
	r := &round{syncer: s, written: map[string]bool{}, folders: map[string]bool{}, exists: map[string]bool{}}
	// A file that is found to be gone may have given way to another since the changes were taken.
	// So they are taken again, until the files that were found are those of one moment.
	for again := true; again; {
		again = false
		for _, c := range changes {
			if err := r.note(c); err != nil {
				return nil, err
			}
			again = again || c.kind != fileWritten
		}
		if again {
			var err error
			if changes, err = s.watcher.take(); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

func (r *round) finish() error {
	var data []string
	for file := range r.written {
		if exists, replaced := r.exists[file]; !replaced {
			data = append(data, r.store.link(file))
		} else if exists {
			data = append(data, r.store.nextLink(file))
		}
	}
	if err := syncPaths(data); err != nil {
		return err
	}
	if err := r.updateSnapshots(); err != nil {
		return err
	}
	return syncPaths(slices.Collect(maps.Keys(r.folders)))
}

func (r *round) note(c change) error {
	if c.kind == folderReplaced {
		return r.scan(c.path)
	}
	newest, err := r.watcher.follow(c.path)
	if err != nil {
		return err
	}
	for _, file := range []string{c.path, newest} {
		if _, rest := splitStream(file); rest != "" {
			r.written[file] = true
		}
	}
	if c.kind == fileReplaced {
		return r.pin(c.path)
	}
	return nil
}

// scan watches a folder, and takes all that is or was in it for replaced.
func (r *round) scan(folder string) error {
	r.folders[filepath.Dir(r.store.path(folder))] = true
	r.watcher.dropTail(folder)
	files := map[string]bool{}
	addLinked := func(stream string) error {
		linked, err := r.store.linked(stream)
		for _, file := range linked {
			if folder == "." || strings.HasPrefix(file, folder+"/") {
				files[strings.TrimSuffix(file, ".tmp")] = true
			}
		}
		return err
	}
	if stream, rest := splitStream(folder); rest != "" {
		if err := addLinked(stream); err != nil {
			return err
		}
	}
	err := r.store.walk(folder, func(path string, entry fs.DirEntry) error {
		if !entry.IsDir() {
			files[path] = true
			return nil
		}
		r.folders[r.store.path(path)] = true
		if stream, _ := splitStream(path); stream == path {
			return errors.Join(addLinked(stream), r.watcher.watch(path))
		}
		return r.watcher.watch(path)
	})
	// Blocks are numbered, so the shorter name is the older.
	for _, file := range slices.SortedFunc(maps.Keys(files), byNumber) {
		if err == nil {
			err = r.pin(file)
		}
	}
	return err
}

func byNumber(a, b string) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

// pin takes hold of the file that is at a path now, if there is one.
func (r *round) pin(file string) error {
	stream, rest := splitStream(file)
	if rest == "" {
		return nil
	}
	next := r.store.nextLink(file)
	if err := os.Mkdir(filepath.Dir(next), 0o700); unlessGone(err) != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := os.Remove(next); unlessGone(err) != nil {
		return err
	}
	err := os.Link(r.store.path(file), next)
	if _, known := r.exists[file]; !known {
		r.replaced = append(r.replaced, file)
	}
	r.exists[file], r.written[file] = err == nil, true
	for _, folder := range []string{r.store.path(stream), filepath.Dir(next), filepath.Dir(r.store.path(file))} {
		r.folders[folder] = true
	}
	return unlessGone(err)
}

// updateSnapshots adds files before it drops any, so that a crash half way loses nothing.
func (r *round) updateSnapshots() error {
	for _, file := range r.replaced {
		if !r.exists[file] {
			continue
		}
		// A rename between two links to one file leaves both.
		next := r.store.nextLink(file)
		if err := errors.Join(unlessGone(os.Rename(next, r.store.link(file))), unlessGone(os.Remove(next))); err != nil {
			return err
		}
	}
	for _, file := range r.replaced {
		if r.exists[file] {
			continue
		}
		if err := unlessGone(os.Remove(r.store.link(file))); err != nil {
			return err
		}
	}
	return nil
}
