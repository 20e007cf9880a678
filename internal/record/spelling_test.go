package record

import (
	"bytes"
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// twins draws a few values from so few that they often differ only in spellings. Their text and times hold the bytes that mark one.
func twins() *rapid.Generator[[]Value] {
	scalars := []Value{NullValue(), BoolOf(false), TextOf("\x01\x03\x07"), TimeOf(0x0701030006)}
	for _, s := range []string{"1", "1.0", "1.00", "01", "0", "-0", "-2.50", "12345678901234567890123.0"} {
		scalars = append(scalars, mustNumber(s), mustNumber(s).Typed())
	}
	scalar := rapid.SampledFrom(scalars)
	return rapid.SliceOfN(rapid.OneOf(scalar, scalar,
		rapid.Map(rapid.SliceOfN(scalar, 0, 2), func(v []Value) Value { return listOfValues(v...) }),
		rapid.Map(scalar, func(v Value) Value { return ObjectOf(string(AppendField(nil, "n", v))) })), 3, 3)
}

// respellEach is the plain twin of AppendRespelled, and is called for every number.
func respellEach(v Value, respell func(Value) Value) Value {
	var encoded []byte
	switch v.Kind() {
	case Number:
		return respell(v)
	case List:
		for element := range v.Elements() {
			encoded = Append(encoded, respellEach(element, respell))
		}
		return ListOf(string(encoded))
	case Object:
		for name, field := range v.Fields() {
			encoded = AppendField(encoded, name, respellEach(field, respell))
		}
		return ObjectOf(string(encoded))
	}
	return v
}

func TestANumberFromJSONIsAKeyByItsValue(t *testing.T) {
	cell := mustNumber("5.0")
	got := []string{printed(cell.Typed()), printed(cell.Typed().AsKey()), printed(cell.AsKey()), printed(cell.Typed().Untyped().AsKey())}
	if want := []string{"5.0", "5", "5.0", "5.0"}; !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
	if decoded, _ := Decode(string(Append(nil, cell.Typed()))); printed(decoded) != "5.0" || printed(decoded.AsKey()) != "5" {
		t.Errorf("it is decoded as %v, with the key %v", decoded, decoded.AsKey())
	}
}

func TestRespellingEncodedValuesAgreesWithDecodingThem(t *testing.T) {
	all := rapid.OneOf(values(2), rapid.Map(twins(), func(v []Value) Value { return listOfValues(v...) }))
	checkProperty(t, func(t *rapid.T) {
		v := all.Draw(t, "v")
		if got, want := AppendKey([]byte("\x01"), v), Append([]byte("\x01"), respellEach(v, Value.AsKey)); !bytes.Equal(got, want) {
			t.Fatalf("the key is %q; want %q", got, want)
		}
		encoded, shortest := string(Append(nil, v)), string(Append(nil, respellEach(v, Value.Shortest)))
		if got := Respell(nil, encoded, Value.Shortest); string(got) != shortest {
			t.Fatalf("respelled as %q; want %q", got, shortest)
		}
		if HasSpellings(encoded) != (encoded != shortest) {
			t.Fatalf("HasSpellings gives %v", HasSpellings(encoded))
		}
		numbers := 0
		respellEach(v, func(n Value) Value { numbers++; return n })
		if n := ThroughFirstNumber(encoded); n > 0 != (numbers > 0) || n != ThroughFirstNumber(shortest) || encoded[:n] != shortest[:n] {
			t.Fatalf("ThroughFirstNumber gives %d", n)
		}
	})
}

func TestRestoreSpellingsUndoesDeferSpellings(t *testing.T) {
	all := rapid.OneOf(twins(), rapid.SliceOfN(values(2), 0, 3))
	checkProperty(t, func(t *rapid.T) {
		const before, after = "\x07\x03", "\x03rest"
		row := all.Draw(t, "row")
		encoded := listOfValues(row...).Str()
		deferred := string(DeferSpellings([]byte(before+encoded), len(before)))
		if deferred[:len(before)] != before || AllShortest(deferred) == HasSpellings(encoded) {
			t.Fatalf("deferred as %q", deferred)
		}
		stored := deferred[len(before):] + after
		spellings := stored
		for range row {
			spellings = Skip(spellings)
		}
		if got, rest := RestoreSpellings(stored[:len(stored)-len(spellings)], spellings, new([]byte)); got != encoded || rest != after {
			t.Fatalf("restored as %q and %q; want %q", got, rest, encoded)
		}
	})
}

func TestDeferredSpellingsBreakOnlyTies(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		a, b := listOfValues(twins().Draw(t, "a")...), listOfValues(twins().Draw(t, "b")...)
		if rapid.Bool().Draw(t, "alike") {
			b = respellEach(a, func(n Value) Value {
				return rapid.SampledFrom([]Value{n, n.Shortest(), n.Typed(), n.Untyped(), mustNumber("1.0"), mustNumber("01")}).Draw(t, "number")
			})
		}
		want := cmp.Or(Compare(respellEach(a, Value.Shortest), respellEach(b, Value.Shortest)), Compare(a, b))
		// What follows settles only a full tie.
		key := func(v Value, next byte) []byte { return append(DeferSpellings([]byte(v.Str()), 0), next) }
		if bytes.Compare(key(a, 0xFF), key(b, 0)) != cmp.Or(want, 1) || bytes.Compare(key(a, 0), key(b, 0xFF)) != cmp.Or(want, -1) {
			t.Fatalf("%v and %v should compare as %d", a, b, want)
		}
	})
}
