package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/riffle/riffle/internal/record"
)

const (
	// maxSkippedBytes is how far the end of a refused record is looked for.
	maxSkippedBytes = 1 << 30
	// refusalBytes is how much of a refused record is kept to show.
	refusalBytes = 1 << 10
	// sampleBytes is how much of a source its dialect is judged by, if that holds a record.
	sampleBytes = 64 << 10
)

// Splitter cuts one source into chunks of whole records.
type Splitter struct {
	in *input
	// packing is what the source's name implies.
	packing  packing
	unpacker *unpacker
	source   string
	options  *Options
	// chunkBytes is at most recordBytes, so a record that fits a chunk needs no measuring.
	chunkBytes, recordBytes int
	eager                   bool

	dialect Dialect
	// table is set for a table, and walker for a document. With neither, a record is a line.
	table  *tableSyntax
	walker walker
	// line is that of the next byte of in.
	line int64
	// afterCR says that the last byte taken was a CR, so that an LF now ends no further line.
	afterCR bool
	settled bool
	notes   []string
	// totalsLine is the last line read of a table, if that looks like a row of totals.
	totalsLine int64
	err        error
}

// NewSplitter returns a splitter of r, which it does not read before the first Next.
// source names r in chunks and messages.
func NewSplitter(r io.Reader, source string, name Name, o *Options, l Limits) *Splitter {
	recordBytes := cmp.Or(l.RecordBytes, MaxRecordBytes)
	return &Splitter{
		in: &input{r: r}, packing: packingByExtension(source), source: source, options: o, dialect: Dialect{Format: name}, line: 1,
		chunkBytes: min(cmp.Or(l.ChunkBytes, defaultChunkBytes), recordBytes), recordBytes: recordBytes,
	}
}

// Eager makes Next return as soon as it holds a whole record. Chunks then depend on how the bytes
// arrive, and a dialect is judged by what has arrived when it is needed.
func (s *Splitter) Eager() { s.eager = true }

// Notes returns what a user should know of how the source was read.
func (s *Splitter) Notes() []string { return s.notes }

// Close releases the decompressor. It does not close the source.
func (s *Splitter) Close() {
	if s.unpacker != nil {
		s.unpacker.Close()
		s.unpacker = nil
	}
	if s.err == nil {
		s.err = fmt.Errorf("%s: read after close", s.source)
	}
}

// Next returns the next chunk, or io.EOF. Its Data is built in buf, which is grown if need be, and
// belongs to the caller. An error is a *MismatchError or names its place, and is final.
func (s *Splitter) Next(buf []byte) (c Chunk, err error) {
	if !s.settled && s.err == nil {
		s.settled, s.err = true, s.settle()
	}
	if s.err != nil {
		return Chunk{}, s.err
	}
	buf = slices.Grow(buf[:0], s.chunkBytes)
	if s.walker != nil {
		c, s.err = s.nextOfDocument(buf)
	} else {
		c, s.err = s.nextOfLines(buf)
	}
	if s.table != nil {
		s.noteTotals(c)
	}
	return c, s.err
}

func (s *Splitter) settle() (err error) {
	if p := packingOf(s.in, s.packing); p != unpacked {
		if s.unpacker, err = newUnpacker(s.in, p); err != nil {
			return s.errorAt(s.line, err)
		}
		s.in = &input{r: s.unpacker}
	}
	if s.dialect.Format != Msgpack {
		if s.in, s.dialect.Encoding, err = asUTF8(s.in, s.options.Encoding); err != nil {
			return s.errorAt(s.line, err)
		}
	}
	switch s.dialect.Format {
	case CSV, TSV:
		return s.settleTable()
	case Text:
		return s.checkFixedFields(textFields(s.options.Pattern))
	case AccessLog:
		return s.checkFixedFields(accessLogFields())
	case JSON:
		return s.settleJSON()
	case XML, Msgpack:
		s.walker = newWalker(s.dialect.Format)
	case JSONL, Logfmt:
	default:
		return s.errorAt(s.line, fmt.Errorf("unknown format %q", s.dialect.Format))
	}
	return nil
}

// fill reads on into buf, which holds the source from the current line on.
func (s *Splitter) fill(buf []byte, size int) (_ []byte, ended bool, err error) {
	if s.afterCR && len(buf) == 0 {
		s.afterCR = false
		s.in.skip("\n")
	}
	if buf, ended, err = s.in.fill(buf, size, s.eager); err != nil {
		return buf, false, s.errorAt(s.lineAfter(buf), err)
	}
	return buf, ended, nil
}

// fillMore doubles buf, up to one byte more than a record may have.
func (s *Splitter) fillMore(buf []byte) (_ []byte, ended bool, _ error) {
	return s.fill(buf, min(max(2*len(buf), s.chunkBytes), s.recordBytes+1))
}

// sample shows judge ever more of the source, until it is content or has seen all that it may.
// It returns the last sample, which is still to be read.
func (s *Splitter) sample(judge func(sample string, ended bool) bool) (string, error) {
	var buf []byte
	for size := sampleBytes; ; {
		var ended bool
		var err error
		if buf, ended, err = s.fill(buf, size); err != nil {
			return "", err
		}
		if judge(record.Borrow(buf), ended) || ended || len(buf) == size && size > s.recordBytes {
			s.in.unread(buf)
			return record.Borrow(buf), nil
		}
		if len(buf) == size {
			size = min(2*size, s.recordBytes+1)
		}
	}
}

// take moves past buf[:n], and leaves the rest of buf to be read again.
func (s *Splitter) take(buf []byte, n int) {
	s.in.unread(buf[n:])
	if n > 0 && s.dialect.Format != Msgpack {
		s.line, s.afterCR = s.lineAfter(buf[:n]), buf[n-1] == '\r'
	}
}

func (s *Splitter) lineAfter(b []byte) int64 {
	if s.dialect.Format == Msgpack {
		return s.line
	}
	return s.line + countLineEnds(record.Borrow(b))
}

// chunk returns data as a chunk that starts on the current line.
func (s *Splitter) chunk(data []byte) Chunk {
	return Chunk{Source: s.source, Line: s.line, Dialect: s.dialect, Data: data}
}

// skipper finds the end of a record in pieces of it, without keeping them.
type skipper interface {
	// skip returns how much of piece belongs to the record, and whether that is its end.
	skip(piece string) (n int, done bool, err error)
	// cutOff says what is wrong, if anything, when the source ends before the record has.
	cutOff() error
}

// refuse drops the record that buf starts, and returns the chunk that stands for it.
func (s *Splitter) refuse(buf []byte, end skipper) (Chunk, error) {
	c := s.chunk(nil)
	c.Refusal = "the record is larger than the limit of " + describeBytes(s.recordBytes)
	start := string(buf[:min(len(buf), s.recordBytes, refusalBytes)])
	for skipped, ended := 0, false; ; {
		n, done, err := end.skip(record.Borrow(buf))
		skipped += n
		if err == nil && !done {
			if ended {
				done, err = true, end.cutOff()
			} else if skipped > maxSkippedBytes {
				err = errors.New(c.Refusal + ", and has not ended after " + describeBytes(maxSkippedBytes))
			}
		}
		if err != nil {
			return Chunk{}, s.errorAt(c.Line, err)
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
		if buf, ended, err = s.fill(buf, sampleBytes); err != nil {
			return Chunk{}, err
		}
	}
}

func (s *Splitter) errorAt(line int64, err error) error {
	return fmt.Errorf("%s:%d: %w", s.source, line, err)
}

func describeBytes(n int) string {
	switch {
	case n%(1<<30) == 0:
		return fmt.Sprintf("%d GiB", n>>30)
	case n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}
