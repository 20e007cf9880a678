package csv

import (
	"slices"
	"strings"
	"unicode"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// amount is a number as a report shows it: 12.5, -$1,240.00, (3.10), 8%.
type amount struct {
	value float64
	// decimals counts the digits that are shown after the mark.
	decimals int
	percent  bool
}

// parseAmount reads a trimmed cell with the given decimal mark, or failing that with the other.
func parseAmount(cell string, mark byte) (a amount, ok bool) {
	digits := strings.TrimFunc(cell, func(r rune) bool {
		return (r < '0' || r > '9') && (strings.ContainsRune("%()+-−", r) || unicode.In(r, unicode.Sc, unicode.Zs))
	})
	if !record.MayBeNumber(digits) {
		return a, false
	}
	v, ok := record.ParseNumber(digits, mark)
	if !ok {
		mark = '.' + ',' - mark
		if v, ok = record.ParseNumber(digits, mark); !ok {
			return a, false
		}
	}
	a.value = v.Float64()
	if at := strings.IndexByte(digits, mark); at >= 0 {
		a.decimals = format.DigitsEnd(digits, at+1) - at - 1
	}
	if before, after, _ := strings.Cut(cell, digits); before != "" || after != "" {
		a.percent = strings.Contains(after, "%")
		if strings.ContainsAny(before, "-−(") || strings.ContainsAny(after, "-−") {
			a.value = -a.value
		}
	}
	return a, true
}

// cellKind is what a cell looks like, whatever the job makes of it.
type cellKind uint8

const (
	// blankCell is empty, or marks a missing value.
	blankCell cellKind = iota
	amountCell
	// stampCell is a date, a time, or a code of digits like them.
	stampCell
	wordCell
)

// kindOf takes a trimmed cell.
func kindOf(cell string) cellKind {
	const leastStampBytes = len("08:30")
	if _, ok := parseAmount(cell, '.'); ok {
		return amountCell
	}
	switch {
	case isMissing(cell):
		return blankCell
	case len(cell) >= leastStampBytes && format.IsDigit(cell[0]) && strings.Trim(cell, "0123456789-/.:,+ TZ") == "":
		return stampCell
	}
	return wordCell
}

func isMissing(cell string) bool {
	return len(cell) <= len("null") && slices.ContainsFunc([]string{"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none", `\n`},
		func(mark string) bool { return strings.EqualFold(cell, mark) })
}

func isAmount(cell string) bool { return kindOf(cell) == amountCell }

func isAmountOrStamp(cell string) bool {
	kind := kindOf(cell)
	return kind == amountCell || kind == stampCell
}

// kindOfColumn returns the kind that most of a column's cells have, but for the blank ones.
func kindOfColumn(rows []sampledRow, column int) cellKind {
	const judgedRows = 100
	var counts [wordCell + 1]int
	for _, row := range rows[:min(len(rows), judgedRows)] {
		if column < len(row.cells) {
			counts[kindOf(row.cells[column])]++
		}
	}
	counts[blankCell] = 0
	return cellKind(slices.Index(counts[:], slices.Max(counts[:])))
}
