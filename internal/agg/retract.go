package agg

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Subtracter is an Accumulator from which a partial can be taken away again.
type Subtracter interface {
	// Subtract undoes a Merge of the partial that src starts with, and returns the rest.
	Subtract(group int, src []byte) []byte
}

// picker is an Accumulator whose result is one of its rows' values.
type picker interface {
	// appendCandidate writes what makes a row win if it is the smallest: its order, and then its value.
	appendCandidate(dst []byte, v, second record.Value) (_ []byte, orderBytes int)
}

func (e *extremes) appendCandidate(dst []byte, v, _ record.Value) (_ []byte, orderBytes int) {
	key := v.Shortest()
	if e.order != nil && (v.Kind() != record.Number || !e.order.KeepsNumbers()) {
		key = e.order.KeyOrSelf(v)
	}
	if key.Kind() == record.Number {
		v = v.Shortest()
	}
	dst = record.AppendOrdered(dst, key, e.greatest)
	return record.Append(dst, v), len(dst)
}

func (w *argExtremes) appendCandidate(dst []byte, v, by record.Value) (_ []byte, orderBytes int) {
	dst = record.AppendOrdered(dst, by, w.greatest)
	return record.Append(dst, v), len(dst)
}

// Picks reports whether a BySeries of the accumulator reads only one member. Any other adds up all of them for each result.
func Picks(a Accumulator) bool {
	_, picks := a.(picker)
	return picks
}

// BySeries stands in for an Accumulator that is no Subtracter, where rows may leave again. It has no partials,
// and reads a series that has a member for each row.
type BySeries struct {
	noPartials
	inner Accumulator
	// result is set by ReadAll.
	result  record.Value
	err     error
	scratch []byte
}

// NewBySeries takes an accumulator with no groups.
func NewBySeries(inner Accumulator) *BySeries { return &BySeries{inner: inner} }

// AppendMember writes the text that a row adds to the series, if neither of its arguments is null. Goroutines may share it.
func (s *BySeries) AppendMember(dst []byte, v, second record.Value) []byte {
	p, picks := s.inner.(picker)
	if !picks {
		return record.Append(dst, v)
	}
	start := len(dst)
	dst, orderEnd := p.appendCandidate(dst, v, second)
	return binary.BigEndian.AppendUint32(dst, uint32(orderEnd-start))
}

// Reset implements Accumulator.
func (s *BySeries) Reset() { s.result, s.err = record.NullValue(), nil }

// Read is not used, since such a series is always at hand as a whole.
func (*BySeries) Read([]byte, int64) { panic("a BySeries reads its series whole") }

// ReadAll implements Accumulator.
func (s *BySeries) ReadAll(series Series) {
	if Picks(s.inner) {
		member, _ := record.Decode(record.Borrow(series.At(0)))
		s.scratch = append(s.scratch[:0], member.Str()...)
		s.result, _ = record.Decode(record.Borrow(s.scratch[binary.BigEndian.Uint32(s.scratch[len(s.scratch)-4:]):]))
		return
	}
	s.inner.Reset()
	var table state.Table
	cells, bytes := s.inner.Cells(0)
	table.ValueBytes = bytes
	ref, _ := table.Add(nil)
	rows, values := []state.Row{table.Row(ref)}, make([]record.Value, 1)
	for encoded, count := range series.All() {
		member, _ := record.Decode(record.Borrow(encoded))
		values[0], _ = record.Decode(member.Str())
		for range count {
			cells.Add(rows, values, values)
		}
	}
	s.scratch = cells.Append(s.scratch[:0], rows[0])
	s.inner.Reset()
	s.inner.Grow()
	s.inner.Merge(0, s.scratch)
	s.result, s.err = s.inner.Result(0)
}

// Result implements Accumulator.
func (s *BySeries) Result(int) (record.Value, error) {
	if !s.result.IsNull() || s.err != nil {
		return s.result, s.err
	}
	s.inner.Reset()
	s.inner.Grow()
	return s.inner.Result(0)
}
