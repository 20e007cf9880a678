package format

import (
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// StartsRecord reports whether a line starts a record, under FirstLine. A comment never does.
func (o *Options) StartsRecord(line string) bool {
	return !IsComment(line, o.Comment) && o.FirstLine.MatchString(line)
}

// MultilineScanner is the Scanner of records that run from one line that Options.FirstLine matches to
// the next. Blank lines and comments at a record's end are no part of it.
type MultilineScanner struct {
	Options *Options
	// Headless says that the last record found is lines that come before any first line.
	Headless bool
	cursor   Cursor
	// atFirstLine spares the line that ended the last record a second match.
	atFirstLine bool
}

// Reset implements Scanner.
func (s *MultilineScanner) Reset(c *Chunk) {
	s.cursor, s.atFirstLine = CursorAt(record.Borrow(c.Data), c.Line), false
}

// Scan implements Scanner.
func (s *MultilineScanner) Scan() (raw Raw, found bool) {
	for c := &s.cursor; !c.Done(); {
		end := c.LineEnd()
		line := c.Text[c.At:end]
		starts := s.atFirstLine || s.Options.StartsRecord(line)
		s.atFirstLine = starts && found
		if s.atFirstLine {
			break
		}
		if starts || !IsBlank(line) && !IsComment(line, s.Options.Comment) {
			if !found {
				raw.From, raw.Line, s.Headless, found = c.At, c.Line, !starts, true
			}
			raw.Text = c.Text[raw.From:end]
		}
		c.TakeLine(end)
	}
	return raw, found
}

// Save implements Scanner.
func (*MultilineScanner) Save(d Dialect) Dialect { return d }

// Join returns a record's lines with an LF between them, and without its comments. It may build them in buf.
func (s *MultilineScanner) Join(text string, buf *[]byte) string {
	comment := s.Options.Comment
	if strings.IndexByte(text, '\r') < 0 && (comment == "" || !strings.Contains(text, comment)) {
		return text
	}
	joined := (*buf)[:0]
	for c := CursorAt(text, 0); !c.Done(); {
		if line := c.TakeLine(c.LineEnd()); !IsComment(line, comment) {
			joined = append(append(joined, line...), '\n')
		}
	}
	*buf = joined
	return strings.TrimSuffix(record.Borrow(joined), "\n")
}
