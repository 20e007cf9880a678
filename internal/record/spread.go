package record

import (
	"math"
	"math/big"
	"math/bits"
)

func variance(sum, squares *Sum, count int64) *big.Rat {
	r := sum.total().rat()
	r.Quo(r.Mul(r, r), big.NewRat(count, 1))
	r.Sub(squares.total().rat(), r)
	return r.Quo(r, big.NewRat(count-1, 1))
}

// shortVariance is variance as a fraction of integers, if those fit 64 bits, as they do in most small groups.
func shortVariance(sum, squares *Sum, count int64) (numerator, denominator int64, ok bool) {
	s, sumFits := sum.small()
	q, squaresFit := squares.small()
	square, squareFits := product(s.num, s.num)
	scaled, scaledFits := product(q.num, count)
	pairs, pairsFit := product(count, count-1)
	numerator, exp, ok := AddShort(scaled, q.exp, -square, 2*s.exp)
	if !ok || !sumFits || !squaresFit || !squareFits || !scaledFits || !pairsFit || exp > 0 {
		return 0, 0, false
	}
	denominator, ok = scaleUp(pairs, int(-exp))
	return numerator, denominator, ok
}

// Variance returns the sample variance of two or more numbers, from their sum and that of their squares.
func Variance(sum, squares *Sum, count int64) (Value, error) {
	if numerator, denominator, ok := shortVariance(sum, squares, count); ok {
		return Divide(Int(numerator), Int(denominator))
	}
	return fromRat(variance(sum, squares, count))
}

// Deviation returns the square root of Variance.
func Deviation(sum, squares *Sum, count int64) (Value, error) {
	if numerator, denominator, ok := shortVariance(sum, squares, count); ok {
		if f, ok := shortRoot(numerator, denominator); ok {
			return Float(f)
		}
	}
	return Float(nearestRoot(variance(sum, squares, count)))
}

func nearestRoot(r *big.Rat) float64 {
	const guardedBits = 192
	root := new(big.Float).SetPrec(guardedBits).SetRat(r)
	f, _ := root.Sqrt(root).Float64()
	return f
}

// shortRoot is nearestRoot for a fraction of integers that floats hold. It corrects a first guess by what
// the square of that lacks, and declines if the root is then nearly halfway between two floats.
func shortRoot(numerator, denominator int64) (root float64, ok bool) {
	if numerator <= 0 || bits.Len64(uint64(numerator|denominator)) > 53 {
		return 0, numerator == 0
	}
	n, d := float64(numerator), float64(denominator)
	quotient := n / d
	guess := math.Sqrt(quotient)
	correction := (math.FMA(-guess, guess, quotient) + math.FMA(-quotient, d, n)/d) / (2 * guess)
	root = guess + correction
	return root, math.Abs(correction-(root-guess)) < 0.49*(root-math.Nextafter(root, 0))
}

// Interpolate returns the number that lies the given fraction of the way from a to b.
func Interpolate(a, b Value, fraction *big.Rat) (Value, error) {
	if x, y, exp, ok := aligned(a, b); ok && fraction.Denom().IsInt64() {
		part, whole := fraction.Num().Int64(), fraction.Denom().Int64()
		x, xFits := product(x, whole-part)
		y, yFits := product(y, part)
		if sum, _, ok := AddShort(x, 0, y, 0); ok && xFits && yFits {
			return Divide(Decimal(sum, exp), Int(whole))
		}
	}
	r := new(big.Rat).Sub(b.Rat(), a.Rat())
	return fromRat(r.Add(r.Mul(r, fraction), a.Rat()))
}
