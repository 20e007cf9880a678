package record

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// The operations here take numbers. Each gives the exact result if that is an integer of up to 38
// digits or has up to 18 significant digits, and otherwise rounds it once, to a float.

// Add returns a + b.
func Add(a, b Value) (Value, error) {
	if x, y, exp, ok := aligned(a, b); ok {
		if sum := x + y; (sum > x) == (y > 0) && isExact(sum, exp) {
			return Decimal(sum, exp), nil
		}
	}
	x, y := a.wide(), b.wide()
	x.add(y)
	return x.value()
}

// Subtract returns a - b.
func Subtract(a, b Value) (Value, error) { return Add(a, Negate(b)) }

// Negate returns -v.
func Negate(v Value) Value {
	if v.flags&long == 0 && v.num != math.MinInt64 {
		return Decimal(-v.num, int(v.exp))
	}
	digits, point := v.digits(nil)
	return fromDigits(v.num > 0, digits, point)
}

// Multiply returns a × b.
func Multiply(a, b Value) (Value, error) {
	if (a.flags|b.flags)&long == 0 {
		exp := int(a.exp + b.exp)
		if p, ok := product(a.num, b.num); ok && isExact(p, exp) {
			return Decimal(p, exp), nil
		}
	}
	return a.wide().times(b.wide()).value()
}

// Divide returns a / b, or null if b is zero.
func Divide(a, b Value) (Value, error) {
	if b.num == 0 {
		return NullValue(), nil
	}
	if x, y, _, ok := aligned(a, b); ok && magnitude(x) < 1<<53 && magnitude(y) < 1<<53 {
		if x%y == 0 {
			return Int(x / y), nil
		}
		twos, fives := bits.TrailingZeros64(uint64(y)), 0
		odd := y >> twos
		for ; odd%5 == 0; odd /= 5 {
			fives++
		}
		if odd != 1 {
			if x%odd != 0 {
				// A quotient that never ends is a float.
				return Float(float64(x) / float64(y))
			}
			x, y = x/odd, y/odd
		}
		if places := max(twos, fives); places < len(powersOfTen) {
			if n, ok := product(x, powersOfTen[places]/y); ok && isExact(n, -places) {
				return Decimal(n, -places), nil
			}
		}
	}
	return fromRat(new(big.Rat).Quo(a.Rat(), b.Rat()))
}

// Remainder returns what is left of a after dividing by b, with a's sign, or null if b is zero.
func Remainder(a, b Value) (Value, error) {
	if b.num == 0 {
		return NullValue(), nil
	}
	if x, y, exp, ok := aligned(a, b); ok && isExact(x%y, exp) {
		return Decimal(x%y, exp), nil
	}
	x, y := a.wide(), b.wide()
	x.lower(y.exp)
	y.lower(x.exp)
	x.coefficient.Rem(&x.coefficient, &y.coefficient)
	return x.value()
}

// maxPowerBits bounds the fraction with which Power works out a result exactly.
const maxPowerBits = 1 << 14

// Power returns a to the power of b, or null where that would divide by zero. With an exponent
// that is not whole, or is in the thousands, it is as near as floats get.
func Power(a, b Value) (Value, error) {
	if a.num == 0 && b.num < 0 {
		return NullValue(), nil
	}
	if n, whole := b.Int64(); whole && magnitude(n) <= maxPowerBits {
		if v, ok := smallPower(a, n); ok {
			return v, nil
		}
		base, times := a.Rat(), big.NewInt(max(n, -n))
		if n < 0 {
			base.Inv(base)
		}
		if int64(max(base.Num().BitLen(), base.Denom().BitLen()))*times.Int64() <= maxPowerBits {
			return fromRat(base.SetFrac(new(big.Int).Exp(base.Num(), times, nil), new(big.Int).Exp(base.Denom(), times, nil)))
		}
	}
	f := math.Pow(a.Float64(), b.Float64())
	if math.IsNaN(f) {
		return Value{}, fmt.Errorf("%s to the power of %s is not a real number", Describe(a), Describe(b))
	}
	return Float(f)
}

func smallPower(a Value, n int64) (Value, bool) {
	p, ok := int64(1), a.flags&long == 0 && 0 <= n && n < 64
	for i := int64(0); ok && i < n; i++ {
		p, ok = product(p, a.num)
	}
	exp := int(a.exp) * int(n)
	if !ok || !isExact(p, exp) {
		return Value{}, false
	}
	return Decimal(p, exp), true
}

// Rounding says which way Round goes.
type Rounding uint8

// The ways to round.
const (
	HalfAwayFromZero Rounding = iota
	Down
	Up
)

// Round returns v with the given number of digits after the point, which may be negative.
func Round(v Value, places int, way Rounding) (Value, error) {
	places = max(min(places, 2*MaxNumberDigits), -2*MaxNumberDigits)
	var buf [24]byte
	digits, point := v.digits(buf[:0])
	keep := point + places
	if keep >= len(digits) {
		return v.Shortest(), nil
	}
	away := way == Up && v.num > 0 || way == Down && v.num < 0 ||
		way == HalfAwayFromZero && keep >= 0 && digits[keep] >= '5'
	kept := Int(0)
	if keep > 0 {
		kept = fromDigits(v.num < 0, digits[:keep], point).Shortest()
	}
	if away {
		return Add(kept, Decimal(int64(v.Sign()), -places))
	}
	return Add(kept, Int(0))
}

// Rat returns a number's exact value.
func (v Value) Rat() *big.Rat { return v.wide().rat() }

// isExact reports, with no false yes, whether coefficient × 10^exp may stand as a result.
func isExact(coefficient int64, exp int) bool {
	return exp == 0 || magnitude(coefficient) < 1e18 && -300 < exp && exp < 280
}

// wide is a decimal of any size, for the rare values that 64 bits do not hold.
type wide struct {
	coefficient big.Int
	exp         int
}

func (v Value) wide() *wide {
	w := &wide{exp: int(v.exp)}
	if v.flags&long == 0 {
		w.coefficient.SetInt64(v.num)
		return w
	}
	digits, point := v.digits(nil)
	w.coefficient.SetString(string(digits), 10)
	if v.num < 0 {
		w.coefficient.Neg(&w.coefficient)
	}
	w.exp = point - len(digits)
	return w
}

func tenToThe(n int) *big.Int {
	if n < len(powersOfTen) {
		return big.NewInt(powersOfTen[n])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// lower brings w's power of ten down to exp, if it is above, and keeps its value.
func (w *wide) lower(exp int) {
	if w.exp > exp {
		w.coefficient.Mul(&w.coefficient, tenToThe(w.exp-exp))
		w.exp = exp
	}
}

// add adds other to w. Both keep a correct value, but other's scale may change.
func (w *wide) add(other *wide) {
	w.lower(other.exp)
	other.lower(w.exp)
	w.coefficient.Add(&w.coefficient, &other.coefficient)
}

func (w *wide) times(other *wide) *wide {
	p := &wide{exp: w.exp + other.exp}
	p.coefficient.Mul(&w.coefficient, &other.coefficient)
	return p
}

func (w *wide) rat() *big.Rat {
	if w.exp < 0 {
		return new(big.Rat).SetFrac(&w.coefficient, tenToThe(-w.exp))
	}
	return new(big.Rat).SetInt(new(big.Int).Mul(&w.coefficient, tenToThe(w.exp)))
}

// value returns w as a result: exact, or rounded once.
func (w *wide) value() (Value, error) {
	if w.coefficient.Sign() == 0 {
		return Int(0), nil
	}
	digits := new(big.Int).Abs(&w.coefficient).Append(nil, 10)
	point := len(digits) + w.exp
	for digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	negative := w.coefficient.Sign() < 0
	whole := len(digits) <= point && point <= maxWholeDigits
	if whole || len(digits) <= maxExactDigits && -300 < point && point <= 308 {
		return fromDigits(negative, digits, point), nil
	}
	f, _ := strconv.ParseFloat(string(appendDigits(nil, negative, digits, point)), 64) // out of range gives ±Inf
	return Float(f)
}

func fromRat(r *big.Rat) (Value, error) {
	if places, ends := r.FloatPrec(); ends {
		w := &wide{exp: -places}
		w.coefficient.Mul(r.Num(), tenToThe(places))
		w.coefficient.Quo(&w.coefficient, r.Denom())
		return w.value()
	}
	f, _ := r.Float64()
	return Float(f)
}
