package times

import (
	"errors"
	"fmt"
	"time"

	"github.com/riffle/riffle/internal/record"
)

// ErrNoYear marks the error for a time that names no year, where the parser has none to give it.
var ErrNoYear = errors.New("has no year; set input.time.since to a date at or before the first record, such as 2025-11-01")

// defaults are what a time takes where its text is silent.
type defaults struct {
	zone *time.Location
	// A time with no year lies from since until a year later. With no since, year is 0.
	since, until record.Instant
	year         int
}

// Since returns a parser for which a time with no year lies in the twelve months from start.
func (p Parser) Since(start record.Instant) Parser {
	local := start.UTC().In(p.zone)
	until, ok := record.InstantOf(local.AddDate(1, 0, 0))
	if !ok {
		until = record.Latest
	}
	p.since, p.until, p.year = start, until, local.Year()
	return p
}

// ParseNear is Parse, but a time to which neither its text nor Since gives a year takes the one
// that puts it nearest to near.
func (p *Parser) ParseNear(v record.Value, near record.Instant) (record.Instant, error) {
	const halfYear = record.Instant(365 * 12 * time.Hour)
	t, err := p.read(v)
	switch {
	case err == nil:
		return t, nil
	case errors.Is(err, ErrNoYear):
		around := p.Since(near - halfYear)
		return around.Parse(v)
	}
	return 0, p.explain(v, err)
}

// LacksYear reports whether the format has a date with no year, and Since has given none.
func (p *Parser) LacksYear() bool { return p.yearless && p.year == 0 }

// ParseSince reads what Since takes: a time, a date, a month or a year.
func ParseSince(text string, zone *time.Location) (record.Instant, error) {
	d := Parser{}.In(zone).defaults
	if t, err := readSpelling(text, &d); err == nil {
		return t, nil
	}
	for _, l := range []layout{"%Y-%m", "%Y"} {
		if s := newScanner(text); s.scan(l) && s.rest == "" {
			return s.instant(d.zone)
		}
	}
	return 0, fmt.Errorf("since is a date such as 2025-11-01, and %q is none", text)
}

// instantWithoutYear fails for a 29 February that those twelve months lack: the next one lies years
// from the records around it.
func (p *parts) instantWithoutYear(d *defaults) (record.Instant, error) {
	if d.year == 0 {
		return 0, ErrNoYear
	}
	var why error
	// A time with a zone of its own may still be in the year before.
	for _, p.year = range [...]int{d.year - 1, d.year, d.year + 1} {
		t, err := p.instant(d.zone)
		if err == nil && d.since <= t && t < d.until {
			return t, nil
		}
		if p.year == d.year {
			why = err
		}
	}
	if why == nil || p.month == 2 && p.day == 29 {
		why = fmt.Errorf("is not a time in the twelve months from %s", d.since.UTC().In(d.zone).Format(time.DateOnly))
	}
	return 0, why
}
