package output

import (
	"errors"
	"fmt"
	"os"
)

// Temp is a scratch file that leaves nothing behind once it is closed. Where the system lets an
// open file be unlinked, it leaves nothing even if the process is killed.
type Temp struct {
	*os.File
	linked bool
}

// TempFile returns an empty scratch file in the system's folder for those.
func TempFile() (*Temp, error) {
	file, err := os.CreateTemp("", "riffle-*")
	if err != nil {
		return nil, scratchError(err)
	}
	return &Temp{File: file, linked: os.Remove(file.Name()) != nil}, nil
}

// Close closes and removes the file.
func (t *Temp) Close() error {
	err := t.File.Close()
	if t.linked {
		t.linked = false
		err = errors.Join(err, os.Remove(t.Name()))
	}
	return err
}

func scratchError(err error) error {
	return fmt.Errorf("cannot use scratch space in %s: %w; TMPDIR (TMP on Windows) names another folder", os.TempDir(), cause(err))
}
