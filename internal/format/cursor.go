package format

// Cursor is a place in a text, and its line number.
type Cursor struct {
	Text string
	At   int
	Line int64
	// Taken is where the text that TakeLine last returned starts.
	Taken         int
	lf, cr, quote Finder
}

// CursorAt returns the start of a text whose first line has that number.
func CursorAt(text string, line int64) Cursor {
	return Cursor{Text: text, Line: line}
}

// Done reports whether the cursor is at the end of its text.
func (c *Cursor) Done() bool { return c.At >= len(c.Text) }

// LineEnd returns where the current line ends.
func (c *Cursor) LineEnd() int {
	return min(c.lf.Next(c.Text, c.At, '\n'), c.cr.Next(c.Text, c.At, '\r'))
}

// HasQuoteBefore reports whether a double quote lies between the cursor and end.
func (c *Cursor) HasQuoteBefore(end int) bool { return c.quote.Next(c.Text, c.At, '"') < end }

// TakeLine returns the text up to end, and moves past the line end there.
func (c *Cursor) TakeLine(end int) string {
	line := c.Text[c.At:end]
	c.Taken, c.At = c.At, AfterLineEnd(c.Text, end)
	c.Line++
	return line
}

// Finder finds one byte in one text, from places that never go back. It remembers its last answer,
// so a byte that the text lacks is searched for once.
type Finder struct{ after int }

// Next returns the index of the first c from i on, or len(s).
func (f *Finder) Next(s string, i int, c byte) int {
	if f.after <= i {
		f.search(s, i, c)
	}
	return f.after - 1
}

func (f *Finder) search(s string, i int, c byte) { f.after = IndexFrom(s, i, c) + 1 }
