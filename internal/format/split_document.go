package format

import (
	"io"
	"slices"

	"github.com/riffle/riffle/internal/record"
)

// Walker finds the records of a document, which is a source whose records do not end with lines.
// It takes the source in pieces of any size. Where it leaves the end of a piece unread, it needs
// what follows to go on, and must be given those few bytes again.
type Walker interface {
	// Seek passes what lies before the next record, and reports whether that starts at n.
	// It does not pass what it finds wrong.
	Seek(piece string) (n int, found bool, err error)
	// Skipper reads the record that Seek found.
	Skipper
	// Rewind goes back to the start of the record that Skip has read, in part or whole.
	Rewind()
	// End says what is wrong, if anything, when the source ends between records.
	End() error
	// Save returns d as a chunk has it that starts with the current record.
	Save(d Dialect) Dialect
	// Restore starts on a chunk with that dialect.
	Restore(d *Dialect)
}

// maxLookaheadBytes is the most that a Walker leaves unread.
const maxLookaheadBytes = 16

// Document returns the Cutter of a source whose records w finds.
func (s *Source) Document(w Walker) Cutter {
	// No walker finds its way in UTF-16, whose first character is enough to show it.
	if !s.binary && s.in.startsWithNUL() {
		return func([]byte) (Chunk, error) { return Chunk{}, s.ErrorAt(s.Line, errNUL) }
	}
	return func(buf []byte) (Chunk, error) { return s.cutAtRecord(buf, w) }
}

// startsWithNUL looks ahead at two bytes. An error comes again with the next read.
func (in *pushbackReader) startsWithNUL() bool {
	start, _, _ := in.fill(nil, 2, false)
	in.unread(start)
	return slices.Contains(start, 0)
}

// cutAtRecord cuts a chunk that starts and ends with a record.
func (s *Source) cutAtRecord(buf []byte, w Walker) (Chunk, error) {
	buf, err := s.seekRecord(buf, w)
	if err != nil {
		return Chunk{}, err
	}
	s.Dialect = w.Save(s.Dialect)
	buf, end, err := s.readRecord(buf, w)
	if err != nil {
		return Chunk{}, err
	}
	if end > s.RecordBytes {
		w.Rewind()
		c, err := s.refuse(buf, w)
		s.countRecords(1)
		return c, err
	}
	text, passed, records := record.Borrow(buf[:max(end, min(len(buf), s.chunkBytes))]), end, 1
	for {
		// An error stays for the next call, which comes to it again after this chunk is out.
		n, found, _ := w.Seek(text[passed:])
		passed += n
		if !found {
			break
		}
		n, done, _ := w.Skip(text[passed:])
		if !done {
			w.Rewind()
			break
		}
		passed += n
		end, records = passed, records+1
	}
	c := s.chunk(buf[:end])
	s.take(buf, passed)
	s.countRecords(records)
	return c, nil
}

// countRecords keeps the place in a format that has no lines.
func (s *Source) countRecords(n int) {
	if s.binary {
		s.Line += int64(n)
	}
}

// seekRecord fills buf from the start of the next record.
func (s *Source) seekRecord(buf []byte, w Walker) (_ []byte, err error) {
	for size := max(s.chunkBytes, maxLookaheadBytes); ; {
		var ended bool
		if buf, ended, err = s.fill(buf, size); err != nil {
			return nil, err
		}
		n, found, err := w.Seek(record.Borrow(buf))
		if err == nil && !found && ended {
			if err = w.End(); err == nil && n < len(buf) {
				err = w.CutOff()
			}
			if err == nil {
				return nil, io.EOF
			}
		}
		if err != nil {
			return nil, s.ErrorAt(s.lineAfter(buf[:n]), err)
		}
		if n > 0 {
			s.take(buf, n)
			buf = buf[:0]
		} else if found {
			return buf, nil
		}
	}
}

// readRecord reads until buf holds the record that it starts with, and returns that record's
// length, or some length above the limit.
func (s *Source) readRecord(buf []byte, w Walker) (_ []byte, end int, _ error) {
	for ended := false; ; {
		n, done, err := w.Skip(record.Borrow(buf[end:]))
		end += n
		if err == nil && !done && ended {
			done, err = true, w.CutOff()
		}
		if err != nil {
			return nil, 0, s.ErrorAt(s.Line, err)
		}
		if done || end > s.RecordBytes {
			return buf, end, nil
		}
		size := min(max(2*len(buf), s.chunkBytes), s.RecordBytes+1+maxLookaheadBytes)
		if buf, ended, err = s.fill(buf, size); err != nil {
			return nil, 0, err
		}
	}
}
