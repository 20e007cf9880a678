package format

import (
	"errors"
	"fmt"

	"github.com/riffle/riffle/internal/record"
)

const (
	// maxSkippedBytes is how far the end of a refused record is looked for.
	maxSkippedBytes = 1 << 30
	// refusalBytes is how much of a refused record is kept to show.
	refusalBytes = 1 << 10
)

// Skipper finds the end of a record in pieces of it, without keeping them.
type Skipper interface {
	// Skip returns how much of piece belongs to the record, and whether that is its end.
	Skip(piece string) (n int, done bool, err error)
	// CutOff says what is wrong, if anything, when the source ends before the record has.
	CutOff() error
}

func tooLarge(limitBytes int) string {
	return "the record is larger than the limit of " + DescribeBytes(limitBytes)
}

// refuse drops the record that buf starts, and returns the chunk that stands for it.
func (s *Source) refuse(buf []byte, end Skipper) (Chunk, error) {
	c := s.chunk(nil)
	c.Refusal = tooLarge(s.RecordBytes)
	start := string(buf[:min(len(buf), s.RecordBytes, refusalBytes)])
	for skipped, ended := 0, false; ; {
		n, done, err := end.Skip(record.Borrow(buf))
		skipped += n
		if err == nil && !done {
			if ended {
				done, err = true, end.CutOff()
			} else if skipped > maxSkippedBytes {
				err = errors.New(c.Refusal + ", and has not ended after " + DescribeBytes(maxSkippedBytes))
			}
		}
		if err != nil {
			return Chunk{}, s.ErrorAt(c.Line, err)
		}
		if done || n > 0 {
			s.take(buf, n)
			buf = buf[:0]
		}
		if done {
			buf = append(buf, start...)
			c.Data = buf
			return c, nil
		}
		if buf, ended, err = s.fill(buf, max(SampleBytes, 2*len(buf))); err != nil {
			return Chunk{}, err
		}
	}
}

// DescribeBytes spells a limit for a message.
func DescribeBytes(n int) string {
	switch {
	case n%(1<<30) == 0:
		return fmt.Sprintf("%d GiB", n>>30)
	case n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}
