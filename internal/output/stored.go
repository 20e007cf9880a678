package output

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// WriteJSON takes whole lines of one output, as the results stream has them. The last may lack its
// line end. A malformed one gives an error, never a panic. lines is not retained.
func (w *Writer) WriteJSON(output string, lines []byte) error {
	if w.acceptsJSON != nil && !w.dropsLabel && bytes.HasSuffix(lines, []byte("\n")) {
		w.eachLine(lines, w.acceptsJSON)
		return w.Write(output, lines)
	}
	w.encoded = w.encoded[:0]
	w.eachLine(lines, w.encodeLine)
	return w.Write(output, w.encoded)
}

// eachLine fails the writer at the first line that take refuses.
func (w *Writer) eachLine(lines []byte, take func(line string) bool) {
	for rest := record.Borrow(lines); rest != "" && w.err == nil; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		if !take(line) {
			w.err = malformed(line)
		}
	}
}

func (w *Writer) encodeLine(line string) (ok bool) {
	if w.acceptsJSON == nil {
		row, ok := w.rows.Read(line)
		if !ok || w.dropsLabel && len(row.Slots) == 0 {
			return false
		}
		w.encoded = w.EncodeRow(w.encoded, row.Shape, row.Slots)
		return true
	}
	if !w.acceptsJSON(line) {
		return false
	}
	if w.dropsLabel {
		w.encoded, ok = w.rows.AppendWithoutFirst(w.encoded, line)
	} else {
		w.encoded, ok = append(w.encoded, line...), true
	}
	w.encoded = append(w.encoded, '\n')
	return ok
}

func malformed(line string) error {
	const maxShownBytes = 80
	if len(line) > maxShownBytes {
		line = strings.ToValidUTF8(line[:maxShownBytes], "") + "…"
	}
	return fmt.Errorf("a result row is not a compact JSON object: %s", Printable(line))
}
