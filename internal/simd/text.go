package simd

import (
	"strings"
	"unicode/utf8"
)

// CountLineEnds counts each LF, and each CR that no LF follows.
func CountLineEnds(s string) int {
	if !hasAVX2 || len(s) <= BlockBytes {
		return countLineEndsPortable(s)
	}
	// The byte after the blocks is read too.
	blocks := (len(s) - 1) &^ (BlockBytes - 1)
	return countLineEndsAVX2(s[:blocks+1]) + countLineEndsPortable(s[blocks:])
}

func countLineEndsPortable(s string) int {
	n := strings.Count(s, "\n")
	for i := strings.IndexByte(s, '\r'); i >= 0; i = strings.IndexByte(s, '\r') {
		if s = s[i+1:]; s == "" || s[0] != '\n' {
			n++
		}
	}
	return n
}

// IsText reports whether s is valid UTF-8 with no NUL.
func IsText(s string) bool {
	if !hasAVX2 || len(s) < 2*BlockBytes {
		return isTextPortable(s)
	}
	// The vectors judge each byte by the three before it, which leaves the first and the last characters.
	head, tail := utf8.UTFMax-1, len(s)-1
	for head < 2*utf8.UTFMax && !utf8.RuneStart(s[head]) {
		head++
	}
	for tail > len(s)-utf8.UTFMax && !utf8.RuneStart(s[tail]) {
		tail--
	}
	return isTextPortable(s[:head]) && isTextPortable(s[tail:]) && isTextAVX2(s)
}

func isTextPortable(s string) bool { return strings.IndexByte(s, 0) < 0 && utf8.ValidString(s) }
