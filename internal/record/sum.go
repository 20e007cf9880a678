package record

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// Sum adds numbers exactly, so that no order or grouping of them changes the total.
// It works in 128 bits, and moves what those cannot hold into a number of any size.
// The zero Sum is zero. A Sum must not be copied once it is used.
type Sum struct {
	// high and low are a coefficient in two's complement, at the power of ten exp.
	low  uint64
	high int64
	exp  int
	rest *wide
}

// Add adds a number.
func (s *Sum) Add(v Value) {
	if v.flags&long != 0 {
		s.addWide(v.wide())
		return
	}
	s.Add128(v.num>>63, uint64(v.num), int(v.exp))
}

// AddSquare adds the square of a number.
func (s *Sum) AddSquare(v Value) {
	if v.flags&long != 0 {
		w := v.wide()
		s.addWide(w.times(w))
		return
	}
	high, low := bits.Mul64(magnitude(v.num), magnitude(v.num))
	s.Add128(int64(high), low, 2*int(v.exp))
}

// Add128 adds a coefficient of 128 bits, in two's complement, at a power of ten.
func (s *Sum) Add128(high int64, low uint64, exp int) {
	if exp != s.exp {
		var fits bool
		if high, low, fits = s.align(high, low, exp); !fits {
			s.addWide(wideOf(high, low, exp))
			return
		}
	}
	sumLow, carry := bits.Add64(s.low, low, 0)
	sumHigh := s.high + high + int64(carry)
	if (s.high^sumHigh)&(high^sumHigh) < 0 {
		s.addWide(wideOf(s.high, s.low, s.exp))
		sumHigh, sumLow = high, low
	}
	s.high, s.low = sumHigh, sumLow
}

// align brings s and a term to the lower of their powers of ten, and returns the term.
// If either would not fit, both stay as they were.
func (s *Sum) align(high int64, low uint64, exp int) (int64, uint64, bool) {
	if exp > s.exp && (s.high != 0 || s.low != 0) {
		return scaleUp128(high, low, exp-s.exp)
	}
	ownHigh, ownLow, fits := scaleUp128(s.high, s.low, s.exp-exp)
	if fits {
		s.high, s.low, s.exp = ownHigh, ownLow, exp
	}
	return high, low, fits
}

// scaleUp128 multiplies by 10^by, or returns its arguments and false.
func scaleUp128(high int64, low uint64, by int) (int64, uint64, bool) {
	h, l := high, low
	for by > 0 && (h != 0 || l != 0) {
		step := min(by, len(powersOfTen)-1)
		factor := powersOfTen[step]
		if over, part := bits.Mul64(magnitude(h)+1, uint64(factor)); over != 0 || part >= 1<<63 {
			return high, low, false
		}
		carry, product := bits.Mul64(l, uint64(factor))
		h, l, by = h*factor+int64(carry), product, by-step
	}
	return h, l, true
}

func wideOf(high int64, low uint64, exp int) *wide {
	w := &wide{exp: exp}
	w.coefficient.Lsh(big.NewInt(high), 64)
	w.coefficient.Add(&w.coefficient, new(big.Int).SetUint64(low))
	return w
}

func (s *Sum) addWide(w *wide) {
	if s.rest == nil {
		s.rest = w
		return
	}
	s.rest.add(w)
}

func (s *Sum) total() *wide {
	w := wideOf(s.high, s.low, s.exp)
	if s.rest != nil {
		w.add(s.rest)
	}
	return w
}

// small returns the total if 64 bits hold it.
func (s *Sum) small() (Value, bool) {
	n := int64(s.low)
	return Decimal(n, s.exp), s.rest == nil && s.high == n>>63 && isExact(n, s.exp)
}

// Value returns the total.
func (s *Sum) Value() (Value, error) {
	if v, ok := s.small(); ok {
		return v, nil
	}
	return s.total().value()
}

// Mean returns the total divided by count, which must be positive.
func (s *Sum) Mean(count int64) (Value, error) {
	if v, ok := s.small(); ok {
		return Divide(v, Int(count))
	}
	r := s.total().rat()
	return fromRat(r.Quo(r, big.NewRat(count, 1)))
}

// Append encodes the sum for Merge.
func (s *Sum) Append(dst []byte) []byte {
	n := int64(s.low)
	if s.rest == nil && s.high == n>>63 {
		return binary.AppendVarint(binary.AppendVarint(dst, int64(s.exp)<<1), n)
	}
	w := s.total()
	body := w.coefficient.Bytes()
	dst = binary.AppendVarint(dst, int64(w.exp)<<1|1)
	return append(binary.AppendVarint(dst, int64(len(body)*w.coefficient.Sign())), body...)
}

// Merge adds the sum that src starts with, as Append wrote it, and returns the rest of src.
func (s *Sum) Merge(src []byte) []byte { return s.merge(src, false) }

// Subtract is Merge for a sum to take away.
func (s *Sum) Subtract(src []byte) []byte { return s.merge(src, true) }

func (s *Sum) merge(src []byte, negated bool) []byte {
	form, size := binary.Varint(src)
	n, more := binary.Varint(src[size:])
	src = src[size+more:]
	if form&1 == 0 {
		high, low := n>>63, uint64(n)
		if negated {
			high, low = -high-int64(min(low, 1)), -low
		}
		s.Add128(high, low, int(form>>1))
		return src
	}
	w := &wide{exp: int(form >> 1)}
	w.coefficient.SetBytes(src[:magnitude(n)])
	if n < 0 != negated {
		w.coefficient.Neg(&w.coefficient)
	}
	s.addWide(w)
	return src[magnitude(n):]
}
