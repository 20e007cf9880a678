package format

import (
	"io"

	"github.com/riffle/riffle/internal/record"
)

// walker finds the records of a document, which is a source whose records do not end with lines.
// It takes the source in pieces of any size. Where it leaves the end of a piece unread, it needs
// what follows to go on, and must be given those few bytes again.
type walker interface {
	// seek passes what lies before the next record, and reports whether that starts at n.
	// It does not pass what it finds wrong.
	seek(piece string) (n int, found bool, err error)
	// skip reads the record that seek found.
	skipper
	// rewind goes back to the start of the record that skip has read, in part or whole.
	rewind()
	// end says what is wrong, if anything, when the source ends between records.
	end() error
}

// maxLookaheadBytes is the most that a walker leaves unread.
const maxLookaheadBytes = 16

func newWalker(name Name) walker {
	switch name {
	case JSON:
		return &jsonWalker{}
	case XML:
		return &xmlWalker{}
	case Msgpack:
		return &msgpackWalker{}
	}
	return nil
}

// resumeWalker returns a walker for a chunk, or nil if its format is no document.
func resumeWalker(d Dialect) walker {
	w := newWalker(d.Format)
	switch w := w.(type) {
	case *jsonWalker:
		w.inArray = d.InArray
	case *xmlWalker:
		w.place = inRoot
	}
	return w
}

// nextOfDocument cuts a chunk that starts and ends with a record.
func (s *Splitter) nextOfDocument(buf []byte) (Chunk, error) {
	buf, err := s.seekRecord(buf)
	if err != nil {
		return Chunk{}, err
	}
	if w, ok := s.walker.(*jsonWalker); ok {
		s.dialect.InArray = w.inArray
	}
	buf, end, err := s.firstOfDocument(buf)
	if err != nil {
		return Chunk{}, err
	}
	if end > s.recordBytes {
		s.walker.rewind()
		c, err := s.refuse(buf, s.walker)
		s.countRecords(1)
		return c, err
	}
	text, passed, records := record.Borrow(buf[:max(end, min(len(buf), s.chunkBytes))]), end, 1
	for {
		// An error stays for the next call, which comes to it again after this chunk is out.
		n, found, _ := s.walker.seek(text[passed:])
		passed += n
		if !found {
			break
		}
		n, done, _ := s.walker.skip(text[passed:])
		if !done {
			s.walker.rewind()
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
func (s *Splitter) countRecords(n int) {
	if s.dialect.Format == Msgpack {
		s.line += int64(n)
	}
}

// seekRecord fills buf from the start of the next record.
func (s *Splitter) seekRecord(buf []byte) (_ []byte, err error) {
	for size := max(s.chunkBytes, maxLookaheadBytes); ; {
		var ended bool
		if buf, ended, err = s.fill(buf, size); err != nil {
			return nil, err
		}
		n, found, err := s.walker.seek(record.Borrow(buf))
		if err == nil && !found && ended {
			if err = s.walker.end(); err == nil && n < len(buf) {
				err = s.walker.cutOff()
			}
			if err == nil {
				return nil, io.EOF
			}
		}
		if err != nil {
			return nil, s.errorAt(s.lineAfter(buf[:n]), err)
		}
		if n > 0 {
			s.take(buf, n)
			buf = buf[:0]
		} else if found {
			return buf, nil
		}
	}
}

// firstOfDocument reads until buf holds the record that it starts with, and returns that record's
// length, or some length above the limit.
func (s *Splitter) firstOfDocument(buf []byte) (_ []byte, end int, _ error) {
	for ended := false; ; {
		n, done, err := s.walker.skip(record.Borrow(buf[end:]))
		end += n
		if err == nil && !done && ended {
			done, err = true, s.walker.cutOff()
		}
		if err != nil {
			return nil, 0, s.errorAt(s.line, err)
		}
		if done || end > s.recordBytes {
			return buf, end, nil
		}
		size := min(max(2*len(buf), s.chunkBytes), s.recordBytes+1+maxLookaheadBytes)
		if buf, ended, err = s.fill(buf, size); err != nil {
			return nil, 0, err
		}
	}
}

// nextOfDocument finds the chunk's next record as the splitter did. Should the chunk not be one that
// the splitter cut, what cannot be walked is one record, for the reader to reject.
func (d *Decoder) nextOfDocument() (text string, found bool) {
	c := &d.cursor
	n, _, _ := d.walker.seek(c.text[c.at:])
	gap := c.text[c.at : c.at+n]
	c.at += n
	if c.done() {
		return "", false
	}
	n, done, _ := d.walker.skip(c.text[c.at:])
	if !done || n == 0 {
		n = len(c.text) - c.at
	}
	text = c.text[c.at : c.at+n]
	d.from, c.at = c.at, c.at+n
	if d.format == Msgpack {
		d.line, c.line = c.line, c.line+1
	} else {
		d.line = c.line + countLineEnds(gap)
		c.line = d.line + countLineEnds(text)
	}
	return text, true
}
