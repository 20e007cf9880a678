package simd

// MaxRecords is how many records a Matcher holds.
const MaxRecords = 256

// MarginBytes is how near to the text's end a record may fail to match, though there are steps for it.
const MarginBytes = 3 * MaxLiteralBytes

// Matcher follows records of JSON through a graph of steps. From each state it takes the first step
// that fits, and never goes back on that.
type Matcher struct {
	steps   []step
	columns int
	// cells has MaxRecords spans for what no column keeps, and then as many for each column.
	cells []Span
	// trail has the steps taken. It has room for one if they are not kept.
	trail []Mark
	// starts[i] is where record i starts, and records is how many there are.
	starts  [MaxRecords + 1]start
	records int
}

// start is an index into the text, and one into the trail.
type start struct{ at, mark uint32 }

// Mark is a step that was taken, with the end of its span.
type Mark struct {
	Step State
	To   uint32
}

// NewMatcher returns a matcher with no steps. It keeps the trail of a record if that fits into so many marks.
// Unless there are none at all, a record that does not fit does not match.
func NewMatcher(columns, marks int) *Matcher {
	m := &Matcher{columns: columns, cells: make([]Span, (columns+1)*MaxRecords), trail: make([]Mark, marks+1)}
	m.Forget()
	return m
}

// Reset drops all records, and clears the spans of the first limit.
func (m *Matcher) Reset(at, limit int) {
	m.records, m.starts[0] = 0, start{at: uint32(at)}
	for column := range m.columns {
		clear(m.Column(column)[:limit])
	}
}

// Match adds records until there are limit, or one does not match. That may have set some of its spans.
func (m *Matcher) Match(text string, limit int) {
	limit = min(limit, MaxRecords)
	if hasAVX2 {
		matchAVX2(m, text, limit)
	} else {
		m.matchPortable(text, limit)
	}
}

// Skip adds a record that ends before at, and has no trail.
func (m *Matcher) Skip(at int) {
	m.starts[m.records+1] = start{uint32(at), m.starts[m.records].mark}
	m.records++
}

// Records returns how many there are.
func (m *Matcher) Records() int { return m.records }

// StartOf returns where a record starts, or the one after the last would.
func (m *Matcher) StartOf(record int) int { return int(m.starts[record].at) }

// Column returns each record's span. It is empty if the record took no step with that column.
func (m *Matcher) Column(column int) []Span { return m.cells[(column+1)*MaxRecords:][:MaxRecords] }

// Trail returns the steps that a record took.
func (m *Matcher) Trail(record int) []Mark {
	return m.trail[m.starts[record].mark:m.starts[record+1].mark]
}

// IsCrowded reports whether more than half of the room for trails is taken.
func (m *Matcher) IsCrowded() bool { return int(m.starts[m.records].mark) > len(m.trail)/2 }
