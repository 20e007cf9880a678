package format

import "io"

// CanReopen tells the splitter how to read its source again from the start, which it does only to
// check a row of totals.
func (s *Splitter) CanReopen(open func() (io.ReadCloser, error)) {
	s.source.reread = func(read func(*Source) error) error {
		file, err := open()
		if err != nil {
			return s.source.ErrorAt(s.source.Line, err)
		}
		defer func() { _ = file.Close() }() // it was only read
		again := &Splitter{format: s.format, compression: s.compression, source: Source{
			Name: s.source.Name, Options: s.source.Options, Line: 1, RecordBytes: s.source.RecordBytes,
			in: &pushbackReader{r: file}, chunkBytes: min(defaultChunkBytes, s.source.RecordBytes),
		}}
		defer again.Close()
		if err := again.unpack(); err != nil {
			return err
		}
		return read(&again.source)
	}
}

// CanReread reports whether Reread may be called.
func (s *Source) CanReread() bool { return s.reread != nil }

// Reread calls read with the source from its start, and leaves s where it is.
func (s *Source) Reread(read func(*Source) error) error { return s.reread(read) }
