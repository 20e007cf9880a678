package format

import (
	"io"

	"github.com/riffle/riffle/internal/record"
)

// nextOfLines cuts a source whose records end with their lines. It looks at the end of the
// chunk only, and counts the lines.
func (s *Splitter) nextOfLines(buf []byte) (Chunk, error) {
	var ended bool
	var err error
	for len(buf) < s.chunkBytes {
		if buf, ended, err = s.fill(buf, s.chunkBytes); err != nil {
			return Chunk{}, err
		}
		if ended && len(buf) == 0 {
			return Chunk{}, io.EOF
		}
		n := len(buf)
		if !ended {
			n = s.wholeRecords(record.Borrow(buf))
		}
		if n > 0 {
			return s.deal(buf, n), nil
		}
	}
	for len(buf) <= s.recordBytes {
		if buf, ended, err = s.fillMore(buf); err != nil {
			return Chunk{}, err
		}
		if end, whole := s.firstRecord(record.Borrow(buf), ended); whole {
			return s.deal(buf, min(end+1, len(buf))), nil
		}
	}
	if s.table == nil {
		return s.refuse(buf, lineSkipper{})
	}
	if n := s.table.rowWithUnclosedQuote(record.Borrow(buf), len(s.dialect.Header)); n > 0 {
		return s.deal(buf, n), nil
	}
	return s.refuse(buf, newRowSkipper(s.table, record.Borrow(buf)))
}

func (s *Splitter) deal(buf []byte, n int) Chunk {
	c := s.chunk(buf[:n])
	s.take(buf, n)
	return c
}

func (s *Splitter) wholeRecords(text string) int {
	if s.table != nil {
		return s.table.wholeRows(text)
	}
	return wholeLines(text)
}

// firstRecord returns the index of the line end that closes text's first record.
func (s *Splitter) firstRecord(text string, ended bool) (end int, whole bool) {
	if s.table != nil {
		return s.table.firstRow(text, ended)
	}
	end = lineEndFrom(text, 0)
	return end, ended || end < len(text)
}

type lineSkipper struct{}

func (lineSkipper) skip(piece string) (int, bool, error) {
	end := lineEndFrom(piece, 0)
	return min(end+1, len(piece)), end < len(piece), nil
}

func (lineSkipper) cutOff() error { return nil }
