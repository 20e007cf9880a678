package record

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// checkNumber holds each path that works on words to the plain one beside it.
func checkNumber(t *testing.T, coefficient int64, exp int16, after string) {
	t.Helper()
	n := magnitude(coefficient)
	if got := appendUint([]byte("x"), n); string(got) != "x"+strconv.FormatUint(n, 10) {
		t.Fatalf("%d prints as %s", n, got)
	}
	if coefficient == 0 {
		return
	}
	v := Value{header: header{kind: Number, exp: exp % MaxNumberDigits}, num: coefficient}
	encoded := append(appendMagnitude(nil, v), spelledShortest)
	if got := Append(nil, v); !bytes.Equal(got, encoded) {
		t.Fatalf("%v is encoded as %x, want %x", v, got, encoded)
	}
	src := string(encoded) + after
	want, _ := decodeNumber(src[0], src[1:])
	if got, rest := Decode(src); got != want || rest != after {
		t.Fatalf("%x is decoded as %#v and %q, want %#v", src, got, rest, want)
	}
	if got, rest, ok := AppendEncodedNumber([]byte("x"), src); ok && (string(got) != "x"+v.String() || rest != after) {
		t.Fatalf("%v is printed as %s, before %q", v, got, rest)
	}
	if f, exact := v.ExactFloat(); exact {
		if back, _ := Float(f); CompareNumbers(back, v) != 0 {
			t.Fatalf("%v comes back from its float as %v", v, back)
		}
	}
}

func checkText(t *testing.T, text, after string) {
	t.Helper()
	encoded := appendEscaped([]byte{tagText}, text)
	if got := AppendName(nil, text); !bytes.Equal(got, encoded) {
		t.Fatalf("%q is encoded as %x, want %x", text, got, encoded)
	}
	plain := !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == ';' })
	got, rest, ok := AppendEncodedText([]byte("x"), string(encoded)+after, ';')
	if ok && (!plain || string(got) != "x"+text || rest != after) || !ok && (string(got) != "x" || plain && len(after) >= 8) {
		t.Fatalf("%q before %q gives %q, %q and %t", text, after, got, rest, ok)
	}
}

func TestWordsGiveWhatBytesDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		after := "\x02\x03\xff\x00more bytes"[:random.IntN(12)]
		n := random.Int64N(powersOfTen[random.IntN(len(powersOfTen))]) / powersOfTen[random.IntN(4)] * powersOfTen[random.IntN(2)]
		if random.IntN(4) == 0 {
			n = powersOfTen[random.IntN(len(powersOfTen))] - random.Int64N(2)
		}
		checkNumber(t, n*int64(1-random.IntN(3)), int16(random.IntN(20)-14)*int16(1+random.IntN(2)*random.IntN(20)), after)
		text := bytes.Repeat([]byte("a"), random.IntN(30))
		if len(text) > 0 {
			text[random.IntN(len(text))] = "bb\x00\x01\x02\"; \xc3#"[random.IntN(10)]
		}
		checkText(t, string(text), after)
	}
}

func FuzzWords(f *testing.F) {
	f.Add(int64(1234500), int16(-3), "some text", "\x02")
	f.Fuzz(func(t *testing.T, coefficient int64, exp int16, text, after string) {
		checkNumber(t, coefficient, exp, after)
		checkText(t, text, after)
	})
}
