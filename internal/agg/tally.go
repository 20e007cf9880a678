package agg

import "github.com/riffle/riffle/internal/record"

// Tally sums up a few values that are not null. They are numbers whose coefficients, at the power of ten Exp, fit in 32 bits.
type Tally struct {
	Count, Sum, Least, Greatest int64
	Exp                         int
}

// Tallier is an Accumulator whose result follows from a Tally of its one argument, or of the records if it has none.
type Tallier interface {
	// Tallies reports whether it does for this call, and whether it reads more than the Count.
	Tallies() (does, readsNumbers bool)
	ResultOf(Tally) (record.Value, error)
}

func (*counts) Tallies() (does, readsNumbers bool) { return true, false }

func (*counts) ResultOf(t Tally) (record.Value, error) { return record.Int(t.Count), nil }

func (*sums) Tallies() (does, readsNumbers bool) { return true, true }

func (s *sums) ResultOf(t Tally) (record.Value, error) {
	switch {
	case t.Count == 0:
		return record.NullValue(), nil
	case s.mean:
		return record.Divide(record.Decimal(t.Sum, t.Exp), record.Int(t.Count))
	}
	return record.Decimal(t.Sum, t.Exp), nil
}

func (e *extremes) Tallies() (does, readsNumbers bool) {
	return e.order == nil || e.order.KeepsNumbers(), true
}

func (e *extremes) ResultOf(t Tally) (record.Value, error) {
	switch {
	case t.Count == 0:
		return record.NullValue(), nil
	case e.greatest:
		return record.Decimal(t.Greatest, t.Exp), nil
	}
	return record.Decimal(t.Least, t.Exp), nil
}
