// Package times reads times from text and numbers, and loads zones.
//
// It never guesses: a spelling with two readings, a date that does not exist and an unknown zone
// are errors. Nothing depends on the host's clock, its zone or its zone database, and there is no I/O.
package times

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/record"
)

// ErrAmbiguous marks the error for a spelling that has more than one reading.
var ErrAmbiguous = errors.New("is ambiguous")

// ErrRange ends a sentence about a time that no record.Instant can hold.
var ErrRange = errors.New("is out of range: times lie in the years 1678 to 2261")

// errNoMatch costs nothing to return. Parse puts a message in its place.
var errNoMatch = errors.New("no match")

// Parser reads times in one format and zone. It is immutable.
type Parser struct {
	// format is as the user wrote it. At most one of layout and unit is set from it.
	format string
	layout layout
	unit   unit
	// yearless is set if the layout has a date with no year, and literalZone if it spells out a zone.
	yearless    bool
	literalZone *time.Location
	defaults
}

// NewParser returns a parser for a strftime format, for unix, unix_ms, unix_us or unix_ns, or,
// if format is empty, for every spelling that has one reading. Times that carry no zone are in
// zone; nil is UTC.
func NewParser(format string, zone *time.Location) (*Parser, error) {
	return Parser{}.In(zone).WithFormat(format)
}

// WithFormat returns a parser of another format, with the same zone and Since.
func (p Parser) WithFormat(format string) (*Parser, error) {
	p = Parser{format: format, unit: unitNamed(format), defaults: p.defaults}
	if format != "" && p.unit == byMagnitude {
		var err error
		if p.layout, p.yearless, err = newLayout(format); err != nil {
			return nil, err
		}
		p.literalZone = literalZone(format)
	}
	return &p, nil
}

// In returns a parser of the same format for another zone; nil is UTC.
func (p Parser) In(zone *time.Location) Parser {
	p.zone = zone
	if zone == nil {
		p.zone = time.UTC
	}
	return p
}

// IsStrftime reports whether p has a strftime format.
func (p *Parser) IsStrftime() bool { return p.layout != "" }

// Parse returns a time as it is, and reads text or a number. Errors quote the value.
func (p *Parser) Parse(v record.Value) (record.Instant, error) {
	t, err := p.read(v)
	if err != nil {
		return 0, p.explain(v, err)
	}
	return t, nil
}

// Try is Parse for callers that need no message.
func (p *Parser) Try(v record.Value) (record.Instant, bool) {
	t, err := p.read(v)
	return t, err == nil
}

// read's errors are errNoMatch, or the rest of a sentence that starts with the value.
func (p *Parser) read(v record.Value) (record.Instant, error) {
	switch v.Kind() {
	case record.Text:
		if p.format == "" {
			if t, ok := readRFC3339(v.Str(), p.zone); ok {
				return t, nil
			}
			if t, ok := readApache(v.Str()); ok {
				return t, nil
			}
		}
		return p.readText(strings.TrimSpace(v.Str()))
	case record.Number:
		if p.layout == "" {
			return p.unit.read(v)
		}
		var buf [32]byte
		return p.readLayout(string(record.AppendText(buf[:0], v)))
	case record.Time:
		return v.Instant(), nil
	default:
		return 0, errNoMatch
	}
}

func (p *Parser) readText(s string) (record.Instant, error) {
	if p.layout != "" {
		return p.readLayout(s)
	}
	if n, ok := record.ParseNumber(s, '.'); ok {
		return p.unit.read(n)
	}
	if p.unit != byMagnitude {
		return 0, errNoMatch
	}
	return readSpelling(s, &p.defaults)
}

func (p *Parser) readLayout(text string) (record.Instant, error) {
	s := newScanner(strings.TrimSpace(text))
	if !s.scan(layout(strings.TrimSpace(string(p.layout)))) || s.rest != "" {
		return 0, errNoMatch
	}
	if p.literalZone != nil {
		s.offset, s.hasOffset = int(offsetAt(0, p.literalZone)), true
	}
	if p.yearless {
		return s.instantWithoutYear(&p.defaults)
	}
	return s.instant(p.zone)
}

func (p *Parser) explain(v record.Value, err error) error {
	value := record.Describe(v)
	switch kind := v.Kind(); {
	case errors.Is(err, ErrRange) && p.format == "" && stampFormatOf(v) != "":
		return fmt.Errorf("%s is no Unix time; if it is a date, give the format %q", value, stampFormatOf(v))
	case !errors.Is(err, errNoMatch):
		return fmt.Errorf("%s %w", value, err)
	case kind == record.Null:
		return errors.New("the time is missing or null")
	case kind != record.Text && kind != record.Number:
		return fmt.Errorf("%s is %s, not a time", value, kind.WithArticle())
	case p.format != "":
		return fmt.Errorf("%s does not fit the time format %q", value, p.format)
	case spreadsheetDay.MatchString(strings.Trim(value, `"`)):
		return fmt.Errorf("%s is not a time; if it is a spreadsheet's day number, (FIELD - 25569) * 86400 is its Unix time, "+
			`and if it is Unix seconds, give the format "unix"`, value)
	case record.Cell(v.Str(), '.').Kind() == record.Number || kind == record.Number:
		return fmt.Errorf(`%s is not a time: Unix numbers are read from 1e8 up; for others give a format, such as "unix" or "%%Y%%m%%d"`, value)
	}
	return fmt.Errorf(`%s is not a time in a known spelling; if it is one, give its format, such as "%%d/%%m/%%y %%H:%%M"`, value)
}

// spreadsheetDay matches the days since 1899 of the years 1982 to 2064.
var spreadsheetDay = regexp.MustCompile(`^[345]\d{4}(\.\d+)?$`)

func instantOf(t time.Time) (record.Instant, error) {
	instant, ok := record.InstantOf(t)
	if !ok {
		return 0, ErrRange
	}
	return instant, nil
}
