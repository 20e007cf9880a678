package agg

import (
	"math"
	"math/big"

	"github.com/riffle/riffle/internal/record"
)

func median() Function {
	return Function{Name: "median", Signature: "median(x)", Doc: "The exact median.",
		Takes: Numbers, Series: true, Counted: true, New: func(Params) Accumulator { return &exactQuantile{q: big.NewRat(1, 2)} }}
}

func quantile() Function {
	return Function{Name: "quantile", Signature: "quantile(x, q)", Doc: "The exact quantile q, from 0 to 1, interpolated between neighbours.",
		Takes: Numbers, Second: Fraction, Series: true, Counted: true, New: func(p Params) Accumulator { return &exactQuantile{q: p.Q} }}
}

// position returns where the quantile q lies among count sorted values: after the one with the
// given index, by a fraction of the way to the next.
func position(q *big.Rat, count int64) (index int64, fraction *big.Rat) {
	if whole := q.Denom(); whole.IsInt64() && whole.Int64() <= math.MaxInt64/max(count, 1) {
		place := q.Num().Int64() * (count - 1)
		return place / whole.Int64(), big.NewRat(place%whole.Int64(), whole.Int64())
	}
	fraction = new(big.Rat).Mul(q, big.NewRat(count-1, 1))
	index = new(big.Int).Quo(fraction.Num(), fraction.Denom()).Int64()
	return index, fraction.Sub(fraction, big.NewRat(index, 1))
}

// neighbours picks the two values around a quantile out of sorted values with their counts.
type neighbours struct {
	index, seen  int64
	fraction     *big.Rat
	below, above record.Value
}

// pass goes past count equal values. It calls value only if it keeps that.
func (n *neighbours) pass(count int64, value func() record.Value) {
	if n.seen <= n.index+1 && n.index < n.seen+count {
		n.above = value()
		if n.seen <= n.index {
			n.below = n.above
		}
	}
	n.seen += count
}

func (n *neighbours) interpolate() (record.Value, error) {
	if n.fraction.Sign() == 0 {
		return n.below, nil
	}
	return record.Interpolate(n.below, n.above, n.fraction)
}

// exactQuantile counts the values in its partials, and so knows which to pick as its series streams by.
type exactQuantile struct {
	counts
	q    *big.Rat
	near neighbours
}

// Tallies overrides that of counts.
func (*exactQuantile) Tallies() TallyPart { return TallyNothing }

func (q *exactQuantile) Reset() {
	q.counts.Reset()
	q.near = neighbours{}
}

func (q *exactQuantile) Load(src []byte) []byte {
	q.near = neighbours{}
	return q.counts.Load(src)
}

func (q *exactQuantile) Read(encoded []byte, count int64) {
	if q.near.seen == 0 {
		q.near.index, q.near.fraction = position(q.q, q.At[0])
	}
	q.near.pass(count, func() record.Value { return decodeOwn(encoded) })
}

// Ranked is a series that is not empty, and finds its values by their ranks, from 0. A value is valid until the next.
type Ranked interface {
	Total() int64
	At(rank int64) (encoded []byte)
}

// RankReader is an Accumulator that needs only a few values of its series.
type RankReader interface {
	// ReadRanked takes the place of Read.
	ReadRanked(series Ranked)
}

// ReadRanked reads the two neighbours alone.
func (q *exactQuantile) ReadRanked(series Ranked) {
	near := &q.near
	near.index, near.fraction = position(q.q, series.Total())
	near.seen, near.below = series.Total(), decodeOwn(series.At(near.index))
	if near.fraction.Sign() != 0 {
		near.above = decodeOwn(series.At(near.index + 1))
	}
}

// decodeOwn returns a value that borrows nothing.
func decodeOwn(encoded []byte) record.Value {
	v, _ := record.Decode(record.Borrow(encoded))
	return v.Clone()
}

func (q *exactQuantile) ReadAll(series Series) { q.ReadRanked(series) }

func (q *exactQuantile) Result(int) (record.Value, error) {
	if q.near.seen == 0 {
		return record.NullValue(), nil
	}
	return q.near.interpolate()
}
