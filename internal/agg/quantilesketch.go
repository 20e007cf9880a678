package agg

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/DataDog/sketches-go/ddsketch/mapping"
	"github.com/DataDog/sketches-go/ddsketch/store"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

func approxQuantile() Function {
	return Function{Name: "approx_quantile", Signature: "approx_quantile(x, q)", Doc: "Within 1% of the value whose rank is nearest to q, in memory that does not grow with the records.",
		Takes: Numbers, Second: Fraction, New: newSketchedQuantile}
}

const (
	// quantileAccuracy leaves room within the 1% promised for rounding the estimate.
	quantileAccuracy = 0.008
	quantileDigits   = 4
	// Memory is estimated from the values added, up to what a full sketch takes.
	emptySketchBytes, sketchBytesPerValue, fullSketchBytes = 400, 8, 64 << 10
)

// mustSketch turns the failure of a sketch on bytes that a sketch wrote into a panic.
func mustSketch(err error) {
	if err != nil {
		panic(fmt.Errorf("a stored sketch is damaged: %w", err))
	}
}

// sketchGrowth returns how much a sketch may grow with its next value.
func sketchGrowth(values int) int {
	switch {
	case values == 0:
		return emptySketchBytes
	case values*sketchBytesPerValue < fullSketchBytes:
		return sketchBytesPerValue
	}
	return 0
}

// quantileSketch has bytes that depend on the order of its values, and an estimate that does not.
type quantileSketch struct {
	*ddsketch.DDSketch
	values int
}

// sketchedQuantile keeps the exact least and greatest values too, and never answers beyond them.
type sketchedQuantile struct {
	sketches        state.Column[quantileSketch]
	least, greatest extremes
	q               *big.Rat
	mapping         mapping.IndexMapping
	scratch         []byte
}

func newSketchedQuantile(p Params) Accumulator {
	m, err := mapping.NewLogarithmicMapping(quantileAccuracy)
	mustSketch(err)
	return &sketchedQuantile{q: p.Q, mapping: m, greatest: extremes{greatest: true}}
}

func (a *sketchedQuantile) Grow() {
	a.sketches.At = append(a.sketches.At,
		quantileSketch{DDSketch: ddsketch.NewDDSketchFromStoreProvider(a.mapping, store.DefaultProvider)})
	a.least.Grow()
	a.greatest.Grow()
}

func (a *sketchedQuantile) Reset() {
	a.sketches.Reset()
	a.least.Reset()
	a.greatest.Reset()
}

func (a *sketchedQuantile) Fetch(groups []uint32) {
	a.sketches.Fetch(groups)
	a.least.Fetch(groups)
	a.greatest.Fetch(groups)
}

func (a *sketchedQuantile) Bytes() int { return a.sketches.Bytes() + 2*a.least.Bytes() }

func (a *sketchedQuantile) Read([]byte, int64) {}
func (a *sketchedQuantile) ReadAll(Series)     {}

func (a *sketchedQuantile) Cells(offset int) (Cells, int) { return newNumberedCells(a, offset) }

func (a *sketchedQuantile) Add(groups []uint32, args, seconds []record.Value) {
	addEach(groups, args, seconds, a.add)
}

func (a *sketchedQuantile) add(group int, v, _ record.Value) {
	at, limit := &a.sketches.At[group], a.mapping.MaxIndexableValue()
	mustSketch(at.Add(max(-limit, min(v.Float64(), limit))))
	a.sketches.ExtraBytes += sketchGrowth(at.values)
	at.values++
	a.least.add(group, v)
	a.greatest.add(group, v)
}

func (a *sketchedQuantile) Append(dst []byte, group int) []byte {
	a.scratch = a.scratch[:0]
	a.sketches.At[group].Encode(&a.scratch, true)
	return a.greatest.Append(a.least.Append(state.AppendSized(dst, a.scratch), group), group)
}

func (a *sketchedQuantile) Merge(group int, src []byte) []byte {
	encoded, rest := state.CutSized(src)
	mustSketch(a.sketches.At[group].DecodeAndMergeWith(encoded))
	return a.greatest.Merge(group, a.least.Merge(group, rest))
}

// Result does not interpolate: between a negative and a positive value, the errors of the two could be any multiple of the result.
func (a *sketchedQuantile) Result(group int) (record.Value, error) {
	type bucket struct{ value, count float64 }
	var buckets []bucket
	var total int64
	a.sketches.At[group].ForEach(func(value, count float64) bool {
		buckets, total = append(buckets, bucket{value, count}), total+int64(count)
		return false
	})
	if total == 0 {
		return record.NullValue(), nil
	}
	slices.SortFunc(buckets, func(x, y bucket) int { return cmp.Compare(x.value, y.value) })
	rank, fraction := position(a.q, total)
	if fraction.Cmp(big.NewRat(1, 2)) > 0 {
		rank++
	}
	least, greatest := a.least.At[group].value(), a.greatest.At[group].value()
	switch rank {
	case 0:
		return least, nil
	case total - 1:
		return greatest, nil
	}
	for rank >= int64(buckets[0].count) {
		rank, buckets = rank-int64(buckets[0].count), buckets[1:]
	}
	return within(rounded(buckets[0].value), least, greatest), nil
}

// rounded drops the digits of an estimate that mean nothing.
func rounded(f float64) record.Value {
	if f == 0 {
		return record.Int(0)
	}
	exp := int(math.Floor(math.Log10(math.Abs(f)))) + 1 - quantileDigits
	return record.Decimal(int64(math.Round(f/math.Pow10(exp))), exp)
}

func within(v, least, greatest record.Value) record.Value {
	switch {
	case record.CompareNumbers(v, least) < 0:
		return least
	case record.CompareNumbers(v, greatest) > 0:
		return greatest
	}
	return v
}
