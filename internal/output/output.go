// Package output puts results where users want them: on a stream or a terminal, in a file or in a
// folder. What the bytes are is up to their format.
//
// It guarantees that a file or a new folder appears whole or not at all, that no output's name
// leads outside its folder, and that memory does not grow with the rows.
package output

import (
	"io"
	"os"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/json"
)

// Options say how rows are written.
type Options struct {
	// Format is JSON Lines if it is not set.
	Format format.Description
	// WriteOptions are the format's. Their Columns include any label.
	format.WriteOptions
	// Labelled says that each row's first field is `partition` or `bin`.
	Labelled bool
	// Outputs are known beforehand. In a folder each gets a file, even if it gets no rows.
	Outputs []string
	// Interrupted, if it is set, is asked before each write to a file. Its error ends the output.
	Interrupted func() error
	// MayWrite, if it is set, is asked for the path of each file of a folder, before any is in place.
	MayWrite func(path string) error
}

// bufferBytes is the size of the buffer before each file or stream.
const bufferBytes = 128 << 10

func (o *Options) format() format.Description {
	if o.Format.NewEncoder == nil {
		return json.Lines()
	}
	return o.Format
}

// interruptibleFile is a file that takes no more once its run is interrupted.
type interruptibleFile struct {
	*File
	interrupted func() error
}

func (w interruptibleFile) Write(p []byte) (int, error) {
	if w.interrupted != nil {
		if err := w.interrupted(); err != nil {
			return 0, err
		}
	}
	return w.File.Write(p)
}

// To returns a Writer of all outputs to w, which sees nothing before the first Write or Commit.
// Errors wrap those of w.
func To(w io.Writer, o Options) *Writer {
	return newDocumentWriter(unowned{w}, o)
}

// Create returns a Writer to the file at path, or to one file for each output if path is a folder
// or ends in a separator. It fails at once if the place cannot be written.
//
// Under Options.Stream a file is written in place, and a folder is refused.
func Create(path string, o Options) (*Writer, error) {
	if IsFolder(path) {
		return newFolderWriter(path, o)
	}
	create := CreateFile
	if o.Stream {
		create = createInPlace
	}
	file, err := create(path)
	if err != nil {
		return nil, err
	}
	return newDocumentWriter(interruptibleFile{file, o.Interrupted}, o), nil
}

// IsFolder reports whether path is a folder, or ends in a separator.
func IsFolder(path string) bool {
	if path != "" && os.IsPathSeparator(path[len(path)-1]) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
