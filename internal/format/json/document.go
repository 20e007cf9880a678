package json

import (
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/vec"
)

// documentReader reads the records that a walker finds.
type documentReader struct {
	bulkReader
	format.DocumentScanner
	walker *walker
}

func newDocumentReader(o *format.Options) format.Reader {
	w := &walker{}
	return &documentReader{newBulkReader(o), format.DocumentScanner{Walker: w}, w}
}

func (r *documentReader) Reset(c *format.Chunk) {
	r.data = c.Data
	r.DocumentScanner.Reset(c)
}

func (r *documentReader) Peek(rows *vec.Rows, limit int) {
	f := inSequence
	if r.walker.inArray {
		f = inArray
	}
	r.peek(rows, limit, r.Cursor.At, f)
}

func (r *documentReader) Pass() {
	c, end := &r.Cursor, r.peekedEnd()
	c.At, c.Line = end, c.Line+format.CountLineEnds(c.Text[c.At:end])
	r.walker.endRecord()
}

// findObject is find for inSequence and inArray.
func findObject(text string, start int, needsComma bool) (u unit, found bool) {
	i := format.SkipSpace(text, start)
	if format.ByteAt(text, i) == ',' {
		i, needsComma = format.SkipSpace(text, i+1), false
	}
	if needsComma || format.ByteAt(text, i) != '{' {
		return unit{}, false
	}
	n, found, _ := new(walker).Skip(text[i:])
	return unit{record: text[i : i+n], end: i + n, isClosed: true}, found
}
