package record

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// expected is the rule for results: exact if that is short enough, and else the nearest float.
// It returns nil for an overflow.
func expected(exact *big.Rat) *big.Rat {
	if places, ends := exact.FloatPrec(); ends {
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(exact.FloatString(places), "-"), ".")
		significant := strings.Trim(whole+fraction, "0")
		leadingZeros := len(fraction) - len(significant)
		if exact.IsInt() && len(whole) <= 38 || len(significant) <= 18 && len(whole) <= 308 && leadingZeros < 300 {
			return exact
		}
	}
	f, _ := exact.Float64()
	if math.IsInf(f, 0) {
		return nil
	}
	return ratOf(strconv.FormatFloat(f, 'e', -1, 64))
}

func exactly(v Value) *big.Rat { return ratOf(printed(v)) }

func checkResult(t *rapid.T, exact *big.Rat, got Value, err error) {
	t.Helper()
	want := expected(exact)
	if want == nil {
		if !errors.Is(err, ErrOverflow) {
			t.Fatalf("got %v, %v; want an overflow", got, err)
		}
		return
	}
	if err != nil || exactly(got).Cmp(want) != 0 {
		t.Fatalf("got %v, %v; want %s", got, err, want.RatString())
	}
	s := printed(got)
	again, ok := ParseNumber(s, '.')
	if !ok || !IsJSONNumber(s) || Compare(again, got) != 0 || printed(again.Shortest()) != s {
		t.Fatalf("the result %s reads back as %v, %v", s, again.Shortest(), ok)
	}
}

func truncated(r *big.Rat) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Quo(r.Num(), r.Denom()))
}

func floored(r *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(r.Num(), r.Denom())) }

func TestArithmeticAgreesWithBig(t *testing.T) {
	for _, c := range []struct {
		name    string
		ours    func(a, b Value) (Value, error)
		oracle  func(z, a, b *big.Rat) *big.Rat
		divides bool
	}{
		{"add", Add, (*big.Rat).Add, false},
		{"subtract", Subtract, (*big.Rat).Sub, false},
		{"multiply", Multiply, (*big.Rat).Mul, false},
		{"divide", Divide, (*big.Rat).Quo, true},
		{"remainder", Remainder, func(z, a, b *big.Rat) *big.Rat { return z.Sub(a, z.Mul(b, truncated(z.Quo(a, b)))) }, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			operands := numbers()
			checkProperty(t, func(t *rapid.T) {
				a, b := operands.Draw(t, "a"), operands.Draw(t, "b")
				got, err := c.ours(a, b)
				if !c.divides || b.Sign() != 0 {
					checkResult(t, c.oracle(new(big.Rat), exactly(a), exactly(b)), got, err)
				} else if !got.IsNull() || err != nil {
					t.Fatalf("a zero divisor gives %v, %v", got, err)
				}
			})
		})
	}
}

func TestRoundAndScaledAgreeWithBig(t *testing.T) {
	operands := numbers()
	checkProperty(t, func(t *rapid.T) {
		v, places := operands.Draw(t, "v"), rapid.IntRange(-22, 22).Draw(t, "places")
		scale := ratOf("1e" + strconv.Itoa(places))
		x := new(big.Rat).Mul(exactly(v), scale)
		down := floored(x)
		if n, ok := v.Scaled(places); ok != down.Num().IsInt64() || ok && n != down.Num().Int64() {
			t.Fatalf("Scaled gives %d, %v; want %s", n, ok, down)
		}
		up := floored(new(big.Rat).Neg(x))
		half := truncated(new(big.Rat).Add(x, big.NewRat(int64(x.Sign()), 2)))
		for way, want := range []*big.Rat{HalfAwayFromZero: half, Down: down, Up: up.Neg(up)} {
			got, err := Round(v, places, Rounding(way))
			if !x.IsInt() {
				checkResult(t, want.Quo(want, scale), got, err)
			} else if err != nil || Compare(got, v.Shortest()) != 0 {
				t.Fatalf("with nothing to round, got %v, %v", got, err)
			}
		}
	})
}

func TestPowerAgreesWithBig(t *testing.T) {
	operands := numbers().Filter(func(v Value) bool { return v.Sign() != 0 })
	checkProperty(t, func(t *rapid.T) {
		v, n := operands.Draw(t, "v"), rapid.Int64Range(-9, 9).Draw(t, "n")
		want := big.NewRat(1, 1)
		for range max(n, -n) {
			want.Mul(want, exactly(v))
		}
		if n < 0 {
			want.Inv(want)
		}
		got, err := Power(v, Int(n))
		checkResult(t, want, got, err)
	})
}

func TestConversionsAgreeWithBig(t *testing.T) {
	all := spellings()
	checkProperty(t, func(t *rapid.T) {
		s := all.Draw(t, "spelling")
		v, want := mustNumber(s), ratOf(s)
		if printed(v) != s || v.Rat().Cmp(want) != 0 || exactly(v.Shortest()).Cmp(want) != 0 || v.Sign() != want.Sign() {
			t.Fatalf("read as %v, shortest %v", v, v.Shortest())
		}
		if f, _ := want.Float64(); v.Float64() != f {
			t.Fatalf("Float64 gives %v; want %v", v.Float64(), f)
		}
		if n, ok := v.Int64(); ok != (want.IsInt() && want.Num().IsInt64()) || ok && n != want.Num().Int64() {
			t.Fatalf("Int64 gives %v, %v", n, ok)
		}
		if exactly(Negate(v)).Cmp(want.Neg(want)) != 0 {
			t.Fatalf("Negate gives %v", Negate(v))
		}
	})
}
