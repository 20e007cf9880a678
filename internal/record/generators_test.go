package record

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// checkProperty runs a property on many cases for each of rapid's, which are only a hundred.
// rapid prints the seed of a failure, and -rapid.seed repeats it.
func checkProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for range 15 {
		rapid.Check(t, property)
	}
}

func mustNumber(s string) Value {
	v, ok := ParseNumber(s, '.')
	if !ok {
		panic("not a number: " + s)
	}
	return v
}

// ratOf is the oracle's reading of a spelling.
func ratOf(s string) *big.Rat {
	r, ok := new(big.Rat).SetString(strings.ReplaceAll(s, ",", ""))
	if !ok {
		panic("math/big cannot read " + s)
	}
	return r
}

func printed(v Value) string { return string(AppendText(nil, v)) }

// spellings crowds around the borders between the fast and the slow paths.
func spellings() *rapid.Generator[string] {
	scaled := func(coefficient *rapid.Generator[int64], exp int) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) string {
			return fmt.Sprintf("%de%d", coefficient.Draw(t, "coefficient"), rapid.IntRange(-exp, exp).Draw(t, "exp"))
		})
	}
	return rapid.OneOf(
		rapid.StringMatching(`-?[0-2]{1,2}(\.[015]{1,2})?`),
		rapid.StringMatching(`-?[0-9]{1,10}\.[0-9]{1,10}`),
		rapid.StringMatching(`[-+]?[09]{0,22}\.[059]{1,22}`),
		rapid.StringMatching(`-?[0-9]{17,42}`),
		rapid.StringMatching(`-?[1-9](,[01]00){1,7}`),
		rapid.Map(rapid.Int64(), func(n int64) string { return strconv.FormatInt(n, 10) }),
		rapid.Map(rapid.Float64(), func(f float64) string { return strconv.FormatFloat(f, 'g', -1, 64) }),
		scaled(rapid.Int64(), 25),
		scaled(rapid.Int64Range(-99, 99), 390),
		rapid.SampledFrom([]string{"0", "-0", "0.0", "9223372036854775807", "9223372036854775808", "-9223372036854775808",
			"-9223372036854775809", "999999999999999999", "9007199254740993", "1e18", "1e21", "1e38", "1e-7", "1e308", "5e-324"}),
	)
}

// numbers are as they were read from a cell or from JSON, or as if computed.
func numbers() *rapid.Generator[Value] {
	return rapid.Custom(func(t *rapid.T) Value {
		v := mustNumber(spellings().Draw(t, "spelling"))
		return rapid.SampledFrom([]Value{v, v.Shortest(), v.Typed()}).Draw(t, "form")
	})
}

func values(depth int) *rapid.Generator[Value] {
	texts := rapid.StringOfN(rapid.RuneFrom([]rune("\x00\x01\x02ab\"é\u0085水")), 0, 4, -1)
	kinds := []*rapid.Generator[Value]{
		numbers(),
		rapid.Just(NullValue()),
		rapid.Map(rapid.Bool(), BoolOf),
		rapid.Map(texts, TextOf),
		rapid.Custom(func(t *rapid.T) Value {
			zone := time.FixedZone("", 1800*rapid.IntRange(-2, 2).Draw(t, "zone"))
			return TimeIn(Instant(rapid.Int64Range(math.MinInt64/2, math.MaxInt64/2).Draw(t, "instant")), zone)
		}),
	}
	if depth > 0 {
		members := rapid.SliceOfN(values(depth-1), 0, 3)
		kinds = append(kinds, rapid.Map(members, func(v []Value) Value { return listOfValues(v...) }), rapid.Custom(func(t *rapid.T) Value {
			var fields []byte
			for _, v := range members.Draw(t, "members") {
				fields = AppendField(fields, texts.Draw(t, "name"), v)
			}
			return ObjectOf(string(fields))
		}))
	}
	return rapid.OneOf(kinds...)
}

func listOfValues(elements ...Value) Value {
	var encoded []byte
	for _, v := range elements {
		encoded = Append(encoded, v)
	}
	return ListOf(string(encoded))
}
