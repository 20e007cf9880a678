package format

import (
	"errors"

	"github.com/riffle/riffle/internal/record"
)

// Bare returns all of a source that is one message as a chunk of one record.
func (s *Source) Bare() (Chunk, error) {
	all, err := s.Sample(func(string, bool) bool { return false })
	if err == nil && len(all) > s.RecordBytes {
		err = s.ErrorAt(s.Line, errors.New(tooLarge(s.RecordBytes)))
	}
	c := s.chunk([]byte(all))
	c.Bare = true
	return c, err
}

// BareScanner is the Scanner of a format with BareMessages. It leaves other chunks to the one that it has.
type BareScanner struct {
	Scanner
	// IsBare is that of the chunk, and unread holds that until its record has been found.
	IsBare bool
	unread *Chunk
}

// Reset implements Scanner.
func (s *BareScanner) Reset(c *Chunk) {
	s.IsBare, s.unread = c.Bare, c
	s.Scanner.Reset(c)
}

// Scan implements Scanner.
func (s *BareScanner) Scan() (Raw, bool) {
	if !s.IsBare {
		return s.Scanner.Scan()
	}
	c := s.unread
	if c == nil {
		return Raw{}, false
	}
	s.unread = nil
	return Raw{Text: record.Borrow(c.Data), Line: c.Line}, true
}
