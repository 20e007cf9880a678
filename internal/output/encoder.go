package output

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// bufferBytes is the size of the buffer before each file or stream.
const bufferBytes = 128 << 10

// An encoder writes one document in one format.
type encoder interface {
	// row takes one line, without its end, and does not retain it.
	row(line string) error
	// flush writes what is held back, if the rows may never end.
	flush() error
	// finish writes what is held back, and ends the document.
	finish() error
	// release frees scratch space.
	release()
}

// direct completes an encoder that holds nothing back.
type direct struct{}

func (direct) flush() error { return nil }
func (direct) release()     {}

func newEncoder(out *bufio.Writer, o Options, changed *changes) encoder {
	switch o.Format {
	case JSONL, "":
		return &jsonlEncoder{out: out}
	case JSON:
		return &jsonEncoder{out: out}
	case CSV:
		return newCSVEncoder(out, ',', o, changed)
	case TSV:
		return newCSVEncoder(out, '\t', o, changed)
	case XML:
		return newXMLEncoder(out, o, changed)
	case Table:
		return newTableEncoder(out, o)
	}
	panic(fmt.Sprintf("output: unknown format %q", o.Format))
}

// eachLine calls do with each line of rows, which it borrows.
func eachLine(rows []byte, do func(line string) error) error {
	for rest := record.Borrow(rows); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if err := do(line); err != nil {
			return err
		}
	}
	return nil
}
