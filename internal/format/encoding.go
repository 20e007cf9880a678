package format

import (
	"bufio"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/simd"
)

// CheckEncoding reports whether name is a text encoding that can be read.
func CheckEncoding(name string) error {
	_, err := encodingNamed(name)
	return err
}

func encodingNamed(name string) (encoding.Encoding, error) {
	if name == "" {
		return unicode.UTF8, nil
	}
	if e, err := htmlindex.Get(name); err == nil && e != encoding.Replacement {
		return e, nil
	}
	usual := []string{"utf-8", "utf-16le", "utf-16be", "windows-1252", "windows-1251", "latin1", "iso-8859-15",
		"macintosh", "shift_jis", "euc-kr", "gb18030", "big5"}
	return nil, fmt.Errorf("unknown encoding %q%s (usual ones are %s)", name, hint.DidYouMean(name, usual), strings.Join(usual, ", "))
}

// asUTF8 returns the text of in, and the encoding that it is turned From: "" for none.
// A byte-order mark overrides name. UTF-8 passes untouched, for decoders to check in parallel.
func asUTF8(in *pushbackReader, name string) (*pushbackReader, string, error) {
	switch {
	case in.skip("\xef\xbb\xbf"):
		name = "utf-8"
	case in.skip("\xff\xfe"):
		name = "utf-16le"
	case in.skip("\xfe\xff"):
		name = "utf-16be"
	}
	e, err := encodingNamed(name)
	if err != nil || e == unicode.UTF8 {
		return in, "", err
	}
	return &pushbackReader{r: e.NewDecoder().Reader(bufio.NewReaderSize(in, readAheadBytes))}, name, nil
}

// errNUL is for text that holds a NUL, as UTF-16 does where it passes for UTF-8.
var errNUL = fmt.Errorf("it holds a NUL, so it is no text; if it is UTF-16 with no byte-order mark, set input.encoding to %q or %q", "utf-16le", "utf-16be")

// IsValidText reports whether s was valid in the encoding that it came from, and holds no NUL.
// A transcoder leaves U+FFFD in place of bad bytes, and tells of them in no other way.
func IsValidText(s, from string) bool {
	return simd.IsText(s) && (from == "" || !strings.Contains(s, "\uFFFD"))
}

// whyNoText says why IsValidText refuses s.
func whyNoText(s, from string) error {
	if strings.IndexByte(s, 0) >= 0 {
		return errNUL
	}
	return InvalidTextError(from)
}

// InvalidTextError is the error for bytes that are not valid in the encoding that they came from.
func InvalidTextError(from string) error {
	if from == "" {
		return fmt.Errorf("the text is not valid UTF-8; name its encoding with input.encoding, such as %q", "windows-1252")
	}
	return fmt.Errorf("the text is not valid %s; check input.encoding", from)
}
