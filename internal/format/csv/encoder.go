package csv

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// emptyLine stands for a row of one empty cell, because readers skip a blank line.
const emptyLine = `""`

// An encoded row counts its guarded cells. Its first byte says what follows.
const (
	// wholeLine is the final line of a row that has just the job's columns, in their order.
	wholeLine byte = iota
	// namedCells is each field's name and final cell, with their lengths in front, for the writer to place.
	namedCells
)

const lengthBytes = 4

type encoder struct {
	format.WriteOptions
	separator byte
	// formulas counts the guarded cells that were written.
	formulas int
}

func (e *encoder) AppendRow(dst []byte, row record.Row) []byte {
	if len(e.Columns) > 0 {
		if encoded, fits := e.appendLine(dst, row); fits {
			return encoded
		}
	}
	return e.appendNamedCells(dst, row)
}

func (e *encoder) appendLine(dst []byte, row record.Row) (_ []byte, fits bool) {
	dst, opened := format.BeginEncoded(dst)
	dst = append(dst, wholeLine)
	start, cells, formulas, fits := len(dst), 0, 0, true
	row.Each(func(name string, v record.Value) {
		fits = fits && cells < len(e.Columns) && name == e.Columns[cells]
		if cells > 0 {
			dst = append(dst, e.separator)
		}
		dst = e.appendValue(dst, v, &formulas)
		cells++
	})
	return format.EndEncoded(endLine(dst, start), opened, formulas), fits && cells == len(e.Columns)
}

func (e *encoder) appendNamedCells(dst []byte, row record.Row) []byte {
	dst, opened := format.BeginEncoded(dst)
	dst = append(dst, namedCells)
	formulas := 0
	row.Each(func(name string, v record.Value) {
		dst = append(binary.AppendUvarint(dst, uint64(len(name))), name...)
		length := len(dst)
		dst = e.appendValue(binary.LittleEndian.AppendUint32(dst, 0), v, &formulas)
		binary.LittleEndian.PutUint32(dst[length:], uint32(len(dst)-length-lengthBytes))
	})
	return format.EndEncoded(dst, opened, formulas)
}

func cutNamedCell(fields []byte) (name string, cell, rest []byte) {
	size, n := binary.Uvarint(fields)
	name, fields = record.Borrow(fields[n:][:size]), fields[n:][size:]
	end := lengthBytes + int(binary.LittleEndian.Uint32(fields))
	return name, fields[lengthBytes:end], fields[end:]
}

// endLine ends the line that starts at start.
func endLine(dst []byte, start int) []byte {
	if len(dst) == start {
		dst = append(dst, emptyLine...)
	}
	return append(dst, '\n')
}

// appendValue writes a cell, and counts it if it is guarded.
func (e *encoder) appendValue(dst []byte, v record.Value, formulas *int) []byte {
	switch {
	// Such a number is text by the time that it comes back from the results stream.
	case v.Kind() == record.Text || v.QuotedInJSON():
		return e.appendText(dst, v.Str(), formulas)
	case v.Kind() != record.List && v.Kind() != record.Object:
		return record.AppendText(dst, v)
	}
	start := len(dst)
	dst = record.AppendJSON(dst, v)
	if e.needsQuotes(record.Borrow(dst[start:])) {
		return quoteFrom(dst, start)
	}
	return dst
}

// appendText gives text a leading ' if that keeps a spreadsheet from running it.
func (e *encoder) appendText(dst []byte, text string, formulas *int) []byte {
	start := len(dst)
	if !e.KeepFormulas && looksLikeFormula(text) {
		dst = append(dst, '\'')
		*formulas++
	}
	dst = append(dst, text...)
	if e.needsQuotes(text) {
		return quoteFrom(dst, start)
	}
	return dst
}

func (e *encoder) needsQuotes(cell string) bool {
	var found uint64
	for i := 0; i < len(cell) && found == 0; i += format.WordBytes {
		w := format.PaddedWordAt(cell, i)
		found = format.EqualBytes(w, e.separator) | format.EqualBytes(w, '"') | format.EqualBytes(w, '\n') | format.EqualBytes(w, '\r')
	}
	return found != 0
}

// quoteFrom quotes the cell dst[start:] in place.
func quoteFrom(dst []byte, start int) []byte {
	end, added := len(dst), bytes.Count(dst[start:], []byte{'"'})+len(`""`)
	dst = slices.Grow(dst, added)[:end+added]
	to := len(dst) - 1
	dst[to] = '"'
	for from := end - 1; from >= start; from-- {
		to--
		dst[to] = dst[from]
		if dst[to] == '"' {
			to--
			dst[to] = '"'
		}
	}
	dst[start] = '"'
	return dst
}

func (e *encoder) Notes() []string {
	if e.formulas == 0 {
		return nil
	}
	return []string{format.Count(e.formulas, "cell") + " that a spreadsheet would run as a formula got a leading '; --raw turns that off"}
}
