package json

import (
	"strings"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// rowDepth is the depth at which a result's fields count as lying. It lets them nest eight times as
// deep as a record's, since steps can wrap a record that is already at its own limit.
const rowDepth = 1 - 7*record.MaxDepth

// RowReader reads results that were written as JSON Lines. It gives back all that a line holds:
// both fields of one name, and rows and numbers past the limits of an input record.
type RowReader struct {
	parser
	shape record.Shape
	slots []record.Value
	// columns are those of the last rows, and prefixes the text before each one's value, such as
	// `,"user":`. Rows mostly have the same, and one that matches needs no parsing.
	columns  []record.Column
	prefixes []string
	// text holds the prefixes and names, each pair up to one of ends.
	text []byte
	ends []int
}

// NewRowReader returns a reader for one goroutine.
func NewRowReader() *RowReader {
	r := &RowReader{shape: record.Shape{Object: record.NoSlot}}
	r.verbatim, r.built.KeepsRepeats = true, true
	return r
}

// Read returns the row of a line, or false if that is not one object. The row borrows from the line,
// and from the reader until the next Read.
func (r *RowReader) Read(line string) (record.Row, bool) {
	if !hasBraces(line) || !utf8.ValidString(line) {
		return record.Row{}, false
	}
	r.reset()
	r.slots = r.slots[:0]
	i, more := r.nextField(line, 0)
	for more {
		v, end := r.value(line, i, rowDepth)
		r.slots = append(r.slots, v)
		i, more = r.nextField(line, end)
	}
	r.shape.Leading = r.columns[:len(r.slots)]
	return record.Row{Shape: &r.shape, Slots: r.slots}, i == len(line)
}

// nextField passes the text before a value, and makes its name that of the next column.
// It returns false at the end of the row, and on failure.
func (r *RowReader) nextField(line string, start int) (_ int, more bool) {
	n := len(r.slots)
	if n < len(r.prefixes) && start != failed && strings.HasPrefix(line[start:], r.prefixes[n]) {
		return format.SkipSpace(line, start+len(r.prefixes[n])), true
	}
	i, more := r.nextMember(line, start, n == 0, '}')
	if !more {
		return i, false
	}
	name, i := r.fieldName(line, i)
	if i == failed {
		return failed, false
	}
	r.remember(n, line[start:i], name)
	return i, true
}

// remember replaces the columns from the nth on.
func (r *RowReader) remember(n int, prefix, name string) {
	start := 0
	if n > 0 {
		start = r.ends[n-1]
	}
	r.text = append(append(r.text[:start], prefix...), name...)
	kept := record.Borrow(r.text[start:])
	r.ends, r.prefixes = append(r.ends[:n], len(r.text)), append(r.prefixes[:n], kept[:len(prefix)])
	r.columns = append(r.columns[:n], record.Column{Name: kept[len(prefix):], Slot: record.Slot(n)})
}

// AppendWithoutFirst writes a line without its first field, or returns false if it has none.
func (r *RowReader) AppendWithoutFirst(dst []byte, line string) ([]byte, bool) {
	r.reset()
	_, i := r.fieldName(line, 1)
	if i == failed {
		return dst, false
	}
	i, more := r.nextMember(line, r.skip(line, i, rowDepth), false, '}')
	if !more {
		return append(dst, "{}"...), i == len(line)
	}
	return append(append(dst, '{'), line[i:]...), format.ByteAt(line, i) == '"'
}

func hasBraces(line string) bool { return strings.HasPrefix(line, "{") && strings.HasSuffix(line, "}") }

// isRow reports whether a RowReader would read the line.
func isRow(line string) bool {
	var p parser
	return hasBraces(line) && utf8.ValidString(line) && p.skip(line, 0, rowDepth-1) == len(line)
}
