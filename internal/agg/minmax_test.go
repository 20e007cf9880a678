package agg

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

func TestCellsGiveWhatTheAccumulatorDoes(t *testing.T) {
	values := rapid.OneOf(
		rapid.Map(rapid.StringMatching(`2026-03-14[T ]08:3[01]:00(\.[05]{1,2})?(Z|Z|\+01:00|)`), record.TextOf),
		rapid.Map(rapid.StringMatching(`(abcdef)?[\x00bé]{0,4}`), record.TextOf),
		rapid.SampledFrom([]record.Value{record.Int(7), record.Decimal(700, -2), record.Decimal(75, -1), record.TextOf("8"), record.TextOf("n/a"), record.NullValue(), record.TimeOf(1773477000e9)}))
	rapid.Check(t, func(t *rapid.T) {
		of := expr.Declare(expr.Slot(0), expr.Declaration{Kind: rapid.SampledFrom([]record.Kind{record.Null, record.Time, record.Text}).Draw(t, "declared")})
		f, params := rapid.SampledFrom([]Function{minimum(), maximum()}).Draw(t, "function"), Params{Order: expr.OrderOf(of, expr.Options{})}
		args, plain := rapid.SliceOfN(values, 0, 6).Draw(t, "values"), f.New(params).(*extremes)
		plain.Grow()
		plain.Add(make([]uint32, len(args)), args, nil)
		cells, bytes := f.New(params).Cells(0)
		table := state.Table{ValueBytes: bytes}
		ref, _ := table.Add(nil)
		cells.Add(slices.Repeat([]state.Row{table.Row(ref)}, len(args)), args, args)
		if got, want := cells.Append(nil, table.Row(ref)), plain.Append(nil, 0); !slices.Equal(got, want) {
			t.Fatalf("%s of %v has the partial %q, want %q", f.Name, args, got, want)
		}
	})
}

// Jobs of the stored format 1 have partials that are a value alone.
func TestMaxMergesPartialsWithAndWithoutKeys(t *testing.T) {
	newMax := func() *extremes {
		a := maximum().New(Params{Order: expr.OrderOf(expr.Slot(0), expr.Options{})}).(*extremes)
		a.Grow()
		return a
	}
	values := []record.Value{record.TextOf("10"), record.Int(9), record.TextOf("$8"), record.TextOf("n/a"), record.NullValue()}
	for alone := range values {
		var partials []byte
		for i, v := range values {
			one := newMax()
			one.Add([]uint32{0}, values[i:i+1], nil)
			if i == alone {
				partials = record.Append(partials, v)
			} else {
				partials = one.Append(partials, 0)
			}
		}
		all := newMax()
		for range values {
			partials = all.Merge(0, partials)
		}
		if got, err := all.Result(0); got.String() != `"10"` || err != nil || len(partials) > 0 {
			t.Errorf("with %v alone, the result is %v, %v, and %q is left", values[alone], got, err, partials)
		}
	}
}
