package agg

import "github.com/riffle/riffle/internal/record"

// Tally sums up a few values that are not null. They are numbers whose coefficients, at the power of ten Exp, fit in 32 bits.
type Tally struct {
	Count, Sum int64
	// Least is above Greatest if there are none.
	Least, Greatest int64
	Exp             int
}

// TallyPart is what a result needs of a Tally.
type TallyPart int

// TallyNothing says that no Tally will do. TallySum includes the Count.
const (
	TallyNothing TallyPart = iota
	TallyCount
	TallySum
	TallyExtremes
)

// Tallier is an Accumulator whose result may follow from a Tally of its one argument, or of the records if it has none.
type Tallier interface {
	Tallies() TallyPart
	ResultOf(Tally) (record.Value, error)
}

func (*counts) Tallies() TallyPart { return TallyCount }

func (*counts) ResultOf(t Tally) (record.Value, error) { return record.Int(t.Count), nil }

func (*sums) Tallies() TallyPart { return TallySum }

func (s *sums) ResultOf(t Tally) (record.Value, error) {
	switch {
	case t.Count == 0:
		return record.NullValue(), nil
	case s.mean:
		return record.Divide(record.Decimal(t.Sum, t.Exp), record.Int(t.Count))
	}
	return record.Decimal(t.Sum, t.Exp), nil
}

func (e *extremes) Tallies() TallyPart {
	if e.order != nil && !e.order.KeepsNumbers() {
		return TallyNothing
	}
	return TallyExtremes
}

func (e *extremes) ResultOf(t Tally) (record.Value, error) {
	switch {
	case t.Least > t.Greatest:
		return record.NullValue(), nil
	case e.greatest:
		return record.Decimal(t.Greatest, t.Exp), nil
	}
	return record.Decimal(t.Least, t.Exp), nil
}
