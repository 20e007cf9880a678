package format

import "github.com/riffle/riffle/internal/record"

// LineScanner is the Scanner of a format with one record a line.
type LineScanner struct {
	// Comment, unless it is empty, starts lines that are skipped.
	Comment string
	// KeepsBlank makes a blank line a record like any other.
	KeepsBlank bool
	Cursor     Cursor
}

// Reset implements Scanner.
func (s *LineScanner) Reset(c *Chunk) { s.Cursor = CursorAt(record.Borrow(c.Data), c.Line) }

// Scan implements Scanner.
func (s *LineScanner) Scan() (Raw, bool) {
	for c := &s.Cursor; !c.Done(); {
		line := c.Line
		text := c.TakeLine(c.LineEnd())
		if !IsComment(text, s.Comment) && (s.KeepsBlank || !IsBlank(text)) {
			return Raw{Text: text, From: c.Taken, Line: line}, true
		}
	}
	return Raw{}, false
}

// Save implements Scanner.
func (*LineScanner) Save(d Dialect) Dialect { return d }

// DocumentScanner is the Scanner of a format whose records a Walker finds.
type DocumentScanner struct {
	Walker Walker
	// Binary makes it count records in place of lines.
	Binary bool
	Cursor Cursor
}

// Reset implements Scanner.
func (s *DocumentScanner) Reset(c *Chunk) {
	s.Cursor = CursorAt(record.Borrow(c.Data), c.Line)
	s.Walker.Restore(&c.Dialect)
}

// Scan finds the next record as the splitter did. Should the chunk not be one that the splitter
// cut, what cannot be walked is one record, for the reader to reject.
func (s *DocumentScanner) Scan() (Raw, bool) {
	c := &s.Cursor
	n, _, _ := s.Walker.Seek(c.Text[c.At:])
	gap := c.Text[c.At : c.At+n]
	c.At += n
	if c.Done() {
		return Raw{}, false
	}
	n, done, _ := s.Walker.Skip(c.Text[c.At:])
	if !done || n == 0 {
		n = len(c.Text) - c.At
	}
	raw := Raw{Text: c.Text[c.At : c.At+n], From: c.At, Line: c.Line}
	c.At += n
	if s.Binary {
		c.Line++
	} else {
		raw.Line += CountLineEnds(gap)
		c.Line = raw.Line + CountLineEnds(raw.Text)
	}
	return raw, true
}

// Save implements Scanner.
func (s *DocumentScanner) Save(d Dialect) Dialect { return s.Walker.Save(d) }
