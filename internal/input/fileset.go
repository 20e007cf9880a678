package input

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// FileSet keeps a command from writing over what it reads, or two things to one file.
type FileSet struct {
	// read is by size, so that many outputs are not each compared with many inputs.
	read map[int64][]fs.FileInfo
	// written has absolute paths.
	written []string
}

// AddRead takes the empty path for standard input.
func (s *FileSet) AddRead(path string) {
	info, err := os.Stat(path)
	if path == "" {
		info, err = os.Stdin.Stat()
	}
	if s.read == nil {
		s.read = map[int64][]fs.FileInfo{}
	}
	if err == nil {
		s.read[info.Size()] = append(s.read[info.Size()], info)
	}
}

// AddWritten passes over empty paths and standard output.
func (s *FileSet) AddWritten(paths ...string) error {
	for _, path := range paths {
		if path == "" || path == "-" {
			continue
		}
		if err := s.CheckFree(path); err != nil {
			return err
		}
		s.written = append(s.written, absolute(path))
	}
	return nil
}

// CheckFree returns an ArgumentError for a file that is read or written already.
func (s *FileSet) CheckFree(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.Mode().IsRegular():
	case slices.Contains(s.written, absolute(path)):
		return argumentErrorf("%s is named for two outputs", path)
	case err == nil && slices.ContainsFunc(s.read[info.Size()], func(read fs.FileInfo) bool { return os.SameFile(info, read) }):
		return argumentErrorf("%s is both read and written; write to another place", path)
	}
	return nil
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
