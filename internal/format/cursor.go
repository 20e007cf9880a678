package format

// Cursor is a place in a text, and its line number.
type Cursor struct {
	Text string
	At   int
	Line int64
	// Taken is where the text that TakeLine last returned starts.
	Taken int
	// lf, cr and quote are where each was last found, or len(text). A byte that the text lacks is
	// thus searched for once.
	lf, cr, quote int
}

// CursorAt returns the start of a text whose first line has that number.
func CursorAt(text string, line int64) Cursor {
	return Cursor{Text: text, Line: line, lf: -1, cr: -1, quote: -1}
}

// Done reports whether the cursor is at the end of its text.
func (c *Cursor) Done() bool { return c.At >= len(c.Text) }

// LineEnd returns where the current line ends.
func (c *Cursor) LineEnd() int {
	if c.lf < c.At {
		c.lf = IndexFrom(c.Text, c.At, '\n')
	}
	if c.cr < c.At {
		c.cr = IndexFrom(c.Text, c.At, '\r')
	}
	return min(c.lf, c.cr)
}

// HasQuoteBefore reports whether a double quote lies between the cursor and end.
func (c *Cursor) HasQuoteBefore(end int) bool {
	if c.quote < c.At {
		c.quote = IndexFrom(c.Text, c.At, '"')
	}
	return c.quote < end
}

// TakeLine returns the text up to end, and moves past the line end there.
func (c *Cursor) TakeLine(end int) string {
	line := c.Text[c.At:end]
	c.Taken, c.At = c.At, AfterLineEnd(c.Text, end)
	c.Line++
	return line
}
