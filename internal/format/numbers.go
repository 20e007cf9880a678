package format

import (
	"strings"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
	"github.com/riffle/riffle/internal/vec"
)

// NumberReader reads a column of numbers that are plainly written.
type NumberReader struct {
	mark byte
	// models has a number of each form, or null for a form that is left to the caller.
	models   [simd.NoDecimal + 1]record.Value
	decimals [vec.MaxRows]simd.Decimal
	left     [vec.MaxRows]int
}

// NewNumberReader returns a reader that agrees with read. That must treat all numbers of one simd.Form alike,
// or else give no number for the one whose digits are ones but for a last zero.
func NewNumberReader(mark byte, read func(string) record.Value) *NumberReader {
	r := &NumberReader{mark: mark}
	for form := range simd.NoDecimal {
		model := []byte("11")
		if form.Places() > 0 {
			model = []byte("1" + string(mark) + strings.Repeat("1", form.Places()))
		}
		if form.EndsInZero() {
			model[len(model)-1] = '0'
		}
		if v := read(string(model)); v.Kind() == record.Number {
			r.models[form] = v
		}
	}
	return r
}

// Read sets column[i*stride] to the number in spans[i]. It returns the indexes that it has left, which stay valid until the next Read.
func (r *NumberReader) Read(column []record.Value, stride int, text string, spans []simd.Span) (left []int) {
	decimals := r.decimals[:len(spans)]
	simd.ParseDecimals(decimals, text, spans, r.mark)
	n := 0
	for i, s := range spans {
		if model := &r.models[decimals[i].Form]; model.IsNull() {
			r.left[n] = i
			n++
		} else {
			column[i*stride] = model.WithDigits(decimals[i].Coefficient, text[s.From:s.To])
		}
	}
	return r.left[:n]
}
