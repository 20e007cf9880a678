package csv

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// settlingDecimal ends a chunk before the first row in which the mark matters, and settles it from there.
func (s *splitter) settlingDecimal(cut format.Cutter) format.Cutter {
	return func(buf []byte) (format.Chunk, error) {
		c, err := cut(buf)
		if err != nil || c.Refusal != "" || !slices.ContainsFunc(s.marks, s.awaitsMark) {
			return c, err
		}
		at := s.firstMarkedRow(record.Borrow(c.Data))
		c = s.Shorten(c, at)
		if at > 0 {
			return c, nil
		}
		if err := s.settleDecimal(); err != nil {
			return format.Chunk{}, err
		}
		return cut(buf[:0])
	}
}

func (s *splitter) awaitsMark(c columnMarks) bool { return c.used && !c.isText(s.Dialect.Separator) }

// firstMarkedRow returns where the first row starts that has a number with a mark in a used column, or len(text).
func (s *splitter) firstMarkedRow(text string) int {
	if separator := s.syntax.separator[0]; !mayHoldMarkedNumber(text, '.', separator) && !mayHoldMarkedNumber(text, ',', separator) {
		return len(text)
	}
	row := s.syntax.newRow()
	for c := format.CursorAt(text, 0); ; {
		rowText, _, ok := s.syntax.next(&c, &row)
		if !ok {
			return len(text)
		}
		for i, cell := range row.cells {
			if s.awaitsMark(s.marks[i]) && isMarkedNumber(cell.In(rowText)) {
				return c.Taken
			}
		}
	}
}

func isMarkedNumber(cell string) bool {
	if !record.MayBeNumber(cell) || strings.IndexByte(cell, '.') < 0 && strings.IndexByte(cell, ',') < 0 {
		return false
	}
	_, ok := record.ParseNumber(cell, '.')
	if !ok {
		_, ok = record.ParseNumber(cell, ',')
	}
	return ok
}

// mayHoldMarkedNumber looks around each such mark only, which is much quicker than cutting the rows.
// It passes over times and addresses, whose marks are the commonest.
func mayHoldMarkedNumber(text string, mark, separator byte) bool {
	const groupDigits = 3
	for at := format.IndexFrom(text, 0, mark); at < len(text); at = format.IndexFrom(text, at, mark) {
		from := at
		for from > 0 && format.IsDigit(text[from-1]) {
			from--
		}
		marks, grouped := 0, true
		for ; format.ByteAt(text, at) == mark; marks++ {
			end := format.DigitsEnd(text, at+1)
			grouped, at = grouped && end-at-1 == groupDigits, end
		}
		before, after := format.ByteAt(text, from-1), format.ByteAt(text, at)
		starts := before == separator || before < '/' || before >= utf8.RuneSelf
		ends := after == separator || after <= '"' || after == '.' || after == ',' || after|0x20 == 'e'
		if starts && ends && (marks == 1 || grouped) {
			return true
		}
	}
	return false
}
