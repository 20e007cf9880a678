package output

import (
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/transform"

	"github.com/riffle/riffle/internal/format"
)

// ForTerminal returns file itself, unless it is a terminal, for which it returns Harmless(file).
func ForTerminal(file *os.File) io.Writer {
	if term.IsTerminal(int(file.Fd())) {
		return Harmless(file)
	}
	return file
}

// Harmless returns a writer of whole lines to w that spells out what Printable does, but for tabs
// and line feeds. It uses JSON's escapes, so JSON keeps its value. An invalid byte is \xNN.
func Harmless(w io.Writer) io.Writer { return transform.NewWriter(w, controlEscaper{}) }

type controlEscaper struct{ transform.NopResetter }

func (controlEscaper) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		if !atEOF && !utf8.FullRune(src[read:]) {
			return written, read, transform.ErrShortSrc
		}
		r, size := utf8.DecodeRune(src[read:])
		spelling := src[read : read+size]
		switch {
		case r == '\t' || r == '\n':
		case r == '\r':
			spelling = []byte(`\r`)
		case r == utf8.RuneError && size == 1:
			spelling = fmt.Appendf(nil, `\x%02x`, src[read])
		case format.IsControl(r):
			spelling = fmt.Appendf(nil, `\u%04x`, r)
		}
		if len(spelling) > len(dst)-written {
			return written, read, transform.ErrShortDst
		}
		written += copy(dst[written:], spelling)
		read += size
	}
	return written, read, nil
}
