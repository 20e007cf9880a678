package input

import (
	"fmt"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
)

// firstRecords is how many of a file's records show how it writes its times.
const firstRecords = 1000

// checkFirstTimes is given a file's first chunk. It refuses the file if a value that the job would
// read as a Unix time is a date in digits, such as 202604101150, in every record that has it.
func (f *File) checkFirstTimes(chunk format.Chunk) error {
	values := f.Input.TimeValues
	if len(values) == 0 {
		return nil
	}
	stamps := make([]times.Stamps, len(values))
	for i := range stamps {
		stamps[i].Parser = f.Input.Time.Parser
	}
	options := f.Input.Options
	options.ParseTime = func(v record.Value) (record.Value, error) { return v, nil }
	decoder, env := formats.NewDecoder(&options), &expr.Env{Slots: make([]record.Value, f.Input.Chain.Slots)}
	decoder.Reset(chunk)
	for n := 0; n < firstRecords && decoder.Next(env.Slots); n++ {
		for i := range values {
			env.Reset()
			stamps[i].Add(values[i].Value(env))
		}
	}
	for i := range stamps {
		if doubt, ok := stamps[i].Doubt(); ok {
			return argumentErrorf("%s: %s", f.Name(), describeDoubt(&values[i], doubt))
		}
	}
	return nil
}

func describeDoubt(value *dataflow.TimeValue, doubt times.Doubt) string {
	remedy := func(layout string) string {
		if value.IsEventTime {
			return fmt.Sprintf("`format: %q` under input.time", layout)
		}
		return fmt.Sprintf("time(x, %q)", layout)
	}
	subject := fmt.Sprintf("the first values of %q, such as %s,", value.Name, doubt.Value)
	if doubt.Unix == "" {
		return fmt.Sprintf("%s are dates in digits, which need their format; write %s", subject, remedy(doubt.Date))
	}
	return fmt.Sprintf("%s read both as dates and as Unix times; write %s for dates, or %s", subject, remedy(doubt.Date), remedy(doubt.Unix))
}
