package record

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// compactValues has numbers in each way that one value may be held, and text on both sides of the longest short one.
func compactValues() *rapid.Generator[Value] {
	return rapid.OneOf(values(2), numbers(), rapid.Just(Value{}),
		rapid.Map(rapid.IntRange(60, 66), func(n int) Value { return TextOf(strings.Repeat("\x00", n)) }),
		rapid.Custom(func(t *rapid.T) Value {
			zeros := rapid.IntRange(0, 3).Draw(t, "zeros")
			return Decimal(rapid.Int64Range(-2, 2).Draw(t, "digit")*powersOfTen[zeros], rapid.SampledFrom([]int{0, -1, -127, -128, -129, 18}).Draw(t, "exp")-zeros)
		}))
}

func TestACompactListGivesItsValuesBack(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		want := rapid.SliceOfN(compactValues(), 0, 5).Draw(t, "values")
		encoded := AppendCompact(nil, want)
		if list, rest := CutCompact(slices.Concat(encoded, []byte("next"))); !bytes.Equal(list, encoded) || string(rest) != "next" {
			t.Fatalf("%x is cut into %x and %x", encoded, list, rest)
		}
		got := slices.Repeat([]Value{TextOf("stale")}, len(want))
		DecodeCompact(string(encoded), []Slot{0, 1, 2, 3, 4}[:len(want)], got)
		for i := range want {
			if got[i].Missing() != want[i].Missing() || !bytes.Equal(Append(nil, got[i]), Append(nil, want[i])) {
				t.Fatalf("value %d of %x is %s, not %s", i, encoded, Describe(got[i]), Describe(want[i]))
			}
		}
	})
}

func TestOneValueHasOneCompactForm(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		v := compactValues().Filter(func(v Value) bool { return !v.Missing() }).Draw(t, "value")
		decoded, _ := Decode(string(Append(nil, v)))
		if a, b := AppendCompact(nil, []Value{v}), AppendCompact(nil, []Value{decoded}); !bytes.Equal(a, b) {
			t.Fatalf("%s is both %x and %x", Describe(v), a, b)
		}
	})
}

func TestTheCompactEncodingIsStable(t *testing.T) {
	list := []Value{TextOf("ab"), {}, Int(0), Int(-300), Decimal(1500, -3), NullValue(), mustNumber("07"), BoolOf(true), {}}
	const want = "426162" + "00" + "10" + "125702" + "21ff1e" + "0102" + "0107818c01303700" + "8104"
	if got := hex.EncodeToString(AppendCompact(nil, list)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzDecodeCompact(f *testing.F) {
	f.Add(AppendCompact(nil, []Value{TextOf("ab"), {}, Int(-300), Decimal(15, -1), mustNumber("07")}))
	f.Add([]byte{compactDecimal + 8})
	f.Fuzz(func(t *testing.T, data []byte) {
		list, rest := CutCompact(data)
		if len(list)+len(rest) != len(data) || len(data) > 0 && len(list) == 0 {
			t.Fatalf("%x is cut into %x and %x", data, list, rest)
		}
		count := 0
		for range CompactValues(list) {
			count++
		}
		if count > len(list) {
			t.Fatalf("%x has %d values", list, count)
		}
	})
}
