package csv

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// columnMarks is what the cells of a column have shown of the decimal mark.
type columnMarks struct {
	// used says that the job may take the column's cells for numbers, and read that it passes them on at least.
	used, read bool
	ignored    bool

	shown format.MarkSet
	// implied is the mark that is left by groups such as those of 1.234.567, which an address can have too.
	implied format.MarkSet
	// doubtful is the first number such as 1.234, and line is where it is.
	doubtful string
	line     int64
	// hasList says that a cell such as 1,2,3 was seen.
	hasList        bool
	numbers, words int
	// These count numbers such as 2,5, such as 1.234 and 1,234, such as 5,000, such as 950, and such as 950 or 2.
	commas, doubtfulPoints, doubtfulCommas, roundThousands, hundreds, small int
}

// isText reports whether the column is mostly words. Outside a ; file, a 1,2 among them is seldom a number.
func (c *columnMarks) isText(separator rune) bool { return separator != ';' && c.words > c.numbers }

// groupsWithCommas reports whether numbers such as 1,234 are hardly fractions, which are not mostly zeros.
// 950 is of the size of thousands. 2 may stand beside a few fractions, but many would show one such as 2,5.
func (c *columnMarks) groupsWithCommas() bool {
	const many = 20
	return c.doubtfulPoints == 0 && (2*c.roundThousands > c.doubtfulCommas || c.hundreds > 0 || c.small > 0 && c.doubtfulCommas >= many)
}

func (c *columnMarks) see(cell string, line int64) {
	points, commas := strings.Count(cell, "."), strings.Count(cell, ",")
	_, withPoint := record.ParseNumber(cell, '.')
	withComma := withPoint
	if points+commas > 0 {
		_, withComma = record.ParseNumber(cell, ',')
	}
	switch {
	case !withPoint && !withComma:
		c.hasList = c.hasList || commas > 1 && strings.Trim(cell, "0123456789,-") == ""
		if !isMissing(strings.TrimSpace(cell)) {
			c.words++
		}
		return
	case points+commas == 0:
		digits := len(strings.TrimLeft(strings.TrimSpace(cell), "-0"))
		if 0 < digits && digits <= len("999") {
			c.small++
		}
		if digits == len("999") {
			c.hundreds++
		}
	case withPoint && withComma:
		c.doubtfulPoints, c.doubtfulCommas = c.doubtfulPoints+points, c.doubtfulCommas+commas
		c.roundThousands += strings.Count(cell, ",000")
		if c.doubtful == "" {
			c.doubtful, c.line = strings.Clone(strings.TrimSpace(cell)), line
		}
	case withPoint && points > 0:
		c.shown |= format.ShowsPoint
	case withPoint:
		c.implied |= format.ShowsPoint
	case commas > 0:
		c.shown, c.commas = c.shown|format.ShowsComma, c.commas+1
	default:
		c.implied |= format.ShowsComma
	}
	c.numbers++
}

// tableMarks sums up the columns.
type tableMarks struct {
	// own is shown by the used columns that have doubtful numbers, used by all used ones, and all by any.
	own, used, all format.MarkSet
	// mixed says that one used column shows both marks.
	mixed bool
	// doubtful is the first used column with a doubtful number, and passedOn the first that is only read.
	doubtful, passedOn *columnMarks
	commas             int
	// mayBeComma says that some number could have a decimal comma, and mayBeFraction that a used one well may have decimals.
	mayBeComma, mayBeFraction bool
}

func (s *splitter) sumUpMarks() (t tableMarks) {
	for i := range s.marks {
		c := &s.marks[i]
		marks := c.shown
		isText := c.isText(s.Dialect.Separator)
		if c.hasList || isText {
			marks &^= format.ShowsComma
		} else {
			t.commas += c.commas
		}
		if c.doubtful != "" && !isText {
			marks = cmp.Or(marks, c.implied)
			if c.used {
				t.own, t.doubtful = t.own|marks, cmp.Or(t.doubtful, c)
				t.mayBeFraction = t.mayBeFraction || !c.groupsWithCommas()
			} else if c.read {
				t.passedOn = cmp.Or(t.passedOn, c)
			}
		}
		t.all |= marks
		t.mayBeComma = t.mayBeComma || c.doubtfulCommas > 0 || c.implied&format.ShowsComma != 0
		if c.used {
			t.used, t.mixed = t.used|marks, t.mixed || marks == format.ShowsBoth
		}
	}
	return t
}

// detectDecimal finds the decimal mark from the table's first rows.
func (s *splitter) detectDecimal() error {
	s.Dialect.Decimal = cmp.Or(s.Options.Decimal, '.')
	if s.Options.Decimal != 0 || !strings.ContainsRune(",;\t|", s.Dialect.Separator) {
		return nil
	}
	readsAll := s.Options.Projected().Whole != record.NoSlot
	for _, c := range format.BindColumns(s.Dialect.Header, s.Options, nil).All {
		ignored := c.Kind != format.Inferred && c.Kind != record.Number
		s.marks = append(s.marks, columnMarks{used: !ignored && (c.Named || readsAll && c.Kind == record.Number), read: readsAll, ignored: ignored})
	}
	return s.settleDecimal()
}

// settleDecimal judges the rows ahead, and reads on for as long as a number that the job uses is in
// doubt. It drops s.marks once no later row can change the mark.
func (s *splitter) settleDecimal() error {
	var (
		marks   tableMarks
		settled bool
	)
	seen, line, row := 0, s.Line, s.syntax.newRow()
	_, err := s.Sample(func(sample string, ended bool) bool {
		if !ended && !s.IsLive() && len(sample) < format.SampleBytes {
			return false
		}
		if !ended {
			sample = sample[:format.WholeLines(sample)]
		}
		c := format.CursorAt(sample[seen:], line)
		// Between commas, only a cell in quotes can show one.
		if s.Dialect.Separator != ',' || strings.Contains(sample, `"`) {
			s.seeMarks(&c, &row)
		}
		seen, line, marks = len(sample), c.Line, s.sumUpMarks()
		settled = s.chooseDecimal(marks)
		return sample != "" && (settled || marks.doubtful == nil || s.IsLive())
	})
	switch {
	case err != nil:
		return err
	case settled:
		s.marks = nil
	case marks.doubtful != nil && (s.IsLive() || s.IsMessage()):
		// Each such number is rejected, and the other records go on.
		s.Dialect.Decimal = 0
	case marks.doubtful != nil:
		return s.Unsettled(marks.doubtful.line, fmt.Errorf(`%s may have a decimal mark or group thousands, and no other number says which; `+
			`set input.decimal to "." or ",", or make the column text with input.types`, marks.doubtful.doubtful))
	case marks.passedOn != nil && !marks.mayBeComma && marks.all == 0:
		s.Dialect.Decimal = '.'
		s.Note("read the point in " + marks.passedOn.doubtful + ` as a decimal mark; if it groups thousands, set input.decimal to ","`)
	}
	return nil
}

func (s *splitter) seeMarks(c *format.Cursor, row *scannedRow) {
	for {
		text, line, ok := s.syntax.next(c, row)
		if !ok {
			return
		}
		for i, cell := range row.cells {
			if !s.marks[i].ignored {
				s.marks[i].see(cell.In(text), line)
			}
		}
	}
}

// chooseDecimal sets the dialect's mark, and reports whether that is final. The columns that the job
// uses speak first: another may hold versions, or pairs such as 1,2.
func (s *splitter) chooseDecimal(t tableMarks) (settled bool) {
	d := &s.Dialect
	if d.Separator == ',' {
		d.Decimal = decimalBetweenCommas(t)
		return true
	}
	usual, commaIsUsual := byte('.'), d.Separator == ';'
	if commaIsUsual {
		usual = ','
	}
	switch marks := cmp.Or(t.used, t.all); {
	case t.mixed:
		d.Decimal, d.MixedMarks = usual, true
	case marks == format.ShowsPoint || !commaIsUsual && t.own == format.ShowsPoint:
		d.Decimal = '.'
	case marks == format.ShowsComma && (commaIsUsual || t.used != 0 || t.doubtful != nil || s.marks[0].read):
		d.Decimal = ','
	case t.used == format.ShowsBoth:
		d.Decimal = 0
	case commaIsUsual:
		d.Decimal = 0
		return false
	default:
		d.Decimal = '.'
		return t.doubtful != nil && !t.mayBeFraction
	}
	return true
}

// decimalBetweenCommas keeps to the point, unless several numbers show a comma and none a point.
func decimalBetweenCommas(t tableMarks) byte {
	switch {
	case t.all != format.ShowsComma || t.commas < 2 || t.used == 0 && t.doubtful == nil:
		return '.'
	case t.own == format.ShowsComma:
		return ','
	}
	return 0
}

func marksOf(d format.Dialect) format.Marks {
	return format.Marks{Decimal: d.Decimal, EitherMark: d.Separator == ';' || d.Decimal != '.' || d.MixedMarks, Ambiguous: d.Decimal == 0 || d.MixedMarks}
}
