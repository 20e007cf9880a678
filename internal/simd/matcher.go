package simd

import "strings"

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

func (m *Matcher) matchPortable(text string, limit int) {
	at, mark, name := m.StartOf(m.records), m.starts[m.records].mark, Start
	for m.records < limit && at+MarginBytes <= len(text) && int(mark) < len(m.trail) {
		s := &m.steps[name.Index()]
		to, fits := s.take(text, at)
		if !fits {
			if name = s.other; name == Start {
				return
			}
			continue
		}
		m.cells[int(s.cell)/spanBytes+m.records] = Span{uint32(at) + s.lead, to}
		m.trail[mark] = Mark{name, to}
		if len(m.trail) > 1 {
			mark++
		}
		at, name = int(to&^Escaped), s.next
		if s.kind == End {
			m.records++
			m.starts[m.records], name = start{to, mark}, Start
		}
	}
}

// take returns the end of the step's span.
func (s *step) take(text string, at int) (to uint32, fits bool) {
	if s.kind == vacant || !strings.HasPrefix(text[at:], s.text()) {
		return 0, false
	}
	at += int(s.size)
	switch s.kind {
	case Text:
		return takeText(text, at)
	case Bare:
		size := bareSize(text[at:])
		return uint32(at + size), size > 0
	}
	return uint32(at), true
}

// takeText returns the index of the closing quote.
func takeText(text string, at int) (to uint32, fits bool) {
	for escaped := uint32(0); at+MarginBytes <= len(text); {
		switch c := text[at]; {
		case c == '"':
			return uint32(at) + escaped, true
		case c < ' ':
			return 0, false
		case c != '\\':
			at++
		case escapeClasses[text[at+1]]&isEscape != 0:
			at, escaped = at+len(`\n`), Escaped
		case text[at+1] == 'u' && escapeClasses[text[at+2]]&escapeClasses[text[at+3]]&escapeClasses[text[at+4]]&escapeClasses[text[at+5]]&isHex != 0:
			at, escaped = at+len(`\u0000`), Escaped
		default:
			return 0, false
		}
	}
	return 0, false
}

// What a byte may be after a backslash.
const (
	isEscape = 1 << iota
	isHex
)

var escapeClasses = func() (classes [256]uint8) {
	for _, c := range `"\/bfnrt` {
		classes[c] |= isEscape
	}
	for _, c := range "0123456789abcdefABCDEF" {
		classes[c] |= isHex
	}
	return classes
}()

// bareSize returns 0 if s starts with no such value.
func bareSize(s string) int {
	if s[0] > '9' {
		for _, word := range [...]string{"true", "false", "null"} {
			if strings.HasPrefix(s, word) {
				return len(word)
			}
		}
		return 0
	}
	first := 0
	if s[0] == '-' {
		first = 1
	}
	end := digitsEnd(s[:MaxLiteralBytes], first)
	if end == first || s[first] == '0' && end > first+1 {
		return 0
	}
	if s[end] == '.' {
		if first, end = end+1, digitsEnd(s[:MaxLiteralBytes], end+1); end == first {
			return 0
		}
	}
	if s[end]|0x20 != 'e' {
		return end
	}
	first = end + 1
	if s[first] == '-' || s[first] == '+' {
		first++
	}
	if end = digitsEnd(s[:first+2], first); end == first {
		return 0
	}
	return end
}

func digitsEnd(s string, i int) int {
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return i
}
