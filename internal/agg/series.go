package agg

import (
	"errors"

	"github.com/riffle/riffle/internal/record"
)

func countDistinct() Function {
	return Function{Name: "count_distinct", Signature: "count_distinct(x)", Doc: "The exact number of distinct values.",
		Series: true, Distinct: true, New: func(Params) Accumulator { return &distinctCount{} }}
}

func list() Function {
	return Function{Name: "list", Signature: "list(x, by?)", Doc: "All values, in the order of by, with its nulls last. Ties, and all with no by, come as groups do.",
		Second: OptionalOrder, Orders: OrdersSecond, GivesArgument: true, Series: true,
		New: func(p Params) Accumulator { return &collection{repeats: true, paired: p.Paired} }}
}

func set() Function {
	return Function{Name: "set", Signature: "set(x)", Doc: "The distinct values, in the order of groups.",
		Series: true, Distinct: true, GivesArgument: true, New: func(Params) Accumulator { return &collection{} }}
}

// MaxListBytes bounds a list that an aggregate or `nest` builds.
const MaxListBytes = 1 << 30

// ErrListTooLong rejects the row of a list that passes MaxListBytes.
var ErrListTooLong = errors.New("the list is larger than the limit of 1 GiB")

// noPartials is the part of an Accumulator for aggregates that work from their series alone.
type noPartials struct{}

func (noPartials) Grow()                           {}
func (noPartials) Append(dst []byte, _ int) []byte { return dst }
func (noPartials) Merge(_ int, src []byte) []byte  { return src }
func (noPartials) Bytes() int                      { return 0 }

func (noPartials) Change(int, *record.Value, int64) {}

func (noPartials) Subtract(_ int, src []byte) []byte { return src }

// CountReader is an Accumulator that needs only the number of a series' distinct values.
type CountReader interface {
	// ReadCount stands for a Read of so many.
	ReadCount(distinct int64)
}

type distinctCount struct {
	noPartials
	count int64
}

func (d *distinctCount) Load(src []byte) []byte {
	d.Reset()
	return src
}

func (d *distinctCount) Reset()                           { d.count = 0 }
func (d *distinctCount) Read([]byte, int64)               { d.count++ }
func (d *distinctCount) ReadCount(distinct int64)         { d.count += distinct }
func (d *distinctCount) ReadAll(series Series)            { d.count = series.Distinct() }
func (d *distinctCount) Result(int) (record.Value, error) { return record.Int(d.count), nil }

// collection gives the values as a sorted list, with or without their repeats.
type collection struct {
	noPartials
	repeats  bool
	paired   bool
	elements []byte
	tooLong  bool
}

func (c *collection) Load(src []byte) []byte {
	c.Reset()
	return src
}

func (c *collection) Reset() { c.elements, c.tooLong = c.elements[:0], false }

func (c *collection) Read(encoded []byte, count int64) {
	if !c.repeats {
		count = 1
	}
	if c.paired {
		value := record.Skip(record.Borrow(encoded[1 : len(encoded)-1]))
		encoded = encoded[len(encoded)-1-len(value) : len(encoded)-1]
	}
	c.tooLong = c.tooLong || count > int64((MaxListBytes-len(c.elements))/len(encoded))
	if c.tooLong {
		return
	}
	for range count {
		c.elements = append(c.elements, encoded...)
	}
}

func (c *collection) ReadAll(series Series) {
	for encoded, count := range series.All() {
		c.Read(encoded, count)
	}
}

func (c *collection) Result(int) (record.Value, error) {
	if c.tooLong {
		return record.NullValue(), ErrListTooLong
	}
	return record.ListOf(record.Borrow(c.elements)), nil
}
