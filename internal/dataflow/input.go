package dataflow

import (
	"errors"
	"regexp"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
)

// input needs the linker's options to be those of the input's chain.
func (o *opener) input(stored *plan.Input, nodes []plan.Node, chain *Chain) *Input {
	scan := nodes[0].Scan
	in := &Input{Name: stored.Name, Format: stored.Format, Live: stored.Live, Chain: chain, TimeValues: o.timeValues(stored, nodes),
		Time: EventTime{Slot: scan.Time, Source: scan.TimeSource, Parser: o.Options.Times, Required: scan.TimeRequired},
		Options: format.Options{Columns: stored.Columns, Separator: stored.Separator, Escape: stored.Escape, Decimal: stored.Decimal, Encoding: stored.Encoding,
			Comment: stored.Comment, Nulls: stored.Nulls, Types: stored.Types, Proto: stored.Proto, Projection: &scan.Projection, ParseTime: timeParser(o.Options)}}
	if scan.TimeValue != nil {
		in.Time.Value = o.Vector(scan.TimeValue)
	}
	in.Options.Pattern, in.Options.FirstLine = o.regexp(stored.Pattern), o.regexp(stored.FirstLine)
	in.WithTokens = in.Options.Given(stored.Live.TokenNames())
	return in
}

// regexp returns nil for an empty source.
func (o *opener) regexp(source string) *regexp.Regexp {
	if source == "" {
		return nil
	}
	compiled, err := regexp.Compile(source)
	o.Check(err)
	return compiled
}

// timeParser reads the fields whose type is time: in the input's format, or else in any that has one reading.
func timeParser(o expr.Options) func(record.Value) (record.Value, error) {
	automatic, _ := o.Times.WithFormat("") // only a format can be wrong
	return func(v record.Value) (record.Value, error) {
		t, err := o.Times.Parse(v)
		if err != nil && !errors.Is(err, times.ErrNoYear) {
			t, err = automatic.Parse(v)
		}
		return record.TimeOf(t), err
	}
}
