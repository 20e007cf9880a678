package format

// Span is where a cell lies in its record, without its quotes.
type Span struct {
	From, To int32
	Escapes  Escaping
}

// Escaping is how quotes are written inside a cell.
type Escaping uint8

// The kinds of escaping.
const (
	NoEscapes Escaping = iota
	DoubledQuotes
	Backslashes
)

// SpanOf returns a span with no escapes.
func SpanOf(from, to int) Span { return Span{From: int32(from), To: int32(to)} }

// In returns the text of the span in the record s.
func (c Span) In(s string) string { return s[c.From:c.To] }
