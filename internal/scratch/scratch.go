// Package scratch makes files for what does not fit in memory.
package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// File is a scratch file that leaves nothing behind once it is closed. Where the system lets an
// open file be unlinked, it leaves nothing even if the process is killed.
type File struct {
	*os.File
	linked bool
}

// Create returns an empty scratch file in the system's folder for those.
func Create() (*File, error) {
	file, err := os.CreateTemp("", "riffle-*")
	if err != nil {
		return nil, Explain(err)
	}
	return &File{File: file, linked: os.Remove(file.Name()) != nil}, nil
}

// Close closes and removes the file.
func (f *File) Close() error {
	err := f.File.Close()
	if f.linked {
		f.linked = false
		err = errors.Join(err, os.Remove(f.Name()))
	}
	return err
}

// Explain says what to do about an error of a scratch file.
func Explain(err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = onPath.Err
	}
	return fmt.Errorf("cannot use scratch space in %s: %w; TMPDIR (TMP on Windows) names another folder", os.TempDir(), err)
}
