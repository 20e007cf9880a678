package csv

import (
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// sampledRow is a row near the start of a table.
type sampledRow struct {
	cells []string
	line  int64
	// end is where the next line starts in the sample, and above counts the rows before this one.
	end, above int
	padded     bool
}

// width counts the cells up to the last that is not empty.
func (r sampledRow) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

func (r sampledRow) count(is func(cell string) bool) (n int) {
	for _, cell := range r.cells {
		if is(cell) {
			n++
		}
	}
	return n
}

func (r sampledRow) isLone() bool { return len(r.cells) == 1 }

func isFilled(cell string) bool { return cell != "" }

func isNumber(cell string) bool { return record.Cell(cell, '.').Kind() == record.Number }

// candidate is a sample as one separator cuts it.
type candidate struct {
	separator rune
	rows      []sampledRow
	// cells is the commonest number of cells in a row, and votes is how many rows have it.
	cells, votes int
	// width is the commonest width.
	width int
	// header is the row to take for one, if the job's fields do not point to another.
	header sampledRow
}

// sampleWith cuts the first rows of a sample into trimmed cells, and leaves out bad rows.
func (s *splitter) sampleWith(separator rune, sample string) candidate {
	r := candidate{separator: separator}
	rows := newSyntax(separator, 0, s.Options)
	row := scannedRow{cells: make([]format.Span, 0, min(strings.Count(sample, rows.separator), maxColumns)+1)}
	c := format.CursorAt(sample, s.Line)
	for above, cells := 0, 0; len(r.rows) < maxSampledRows && cells <= 2*maxColumns; above++ {
		text, line, ok := rows.next(&c, &row)
		if !ok {
			break
		}
		if row.err != nil {
			continue
		}
		sampled := sampledRow{cells: rows.trimmedCells(text, &row), line: line, end: c.At, above: above, padded: separator != ' ' && row.isPadded(text)}
		r.rows, cells = append(r.rows, sampled), cells+len(row.cells)
	}
	body := belowTitles(r.rows)
	r.cells, r.votes = commonest(body, func(row sampledRow) int { return len(row.cells) })
	r.width, _ = commonest(body, sampledRow.width)
	r.header = r.firstFullRow()
	return r
}

// belowTitles leaves out the first rows of one cell, which could outvote a short table, if two or
// more rows follow and each has several cells.
func belowTitles(rows []sampledRow) []sampledRow {
	body := rows
	for len(body) > 0 && body[0].isLone() {
		body = body[1:]
	}
	if len(body) < 2 || slices.ContainsFunc(body, sampledRow.isLone) {
		return rows
	}
	return body
}

// commonest returns the measure that most rows have, the earliest of several, and how many have it.
func commonest(rows []sampledRow, measure func(sampledRow) int) (value, count int) {
	counts := map[int]int{}
	for _, row := range rows {
		counts[measure(row)]++
	}
	for _, row := range rows {
		if n := counts[measure(row)]; n > count {
			value, count = measure(row), n
		}
	}
	return value, count
}

// mostRegular returns the candidate in which most rows have the same number of cells, more than one,
// or else the first. If the number of columns is known, a candidate that has it comes before others.
func mostRegular(candidates []candidate, columns int) candidate {
	score := func(r candidate) []int {
		switch {
		case r.cells <= 1 || columns == 1:
			return nil
		case r.cells == columns:
			return []int{2, r.votes}
		case columns == 0 && (r.header.isLone() || slices.ContainsFunc(candidates, r.liesWithin)):
			return nil
		case r.separator == '\t':
			// Tabs are seldom part of a cell, and commas are most often.
			return []int{1, r.votes, maxColumns}
		case r.separator == ',':
			return []int{1, r.votes, 0}
		}
		return []int{1, r.votes, r.cells}
	}
	return slices.MaxFunc(candidates, func(a, b candidate) int { return slices.Compare(score(a), score(b)) })
}

// liesWithin reports whether other cuts every row from its header on, and that header is earlier
// than r's, or one that r cannot cut. The separator of r is then only part of a cell or a title,
// as in a column of lists, however regular that makes it look.
func (r candidate) liesWithin(other candidate) bool {
	at := func(rows []sampledRow, line int64) int {
		return slices.IndexFunc(rows, func(row sampledRow) bool { return row.line == line })
	}
	// A candidate lacks the rows that it finds bad, as it does all that quote cells for another separator.
	earlier := other.header.line < r.header.line && at(other.rows, r.header.line) >= 0
	i := at(r.rows, other.header.line)
	uncut := i >= 0 && r.rows[i].isLone() && 2*other.votes > r.votes && other.votes > 2
	return (earlier || uncut) &&
		!slices.ContainsFunc(other.rows, func(row sampledRow) bool { return row.line >= other.header.line && row.isLone() })
}

// firstFullRow returns the first row that names the columns in use below it, unless that looks
// like data and the row above it like a header.
func (r candidate) firstFullRow() sampledRow {
	lastUse := make([]int64, r.width)
	for _, row := range r.rows {
		for column, cell := range row.cells[:min(len(row.cells), r.width)] {
			if isFilled(cell) {
				lastUse[column] = row.line
			}
		}
	}
	for i, row := range r.rows {
		if r.width == 0 || row.width() < r.width || !row.namesColumns(lastUse) {
			continue
		}
		// A title can be as wide as the rows are if their last cells are mostly empty.
		if i+1 < len(r.rows) && (len(row.cells) < r.cells || row.width() == 1 && r.cells > 2) {
			if below := r.rows[i+1]; below.width() == r.cells && below.count(isNumber) == 0 {
				continue
			}
		}
		if numbers := row.count(isNumber); i > 0 && numbers > 0 {
			above := r.rows[i-1]
			isMostOfHeader := len(above.cells) >= r.width && 2*above.count(isFilled) > r.width
			if above.count(isNumber) == 0 && (isMostOfHeader || numbers == len(row.cells) && len(above.cells) < r.cells) {
				return above
			}
		}
		return row
	}
	if len(r.rows) > 0 {
		return r.rows[0]
	}
	return sampledRow{}
}

// namesColumns reports whether the row is filled in each column whose last use is on a later line,
// but for the first of several, which often has no name.
func (r sampledRow) namesColumns(lastUse []int64) bool {
	used, named := 0, 0
	for column, line := range lastUse {
		if line <= r.line {
			continue
		}
		used++
		if isFilled(r.cells[column]) {
			named++
		} else if used > 1 {
			return false
		}
	}
	return named > 0 || used == 0
}
