package reducers

import (
	"errors"
	"math/big"

	"github.com/riffle/riffle/internal/record"
)

// maxListBytes bounds a list that an aggregate or `nest` builds.
const maxListBytes = 1 << 30

var errListTooLong = errors.New("the list is larger than the limit of 1 GiB")

// noPartials is the part of cells for aggregates that work from their series alone.
type noPartials struct{}

func (noPartials) fetch([]uint32)                      {}
func (noPartials) grow()                               {}
func (noPartials) add(int, record.Value, record.Value) {}
func (noPartials) append(dst []byte, _ int) []byte     { return dst }
func (noPartials) merge(_ int, src []byte) []byte      { return src }
func (noPartials) bytes() int                          { return 0 }

type distinctCount struct {
	noPartials
	count int64
}

func (d *distinctCount) reset()                           { d.count = 0 }
func (d *distinctCount) read([]byte, int64)               { d.count++ }
func (d *distinctCount) result(int) (record.Value, error) { return record.Int(d.count), nil }

// collection gives the values as a sorted list, with or without their repeats.
type collection struct {
	noPartials
	repeats  bool
	elements []byte
	tooLong  bool
}

func (c *collection) reset() { c.elements, c.tooLong = c.elements[:0], false }

func (c *collection) read(encoded []byte, count int64) {
	if !c.repeats {
		count = 1
	}
	if c.tooLong = c.tooLong || count > int64((maxListBytes-len(c.elements))/len(encoded)); c.tooLong {
		return
	}
	for range count {
		c.elements = append(c.elements, encoded...)
	}
}

func (c *collection) result(int) (record.Value, error) {
	if c.tooLong {
		return record.NullValue(), errListTooLong
	}
	return record.ListOf(record.Borrow(c.elements)), nil
}

// position returns where the quantile q lies among count sorted values: after the one with the
// given index, by a fraction of the way to the next.
func position(q *big.Rat, count int64) (index int64, fraction *big.Rat) {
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

// quantile counts the values in its partials, and so knows which to pick as its series streams by.
type quantile struct {
	counts
	q    *big.Rat
	near neighbours
}

func (q *quantile) reset() {
	q.counts.reset()
	q.near = neighbours{}
}

func (q *quantile) read(encoded []byte, count int64) {
	if q.near.seen == 0 {
		q.near.index, q.near.fraction = position(q.q, q.at[0])
	}
	q.near.pass(count, func() record.Value {
		v, _ := record.Decode(string(encoded))
		return v
	})
}

func (q *quantile) result(int) (record.Value, error) {
	if q.near.seen == 0 {
		return record.NullValue(), nil
	}
	return q.near.interpolate()
}
