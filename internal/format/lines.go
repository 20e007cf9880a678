package format

import (
	"strings"

	"github.com/riffle/riffle/internal/simd"
)

// IsLineEnd reports whether c ends a line. LF, CRLF and a lone CR do, in every format and in any mixture.
func IsLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// IsSpace reports whether c is a space, a tab or a line end.
func IsSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\t' || IsLineEnd(c)) }

// SkipSpace returns the index of the first byte from i on that is no space, or len(s).
func SkipSpace(s string, i int) int {
	for i < len(s) && IsSpace(s[i]) {
		i++
	}
	return i
}

// IsBlank reports whether s is all spaces.
func IsBlank(s string) bool { return SkipSpace(s, 0) == len(s) }

// IsComment reports whether a line starts with comment, if there is one.
func IsComment(line, comment string) bool { return comment != "" && strings.HasPrefix(line, comment) }

// IndexFrom returns the index of the first c from i on, or len(s).
func IndexFrom(s string, i int, c byte) int {
	if n := strings.IndexByte(s[i:], c); n >= 0 {
		return i + n
	}
	return len(s)
}

// LineEndFrom returns the index of the first line end from i on, or len(s).
// It searches in blocks, or a source with no LF would be searched to its end for each line.
func LineEndFrom(s string, i int) int {
	const blockBytes = 512
	for i < len(s) {
		block := s[:min(i+blockBytes, len(s))]
		if i = IndexFrom(block[:IndexFrom(block, i, '\n')], i, '\r'); i < len(block) {
			break
		}
	}
	return i
}

// AfterLineEnd returns the index after the line end at i, or len(s).
func AfterLineEnd(s string, i int) int {
	if i+1 < len(s) && s[i] == '\r' && s[i+1] == '\n' {
		i++
	}
	return min(i+1, len(s))
}

// WholeLines returns the length of s up to and with its last line end.
func WholeLines(s string) int {
	n := len(s)
	for n > 0 && !IsLineEnd(s[n-1]) {
		n--
	}
	return n
}

// CountLineEnds counts a CRLF once.
func CountLineEnds(s string) int64 { return int64(simd.CountLineEnds(s)) }
