package format

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// markSet is the decimal marks that some numbers show.
type markSet uint8

const (
	showsPoint markSet = 1 << iota
	showsComma
	showsBoth = showsPoint | showsComma
)

// markShown returns the decimal mark that a cell holds and that it is no number without.
func markShown(cell string) markSet {
	_, withPoint := record.ParseNumber(cell, '.')
	_, withComma := record.ParseNumber(cell, ',')
	switch {
	case withPoint && !withComma && strings.Contains(cell, "."):
		return showsPoint
	case withComma && !withPoint && strings.Contains(cell, ","):
		return showsComma
	}
	return 0
}

// settleDecimal finds the decimal mark of a table with semicolons, from its first rows.
// The columns that the job names speak first: another may hold versions, or lists such as 1,2.
func (s *Splitter) settleDecimal() error {
	if s.options.Decimal != 0 || s.dialect.Separator != ';' {
		s.dialect.Decimal = cmp.Or(s.options.Decimal, '.')
		return nil
	}
	var rows string
	_, err := s.sample(func(sample string, ended bool) bool {
		rows = sample
		if !ended {
			rows = sample[:wholeLines(sample)]
		}
		return rows != ""
	})
	if err != nil {
		return err
	}
	columns := bindColumns(s.dialect.Header, s.options, nil).all
	shown := make([]markSet, len(columns))
	var undecided undecidedNumbers
	readsAll := s.options.projection().Whole != record.NoSlot
	row := tableRow{cells: make([]span, 0, len(columns))}
	for c := cursorAt(rows, s.line); ; {
		text, _, ok := s.table.next(&c, &row)
		if !ok {
			break
		}
		for i, cell := range row.cells {
			if kind := columns[i].kind; kind == inferred || kind == record.Number {
				shown[i] |= markShown(cell.in(text))
				undecided.see(cell.in(text), columns[i].named || readsAll)
			}
		}
	}
	var named, all markSet
	for i, marks := range shown {
		all |= marks
		if columns[i].named {
			named |= marks
			s.dialect.MixedMarks = s.dialect.MixedMarks || marks == showsBoth
		}
	}
	if marks := cmp.Or(named, all); marks == showsComma || s.dialect.MixedMarks {
		s.dialect.Decimal = ','
	} else if marks == showsPoint {
		s.dialect.Decimal = '.'
	} else if marks == 0 && undecided.example != "" && !undecided.mayBeComma {
		s.dialect.Decimal = '.'
		s.note("read the point in " + undecided.example + ` as a decimal mark; if it groups thousands, set input.decimal to ","`)
	}
	return nil
}

// undecidedNumbers is what is known of a table whose numbers show no decimal mark for sure.
type undecidedNumbers struct {
	// example is the first number such as 1.234 that the job reads.
	example string
	// mayBeComma says that some number, such as 1,234 or 1.234.567, speaks for a decimal comma.
	mayBeComma bool
}

func (u *undecidedNumbers) see(cell string, read bool) {
	if _, withComma := record.ParseNumber(cell, ','); !withComma {
		return
	}
	switch points := strings.Count(cell, "."); {
	case points > 1 || strings.Contains(cell, ","):
		u.mayBeComma = true
	case points == 1 && read && u.example == "":
		u.example = strings.TrimSpace(cell)
	}
}

// marks is how the numbers in cells are read.
type marks struct {
	// decimal is 0 if each number is read in the only way that it can be.
	decimal byte
	// wary is set where both marks are to be expected. Elsewhere 2,5 is text like any other.
	wary bool
	// doubtful is set if decimal is not sure enough to tell what 1.234 is.
	doubtful bool
}

func marksOf(d Dialect) marks {
	return marks{decimal: d.Decimal, wary: d.Separator == ';' || d.Decimal != '.', doubtful: d.Decimal == 0 || d.MixedMarks}
}

// waryNumber reads a cell that may be a number. One that could be misread is text, with an error.
func (m marks) waryNumber(cell string) (record.Value, error) {
	mark := cmp.Or(m.decimal, '.')
	v, fits := record.ParseNumber(cell, mark)
	if fits && !m.doubtful || !strings.ContainsAny(cell, ".,") {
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
	case markShown(cell) == 0:
		return text, nil
	case m.decimal == 0:
		return other, nil
	}
	return text, fmt.Errorf("%s does not fit the decimal mark %q; input.decimal names the mark, and input.types can make the field text",
		record.Describe(text), string(mark))
}
