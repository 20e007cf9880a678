package format

import (
	"io"

	"github.com/riffle/riffle/internal/record"
)

// PausingReader reads a source that is still being written.
type PausingReader interface {
	io.Reader
	// Paused waits for more to read, and reports whether none came in time.
	Paused() bool
}

// WatchPauses lets a pause end a record of several lines, whose end only the next one shows otherwise.
// watch is given the source's text. The splitter must be eager.
func (s *Splitter) WatchPauses(watch func(io.Reader) PausingReader) { s.source.watch = watch }

// Multiline returns the Cutter of a source whose records each start with a line that Options.FirstLine
// matches. A record's size counts all lines up to the next such line.
func (s *Source) Multiline() Cutter {
	m := &multilineCutter{Source: s}
	if s.watch != nil {
		m.live = s.watch(s.in)
		s.in = &pushbackReader{r: m.live}
	}
	return m.cut
}

type multilineCutter struct {
	*Source
	// live is nil unless pauses are watched.
	live PausingReader
}

// cut matches only the lines at the chunk's end, if a record starts there.
func (m *multilineCutter) cut(buf []byte) (Chunk, error) {
	buf, ended, err := m.fill(buf, m.chunkBytes)
	switch {
	case err != nil:
		return Chunk{}, err
	case ended && len(buf) == 0:
		return Chunk{}, io.EOF
	case ended:
		return m.takeChunk(buf, len(buf)), nil
	}
	if n := m.lastStart(record.Borrow(buf)); n > 0 {
		return m.takeChunk(buf, n), nil
	}
	return m.cutOne(buf)
}

// lastStart returns the index of the last whole line that starts a record, or 0.
func (m *multilineCutter) lastStart(text string) int {
	for next := WholeLines(text); next > 0; {
		end := next - 1
		if isInsideCRLF(text, end) {
			end--
		}
		next = WholeLines(text[:end])
		if next > 0 && m.Options.StartsRecord(text[next:end]) {
			return next
		}
	}
	return 0
}

// cutOne reads on to the end of the record that buf starts with.
func (m *multilineCutter) cutOne(buf []byte) (_ Chunk, err error) {
	ended := false
	// The lines before at belong to the record, and the next has no end before end.
	for at, end := 0, 0; ; {
		text := record.Borrow(buf)
		if isInsideCRLF(text, at) {
			at++
		}
		end = LineEndFrom(text, max(at, end))
		line := text[at:min(end, at+m.RecordBytes)]
		switch open := end == len(text) && !ended && end-at <= m.RecordBytes; {
		case open && (at == 0 || !m.pausesBefore(line)):
			size := min(max(2*len(buf), m.chunkBytes), at+m.RecordBytes+1)
			if buf, ended, err = m.fill(buf, size); err != nil {
				return Chunk{}, err
			}
		case open || at == len(text) || at > 0 && m.Options.StartsRecord(line):
			return m.takeChunk(buf, at), nil
		case end > m.RecordBytes:
			return m.refuse(buf, &multilineSkipper{source: m.Source, inLine: true})
		default:
			at = min(end+1, len(text))
		}
	}
}

// pausesBefore reports whether the source pauses between records, given what has come of its next line.
func (m *multilineCutter) pausesBefore(line string) bool {
	return m.live != nil && m.in.at == len(m.in.ahead) && m.live.Paused() && (line == "" || m.Options.StartsRecord(line))
}

func isInsideCRLF(text string, i int) bool {
	return ByteAt(text, i) == '\n' && ByteAt(text, i-1) == '\r'
}

// multilineSkipper finds the next first line. It leaves a line unread until it can judge it.
type multilineSkipper struct {
	source *Source
	// inLine is set in a line that belongs to the record.
	inLine bool
}

func (k *multilineSkipper) Skip(piece string) (int, bool, error) {
	for at := 0; ; {
		if isInsideCRLF(piece, at) {
			at++
		}
		end := LineEndFrom(piece, at)
		if !k.inLine {
			if end == len(piece) && end-at <= k.source.RecordBytes {
				return at, false, nil
			}
			if k.source.Options.StartsRecord(piece[at:min(end, at+k.source.RecordBytes)]) {
				return at, true, nil
			}
		}
		k.inLine = end == len(piece)
		if k.inLine {
			return end, false, nil
		}
		at = end + 1
	}
}

// CutOff leaves a last line that has no end to be read by itself.
func (*multilineSkipper) CutOff() error { return nil }
