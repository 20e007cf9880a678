package output

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	// maxColumnWidth is the widest cell that widens its column. A wider one is printed whole and
	// pushes the rest of its own line along, so that one long value does not spread every line.
	maxColumnWidth = 120
	columnGap      = 2
)

// tableEncoder aligns rows for reading. It spools their cells until it knows the columns' widths.
type tableEncoder struct {
	out     *bufio.Writer
	stream  bool
	columns *columns
	ruler   runewidth.Condition

	// layout fits all rows so far, and shown is the one that the last header had.
	layout, shown []columnLayout
	// held has a line for each row, with a tab after each cell. Printable leaves neither in a cell.
	held    spool
	anyHeld bool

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

func newTableEncoder(out *bufio.Writer, o Options) *tableEncoder {
	return &tableEncoder{
		out: out, stream: o.Stream, columns: newColumns(o.Columns),
		// The package's default depends on the locale.
		ruler: runewidth.Condition{StrictEmojiNeutral: true},
	}
}

func (e *tableEncoder) row(line string) error {
	cells, err := e.columns.place(line)
	if err != nil {
		return err
	}
	e.layOutNewColumns()
	e.line = e.line[:0]
	for i, cell := range cells {
		text, column := Printable(cell.text(&e.scratch)), &e.layout[i]
		e.fit(column, text)
		switch {
		case cell.isNull():
		case cell.isNumber() || cell.isString() && isRespelledNumber(text):
			column.hasNumber = true
		default:
			column.mixed = true
		}
		e.line = append(append(e.line, text...), '\t')
	}
	e.line = append(e.line, '\n')
	e.anyHeld = true
	return e.held.add(e.line)
}

func (e *tableEncoder) layOutNewColumns() {
	for _, name := range e.columns.names[len(e.layout):] {
		column := columnLayout{width: 1}
		e.fit(&column, Printable(name))
		e.layout = append(e.layout, column)
	}
}

func (e *tableEncoder) fit(column *columnLayout, text string) {
	if width := e.ruler.StringWidth(text); width <= maxColumnWidth {
		column.width = max(column.width, width)
	}
}

func (e *tableEncoder) flush() error {
	if !e.stream || !e.anyHeld {
		return nil
	}
	return e.finish()
}

// finish prints the rows that are held, under a new header if the last one no longer fits.
func (e *tableEncoder) finish() error {
	defer e.release()
	e.layOutNewColumns()
	if !slices.EqualFunc(e.layout, e.shown, columnLayout.looksLike) {
		if err := e.printHeader(); err != nil {
			return err
		}
	}
	for held := e.held.reader(); ; {
		cells, err := held.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = e.printLine(strings.TrimSuffix(cells, "\n"))
		}
		if err != nil {
			return err
		}
	}
}

func (e *tableEncoder) printHeader() error {
	var names, rules strings.Builder
	for i, name := range e.columns.names {
		names.WriteString(Printable(name) + "\t")
		rules.WriteString(strings.Repeat("─", e.layout[i].width) + "\t")
	}
	lines := []string{names.String(), rules.String()}
	if len(e.shown) > 0 {
		lines = slices.Insert(lines, 0, "")
	}
	e.shown = slices.Clone(e.layout)
	for _, line := range lines {
		if err := e.printLine(line); err != nil {
			return err
		}
	}
	return nil
}

// printLine aligns cells that each end in a tab. Padding is owed until some text follows it, so
// that no line ends in spaces.
func (e *tableEncoder) printLine(cells string) error {
	e.line = e.line[:0]
	owed := 0
	for _, column := range e.layout {
		var text string
		text, cells, _ = strings.Cut(cells, "\t")
		before, after := 0, max(column.width-e.ruler.StringWidth(text), 0)
		if column.alignsRight() {
			before, after = after, 0
		}
		owed += before
		if text != "" {
			e.line = append(append(e.line, bytes.Repeat([]byte{' '}, owed)...), text...)
			owed = 0
		}
		owed += after + columnGap
	}
	e.line = append(e.line, '\n')
	_, err := e.out.Write(e.line)
	return err
}

func (e *tableEncoder) release() {
	e.held.reset()
	e.anyHeld = false
}
