package input

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/hint"
)

// Finder lists the files that paths stand for. Its errors are ArgumentErrors.
type Finder struct {
	// Format, if it is set, comes before the job's and the extension's.
	Format format.Name

	// Files is what has been found, and Notes tell of what was passed over.
	Files Files
	Notes []string
}

// AddArguments takes those of a command line: paths, each after `NAME=` in a job with `inputs`.
// With none, it adds standard input.
func (f *Finder) AddArguments(graph *dataflow.Graph, args []string) error {
	if len(args) == 0 {
		args = []string{"-"}
	}
	names := graph.InputNames()
	for _, arg := range args {
		in, path := graph.Inputs[0], arg
		name, rest, named := strings.Cut(arg, "=")
		if i := slices.Index(names, name); named && i >= 0 {
			in, path = graph.Inputs[i], rest
		} else if len(names) > 1 {
			return argumentErrorf("the job has the inputs %s, so a file is given as %s=FILE, and %q is not%s",
				strings.Join(names, ", "), names[0], arg, hint.DidYouMean(name, names))
		}
		if err := f.Add(in, path); err != nil {
			return err
		}
	}
	return nil
}

// Add takes a file, a folder, or `-` for standard input.
func (f *Finder) Add(in *dataflow.Input, path string) error {
	if err := f.add(in, path); err != nil {
		return ArgumentError{err}
	}
	return nil
}

func (f *Finder) add(in *dataflow.Input, path string) error {
	if path == "-" {
		if slices.ContainsFunc(f.Files, func(file *File) bool { return file.Path == "" }) {
			return errors.New("standard input can be read only once")
		}
		f.Files = append(f.Files, &File{Input: in, Format: cmp.Or(f.Format, in.Format, format.JSONL), Bytes: -1})
		return nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return ReadError(path, err)
	}
	if info.IsDir() {
		return f.addFolder(in, path)
	}
	return f.addFile(in, path, info)
}

func (f *Finder) addFolder(in *dataflow.Input, folder string) error {
	before := len(f.Files)
	// The separator makes a link to a folder count as the folder.
	err := filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && strings.HasPrefix(entry.Name(), ".") && filepath.Clean(path) != filepath.Clean(folder)
		switch {
		case err != nil:
			return ReadError(path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
			return nil
		}
		info, err := os.Stat(path)
		if err != nil {
			return ReadError(path, err)
		}
		if !info.Mode().IsRegular() {
			f.Notes = append(f.Notes, path+" is skipped, as it is no ordinary file")
			return nil
		}
		return f.addFile(in, path, info)
	})
	if err == nil && len(f.Files) == before {
		f.Notes = append(f.Notes, fmt.Sprintf("the folder %s has no files", folder))
	}
	return err
}

func (f *Finder) addFile(in *dataflow.Input, path string, info fs.FileInfo) error {
	file := &File{Input: in, Path: path, Format: cmp.Or(f.Format, in.Format), Bytes: info.Size()}
	if !info.Mode().IsRegular() {
		file.Bytes = -1
	}
	if file.Format == "" {
		var known bool
		if file.Format, known = formats.ByExtension(path); !known && file.Bytes >= 0 {
			return errors.New("the name " + path + " does not say what format it has; give --input-format, or `format` under `input`")
		}
	}
	// A pipe has no name to go by, and is read as standard input is.
	file.Format = cmp.Or(file.Format, format.JSONL)
	f.Files = append(f.Files, file)
	return nil
}
