package format

import "strings"

// ByteAt returns s[i], or 0 past the end of s.
func ByteAt(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// textStops returns a set whose first byte is w's first quote, backslash or control character.
func textStops(w uint64) uint64 {
	return ((w ^ lowBits*'"' - lowBits) | (w ^ lowBits*'\\' - lowBits) | (w - lowBits*' ')) &^ w & highBits
}

// PlainTextEnd returns the index of the first quote, backslash or control character from i on, or len(s).
func PlainTextEnd(s string, i int) int {
	for ; i+WordBytes <= len(s); i += WordBytes {
		if stops := textStops(WordAt(s, i)); stops != 0 {
			return i + FirstOf(stops)
		}
	}
	return i + FirstOf(textStops(PaddedWordAt(s, i)))
}

// ClosingQuote returns the index of the first quote from i on that no backslash escapes, or len(s).
func ClosingQuote(s string, i int) (end int, escaped bool) {
	for ; i < len(s); i++ {
		if i = PlainTextEnd(s, i); ByteAt(s, i) == '"' {
			return i, escaped
		}
		if ByteAt(s, i) == '\\' {
			escaped = true
			i++
		}
	}
	return len(s), escaped
}

// DigitsEnd returns the index of the first byte from i on that is no digit, or len(s).
func DigitsEnd(s string, i int) int {
	for ; i+WordBytes <= len(s); i += WordBytes {
		if stops := nonDigits(WordAt(s, i)); stops != 0 {
			return i + FirstOf(stops)
		}
	}
	return i + FirstOf(nonDigits(PaddedWordAt(s, i)))
}

// CutLast is strings.Cut at the last c.
func CutLast(s string, c byte) (before, after string, found bool) {
	if i := strings.LastIndexByte(s, c); i >= 0 {
		return s[:i], s[i+1:], true
	}
	return s, "", false
}
