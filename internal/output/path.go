package output

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
)

// Paths here are joined and split but never cleaned: "link/.." is not where cleaning puts it.
const separator = string(filepath.Separator)

// maxLinks bounds a chain of symbolic links, as Linux does.
const maxLinks = 40

// followLinks returns the path that path leads to, which need not exist.
func followLinks(path string) (string, error) {
	for range maxLinks {
		next, isLink := readLink(path)
		if !isLink {
			return path, nil
		}
		path = next
	}
	return "", errors.New("too many levels of symbolic links")
}

func readLink(path string) (target string, isLink bool) {
	target, err := os.Readlink(path)
	if err != nil {
		return "", false
	}
	if !filepath.IsAbs(target) {
		target = parent(path) + target
	}
	return trimSeparators(target), true
}

// parent returns all before the last name in path: nothing, or a path that ends in a separator.
func parent(path string) string {
	dir, _ := filepath.Split(path)
	return dir
}

// trimSeparators drops the separators at the end of path, unless it is a root.
func trimSeparators(path string) string {
	isSeparator := func(r rune) bool { return r == '/' || r == filepath.Separator }
	if trimmed := strings.TrimRightFunc(path, isSeparator); trimmed != filepath.VolumeName(path) {
		return trimmed
	}
	return path
}

// stagingName returns a new hidden name for something that is not in place yet.
func stagingName() string { return ".riffle-" + rand.Text()[:12] + ".tmp" }

// makeFolders makes dir and those above it. It returns the ones it made, outermost first, even
// if it fails.
func makeFolders(dir string) (made []string, err error) {
	if dir = trimSeparators(dir); dir == "" {
		return nil, nil
	}
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent(dir) == dir {
		return nil, err
	}
	if made, err = makeFolders(parent(dir)); err != nil {
		return made, err
	}
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return made, nil
	} else if err != nil {
		return made, err
	}
	return append(made, dir), nil
}

// removeFolders undoes makeFolders. A folder that someone has since put a file in stays.
func removeFolders(made []string) {
	for _, dir := range slices.Backward(made) {
		os.Remove(dir)
	}
}

// writeError blames the path that the user gave, not the staging name that err may hold.
func writeError(path string, err error) error {
	return fmt.Errorf("cannot write %s: %w", format.Printable(path), cause(err))
}

// cause strips the operation and the path from an error of package os.
func cause(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	if linkError, ok := errors.AsType[*os.LinkError](err); ok {
		return linkError.Err
	}
	return err
}
