// Package input finds and reads the files that a user names: a job, and the records to run it on.
//
// Files are read in the order in which they were named, and those of a folder by their names, so the
// same arguments give the same chunks. One file is open at a time. Nothing here prints.
package input

import (
	"errors"
	"fmt"
	"io/fs"
)

// ArgumentError says that files cannot be used as the user has named them.
type ArgumentError struct{ error }

func (e ArgumentError) Unwrap() error { return e.error }

func argumentErrorf(format string, args ...any) error {
	return ArgumentError{fmt.Errorf(format, args...)}
}

// ReadError names a path once, whether or not err has it.
func ReadError(path string, err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		path, err = onPath.Path, onPath.Err
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}
