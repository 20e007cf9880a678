package output

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"
)

// emptyLine stands for a row of one empty cell, because readers skip a blank line.
const emptyLine = `""`

// csvEncoder writes CSV or TSV.
//
// When the columns are not known, the header must wait for the last row. Rows are then encoded
// once, into a spool, with the columns seen so far. New columns come last, so an earlier row
// lacks only empty cells at its end.
type csvEncoder struct {
	out       *bufio.Writer
	separator byte
	raw       bool
	stream    bool
	changed   *changes
	columns   *columns

	// held is nil if rows go straight out.
	held *spool
	// spans divide held.
	spans []span
	// headerColumns is the width of the last header written, or -1 before the first.
	headerColumns int

	line, scratch []byte
}

// A span is a stretch of rows that have the same number of cells.
type span struct {
	cells int
	bytes int64
}

func newCSVEncoder(out *bufio.Writer, separator byte, o Options, changed *changes) *csvEncoder {
	e := &csvEncoder{
		out: out, separator: separator, raw: o.Raw, stream: o.Stream, changed: changed,
		columns: newColumns(o.Columns), headerColumns: -1,
	}
	if o.Columns == nil && !o.Stream {
		e.held = &spool{}
	}
	return e
}

func (e *csvEncoder) row(line string) error {
	known := len(e.columns.names)
	cells, err := e.columns.place(line)
	if err != nil {
		return err
	}
	if e.held != nil {
		return e.hold(cells)
	}
	if len(cells) > known && !e.stream {
		return fmt.Errorf("a result row has the field %q, which is not among the job's columns", e.columns.names[known])
	}
	if len(cells) != e.headerColumns {
		if err := e.writeHeader(); err != nil {
			return err
		}
	}
	_, err = e.out.Write(e.encode(cells))
	return err
}

func (e *csvEncoder) hold(cells []value) error {
	if len(e.spans) == 0 || e.spans[len(e.spans)-1].cells != len(cells) {
		e.spans = append(e.spans, span{cells: len(cells)})
	}
	line := e.encode(cells)
	e.spans[len(e.spans)-1].bytes += int64(len(line))
	return e.held.add(line)
}

func (e *csvEncoder) writeHeader() error {
	e.headerColumns = len(e.columns.names)
	line := e.line[:0]
	for i, name := range e.columns.names {
		if i > 0 {
			line = append(line, e.separator)
		}
		line = e.appendCell(line, name, e.guards(name), true)
	}
	_, err := e.out.Write(e.endLine(line))
	return err
}

// encode returns a line that stays valid until the next is made.
func (e *csvEncoder) encode(cells []value) []byte {
	line := e.line[:0]
	for i, cell := range cells {
		if i > 0 {
			line = append(line, e.separator)
		}
		switch {
		case cell.isNull():
		case cell.isString():
			// JSON escapes quotes and line ends, so a string with no escape has none.
			text := cell.text(&e.scratch)
			line = e.appendCell(line, text, e.guards(text), cell.escaped)
		case cell.isNested():
			line = e.appendCell(line, cell.json, false, true)
		default:
			line = append(line, cell.json...)
		}
	}
	return e.endLine(line)
}

func (e *csvEncoder) endLine(line []byte) []byte {
	if len(line) == 0 {
		line = append(line, emptyLine...)
	}
	line = append(line, '\n')
	e.line = line
	return line
}

// guards reports whether text needs a leading ' to keep a spreadsheet from running it.
func (e *csvEncoder) guards(text string) bool { return !e.raw && looksLikeFormula(text) }

// appendCell writes text, quoted if it needs to be. Unless mayBreak, it has no quote or line end.
func (e *csvEncoder) appendCell(line []byte, text string, guarded, mayBreak bool) []byte {
	quoted := strings.IndexByte(text, e.separator) >= 0 || mayBreak && strings.ContainsAny(text, "\"\r\n")
	if quoted {
		line = append(line, '"')
	}
	if guarded {
		line = append(line, '\'')
		e.changed.formulas++
	}
	if !quoted {
		return append(line, text...)
	}
	for {
		before, after, found := strings.Cut(text, `"`)
		line = append(line, before...)
		if !found {
			return append(line, '"')
		}
		line, text = append(line, `""`...), after
	}
}

func (e *csvEncoder) flush() error { return nil }

func (e *csvEncoder) finish() error {
	if e.headerColumns >= 0 || len(e.columns.names) == 0 && len(e.spans) == 0 {
		return nil
	}
	if err := e.writeHeader(); err != nil || e.held == nil {
		return err
	}
	held := e.held.reader()
	for _, s := range e.spans {
		var err error
		if missing := e.headerColumns - max(s.cells, 1); missing > 0 {
			err = e.copyWidened(held, s.bytes, missing)
		} else {
			_, err = io.CopyN(e.out, held, s.bytes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyWidened copies size bytes of rows, and adds the missing cells to each.
func (e *csvEncoder) copyWidened(rows *bufio.Reader, size int64, missing int) error {
	end := append(bytes.Repeat([]byte{e.separator}, missing), '\n')
	for quotes := 0; size > 0; {
		line, err := rows.ReadBytes('\n')
		if err != nil {
			return err
		}
		size -= int64(len(line))
		// After an odd number of quotes, a line end is inside a cell.
		startsRow := quotes%2 == 0
		quotes += bytes.Count(line, []byte{'"'})
		if quotes%2 == 0 {
			if line = line[:len(line)-1]; startsRow && string(line) == emptyLine {
				line = line[:0]
			}
			line = append(line, end...)
		}
		if _, err := e.out.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func (e *csvEncoder) release() {
	if e.held != nil {
		e.held.reset()
	}
}
