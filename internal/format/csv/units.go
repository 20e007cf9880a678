package csv

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/riffle/riffle/internal/format"
)

var (
	// rule is a line drawn under a header, or a piece of one.
	rule = regexp.MustCompile(`^:?[-=]{2,}[-=+: ]*$`)
	// unit is what is in brackets, has a sign such as % or °, is a ratio, or is a usual unit's name.
	unit = regexp.MustCompile(`^(?:\(\D.*\)|\[\D.*\]|\pL{0,3}[\p{Sc}%‰°℃#]\pL{0,3}|(?:in )?(?:[kmµμcdnMG]?(?:g|m|s|l|L|Pa|Wh?|V|Hz|J|mol)[23²³]?|` +
		`(?i:units?|pcs|count|lbs?|oz|ft|mi|mph|hPa|mbar|ppm|ppb|dB|deg(?:rees?)?(?:[ _]?\pL+)?|percent|sec(?:onds)?|min(?:utes)?|h|hours|days|years|` +
		`met(?:er|re)s|tons|tonnes|bytes|[kmg]b|utc|yyyy\S*|dd\Smm\S*|mm\Sdd\S*|hh:mm\S*)|USD|EUR|GBP|JPY|CHF|CNY|CAD|AUD|INR)(?:/\pL{1,4}[23²³]?)?)$`)
)

func isUnitOrBlank(cell string) bool { return isMissing(cell) || unit.MatchString(cell) }

func isLetter(cell string) bool { return len(cell) == 1 && unicode.IsLetter(rune(cell[0])) }

// isRule reports whether a row is a line drawn across the table. One --- among empty cells is a value.
func isRule(cells, header []string) bool {
	for i, cell := range cells {
		if !rule.MatchString(cell) && (cell != "" || header[i] != "") {
			return false
		}
	}
	return slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "---") || strings.Contains(cell, "===") })
}

// skipUnits moves past a rule or a row of units right below the header. A row that only may be one
// is set down to be rejected.
func (s *splitter) skipUnits() error {
	var rows []sampledRow
	sample, err := s.Sample(func(sample string, ended bool) bool {
		const judgedRows = 20
		if !ended {
			sample = sample[:format.WholeLines(sample)]
		}
		if rows = s.firstRows(sample, 1); len(rows) == 0 || rows[0].count(isAmountOrStamp) > 0 {
			return len(rows) > 0
		}
		rows = s.firstRows(sample, judgedRows)
		return len(rows) == judgedRows || s.IsLive() && (len(rows) > 1 || rows[0].count(isUnitOrBlank) < len(rows[0].cells))
	})
	s.hasAmounts = slices.ContainsFunc(rows, func(r sampledRow) bool { return r.count(isAmount) > 0 })
	if err != nil || len(rows) == 0 || rows[0].count(isAmountOrStamp) > 0 {
		return err
	}
	first := rows[0]
	onlyUnits := first.count(isUnitOrBlank) == len(first.cells)
	switch units, words := first.aboveNumbers(rows[1:]); {
	case isRule(first.cells, s.Dialect.Header):
		s.Note(fmt.Sprintf("skipped line %d, a rule below the header", first.line))
	// One letter in front may as well be a size or a sex.
	case onlyUnits && (units > 1 || units > 0 && !isLetter(first.cells[0])):
		s.Note(fmt.Sprintf("skipped line %d, a row of units", first.line))
	case units > 1 || units > 0 && (words > 0 || onlyUnits) || words > 1 && first.cells[0] == "":
		s.unitsLine = first.line
		return nil
	default:
		return nil
	}
	s.Drop(sample[:first.end])
	return nil
}

// aboveNumbers counts the row's units and other words that stand above columns of numbers or dates.
func (r sampledRow) aboveNumbers(below []sampledRow) (units, words int) {
	for i, cell := range r.cells {
		if kind := kindOfColumn(below, i); isMissing(cell) || kind != amountCell && kind != stampCell {
			continue
		}
		if unit.MatchString(cell) {
			units++
		} else {
			words++
		}
	}
	return units, words
}

// firstRows returns up to n rows of a text that starts at the source's line. A bad row has no cells.
func (s *splitter) firstRows(text string, n int) (rows []sampledRow) {
	row := s.syntax.newRow()
	for c := format.CursorAt(text, s.Line); len(rows) < n; {
		text, line, ok := s.syntax.next(&c, &row)
		if !ok {
			break
		}
		sampled := sampledRow{line: line, end: c.At}
		if row.err == nil && row.filled == 0 {
			sampled.cells = s.syntax.trimmedCells(text, &row)
		}
		rows = append(rows, sampled)
	}
	return rows
}

// rejectingUnits gives the row at unitsLine a chunk of its own.
func (s *splitter) rejectingUnits(cut format.Cutter) format.Cutter {
	return func(buf []byte) (format.Chunk, error) {
		c, err := cut(buf)
		if err != nil || c.Refusal != "" || c.Line > s.unitsLine {
			return c, err
		}
		if row, found := s.syntax.firstRowOf(c); found && row.line == s.unitsLine {
			return s.refuseRow(c, row, "the row has words where the rows below have numbers, as a row of units or a second header does; "+
				"remove it, or set on_error to skip"), nil
		}
		return c, nil
	}
}
