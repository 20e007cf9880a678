package record

import (
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestSmallGroupsGetTheResultsOfExactFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(digits int) Value {
		return Decimal(random.Int64N(powersOfTen[digits])-random.Int64N(powersOfTen[digits]), -random.IntN(4))
	}
	for range 30_000 {
		var sum, squares Sum
		count, digits := 2+random.Int64N(9), 1+random.IntN(10)
		for range count {
			v := draw(digits)
			sum.Add(v)
			squares.AddSquare(v)
		}
		a, b, fraction := draw(2*digits-2), draw(digits), big.NewRat(random.Int64N(1000), 1000)
		divisor := Decimal([]int64{1, -1, 3, 5, -25, 625, 35}[random.IntN(7)]<<random.IntN(24), -random.IntN(3))
		between := new(big.Rat).Sub(b.Rat(), a.Rat())
		text := func(v Value, _ error) string { return v.String() }
		for name, pair := range map[string][2]string{
			"variance":  {text(Variance(&sum, &squares, count)), text(fromRat(variance(&sum, &squares, count)))},
			"deviation": {text(Deviation(&sum, &squares, count)), text(Float(nearestRoot(variance(&sum, &squares, count))))},
			"quantile":  {text(Interpolate(a, b, fraction)), text(fromRat(between.Add(between.Mul(between, fraction), a.Rat())))},
			"quotient":  {text(Divide(a, divisor)), text(fromRat(new(big.Rat).Quo(a.Rat(), divisor.Rat())))},
		} {
			if pair[0] != pair[1] {
				t.Fatalf("the %s is %s, want %s", name, pair[0], pair[1])
			}
		}
	}
}
