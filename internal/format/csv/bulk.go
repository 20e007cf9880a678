package csv

import (
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
	"github.com/riffle/riffle/internal/vec"
)

// maxPeekBytes keeps the rows of one Peek in the processor's nearer caches.
const maxPeekBytes = 64 << 10

// bulk is what a reader needs only for Peek.
type bulk struct {
	*format.GridReader
	indexer indexer
	// rowBytes is the mean size of the last rows.
	rowBytes int
	// peeked is how many rows the last Peek gave. spansLines says that some may be of several lines.
	peeked     int
	spansLines bool
	// doubtful are the first bytes, after any quote, of the rows that may be empty or comments.
	doubtful [256]bool
	// A row that repeats the header starts with one of those, or with the bytes of header that headerMask selects.
	header, headerMask uint64
}

func (t *reader) newBulk() *bulk {
	b := &bulk{GridReader: format.NewGridReader(t.Columns), rowBytes: simd.BlockBytes}
	b.indexer.separator, b.Padded = t.syntax.separator[0], t.dialect.Padded
	for _, c := range []byte{' ', '\t', '\r', '\n', '"', "\uFEFF"[0], b.indexer.separator, format.ByteAt(t.syntax.comment, 0)} {
		b.doubtful[c] = true
	}
	// No row starts with a NUL.
	b.headerMask = 0xFF
	if t.headerIsDistinct && t.dialect.Header[0] != "" {
		first := t.dialect.Header[0]
		b.header, b.headerMask = format.PaddedWordAt(first, 0), 1<<(8*len(first))-1
	}
	return b
}

func (t *reader) Peek(rows *vec.Rows, limit int) {
	if len(t.syntax.separator) != 1 || len(t.All) == 0 || t.cursor.Done() || strings.HasPrefix(t.syntax.comment, `"`) {
		return
	}
	if t.bulk == nil {
		t.bulk = t.newBulk()
	}
	b := t.bulk
	t.findCells(limit)
	t.findRows(min(limit, len(b.Ends)/b.Columns))
	if b.Rows() > 0 {
		b.rowBytes = (int(b.Starts[b.Rows()])-t.cursor.At)/b.Rows() + 1
		b.Fill(rows)
	}
	b.peeked = rows.Len
}

// findCells indexes the bytes that about so many rows take, and at least one row.
func (t *reader) findCells(rows int) {
	b, text, from := t.bulk, t.cursor.Text, t.cursor.At
	if t.Escape != 0 {
		text = text[:t.nextEscape(from)]
	}
	b.Data, b.Ends = t.data, b.Ends[:0]
	b.indexer.startRow()
	for wanted := min(rows*b.rowBytes, maxPeekBytes); from < len(text) && !b.indexer.irregular; {
		blocks := pieceBlocks
		if wanted > 0 {
			blocks = min(wanted/simd.BlockBytes+1, pieceBlocks)
		} else if len(b.Ends) >= b.Columns {
			break
		}
		to := min(from+blocks*simd.BlockBytes, len(text))
		b.Ends = b.indexer.appendEnds(b.Ends, text, from, to)
		wanted, from = wanted-(to-from), to
	}
	b.Quoted, b.Doubled = b.indexer.quoted != 0, b.indexer.doubled != 0
}

// findRows gives the grid up to n rows: those that are surely records, with a cell for each column.
func (t *reader) findRows(n int) {
	b, text, start := t.bulk, t.cursor.Text, t.cursor.At
	starts, ends, columns := slices.Grow(b.Starts[:0], n+1)[:n+1], b.Ends, b.Columns
	starts[0] = uint32(start)
	for i := 1; i < len(starts); i++ {
		end := int(ends[i*columns-1])
		if text[end] == b.indexer.separator || b.isDoubtful(text, start) && !t.isRecord(text[start:end]) {
			starts = starts[:i]
			break
		}
		start = format.AfterLineEnd(text, end)
		starts[i] = uint32(start)
	}
	// Further line ends are in quotes, or end rows that lack cells.
	b.Starts = starts
	b.spansLines = simd.CountLineEnds(text[t.cursor.At:start]) != b.Rows()
	if b.spansLines {
		b.dropFromShortRow()
	}
}

func (b *bulk) isDoubtful(text string, start int) bool {
	if start+format.WordBytes >= len(text) {
		return true
	}
	w := format.WordAt(text, start)
	if byte(w) == '"' {
		w = format.WordAt(text, start+1)
	}
	return b.doubtful[byte(w)] || w&b.headerMask == b.header
}

// isRecord reports whether a row is surely no comment, not empty and not the header.
func (t *reader) isRecord(row string) bool {
	header := t.dialect.Header
	if format.IsComment(row, t.syntax.comment) ||
		t.headerIsDistinct && strings.Contains(row, header[len(header)-1]) && strings.Contains(row, header[0]) {
		return false
	}
	for _, c := range []byte(row) {
		if !format.IsSpace(c) && c != '"' && c != t.syntax.separator[0] {
			return true
		}
	}
	return false
}

func (b *bulk) dropFromShortRow() {
	for i := range b.Rows() {
		for _, end := range b.Ends[i*b.Columns:][:b.Columns-1] {
			if b.Data[end] != b.indexer.separator {
				b.Starts = b.Starts[:i+1]
				return
			}
		}
	}
}

func (t *reader) FillWhole(i int, row []record.Value) { t.bulk.FillWhole(i, row) }

func (t *reader) Pass() {
	b, c := t.bulk, &t.cursor
	end, lines := int(b.Starts[b.peeked]), int64(b.peeked)
	if b.spansLines {
		lines = format.CountLineEnds(c.Text[c.At:end])
	}
	c.At, c.Line = end, c.Line+lines
}
