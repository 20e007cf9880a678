package csv

import (
	"slices"
	"strconv"
	"strings"
)

// below returns the rows after the given one.
func (r candidate) below(row sampledRow) []sampledRow {
	if i := slices.IndexFunc(r.rows, func(other sampledRow) bool { return other.line > row.line }); i >= 0 {
		return r.rows[i:]
	}
	return nil
}

// isData reports whether a row holds numbers or dates, and is like the rows below it in each column.
func (r candidate) isData(row sampledRow) bool {
	return row.count(isAmountOrStamp) > 0 && row.isLike(r.below(row)) && !row.numbersColumns(r.below(row))
}

func (r sampledRow) isLike(rows []sampledRow) bool {
	for i, cell := range r.cells {
		if own, usual := kindOf(cell), kindOfColumn(rows, i); own != blankCell && usual != blankCell && own != usual {
			return false
		}
		// 50% can name a quantile.
		isPercent := func(row sampledRow) bool { return i < len(row.cells) && strings.HasSuffix(row.cells[i], "%") }
		if len(rows) > 0 && isPercent(r) && !slices.ContainsFunc(rows, isPercent) {
			return false
		}
	}
	return true
}

// sharesValue reports whether a row is like those below it, and has a value that another has in the same column.
func (r candidate) sharesValue(row sampledRow) bool {
	return row.isLike(r.below(row)) && slices.ContainsFunc(r.below(r.header), func(other sampledRow) bool {
		for i, cell := range other.cells[:min(len(other.cells), len(row.cells))] {
			if cell != "" && cell == row.cells[i] {
				return !slices.Equal(other.cells, row.cells)
			}
		}
		return false
	})
}

// numbersColumns reports whether the row's numbers can be names: a count of columns, or years or
// the even steps of a scale above other values.
func (r sampledRow) numbersColumns(below []sampledRow) bool {
	const leastScale = 4
	var own, next []int
	for i, cell := range r.cells {
		if !isAmountOrStamp(cell) {
			continue
		}
		n, err := strconv.Atoi(cell)
		if err != nil {
			return false
		}
		own = append(own, n)
		if len(below) > 0 && i < len(below[0].cells) && !isMissing(below[0].cells[i]) {
			n, _ = strconv.Atoi(below[0].cells[i]) // 0 is no year
			next = append(next, n)
		}
	}
	counts := stepOf(own) == 1 && (own[0] == 0 || own[0] == 1 && len(own) > 2 && len(own) < len(r.cells))
	return counts || areYears(own) && !areYears(next) || len(own) >= leastScale && stepOf(own) != 0 && stepOf(next) == 0
}

func areYears(numbers []int) bool {
	return len(numbers) > 0 && slices.Min(numbers) >= 1800 && slices.Max(numbers) <= 2100
}

// stepOf returns the difference between neighbours if it is always the same, or else 0.
func stepOf(numbers []int) (step int) {
	for i := 1; i < len(numbers); i++ {
		if step = numbers[i] - numbers[i-1]; step != numbers[1]-numbers[0] {
			return 0
		}
	}
	return step
}

// belowPreamble returns the header, or a later row of names above numbers if the header is a title or
// a setting that happens to be as wide as the table. A blank line, or a title's ", ", sets that row off.
func (r candidate) belowPreamble() sampledRow {
	const maxPreambleRows = 20
	rows, last := r.below(r.header), r.header
	for i, row := range rows[:min(len(rows), maxPreambleRows)] {
		isSetOff := i > 0 && row.line > last.line+1 && rows[0].line == r.header.line+1 || i == 0 && last.padded && !row.padded && len(rows) > 1 && !rows[1].padded
		if isSetOff && row.count(isAmountOrStamp) == 0 && row.count(isFilled) == r.cells {
			// Rows of amounts above it are a table of their own.
			isTable := i > 0 && !slices.ContainsFunc(rows[:i], func(other sampledRow) bool { return other.count(isAmount) == 0 })
			if _, words := row.aboveNumbers(rows[i+1:]); words > 0 && !isTable {
				return row
			}
		}
		last = row
	}
	return r.header
}
