// Package output turns result rows, which arrive as compact JSON Lines, into what users get: a
// table, JSON, CSV, TSV or XML, on a stream, in a file or in a folder.
//
// It guarantees that a file or a new folder appears whole or not at all, that no output's name
// leads outside its folder, that no field is dropped and no value cut, and that memory does not
// grow with the rows. Malformed rows give an error, never a panic.
package output

import (
	"errors"
	"io"
	"os"
)

// Options say how rows are written.
type Options struct {
	// Format is JSONL if it is empty.
	Format Format
	// Raw turns off the guard against spreadsheet formulas in CSV and TSV.
	Raw bool
	// Columns are the rows' fields, the label included, if the job fixes them, and otherwise nil.
	Columns []string
	// Labelled says that each row's first field is `partition` or `bin`.
	Labelled bool
	// Root and Row name the XML elements. They default to "results" and "row".
	Root, Row string
	// Outputs are known beforehand. In a folder each gets a file, even if it gets no rows.
	Outputs []string
	// Stream says that the rows may never end, so that Flush must show all that came so far.
	Stream bool
	// Interrupted, if it is set, is asked before each write to a file. Its error ends the output.
	Interrupted func() error
	// MayWrite, if it is set, is asked for the path of each file of a folder, before any is in place.
	MayWrite func(path string) error
}

// watched is a file that takes no more once its run is interrupted.
type watched struct {
	*File
	interrupted func() error
}

func (w watched) Write(p []byte) (int, error) {
	if w.interrupted != nil {
		if err := w.interrupted(); err != nil {
			return 0, err
		}
	}
	return w.File.Write(p)
}

// Writer takes the rows of one run. It is not safe for concurrent use. After an error, every
// later call fails too, and only Abort is of use.
type Writer interface {
	// Write takes whole lines of one output. The last may lack its line end. rows is not retained.
	Write(output string, rows []byte) error
	// Flush shows the rows so far, under Options.Stream.
	Flush() error
	// Commit ends the output and puts it in place. If it fails, it aborts.
	Commit() error
	// Abort removes all that is not yet in place. It does nothing after Commit.
	Abort()
	// Notes are what the user should be told, a line each. They are complete after Commit.
	Notes() []string
}

var errEnded = errors.New("the output is already committed or aborted")

// To returns a Writer of all outputs to w, which sees nothing before the first Write or Commit.
// Errors wrap those of w.
func To(w io.Writer, o Options) Writer {
	return newSingle(unowned{w}, o)
}

// Create returns a Writer to the file at path, or to one file for each output if path is a folder
// or ends in a separator. It fails at once if the place cannot be written.
//
// Under Options.Stream a file is written in place, and a folder is refused.
func Create(path string, o Options) (Writer, error) {
	if isFolder(path) {
		return createFolder(path, o)
	}
	create := CreateFile
	if o.Stream {
		create = createInPlace
	}
	file, err := create(path)
	if err != nil {
		return nil, err
	}
	return newSingle(watched{file, o.Interrupted}, o), nil
}

func isFolder(path string) bool {
	if path != "" && os.IsPathSeparator(path[len(path)-1]) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
