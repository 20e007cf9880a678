package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

func isGlob(path string) bool { return strings.ContainsAny(path, "*?[{") }

// expand returns the files and folders that a glob matches, as a shell would, in name order.
func expand(glob string) ([]string, error) {
	options := []doublestar.GlobOption{doublestar.WithFailOnIOErrors(), doublestar.WithNoHidden()}
	if strings.Contains(glob, "**") {
		// A link may lead in a circle.
		options = append(options, doublestar.WithNoFollow())
	}
	paths, err := doublestar.FilepathGlob(glob, options...)
	switch {
	case errors.Is(err, doublestar.ErrBadPattern):
		return nil, fmt.Errorf("%s is no file, and no valid glob", glob)
	case err != nil:
		return nil, ReadError(glob, err)
	case len(paths) == 0:
		return nil, fmt.Errorf("no file matches %s", glob)
	}
	slices.Sort(paths)
	return paths, nil
}
