package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// staging is a hidden folder in which files are made, on the file system where they will stay.
// It lies inside the target folder if that exists, and otherwise beside it, to be renamed whole.
type staging struct {
	// path is as the user gave it, and target is where it leads.
	path, target string
	// dir is empty once the staging folder is gone.
	dir string
	// made are the folders above the target that did not exist.
	made  []string
	names []string
}

func newStaging(path string) (*staging, error) {
	target, err := followLinks(trimSeparators(path))
	if err != nil {
		return nil, err
	}
	s := &staging{path: path, target: target, dir: target + separator + stagingName()}
	info, err := os.Stat(target)
	if errors.Is(err, fs.ErrNotExist) {
		s.dir = parent(target) + stagingName()
		s.made, err = makeFolders(parent(target))
	} else if err == nil && !info.IsDir() {
		err = errors.New("it is a file, not a folder")
	}
	if err == nil {
		err = os.Mkdir(s.dir, 0o777)
	}
	if err != nil {
		removeFolders(s.made)
		return nil, err
	}
	return s, nil
}

// create starts a file, and returns its name. A file system that folds letter case or accents may
// take that for an earlier one's; it then gets a number, behind a '~' that no escaped name has.
func (s *staging) create(base, extension string) (*File, string, error) {
	name := base + extension
	for n := 2; ; n++ {
		file, err := os.OpenFile(s.staged(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err == nil {
			s.names = append(s.names, name)
			return &File{path: s.final(name), file: file, out: file}, name, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, "", writeError(s.final(name), err)
		}
		name = fmt.Sprintf("%s~%d%s", base, n, extension)
	}
}

func (s *staging) staged(name string) string { return s.dir + separator + name }
func (s *staging) final(name string) string  { return s.target + separator + name }

// publish puts all files in place, or none.
func (s *staging) publish() error {
	if _, err := os.Stat(s.target); err == nil {
		return s.merge()
	}
	if err := os.Rename(s.dir, s.target); err != nil {
		return writeError(s.path, err)
	}
	s.dir, s.made = "", nil
	return nil
}

// A move is a rename that can be taken back.
type move struct{ from, to string }

// merge moves the files into a folder that exists. Those that they replace wait in the staging folder, so
// that a failure can bring them back. A link is replaced, not followed: the data chose its name.
func (s *staging) merge() error {
	var done []move
	for _, name := range s.names {
		moves, err := s.movesFor(name)
		for _, m := range moves {
			if err = os.Rename(m.from, m.to); err != nil {
				break
			}
			done = append(done, m)
		}
		if err != nil {
			return errors.Join(writeError(s.final(name), err), s.undo(done))
		}
	}
	return nil
}

func (s *staging) movesFor(name string) ([]move, error) {
	in := move{s.staged(name), s.final(name)}
	switch info, err := os.Lstat(in.to); {
	case errors.Is(err, fs.ErrNotExist):
		return []move{in}, nil
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("a folder has that name")
	}
	inheritMode(in.from, in.to)
	// No escaped name starts with a dot.
	return []move{{in.to, s.staged("." + name)}, in}, nil
}

// undo takes moves back. If it cannot, the staging folder is kept, since it may hold the user's files.
func (s *staging) undo(done []move) error {
	for _, m := range slices.Backward(done) {
		if err := os.Rename(m.to, m.from); err != nil {
			kept := s.dir
			s.dir = ""
			return fmt.Errorf("cannot bring back the earlier files, which are in %s: %w", kept, err)
		}
	}
	return nil
}

// others lists the target's files with this extension that did not come from the staging folder.
func (s *staging) others(extension string) []string {
	ours := slices.Sorted(slices.Values(s.names))
	entries, _ := os.ReadDir(s.target) // A folder may be writable and not readable.
	var others []string
	for _, entry := range entries {
		if _, found := slices.BinarySearch(ours, entry.Name()); !found && strings.HasSuffix(entry.Name(), extension) {
			others = append(others, entry.Name())
		}
	}
	return others
}

// discard removes whatever is not in place.
func (s *staging) discard() {
	if s.dir != "" {
		os.RemoveAll(s.dir)
	}
	removeFolders(s.made)
	s.dir, s.made = "", nil
}
