package record

import "strings"

// A number that was read keeps its spelling, to print as it came. In a cell the spelling is part of
// what the number is, since 1.1 and 1.10 may be versions. In a format that has numbers of its own it is not.

// Typed returns a number as a format with numbers of its own has it: it prints as spelled, and is a key by its value.
func (v Value) Typed() Value {
	if v.flags&respelled != 0 {
		v.flags |= typed
	}
	return v
}

// Untyped is the inverse of Typed.
func (v Value) Untyped() Value {
	v.flags &^= typed
	return v
}

// AsKey returns a typed number in its shortest spelling, and any other value as it is.
func (v Value) AsKey() Value {
	if v.flags&typed != 0 {
		return v.Shortest()
	}
	return v
}

// AppendKey writes v as a group or a distinct value: with each number in it as AsKey gives it.
func AppendKey(dst []byte, v Value) []byte {
	switch {
	case v.kind == Text:
		return AppendName(dst, v.str)
	case v.kind == Number && v.flags&typed == 0:
		return appendNumber(dst, v)
	}
	return AppendRespelled(dst, v, Value.AsKey)
}

// AppendRespelled writes v with what respell gives for each number in it that is not in its shortest spelling.
func AppendRespelled(dst []byte, v Value, respell func(Value) Value) []byte {
	switch v.kind {
	case List:
		return append(Respell(append(dst, BeginList), v.str, respell), End)
	case Object:
		return append(Respell(append(dst, BeginObject), v.str, respell), End)
	case Number:
		if v.flags&respelled != 0 {
			v = respell(v)
		}
	}
	return Append(dst, v)
}

// Respell is AppendRespelled for values that are encoded already.
func Respell(dst []byte, encoded string, respell func(Value) Value) []byte {
	if !mayHaveSpellings(encoded) {
		return append(dst, encoded...)
	}
	for encoded != "" {
		n := findNumber(encoded)
		if n.respelled() {
			v, _ := Decode(encoded[n.start:])
			dst = Append(append(dst, encoded[:n.start]...), respell(v))
		} else {
			dst = append(dst, encoded[:n.end]...)
		}
		encoded = encoded[n.end:]
	}
	return dst
}

// HasSpellings reports whether encoded values hold a number that is not in its shortest spelling.
func HasSpellings(encoded string) bool {
	if !mayHaveSpellings(encoded) {
		return false
	}
	for encoded != "" {
		n := findNumber(encoded)
		if n.respelled() {
			return true
		}
		encoded = encoded[n.end:]
	}
	return false
}

// mayHaveSpellings reads no byte past the end of a short key, as IndexByte would: that may have to come from memory.
func mayHaveSpellings(encoded string) bool {
	const shortBytes = 32
	if len(encoded) > shortBytes {
		return strings.IndexByte(encoded, spelledAbove) >= 0 || strings.IndexByte(encoded, spelledBelow) >= 0
	}
	// The two marks differ in one bit.
	marks := func(w uint64) uint64 {
		w = (w | lowBits*uint64(spelledAbove^spelledBelow)) ^ lowBits*uint64(spelledAbove)
		return (w - lowBits) &^ w & highBits
	}
	found := marks(firstWord(encoded))
	for end := len(encoded); end > 8; end -= 8 {
		found |= marks(wordAt(encoded, end-8))
	}
	return found != 0
}

// numberSpan is where a number lies among encoded values. If there is none, it is empty and at their end.
type numberSpan struct{ start, spelling, end int }

func (n numberSpan) respelled() bool { return n.end-n.spelling > 1 }

// findNumber returns the first number, at any depth.
func findNumber(encoded string) numberSpan {
	for rest := encoded; rest != ""; {
		tag, start := rest[0], len(encoded)-len(rest)
		rest = rest[1:]
		switch tag {
		case tagText:
			_, rest = cutAtEnd(rest)
		case tagTime:
			rest = rest[min(len(rest), InstantBytes+2):]
		case tagNegative, tagZero, tagPositive:
			_, _, rest = cutMagnitude(tag, rest)
			_, after := cutSpelling(rest)
			return numberSpan{start, len(encoded) - len(rest), len(encoded) - len(after)}
		}
	}
	return numberSpan{len(encoded), len(encoded), len(encoded)}
}

// ThroughFirstNumber returns the length of encoded values up to the spelling of their first number, or 0 if they hold none.
// Values that differ only in spellings have those bytes in common.
func ThroughFirstNumber(encoded string) int {
	if n := findNumber(encoded); n.start < n.end {
		return n.spelling
	}
	return 0
}

// endOfSpellings closes the spellings that DeferSpellings has moved.
const endOfSpellings = 0xFF

// DeferSpellings moves the spellings of the numbers in buf[from:] behind all of its values, so that they
// break only a tie that nothing else does. It adds one byte if all are the shortest.
func DeferSpellings(buf []byte, from int) []byte {
	if !mayHaveSpellings(Borrow(buf[from:])) {
		return append(buf, spelledShortest)
	}
	var room [64]byte
	spellings, side, to := room[:0], spelledShortest, from
	for from < len(buf) {
		n := findNumber(Borrow(buf[from:]))
		if n.respelled() && side == spelledShortest {
			side = buf[from+n.spelling]
		}
		spellings = append(spellings, buf[from+n.spelling:from+n.end]...)
		to += copy(buf[to:], buf[from:from+n.spelling])
		if n.start < n.end {
			buf[to] = spelledShortest
			to++
		}
		from += n.end
	}
	if side == spelledShortest {
		return append(buf, spelledShortest)
	}
	return append(append(append(buf[:to], side), spellings...), endOfSpellings)
}

// AllShortest reports whether src ends in a number in its shortest spelling, or in what DeferSpellings writes for such.
func AllShortest(src string) bool { return src[len(src)-1] == spelledShortest }

// RestoreSpellings is the inverse of DeferSpellings, whose spellings start deferred. It returns the values
// as they were, in *scratch if they must change, and what follows the spellings.
func RestoreSpellings(values, deferred string, scratch *[]byte) (restored, rest string) {
	if deferred == "" || deferred[0] == spelledShortest {
		return values, deferred[min(len(deferred), 1):]
	}
	*scratch, rest = (*scratch)[:0], deferred[1:]
	for values != "" {
		n := findNumber(values)
		*scratch, values = append(*scratch, values[:n.spelling]...), values[n.end:]
		if n.start < n.end {
			_, after := cutSpelling(rest)
			*scratch, rest = append(*scratch, rest[:len(rest)-len(after)]...), after
		}
	}
	return Borrow(*scratch), rest[min(len(rest), 1):]
}
