package times

import (
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// stampFormat is a way to write a date and a clock in digits alone.
type stampFormat struct {
	format string
	digits int
	// The years are such that the Unix times of the present never fit.
	firstYear, lastYear int
}

var stampFormats = [...]stampFormat{
	{"%Y%m%d%H", 10, 1900, 2099},
	{"%y%m%d%H%M", 10, 2020, 2039},
	{"%Y%m%d%H%M", 12, 1900, 2099},
	{"%y%m%d%H%M%S", 12, 2000, 2039},
	{"%d%m%Y%H%M", 12, 1970, 2039},
	{"%m%d%Y%H%M", 12, 1970, 2039},
	{"%Y%m%d%H%M%S", 14, 1900, 2099},
	{"%Y%m%d%H%M%S%L", 17, 1900, 2099},
}

// fits allows an hour 24 and a 31 February, since one such row does not make the others Unix times.
func (f stampFormat) fits(digits string) bool {
	s := newScanner(digits)
	return len(digits) == f.digits && s.scan(layout(f.format)) && s.rest == "" && f.firstYear <= s.year && s.year <= f.lastYear &&
		1 <= s.month && s.month <= 12 && 1 <= s.day && s.day <= 31 && s.hour <= 24 && s.minute <= 59 && s.second <= 60
}

// Stamps finds out whether the values of a field, which would be read as Unix times, are all dates
// in digits as well, as 202604101150 is.
type Stamps struct {
	// Parser is the input's. What its format accounts for is in no doubt.
	Parser *Parser

	first   record.Value
	formats []stampFormat
	cleared bool
}

// Add takes the next value. Those that are no Unix numbers count neither way.
func (s *Stamps) Add(v record.Value) {
	if v.Kind() == record.Text {
		v, _ = record.ParseNumber(v.Str(), '.')
	}
	if s.cleared || v.Kind() != record.Number || unitOf(v) == byMagnitude {
		return
	}
	if s.first.IsNull() {
		s.first, s.formats = v.Clone(), slices.Clone(stampFormats[:])
	}
	// A column with gaps comes out of a data frame as floats.
	digits := strings.TrimSuffix(string(record.AppendText(nil, v)), ".0")
	s.formats = slices.DeleteFunc(s.formats, func(f stampFormat) bool { return !f.fits(digits) })
	s.cleared = len(s.formats) == 0 || s.Parser.unit == unitOf(v)
	if s.Parser.IsStrftime() && !s.cleared {
		_, s.cleared = s.Parser.Try(v)
	}
}

// Doubt is a value with the formats that read it. Unix is empty if it would be out of range.
type Doubt struct{ Value, Date, Unix string }

// Doubt returns the first value, if all read as dates.
func (s *Stamps) Doubt() (Doubt, bool) {
	if s.cleared || s.first.IsNull() {
		return Doubt{}, false
	}
	d := Doubt{Value: string(record.AppendText(nil, s.first)), Date: s.formats[0].format}
	if _, err := byMagnitude.read(s.first); err == nil {
		d.Unix = unitOf(s.first).String()
	}
	return d, true
}

// stampFormatOf returns the first format that reads a value as a date in digits, or "".
func stampFormatOf(v record.Value) string {
	for _, f := range stampFormats {
		if f.fits(strings.TrimSpace(string(record.AppendText(nil, v)))) {
			return f.format
		}
	}
	return ""
}
