package json

import (
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
	"github.com/riffle/riffle/internal/vec"
)

const (
	// maxMarks bounds the values of the records of one Peek, where the job needs them whole.
	maxMarks = 16 << 10
	// To learn a record costs a few times as much as to parse it. So after the first few, only one
	// in lessonCost is learnt of those that do not match.
	lessonCost, maxCredit = 64, 128 * lessonCost
	// After so many records in a row that do not match, only one in as many is tried.
	patience = 16
	// forgetAfter is how many records must fail to match before full layouts start afresh.
	forgetAfter = 32 * maxLayoutSize
)

// bulkReader adds Peek to a reader. It leaves the records whose layout is known to a matcher, and parses the others.
type bulkReader struct {
	reader
	projection *record.Projection
	data       []byte
	// bulk is that of the last Peek. Each framing gets its own when it is first needed.
	bulk  *bulk
	bulks [framings]*bulk
}

func newBulkReader(o *format.Options) bulkReader {
	return bulkReader{reader: newReader(o), projection: o.Projected()}
}

func (r *bulkReader) text() string { return record.Borrow(r.data) }

type bulk struct {
	layouts *layouts
	numbers *format.NumberReader
	// credit pays for learning, and misses counts the records that did not match since the layouts were empty.
	credit, misses int
	// streak counts them since the last match.
	streak int
	// peeked is how many records the last Peek gave.
	peeked int
	// wholes has the records that were built already, and encoded holds those that were not parsed.
	wholes  [vec.MaxRows]record.Value
	encoded record.PlainWriter
}

func (r *bulkReader) newBulk() *bulk {
	marks := 0
	if r.whole != record.NoSlot {
		marks = maxMarks
	}
	b := &bulk{layouts: newLayouts(&r.root, r.projection, marks), credit: maxCredit, encoded: record.PlainWriter{Notation: record.TypedDecimals}}
	b.numbers = format.NewNumberReader('.', func(s string) record.Value {
		v, _ := r.scalar(s, 0)
		return v
	})
	return b
}

// peek reads units from start on.
func (r *bulkReader) peek(rows *vec.Rows, limit, start int, f framing) {
	if start == len(r.data) {
		return
	}
	if r.bulks[f] == nil {
		r.bulks[f] = r.newBulk()
	}
	r.bulk = r.bulks[f]
	b, m := r.bulk, r.bulk.layouts
	r.reset()
	r.types.Reset()
	b.encoded.Reset(r.data)
	if m.isFull() && b.misses > forgetAfter {
		m.forget()
		b.credit, b.misses = maxCredit, 0
	}
	for m.Reset(start, limit); m.Records() < limit; {
		r.match(rows, limit)
		if m.Records() == limit || m.IsCrowded() || !r.parseUnmatched(rows.Row(m.Records()), f) {
			break
		}
	}
	rows.Len = m.Records()
	if r.types.Needed() {
		rows.Len = r.applyTypes(rows)
	}
	b.peeked = rows.Len
}

// match adds the records that match, up to the first that does not.
func (r *bulkReader) match(rows *vec.Rows, limit int) {
	b, first := r.bulk, r.bulk.layouts.Records()
	if b.streak > patience && b.streak%patience != 0 {
		return
	}
	b.layouts.Match(r.text(), limit)
	if b.layouts.Records() > first {
		b.streak = 0
		r.fillMatched(rows, first)
	}
}

// fillMatched fills the rows of the matcher's records from first on, column by column.
func (r *bulkReader) fillMatched(rows *vec.Rows, first int) {
	b, m, text := r.bulk, r.bulk.layouts, r.text()
	for k, f := range r.projection.Fields {
		column, spans := rows.Values[first*rows.Width+int(f.Slot):], m.Column(k)[first:m.Records()]
		if c := text[spans[0].From]; c != '-' && !format.IsDigit(c) {
			r.fillTexts(column, rows.Width, spans)
			continue
		}
		for _, i := range b.numbers.Read(column, rows.Width, text, spans) {
			column[i*rows.Width] = r.valueAt(spans[i])
		}
	}
	if r.whole != record.NoSlot {
		clear(b.wholes[first:m.Records()])
	}
}

func (r *bulkReader) fillTexts(column []record.Value, stride int, spans []simd.Span) {
	text := r.text()
	for i, s := range spans {
		if s.From < s.To && s.To < simd.Escaped && text[s.From] == '"' {
			column[i*stride] = record.TextOf(text[s.From+1 : s.To])
		} else {
			column[i*stride] = r.valueAt(s)
		}
	}
}

// valueAt parses a value that the matcher has found. An empty span is a missing one.
func (r *bulkReader) valueAt(s simd.Span) (v record.Value) {
	if s.To > 0 {
		v, _ = r.value(r.text(), int(s.From), 0)
	}
	return v
}

// parseUnmatched adds the unit after the matcher's records to those, if it holds a good one.
func (r *bulkReader) parseUnmatched(row []record.Value, f framing) bool {
	b, m, text := r.bulk, r.bulk.layouts, r.text()
	start := m.StartOf(m.Records())
	u, found := f.find(text, start)
	if !found || r.parseAside(u.record, row, &b.wholes[m.Records()]) != nil {
		return false
	}
	m.Skip(u.end)
	if u.isClosed && u.end+simd.MarginBytes <= len(text) {
		b.consider(text[start:u.end])
	}
	return true
}

// parseAside is parse, but puts the whole record elsewhere than in its slot.
func (r *bulkReader) parseAside(s string, row []record.Value, whole *record.Value) error {
	if r.whole == record.NoSlot {
		return r.parse(s, row)
	}
	held := row[r.whole]
	err := r.parse(s, row)
	*whole, row[r.whole] = row[r.whole], held
	return err
}

// consider learns a unit that did not match, if that can be afforded.
func (b *bulk) consider(unit string) {
	b.credit, b.misses, b.streak = min(b.credit+1, maxCredit), b.misses+1, b.streak+1
	if b.credit >= lessonCost && !b.layouts.isFull() {
		b.credit -= lessonCost
		b.layouts.learn(unit)
	}
}

// applyTypes returns how many rows come before the first that is bad. It builds any whole record, since that may be the cause.
func (r *bulkReader) applyTypes(rows *vec.Rows) int {
	for i := range rows.Len {
		row := rows.Row(i)
		var held record.Value
		if r.whole != record.NoSlot {
			held = row[r.whole]
			r.FillWhole(i, row)
		}
		err := r.types.ApplyAlso(row)
		if r.whole != record.NoSlot {
			r.bulk.wholes[i], row[r.whole] = row[r.whole], held
		}
		if err != nil {
			return i
		}
	}
	return rows.Len
}

// FillWhole encodes a record that has matched from its trail, with no more parsing.
func (r *bulkReader) FillWhole(i int, row []record.Value) {
	b := r.bulk
	if !b.wholes[i].IsNull() {
		row[r.whole] = b.wholes[i]
		return
	}
	w, start, at := &b.encoded, b.encoded.Len(), b.layouts.StartOf(i)
	for _, mark := range b.layouts.Trail(i) {
		step := &b.layouts.encodings[mark.Step.Index()]
		from := at + step.size
		at = int(mark.To &^ simd.Escaped)
		switch {
		case mark.To >= simd.Escaped:
			w.Value(&step.gap, r.valueAt(simd.Span{From: uint32(from - 1), To: mark.To}))
		case step.kind == simd.Text:
			w.Text(&step.gap, from, at)
		case step.kind != simd.Bare:
			w.Prefix(&step.gap)
		case !w.Number(&step.gap, from, at):
			w.Value(&step.gap, r.valueAt(simd.Span{From: uint32(from), To: mark.To}))
		}
	}
	row[r.whole] = w.ObjectSince(start)
}

// peekedEnd returns where the units of the last Peek end.
func (r *bulkReader) peekedEnd() int { return r.bulk.layouts.StartOf(r.bulk.peeked) }
