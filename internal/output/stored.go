package output

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/json"
	"github.com/riffle/riffle/internal/record"
)

// leastShareBytes is the least of some lines that is worth a core of its own.
const leastShareBytes = 16 << 10

// WriteJSON takes whole lines of one output, as the results stream has them. The last may lack its
// line end. A malformed one gives an error, never a panic. lines is not retained.
func (w *Writer) WriteJSON(output string, lines []byte) error {
	if w.err != nil {
		return w.err
	}
	if w.acceptsJSON != nil && !w.dropsLabel && bytes.HasSuffix(lines, []byte("\n")) {
		w.err = eachLine(lines, w.acceptsJSON)
		return w.Write(output, lines)
	}
	encoders := w.encodeOnAllCores(lines)
	for _, e := range encoders {
		w.err = cmp.Or(w.err, e.err)
	}
	for _, e := range encoders {
		_ = w.Write(output, e.encoded) // the writer keeps its first error
	}
	return w.err
}

// encodeOnAllCores deals the lines to some encoders, in order, and waits for them.
func (w *Writer) encodeOnAllCores(lines []byte) []*lineEncoder {
	count := max(min(len(lines)/leastShareBytes, runtime.GOMAXPROCS(0)), 1)
	for len(w.lineEncoders) < count {
		w.lineEncoders = append(w.lineEncoders, &lineEncoder{writer: w, rows: json.NewRowReader()})
	}
	if count == 1 {
		w.lineEncoders[0].encode(lines)
		return w.lineEncoders[:1]
	}
	var encoding sync.WaitGroup
	for i, e := range w.lineEncoders[:count] {
		_, rest, _ := bytes.Cut(lines[len(lines)/(count-i):], []byte("\n"))
		share := lines[:len(lines)-len(rest)]
		encoding.Go(func() { e.encode(share) })
		lines = rest
	}
	encoding.Wait()
	return w.lineEncoders[:count]
}

// eachLine returns an error for the first line that take refuses.
func eachLine(lines []byte, take func(line string) bool) error {
	for rest := record.Borrow(lines); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if !take(line) {
			return malformed(line)
		}
	}
	return nil
}

// lineEncoder turns lines of JSON into the rows that its writer takes.
type lineEncoder struct {
	writer  *Writer
	rows    *json.RowReader
	encoded []byte
	err     error
}

func (e *lineEncoder) encode(lines []byte) {
	e.encoded = e.encoded[:0]
	e.err = eachLine(lines, e.encodeLine)
}

func (e *lineEncoder) encodeLine(line string) (ok bool) {
	w := e.writer
	if w.acceptsJSON == nil {
		row, ok := e.rows.Read(line)
		if !ok || w.dropsLabel && len(row.Slots) == 0 {
			return false
		}
		e.encoded = w.EncodeRow(e.encoded, row.Shape, row.Slots)
		return true
	}
	if !w.acceptsJSON(line) {
		return false
	}
	if w.dropsLabel {
		e.encoded, ok = e.rows.AppendWithoutFirst(e.encoded, line)
	} else {
		e.encoded, ok = append(e.encoded, line...), true
	}
	e.encoded = append(e.encoded, '\n')
	return ok
}

func malformed(line string) error {
	const maxShownBytes = 80
	if len(line) > maxShownBytes {
		line = strings.ToValidUTF8(line[:maxShownBytes], "") + "…"
	}
	return fmt.Errorf("a result row is not a compact JSON object: %s", format.Printable(line))
}
