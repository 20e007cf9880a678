package output

import (
	"bufio"
	"bytes"
	"io"

	"github.com/riffle/riffle/internal/scratch"
)

// maxSpoolMemoryBytes is what a spool holds before it turns to a file.
const maxSpoolMemoryBytes = 1 << 20

// A spool is a format.Spool. A small one never touches the disk.
type spool struct {
	file      *scratch.File
	fileBytes int64
	// tail follows what is in the file.
	tail []byte
}

func (s *spool) Add(p []byte) (err error) {
	s.tail = append(s.tail, p...)
	if len(s.tail) < maxSpoolMemoryBytes {
		return nil
	}
	if s.file == nil {
		if s.file, err = scratch.Create(); err != nil {
			return err
		}
	}
	if _, err := s.file.Write(s.tail); err != nil {
		return scratch.Explain(err)
	}
	s.fileBytes += int64(len(s.tail))
	s.tail = s.tail[:0]
	return nil
}

func (s *spool) Reader() *bufio.Reader {
	if s.file == nil {
		return bufio.NewReader(bytes.NewReader(s.tail))
	}
	all := io.MultiReader(io.NewSectionReader(s.file, 0, s.fileBytes), bytes.NewReader(s.tail))
	return bufio.NewReaderSize(all, bufferBytes)
}

// Reset empties the spool and frees its file.
func (s *spool) Reset() {
	if s.file != nil {
		s.file.Close()
	}
	*s = spool{tail: s.tail[:0]}
}
