package output

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/riffle/riffle/internal/format"
)

// File is a file that appears whole, at Commit, or not at all. Its writes are not buffered,
// unless its name has them compressed. A terminal gets them through Harmless.
type File struct {
	path string
	file *os.File
	// out is file, guarded if it is a terminal, or the compressor if there is one.
	out        io.Writer
	compressor format.Compressor
	// target is what file is renamed to. It is empty if file is written in place.
	target string
	// shared says that file is standard output or error, and must stay open.
	shared bool
	ended  bool
}

// CreateFile starts a file beside path, or beside what path links to, and fails if that place
// cannot be written. A file that is already there keeps its contents until Commit, and its mode
// after it. Devices, pipes and names of descriptors, such as /dev/stdout, are written directly.
func CreateFile(path string) (*File, error) { return openFile(path, (*File).stage) }

// StandardOutput returns a File that is written directly, and stays open.
func StandardOutput() *File {
	return &File{path: "standard output", file: os.Stdout, out: ForTerminal(os.Stdout), shared: true}
}

// createInPlace is CreateFile for a file that is read while it grows.
func createInPlace(path string) (*File, error) {
	return openFile(path, func(f *File, _ fs.FileInfo) (err error) {
		f.file, err = os.Create(f.path)
		return err
	})
}

// openFile leaves a regular file to openRegular, which gets its information, or nil if it is new.
func openFile(path string, openRegular func(*File, fs.FileInfo) error) (*File, error) {
	if path == "" {
		return nil, errors.New("cannot write a file with an empty name")
	}
	f := &File{path: path}
	info, err := os.Stat(path)
	switch {
	case IsFolder(path):
		err = errors.New("it names a folder")
	case errors.Is(err, fs.ErrNotExist):
		err = openRegular(f, nil)
	case err != nil:
	case isOpenAs(info, os.Stdout):
		f.file, f.shared = os.Stdout, true
	case isOpenAs(info, os.Stderr):
		f.file, f.shared = os.Stderr, true
	case !info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/"):
		// Whoever opened a descriptor has already chosen whether to truncate.
		f.file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	default:
		err = openRegular(f, info)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; its folder must exist", writeError(path, err))
	}
	if err != nil {
		return nil, writeError(path, err)
	}
	f.out = ForTerminal(f.file)
	if f.compressor = format.NewCompressor(f.out, path); f.compressor != nil {
		f.out = f.compressor
	}
	return f, nil
}

func isOpenAs(info fs.FileInfo, file *os.File) bool {
	other, err := file.Stat()
	return err == nil && os.SameFile(info, other)
}

func (f *File) stage(existing fs.FileInfo) (err error) {
	if f.target, err = followLinks(f.path); err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	if existing != nil {
		// A rename would replace even a read-only file.
		probe, err := os.OpenFile(f.target, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		probe.Close()
		mode = existing.Mode().Perm()
	}
	f.file, err = os.OpenFile(parent(f.target)+stagingName(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return err
}

// Write adds to the file.
func (f *File) Write(p []byte) (int, error) {
	if f.ended {
		return 0, errEnded
	}
	n, err := f.out.Write(p)
	if err != nil {
		// What is left has a hole, and must never be committed.
		f.Abort()
		return n, writeError(f.path, err)
	}
	return n, nil
}

// flush shows what has been written to a reader of the growing file.
func (f *File) flush() error {
	if f.compressor == nil {
		return nil
	}
	if err := f.compressor.Flush(); err != nil {
		f.Abort()
		return writeError(f.path, err)
	}
	return nil
}

// Commit puts the file in place. If it fails, nothing is left behind.
func (f *File) Commit() error {
	if f.ended {
		return errEnded
	}
	var err error
	if f.compressor != nil {
		err = f.compressor.Close()
	}
	err = cmp.Or(err, f.end())
	if f.target != "" {
		if err == nil {
			inheritMode(f.file.Name(), f.target)
			err = os.Rename(f.file.Name(), f.target)
		}
		if err != nil {
			os.Remove(f.file.Name())
		}
	}
	if err != nil {
		return writeError(f.path, err)
	}
	return nil
}

// Abort discards the file. It does nothing after Commit.
func (f *File) Abort() {
	if f.ended {
		return
	}
	_ = f.end() // Nothing in the file is wanted.
	if f.target != "" {
		os.Remove(f.file.Name())
	}
}

func (f *File) end() error {
	f.ended = true
	if f.shared {
		return nil
	}
	return f.file.Close()
}

// inheritMode gives staged the permissions of the regular file that it will replace, if any.
func inheritMode(staged, target string) {
	if info, err := os.Lstat(target); err == nil && info.Mode().IsRegular() {
		_ = os.Chmod(staged, info.Mode().Perm()) // Some file systems have no modes to keep.
	}
}
