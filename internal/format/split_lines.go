package format

import (
	"io"

	"github.com/riffle/riffle/internal/record"
)

// Boundaries finds the ends of records that end with a line, and may span several.
// Each text starts with a record.
type Boundaries interface {
	// WholeRecords returns the length of the whole records in text.
	WholeRecords(text string) int
	// FirstRecord returns the index of the line end that closes the first record, and whether the
	// rest of the source could not change that.
	FirstRecord(text string, ended bool) (end int, whole bool)
	// Oversized judges a record that is still open at the limit. It returns the length of a shorter
	// one to take in its place, or else 0 and what finds its end.
	Oversized(text string) (n int, end Skipper)
}

// Lines returns the Cutter of a source with one record a line.
func (s *Source) Lines() Cutter { return s.Records(OneLine{}) }

// Records returns the Cutter of a source whose records end with lines.
func (s *Source) Records(b Boundaries) Cutter {
	return func(buf []byte) (Chunk, error) { return s.cutAtLine(buf, b) }
}

// cutAtLine looks at the end of the chunk only, and counts the lines.
func (s *Source) cutAtLine(buf []byte, b Boundaries) (Chunk, error) {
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
			n = b.WholeRecords(record.Borrow(buf))
		}
		if n > 0 {
			return s.takeChunk(buf, n), nil
		}
	}
	for len(buf) <= s.RecordBytes {
		if buf, ended, err = s.fillMore(buf); err != nil {
			return Chunk{}, err
		}
		if end, whole := b.FirstRecord(record.Borrow(buf), ended); whole {
			return s.takeChunk(buf, min(end+1, len(buf))), nil
		}
	}
	n, end := b.Oversized(record.Borrow(buf))
	if n > 0 {
		return s.takeChunk(buf, n), nil
	}
	return s.refuse(buf, end)
}

func (s *Source) takeChunk(buf []byte, n int) Chunk {
	c := s.chunk(buf[:n])
	s.take(buf, n)
	return c
}

// OneLine is the Boundaries and the Skipper of records that are one line each.
type OneLine struct{}

// WholeRecords implements Boundaries.
func (OneLine) WholeRecords(text string) int { return WholeLines(text) }

// FirstRecord implements Boundaries.
func (OneLine) FirstRecord(text string, ended bool) (end int, whole bool) {
	end = LineEndFrom(text, 0)
	return end, ended || end < len(text)
}

// Oversized implements Boundaries.
func (OneLine) Oversized(string) (int, Skipper) { return 0, OneLine{} }

// Skip implements Skipper.
func (OneLine) Skip(piece string) (int, bool, error) {
	end := LineEndFrom(piece, 0)
	return min(end+1, len(piece)), end < len(piece), nil
}

// CutOff implements Skipper.
func (OneLine) CutOff() error { return nil }
