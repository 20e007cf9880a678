package format

import "strings"

// A line ends with LF, CRLF or a lone CR, in every format and in any mixture.

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\t' || isLineEnd(c)) }

func skipSpace(s string, i int) int {
	for i < len(s) && isSpace(s[i]) {
		i++
	}
	return i
}

func isBlank(s string) bool { return skipSpace(s, 0) == len(s) }

func isComment(line, comment string) bool { return comment != "" && strings.HasPrefix(line, comment) }

// indexFrom returns the index of the first c from i on, or len(s).
func indexFrom(s string, i int, c byte) int {
	if n := strings.IndexByte(s[i:], c); n >= 0 {
		return i + n
	}
	return len(s)
}

// lineEndFrom returns the index of the first line end from i on, or len(s).
// It searches in blocks, or a source with no LF would be searched to its end for each line.
func lineEndFrom(s string, i int) int {
	const blockBytes = 512
	for i < len(s) {
		block := s[:min(i+blockBytes, len(s))]
		if i = indexFrom(block[:indexFrom(block, i, '\n')], i, '\r'); i < len(block) {
			break
		}
	}
	return i
}

// wholeLines returns the length of s up to and with its last line end.
func wholeLines(s string) int {
	n := len(s)
	for n > 0 && !isLineEnd(s[n-1]) {
		n--
	}
	return n
}

func countLineEnds(s string) int64 {
	n := strings.Count(s, "\n")
	for i := indexFrom(s, 0, '\r'); i < len(s); i = indexFrom(s, i+1, '\r') {
		if i+1 == len(s) || s[i+1] != '\n' {
			n++
		}
	}
	return int64(n)
}

// cursor is a place in a text, and its line number.
type cursor struct {
	text string
	at   int
	line int64
	// taken is where the text that takeLine last returned starts.
	taken int
	// lf, cr and quote are where each was last found, or len(text). A byte that the text lacks is
	// thus searched for once.
	lf, cr, quote int
}

func cursorAt(text string, line int64) cursor {
	return cursor{text: text, line: line, lf: -1, cr: -1, quote: -1}
}

func (c *cursor) done() bool { return c.at >= len(c.text) }

// lineEnd returns where the current line ends.
func (c *cursor) lineEnd() int {
	if c.lf < c.at {
		c.lf = indexFrom(c.text, c.at, '\n')
	}
	if c.cr < c.at {
		c.cr = indexFrom(c.text, c.at, '\r')
	}
	return min(c.lf, c.cr)
}

// hasQuoteBefore reports whether a double quote lies between the cursor and end.
func (c *cursor) hasQuoteBefore(end int) bool {
	if c.quote < c.at {
		c.quote = indexFrom(c.text, c.at, '"')
	}
	return c.quote < end
}

// takeLine returns the text up to end, and moves past the line end there.
func (c *cursor) takeLine(end int) string {
	line := c.text[c.at:end]
	c.taken = c.at
	if end+1 < len(c.text) && c.text[end] == '\r' && c.text[end+1] == '\n' {
		end++
	}
	c.at = min(end+1, len(c.text))
	c.line++
	return line
}
