package record

import (
	"bytes"
	"strings"
	"testing"
)

// writePlainNumber fails unless the writer declines s, or agrees with Append.
func writePlainNumber(t *testing.T, s string, notation Notation) (ok bool) {
	t.Helper()
	w, name := PlainWriter{Notation: notation, encoded: make([]byte, 0, roomBytes)}, PrefixOf(AppendName(nil, "n"))
	w.Reset([]byte(s + strings.Repeat("1", halfBytes)))
	ok = w.Number(&name, 0, len(s))
	v, isNumber := ParseNumber(s, '.')
	if notation == TypedDecimals {
		v = v.Typed()
	}
	var want []byte
	if ok {
		want = AppendField(nil, "n", v)
	}
	if ok && !isNumber || !bytes.Equal(w.encoded, want) {
		t.Fatalf("%q is written as % x, want % x", s, w.encoded, want)
	}
	return ok
}

func TestPlainNumbersAreWrittenAsAppendDoes(t *testing.T) {
	var extend func(s string)
	extend = func(s string) {
		writePlainNumber(t, s, Notation(len(s)%3))
		writePlainNumber(t, "-"+s, Notation((len(s)+1)%3))
		for _, c := range "09." {
			if len(s) < 10 && strings.Count(s, ".") < 2 {
				extend(s + string(c))
			}
		}
	}
	extend("")
	for _, s := range []string{"0", "7", "-12345678", "1234567.8", "0.000001", "-0.50", "10.00"} {
		if !writePlainNumber(t, s, Decimals) {
			t.Errorf("%s is declined", s)
		}
	}
}

func FuzzPlainNumber(f *testing.F) {
	f.Add("-12.50", uint8(TypedDecimals))
	f.Fuzz(func(t *testing.T, s string, notation uint8) { writePlainNumber(t, s, Notation(notation%3)) })
}
