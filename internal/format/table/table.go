// Package table is the format for a terminal, which is only written. It cuts nothing, and spells out
// what a terminal would obey.
package table

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

const (
	// maxColumnWidth is the widest cell that widens its column. A wider one is printed whole and
	// pushes the rest of its own line along, so that one long value does not spread every line.
	maxColumnWidth = 120
	columnGap      = 2
)

// Format describes table.
func Format() format.Description {
	return format.Description{
		Name: "table", Doc: "Aligned columns, for reading.",
		Extensions: []string{".txt"},
		NewEncoder: func(o format.WriteOptions) format.Encoder { return encoder{o} },
	}
}

// encoder leaves rows typed, since their layout depends on all the others.
type encoder struct{ format.WriteOptions }

func (encoder) AppendRow(dst []byte, row record.Row) []byte {
	dst, opened := format.BeginEncoded(dst)
	return format.EndEncoded(row.AppendObject(dst), opened, 0)
}

func (e encoder) NewWriter(out *bufio.Writer, spool format.Spool) format.Writer {
	return &writer{
		out: out, stream: e.Stream, header: format.NewHeader(e.Columns), cells: make([]record.Value, len(e.Columns)), held: spool,
		// The package's default depends on the locale.
		ruler: runewidth.Condition{StrictEmojiNeutral: true},
	}
}

func (encoder) Notes() []string { return nil }

// writer aligns rows for reading. It spools their cells until it knows the columns' widths.
type writer struct {
	out    *bufio.Writer
	stream bool
	header *format.Header
	ruler  runewidth.Condition

	// layout fits all rows so far, and shown is the one that the last header had.
	layout, shown []columnLayout
	// held has a line for each row, with a tab after each cell. Printable leaves neither in a cell.
	held    format.Spool
	anyHeld bool

	cells         []record.Value
	line, scratch []byte
}

type columnLayout struct {
	width            int
	hasNumber, mixed bool
}

func (c columnLayout) alignsRight() bool { return c.hasNumber && !c.mixed }

func (c columnLayout) looksLike(other columnLayout) bool {
	return c.width == other.width && c.alignsRight() == other.alignsRight()
}

func (w *writer) Write(rows []byte) (err error) {
	for len(rows) > 0 && err == nil {
		object, _, rest := format.CutEncoded(rows)
		w.place(record.ObjectOf(record.Borrow(object[1 : len(object)-1])))
		rows, err = rest, w.holdCells()
	}
	return err
}

// place puts a row's values in their columns, and leaves the others missing.
func (w *writer) place(row record.Value) {
	clear(w.cells)
	w.header.BeginRow()
	for name, v := range row.Fields() {
		if column := w.header.Place(name); column < len(w.cells) {
			w.cells[column] = v
		} else {
			w.cells = append(w.cells, v)
		}
	}
	w.layOutNewColumns()
}

func (w *writer) holdCells() error {
	w.line = w.line[:0]
	for i, cell := range w.cells {
		text, column := format.Printable(w.textOf(cell)), &w.layout[i]
		w.fit(column, text)
		switch {
		case cell.IsNull() || column.mixed:
		case isNumber(cell, text):
			column.hasNumber = true
		default:
			column.mixed = true
		}
		w.line = append(append(w.line, text...), '\t')
	}
	w.line = append(w.line, '\n')
	w.anyHeld = true
	return w.held.Add(w.line)
}

// textOf returns text that stays valid until the next call.
func (w *writer) textOf(cell record.Value) string {
	switch kind := cell.Kind(); {
	case kind == record.Text || cell.Missing():
		return cell.Str()
	case kind == record.Number || kind == record.Time:
		w.scratch = record.AppendText(w.scratch[:0], cell)
	default:
		w.scratch = record.AppendJSON(w.scratch[:0], cell)
	}
	return record.Borrow(w.scratch)
}

// isNumber judges a cell as it would be after a trip through JSON.
func isNumber(cell record.Value, text string) bool {
	if cell.Kind() == record.Text || cell.QuotedInJSON() {
		return format.IsRespelledNumber(text)
	}
	return cell.Kind() == record.Number
}

func (w *writer) layOutNewColumns() {
	for _, name := range w.header.Names[len(w.layout):] {
		column := columnLayout{width: 1}
		w.fit(&column, format.Printable(name))
		w.layout = append(w.layout, column)
	}
}

// width measures printable text.
func (w *writer) width(text string) int {
	for i := 0; i < len(text); i += format.WordBytes {
		if !format.IsASCII(format.PaddedWordAt(text, i)) {
			return w.ruler.StringWidth(text)
		}
	}
	return len(text)
}

func (w *writer) fit(column *columnLayout, text string) {
	if width := w.width(text); width <= maxColumnWidth {
		column.width = max(column.width, width)
	}
}

func (w *writer) Flush() error {
	if !w.stream || !w.anyHeld {
		return nil
	}
	return w.Finish()
}

// Finish prints the rows that are held, under a new header if the last one no longer fits.
func (w *writer) Finish() error {
	defer w.held.Reset()
	w.anyHeld = false
	w.layOutNewColumns()
	if !slices.EqualFunc(w.layout, w.shown, columnLayout.looksLike) {
		if err := w.printHeader(); err != nil {
			return err
		}
	}
	for held := w.held.Reader(); ; {
		cells, err := held.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = w.printLine(strings.TrimSuffix(cells, "\n"))
		}
		if err != nil {
			return err
		}
	}
}

func (w *writer) printHeader() error {
	var names, rules strings.Builder
	for i, name := range w.header.Names {
		names.WriteString(format.Printable(name) + "\t")
		rules.WriteString(strings.Repeat("─", w.layout[i].width) + "\t")
	}
	lines := []string{names.String(), rules.String()}
	if len(w.shown) > 0 {
		lines = slices.Insert(lines, 0, "")
	}
	w.shown = slices.Clone(w.layout)
	for _, line := range lines {
		if err := w.printLine(line); err != nil {
			return err
		}
	}
	return nil
}

// printLine aligns cells that each end in a tab. Padding waits until some text follows it, so
// that no line ends in spaces.
func (w *writer) printLine(cells string) error {
	w.line = w.line[:0]
	padding := 0
	for _, column := range w.layout {
		var text string
		text, cells, _ = strings.Cut(cells, "\t")
		before, after := 0, max(column.width-w.width(text), 0)
		if column.alignsRight() {
			before, after = after, 0
		}
		padding += before
		if text != "" {
			for ; padding > 0; padding-- {
				w.line = append(w.line, ' ')
			}
			w.line = append(w.line, text...)
		}
		padding += after + columnGap
	}
	w.line = append(w.line, '\n')
	_, err := w.out.Write(w.line)
	return err
}
