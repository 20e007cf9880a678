package agg

import (
	"testing"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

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
