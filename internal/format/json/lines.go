package json

import (
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/vec"
)

// linesReader reads JSON Lines.
type linesReader struct {
	bulkReader
	format.LineScanner
}

func newLinesReader(o *format.Options) format.Reader {
	return &linesReader{newBulkReader(o), format.LineScanner{Comment: o.Comment}}
}

func (r *linesReader) Reset(c *format.Chunk) {
	r.data = c.Data
	r.LineScanner.Reset(c)
}

// Scan passes over comments and fences.
func (r *linesReader) Scan() (format.Raw, bool) {
	for {
		raw, found := r.LineScanner.Scan()
		if !found || raw.Text[0] == '{' || skipComments(raw.Text) < len(raw.Text) {
			return raw, found
		}
	}
}

func (r *linesReader) Peek(rows *vec.Rows, limit int) {
	// Such a comment could pass for a record.
	if c := format.ByteAt(r.Comment, 0); c != '{' && !format.IsSpace(c) {
		r.peek(rows, limit, r.Cursor.At, onLines)
	}
}

func (r *linesReader) Pass() {
	r.Cursor.At = r.peekedEnd()
	r.Cursor.Line += int64(r.bulk.peeked)
}

// findLine is find for onLines.
func findLine(text string, start int) (u unit, found bool) {
	end := format.LineEndFrom(text, start)
	u = unit{record: text[start:end], end: format.AfterLineEnd(text, end)}
	// A lone CR may be half of a line end elsewhere.
	u.isClosed = format.ByteAt(text, u.end-1) == '\n'
	return u, format.ByteAt(u.record, format.SkipSpace(u.record, 0)) == '{'
}
