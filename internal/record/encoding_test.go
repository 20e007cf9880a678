package record

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEncodingsSortAsValuesDo(t *testing.T) {
	for name, all := range map[string]*rapid.Generator[Value]{"numbers": numbers(), "values": values(2)} {
		t.Run(name, func(t *testing.T) {
			checkProperty(t, func(t *rapid.T) {
				a, b := all.Draw(t, "a"), all.Draw(t, "b")
				if rapid.IntRange(0, 5).Draw(t, "respell") == 5 {
					b = rapid.SampledFrom([]Value{a.Shortest(), a.Typed(), a.Untyped()}).Draw(t, "twin")
				}
				checkOrder(t, a, b)
			})
		})
	}
}

// typedness is 1 for a number that is a key by another spelling than its own.
func typedness(v Value) int {
	return map[bool]int{true: 1}[printed(v) != printed(v.AsKey())]
}

func checkOrder(t *rapid.T, a, b Value) {
	order := Compare(a, b)
	if a.Kind() == Number && b.Kind() == Number {
		if want := cmp.Or(exactly(a).Cmp(exactly(b)), cmp.Compare(printed(a), printed(b)), cmp.Compare(typedness(a), typedness(b))); order != want {
			t.Fatalf("Compare gives %d; want %d", order, want)
		}
	}
	if order == 0 && a.String() != b.String() {
		t.Fatal("values that print differently tie")
	}
	// What follows a key settles ties only, so no key may be a prefix of another.
	byBytes := func(x, y []byte, want int) bool {
		return bytes.Compare(append(x, 0xFF), append(y, 0)) == cmp.Or(want, 1) &&
			bytes.Compare(append(x, 0), append(y, 0xFF)) == cmp.Or(want, -1)
	}
	if !byBytes(Append(nil, a), Append(nil, b), order) {
		t.Fatalf("Compare gives %d, and the encodings do not", order)
	}
	ascending, descending := order, -order
	if a.IsNull() || b.IsNull() {
		ascending = -order
	} else if (a.Kind() == Text) != (b.Kind() == Text) {
		descending = map[bool]int{true: 1, false: -1}[a.Kind() == Text]
	}
	if !byBytes(AppendOrdered(nil, a, false), AppendOrdered(nil, b, false), ascending) ||
		!byBytes(AppendOrdered(nil, a, true), AppendOrdered(nil, b, true), descending) {
		t.Fatalf("Compare gives %d, and the ordered keys do not", order)
	}
}

func depthOf(v Value) int {
	if v.Kind() < List {
		return 0
	}
	deepest := 0
	for element := range v.Elements() {
		deepest = max(deepest, depthOf(element))
	}
	for _, field := range v.Fields() {
		deepest = max(deepest, depthOf(field))
	}
	return deepest + 1
}

func TestDecodeUndoesAppend(t *testing.T) {
	all := rapid.OneOf(numbers(), values(3))
	checkProperty(t, func(t *rapid.T) {
		v := all.Draw(t, "v")
		encoded := string(Append(nil, v))
		got, rest := Decode(encoded + "rest")
		if rest != "rest" || Skip(encoded+"rest") != "rest" {
			t.Fatalf("Decode left %q, and Skip %q", rest, Skip(encoded+"rest"))
		}
		if got.String() != v.String() || Compare(got, v) != 0 || string(Append(nil, got)) != encoded {
			t.Fatalf("decoded as %v", got)
		}
		if !json.Valid([]byte(v.String())) {
			t.Fatal("does not print as JSON")
		}
		if v.Depth() != depthOf(v) {
			t.Fatalf("Depth gives %d; want %d", v.Depth(), depthOf(v))
		}
	})
}

// Stored state holds these bytes, so a change to them needs a new version of each stored format.
func TestEncodingIsStable(t *testing.T) {
	v := listOfValues(NullValue(), BoolOf(true), Int(0), Int(123), mustNumber("-1.50"), TimeOf(1), TextOf("a\x00"),
		ObjectOf(string(AppendField(nil, "k", BoolOf(false)))))
	const want = "0a" + "02" + "04" + "0602" + "0783193c02" + "057ee1032d312e353000" + "0880000000000000018000" + "0961010100" + "0b096b000300" + "00"
	if got := hex.EncodeToString(Append(nil, v)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestFieldTellsNullFromMissing(t *testing.T) {
	inner := ObjectOf(string(AppendField(AppendField(nil, "none", NullValue()), "n", Int(7))))
	v := ObjectOf(string(AppendField(AppendField(nil, "n", TextOf("in")), "in", inner)))
	if got := v.At([]string{"in", "n"}); got.String() != "7" {
		t.Errorf("in.n is %v", got)
	}
	if got := v.At([]string{"in", "none"}); !got.IsNull() || got.Missing() {
		t.Errorf("in.none is %v, missing %v", got, got.Missing())
	}
	if got := v.At([]string{"n", "deeper"}); !got.Missing() {
		t.Errorf("n.deeper is %v", got)
	}
}

func FuzzDecode(f *testing.F) {
	all := values(2)
	for seed := range 20 {
		f.Add(string(Append(nil, all.Example(seed))))
	}
	f.Add("\x07\x81" + string(bytes.Repeat([]byte{1}, 12)) + "\x00\x02")
	f.Add("\x07")
	f.Fuzz(func(t *testing.T, src string) {
		v, rest := Decode(src)
		if src != "" && len(rest) >= len(src) || rest != Skip(src) {
			t.Fatalf("Decode left %q, and Skip %q", rest, Skip(src))
		}
		if Compare(v, v.Clone()) != 0 || v.String() == "" || len(Append(nil, v)) == 0 || v.Depth() > len(src) {
			t.Fatalf("%v is not usable", v)
		}
		if v.Kind() == Number && v.Rat().Sign() != v.Sign() {
			t.Fatalf("%v has the sign %d", v, v.Sign())
		}
	})
}

func TestTextIsCutAlikeAtEveryLength(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		s := strings.Repeat("x", rapid.IntRange(0, 40).Draw(t, "plain")) + string(rapid.SliceOf(rapid.SampledFrom([]byte("\x00\x01\x02a\x80\x81"))).Draw(t, "bytes"))
		escaped, wantRest := cutAtEnd(s)
		if text, rest := cutText(s); text != unescape(escaped) || rest != wantRest {
			t.Fatalf("%q is cut into %q and %q", s, text, rest)
		}
	})
}
