package csv

import (
	"cmp"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// detectDecimal finds the decimal mark of a table with semicolons, from its first rows.
// The columns that the job names speak first: another may hold versions, or lists such as 1,2.
func (s *splitter) detectDecimal() error {
	if s.Options.Decimal != 0 || s.Dialect.Separator != ';' {
		s.Dialect.Decimal = cmp.Or(s.Options.Decimal, '.')
		return nil
	}
	var rows string
	_, err := s.Sample(func(sample string, ended bool) bool {
		rows = sample
		if !ended {
			rows = sample[:format.WholeLines(sample)]
		}
		return rows != ""
	})
	if err != nil {
		return err
	}
	columns := format.BindColumns(s.Dialect.Header, s.Options, nil).All
	shown := make([]format.MarkSet, len(columns))
	var undecided undecidedNumbers
	readsAll := s.Options.Projected().Whole != record.NoSlot
	row := scannedRow{cells: make([]format.Span, 0, len(columns))}
	for c := format.CursorAt(rows, s.Line); ; {
		text, _, ok := s.syntax.next(&c, &row)
		if !ok {
			break
		}
		for i, cell := range row.cells {
			if kind := columns[i].Kind; kind == format.Inferred || kind == record.Number {
				shown[i] |= format.MarkShown(cell.In(text))
				undecided.see(cell.In(text), columns[i].Named || readsAll)
			}
		}
	}
	var named, all format.MarkSet
	for i, marks := range shown {
		all |= marks
		if columns[i].Named {
			named |= marks
			s.Dialect.MixedMarks = s.Dialect.MixedMarks || marks == format.ShowsBoth
		}
	}
	if marks := cmp.Or(named, all); marks == format.ShowsComma || s.Dialect.MixedMarks {
		s.Dialect.Decimal = ','
	} else if marks == format.ShowsPoint {
		s.Dialect.Decimal = '.'
	} else if marks == 0 && undecided.example != "" && !undecided.mayBeComma {
		s.Dialect.Decimal = '.'
		s.Note("read the point in " + undecided.example + ` as a decimal mark; if it groups thousands, set input.decimal to ","`)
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

func marksOf(d format.Dialect) format.Marks {
	return format.Marks{Decimal: d.Decimal, EitherMark: d.Separator == ';' || d.Decimal != '.', Ambiguous: d.Decimal == 0 || d.MixedMarks}
}
