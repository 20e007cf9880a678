package record

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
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
	digits, point := v.digits(nil)
	if got, want := v.appendShortest([]byte("x")), appendDigits([]byte("x"), coefficient < 0, digits, point); !bytes.Equal(got, want) {
		t.Fatalf("%de%d prints as %s, want %s", coefficient, v.exp, got, want)
	}
	encoded := append(appendMagnitude(nil, v), spelledShortest)
	if got := Append(nil, v); !bytes.Equal(got, encoded) {
		t.Fatalf("%v is encoded as %x, want %x", v, got, encoded)
	}
	src := string(encoded) + after
	want, _ := decodeNumber(src[0], src[1:])
	if got, rest := Decode(src); got != want || rest != after {
		t.Fatalf("%x is decoded as %#v and %q, want %#v", src, got, rest, want)
	}
	if got, rest := appendEncodedJSON([]byte("x"), src); string(got) != "x"+v.String() || rest != after {
		t.Fatalf("%v is printed as %s, before %q", v, got, rest)
	}
	if f, exact := v.ExactFloat(); exact {
		if back, _ := Float(f); CompareNumbers(back, v) != 0 {
			t.Fatalf("%v comes back from its float as %v", v, back)
		}
	}
}

func checkText(t *testing.T, text string) {
	t.Helper()
	encoded := appendEscaped([]byte{tagText}, text)
	if got := AppendName(nil, text); !bytes.Equal(got, encoded) {
		t.Fatalf("%q is encoded as %x, want %x", text, got, encoded)
	}
	if got := mayHaveSpellings(text); got != strings.ContainsAny(text, string([]byte{spelledBelow, spelledAbove})) {
		t.Fatalf("mayHaveSpellings(%q) is %v", text, got)
	}
}

// checkCells writes a row of so many fields, and expects it to stop only at a value that is not plain, or where its buffer ends.
func checkCells(t *testing.T, text string, n int64, count int) {
	t.Helper()
	values := []Value{TextOf("plain"), Int(20260), TextOf(""), Decimal(125, -2), TextOf(text), Decimal(n, -len(text)%4)}
	var fields []byte
	var names []CellName
	for i := range count {
		name := strings.Repeat("n", (i+count)%15)
		fields, names = AppendField(fields, name, values[i%len(values)]), append(names, NewCellName(name))
	}
	got, rest, written := AppendPlainCells([]byte("x"), string(fields), names, ';', &[256]bool{'#': true})
	want, wantRest := []byte("x"), string(fields)
	for i := range written {
		want, wantRest = append(AppendText(want, values[i%len(values)]), ';'), Skip(Skip(wantRest))
	}
	plain := !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == ';' }) && !strings.HasPrefix(text, "#")
	if !bytes.Equal(got, want) || rest != wantRest || written < min(count, 4) || written > 4 && !plain || written == 4 && count > 4 && plain && len(text) < 100 {
		t.Fatalf("%q gives %d cells, %q, before %q", fields, written, got, rest)
	}
}

func TestWordsGiveWhatBytesDo(t *testing.T) {
	for n := range int64(2 * len(smallNumbers)) {
		if got, want := Append(nil, Int(n)), appendAnyNumber(nil, Int(n)); !bytes.Equal(got, want) {
			t.Fatalf("%d is encoded as %x, want %x", n, got, want)
		}
		checkNumber(t, n, 0, "")
	}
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
			text[random.IntN(len(text))] = "bb\x00\x01\x02\x03\"; \xc3#"[random.IntN(11)]
		}
		checkText(t, string(text))
		checkCells(t, string(text), n, random.IntN(20))
	}
}

func TestAFloatIsItsShortestSpelling(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		f := rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).Draw(t, "float")
		got, err := Float(f)
		if want := mustNumber(strconv.FormatFloat(f, 'e', -1, 64)); err != nil || CompareNumbers(got, want) != 0 {
			t.Fatalf("%v gives %v and %v", f, got, err)
		}
	})
}

func FuzzWords(f *testing.F) {
	f.Add(int64(1234500), int16(-3), "some text", "\x02")
	f.Fuzz(func(t *testing.T, coefficient int64, exp int16, text, after string) {
		checkNumber(t, coefficient, exp, after)
		checkText(t, text)
		checkCells(t, text, coefficient, len(after))
	})
}
