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
	simd.ParseDecimals(r.decimals[:], text, spans, r.mark)
	left = r.left[:0]
	for i := r.fill(column, stride, text, spans, 0); i < len(spans); i = r.fill(column, stride, text, spans, i+1) {
		left = append(left, i)
	}
	return left
}

// fill returns the first index from i on that it must leave. With no more to do, its loop fits the registers.
func (r *NumberReader) fill(column []record.Value, stride int, text string, spans []simd.Span, i int) int {
	for at := i * stride; uint(i) < uint(len(spans)); i, at = i+1, at+stride {
		decimal := &r.decimals[i]
		model := &r.models[decimal.Form]
		if model.Kind() != record.Number {
			break
		}
		column[at].SetDigits(model, decimal.Coefficient, text[spans[i].From:spans[i].To])
	}
	return i
}
