package csv

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/riffle/riffle/internal/format"
)

// writer puts encoded rows below their header.
//
// Unless the columns are known, or all rows are known to have the same, the header must wait for the last row. Rows then go into a spool,
// with the columns seen so far. New columns come last, so an earlier row lacks only empty cells at its end.
type writer struct {
	*encoder
	out    *bufio.Writer
	header *format.Header
	// headerColumns is the width of the last header written, or -1 before the first.
	headerColumns int

	// fixedColumns is the width that the header must keep, unless rows are held or streamed.
	fixedColumns int
	// usualColumns has the column of each usual field, once a row has had those. usualFirst says that they are the first, in order.
	usualColumns []int
	usualFirst   bool

	// held is nil if rows go straight out.
	held format.Spool
	// segments divide held.
	segments []segment

	cells [][]byte
	line  []byte
}

// A segment is a stretch of rows that have the same number of cells.
type segment struct {
	cells int
	bytes int64
}

func (e *encoder) NewWriter(out *bufio.Writer, spool format.Spool) format.Writer {
	w := &writer{encoder: e, out: out, header: format.NewHeader(e.Columns), headerColumns: -1, fixedColumns: len(e.Columns), cells: make([][]byte, len(e.Columns))}
	if e.Columns == nil && !e.Stream {
		w.held = spool
	}
	return w
}

func (w *writer) Write(rows []byte) (err error) {
	for len(rows) > 0 && err == nil {
		row, formulas, rest := format.CutEncoded(rows)
		w.formulas += formulas
		rows, err = rest, w.writeLine(w.lineOf(row))
	}
	return err
}

// lineOf returns a row's line under the header, which it may widen. It stays valid until the next call.
func (w *writer) lineOf(row []byte) []byte {
	if row[0] == namedCells {
		return w.place(row[1:])
	}
	if w.usualColumns == nil {
		w.placeUsual()
	}
	if !w.usualFirst {
		clear(w.cells)
		w.splitUsual(row[1 : len(row)-1])
		return w.joinCells()
	}
	if missing := len(w.header.Names) - len(w.usualColumns); missing > 0 {
		w.line = w.widen(append(w.line[:0], row[1:]...), missing)
		return w.line
	}
	return row[1:]
}

func (w *writer) placeUsual() {
	w.header.BeginRow()
	w.usualFirst = true
	for i, name := range w.usual.Load().names {
		w.usualColumns = append(w.usualColumns, w.column(name))
		w.usualFirst = w.usualFirst && w.usualColumns[i] == i
	}
	if w.EncodedFirst && !w.mixed.Load() {
		w.held, w.fixedColumns = nil, len(w.usualColumns)
	}
}

// splitUsual puts the cells of a line in their columns. After an odd number of quotes, a separator is inside a cell.
func (w *writer) splitUsual(line []byte) {
	if string(line) == emptyLine {
		return
	}
	for _, column := range w.usualColumns {
		end := 0
		for quoted := false; end < len(line) && (quoted || line[end] != w.separator); end++ {
			quoted = quoted != (line[end] == '"')
		}
		w.cells[column], line = line[:end], line[min(end+1, len(line)):]
	}
}

// column returns that of a row's next field.
func (w *writer) column(name string) int {
	column := w.header.Place(name)
	if column == len(w.cells) {
		w.cells = append(w.cells, nil)
	}
	return column
}

func (w *writer) place(fields []byte) []byte {
	clear(w.cells)
	w.header.BeginRow()
	for len(fields) > 0 {
		name, cell, rest := cutNamedCell(fields)
		column := w.column(name)
		w.cells[column], fields = cell, rest
	}
	return w.joinCells()
}

func (w *writer) joinCells() []byte {
	line := w.line[:0]
	for i, cell := range w.cells {
		if i > 0 {
			line = append(line, w.separator)
		}
		line = append(line, cell...)
	}
	w.line = endLine(line, 0)
	return w.line
}

// widen adds empty cells to a row's line.
func (w *writer) widen(line []byte, missing int) []byte {
	line = line[:len(line)-1]
	if string(line) == emptyLine {
		line = line[:0]
	}
	for range missing {
		line = append(line, w.separator)
	}
	return append(line, '\n')
}

func (w *writer) writeLine(line []byte) error {
	switch columns := len(w.header.Names); {
	case w.held != nil:
		return w.hold(line, columns)
	case columns > w.fixedColumns && !w.Stream:
		return fmt.Errorf("a result row has the field %q, which is not among the job's columns", w.header.Names[w.fixedColumns])
	case columns != w.headerColumns:
		if err := w.writeHeader(); err != nil {
			return err
		}
	}
	_, err := w.out.Write(line)
	return err
}

func (w *writer) hold(line []byte, cells int) error {
	if len(w.segments) == 0 || w.segments[len(w.segments)-1].cells != cells {
		w.segments = append(w.segments, segment{cells: cells})
	}
	w.segments[len(w.segments)-1].bytes += int64(len(line))
	return w.held.Add(line)
}

func (w *writer) writeHeader() error {
	w.headerColumns = len(w.header.Names)
	var line []byte
	for i, name := range w.header.Names {
		if i > 0 {
			line = append(line, w.separator)
		}
		line = w.appendText(line, name, &w.formulas)
	}
	_, err := w.out.Write(endLine(line, 0))
	return err
}

func (*writer) Flush() error { return nil }

func (w *writer) Finish() error {
	if w.headerColumns >= 0 || len(w.header.Names) == 0 && len(w.segments) == 0 {
		return nil
	}
	if err := w.writeHeader(); err != nil || w.held == nil {
		return err
	}
	held := w.held.Reader()
	for _, s := range w.segments {
		var err error
		if missing := w.headerColumns - max(s.cells, 1); missing > 0 {
			err = w.copyWidened(held, s.bytes, missing)
		} else {
			_, err = io.CopyN(w.out, held, s.bytes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyWidened copies size bytes of rows, and adds the missing cells to each.
func (w *writer) copyWidened(rows *bufio.Reader, size int64, missing int) (err error) {
	for size > 0 && err == nil {
		if w.line, err = readRow(rows, w.line[:0]); err == nil {
			size -= int64(len(w.line))
			w.line = w.widen(w.line, missing)
			_, err = w.out.Write(w.line)
		}
	}
	return err
}

// readRow appends the next row. After an odd number of quotes, a line end is inside a cell.
func readRow(rows *bufio.Reader, dst []byte) ([]byte, error) {
	for quotes := 0; ; {
		piece, err := rows.ReadSlice('\n')
		dst = append(dst, piece...)
		quotes += bytes.Count(piece, []byte{'"'})
		if !errors.Is(err, bufio.ErrBufferFull) && (err != nil || quotes%2 == 0) {
			return dst, err
		}
	}
}
