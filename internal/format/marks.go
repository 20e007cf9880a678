package format

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// MarkSet is the decimal marks that some numbers show.
type MarkSet uint8

// The sets of decimal marks.
const (
	ShowsPoint MarkSet = 1 << iota
	ShowsComma
	ShowsBoth = ShowsPoint | ShowsComma
)

// MarkShown returns the decimal mark that a cell holds and that it is no number without.
func MarkShown(cell string) MarkSet {
	_, withPoint := record.ParseNumber(cell, '.')
	_, withComma := record.ParseNumber(cell, ',')
	switch {
	case withPoint && !withComma && strings.Contains(cell, "."):
		return ShowsPoint
	case withComma && !withPoint && strings.Contains(cell, ","):
		return ShowsComma
	}
	return 0
}

// Marks is how the numbers in cells are read.
type Marks struct {
	// Decimal is 0 if each number is read in the only way that it can be.
	Decimal byte
	// EitherMark is set where both marks are to be expected. Elsewhere 2,5 is text like any other.
	EitherMark bool
	// Ambiguous is set if Decimal is not sure enough to tell what 1.234 is.
	Ambiguous bool
}

// numberWithEitherMark reads a cell that may be a number. One that could be misread is text, with an error.
func (m Marks) numberWithEitherMark(cell string) (record.Value, error) {
	mark := cmp.Or(m.Decimal, '.')
	v, fits := record.ParseNumber(cell, mark)
	if fits && !m.Ambiguous || !strings.ContainsAny(cell, ".,") {
		if fits {
			return v, nil
		}
		return record.TextOf(cell), nil
	}
	text := record.TextOf(cell)
	other, fitsOther := record.ParseNumber(cell, '.'+','-mark)
	switch {
	case fits && fitsOther:
		return text, fmt.Errorf(`%s may have a decimal mark or group thousands; set input.decimal to "," or "."`, record.Describe(text))
	case fits:
		return v, nil
	case MarkShown(cell) == 0:
		return text, nil
	case m.Decimal == 0:
		return other, nil
	}
	return text, fmt.Errorf("%s does not fit the decimal mark %q; input.decimal names the mark, and input.types can make the field text",
		record.Describe(text), string(mark))
}

// IsRespelledNumber reports whether s is a number that is a string in JSON only because JSON lacks its
// spelling, as it does 007 and -1.234,5.
func IsRespelledNumber(s string) bool {
	if !record.MayBeNumber(s) || record.IsJSONNumber(s) {
		return false
	}
	_, ok := record.ParseNumber(s, '.')
	if !ok {
		_, ok = record.ParseNumber(s, ',')
	}
	return ok
}
