package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// fileSet keeps a command from writing over what it reads, or two things to one file.
type fileSet struct {
	// read is by size, so that many outputs are not each compared with many inputs.
	read map[int64][]fs.FileInfo
	// written has absolute paths.
	written []string
}

// addRead takes the empty path for standard input.
func (s *fileSet) addRead(path string) {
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

// addWritten passes over empty paths and standard output.
func (s *fileSet) addWritten(paths ...string) error {
	for _, path := range paths {
		if path == "" || path == "-" {
			continue
		}
		if err := s.checkFree(path); err != nil {
			return err
		}
		s.written = append(s.written, absolute(path))
	}
	return nil
}

func (s *fileSet) checkFree(path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.Mode().IsRegular():
	case slices.Contains(s.written, absolute(path)):
		return wrongf("%s is named for two outputs", path)
	case err == nil && slices.ContainsFunc(s.read[info.Size()], func(read fs.FileInfo) bool { return os.SameFile(info, read) }):
		return wrongf("%s is both read and written; write to another place", path)
	}
	return nil
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}
