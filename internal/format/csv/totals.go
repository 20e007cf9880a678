package csv

import (
	"math"
	"slices"
	"strings"
	"unicode"
)

// totalsVerdict is what a last row is, in the light of the rows above it.
type totalsVerdict uint8

const (
	noTotals totalsVerdict = iota
	// chanceTotals add up, as a record's numbers well might.
	chanceTotals
	sureTotals
	// wrongTotals look like totals, and do not add up.
	wrongTotals
	// uncheckedTotals look like totals, and only the first rows above are known.
	uncheckedTotals
)

// agreement is how a row's amounts compare with their columns.
type agreement struct {
	// sums counts the amounts that are their column's sum, but for zeros. striking says that one of
	// them is hardly so by chance.
	sums     int
	striking bool
	// inRange counts those that may be a weighted mean, or a record's own. stray ones fit nothing.
	inRange, stray int
	// beyond counts the stray ones that lie farther from zero than any above, as a sum would.
	beyond int
	// numbered says that the first cell goes on with a count of the rows, as in 1, 2, 3.
	numbered bool
}

func (t *sums) compare(cells []string, mark byte) (g agreement) {
	const strikingTerms, strikingSum = 3, 20
	for i, cell := range cells {
		a, ok := parseAmount(cell, mark)
		switch c := &t.columns[i]; {
		case !ok:
		case i == 0 && c.countsUpTo(a):
			g.numbered = true
		case c.addsUpTo(a):
			if c.magnitude > 0 {
				g.sums++
				g.striking = g.striking || c.amounts >= strikingTerms && a.value != c.greatest && math.Abs(a.value)/lastPlace(a.decimals) >= strikingSum
			}
		case a.percent || a.value == float64(t.rows) || c.averages(a):
		case c.amounts > 0 && c.least <= a.value && a.value <= c.greatest:
			g.inRange++
		default:
			g.stray++
			if a.value > max(c.greatest, 0) || a.value < min(c.least, 0) {
				g.beyond++
			}
		}
	}
	return g
}

// judgeTotals takes a row that nothing but footers follows.
func (s *splitter) judgeTotals(row lastRow, above *sums) totalsVerdict {
	switch {
	case above.rows == 0 || s.syntax.columns < 2:
		return noTotals
	case row.label == totalLabel && row.labelColumn > row.firstFilled() && above.columns[row.labelColumn].totals > 0:
		// Total is one of the values of a column, beside Male and Female.
		return noTotals
	case row.label == totalLabel && above.columns[row.labelColumn].totals == min(above.rows, labelledRows):
		// It is the only one.
		return noTotals
	case row.label == totalLabel && !slices.ContainsFunc(row.cells[:row.labelColumn], isText):
		return s.judgeLabelled(row, above)
	case row.label >= nearTotalLabel:
		return s.judgeNearlyLabelled(row, above)
	case row.lacksLabel(above):
		return s.judgeUnlabelled(row, above)
	}
	return noTotals
}

func isText(cell string) bool { return kindOf(cell) > amountCell }

func (s *splitter) judgeLabelled(row lastRow, above *sums) totalsVerdict {
	others := strings.Join(slices.Concat(row.cells[:row.labelColumn], row.cells[row.labelColumn+1:]), "")
	// A table of words may well end with this one.
	if !strings.ContainsAny(others, "0123456789") && (others != "" || above.lone > 0 ||
		!slices.ContainsFunc(above.columns, func(c columnSums) bool { return c.isNumeric() })) {
		return noTotals
	}
	if above.partial {
		return uncheckedTotals
	}
	switch g := above.compare(row.cells, s.mark()); {
	case g.stray == 0 && (g.sums > 0 || g.inRange == 0 && row.count(isAmount) > 0 && row.isZero()):
		return sureTotals
	case g.sums+g.beyond == 0 && row.count(isAmount) > 0 && above.columns[row.labelColumn].totals == 0 && isAlsoAName(row.cells[row.labelColumn]):
		return noTotals
	}
	return wrongTotals
}

func (s *splitter) judgeNearlyLabelled(row lastRow, above *sums) totalsVerdict {
	const manyRows = 4
	if above.partial {
		return s.judgeByFirstRows(row, above, namesWhatIsSummed(row.cells[row.labelColumn], s.Dialect.Header))
	}
	switch g := above.compare(row.cells, s.mark()); {
	case g.sums == 0 || g.stray > 0 || above.rows < 2:
		return noTotals
	case g.sums > 1 || above.rows >= manyRows || row.label == totalLabel || namesWhatIsSummed(row.cells[row.labelColumn], s.Dialect.Header):
		return sureTotals
	}
	return chanceTotals
}

func (s *splitter) judgeUnlabelled(row lastRow, above *sums) totalsVerdict {
	if above.partial {
		return s.judgeByFirstRows(row, above, above.columns[above.labelColumn()].filled == above.rows)
	}
	switch g := above.compare(row.cells, s.mark()); {
	case g.sums == 0:
		return noTotals
	case g.stray == 0 && above.rows > 1 && (g.striking || g.inRange == 0 && !g.numbered && !row.hasOwnText(above)):
		return sureTotals
	case g.striking || g.sums > 1 && above.rows > 1 && g.stray+g.inRange > 0:
		return wrongTotals
	case g.stray == 0:
		return chanceTotals
	}
	return noTotals
}

// hasOwnText reports whether a row has text that those above do not all share, or a label such as NA or None.
func (r lastRow) hasOwnText(above *sums) bool {
	for i, cell := range r.cells {
		if isText(cell) && cell != above.columns[i].only || i == above.labelColumn() && strings.ContainsFunc(cell, unicode.IsLetter) {
			return true
		}
	}
	return false
}

// judgeByFirstRows clears a row whose amounts are too small to be sums. rare is as for mayAddUpTo.
func (s *splitter) judgeByFirstRows(row lastRow, first *sums, rare bool) totalsVerdict {
	for i, cell := range row.cells {
		if a, ok := parseAmount(cell, s.mark()); ok && first.columns[i].mayAddUpTo(a, rare) {
			return uncheckedTotals
		}
	}
	return noTotals
}

// labelColumn returns the first column of text, if each row has that filled, or else the first in use.
func (t *sums) labelColumn() int {
	text := slices.IndexFunc(t.columns, func(c columnSums) bool { return c.filled > 0 && !c.isNumeric() })
	if text >= 0 && t.columns[text].filled == t.rows {
		return text
	}
	return t.firstColumn()
}

func (t *sums) firstColumn() int {
	return max(slices.IndexFunc(t.columns, func(c columnSums) bool { return c.filled > 0 }), 0)
}

// lacksLabel reports whether the row is blank where those above have their labels.
func (r lastRow) lacksLabel(above *sums) bool {
	isBlank := func(column int) bool { return column >= len(r.cells) || isMissing(r.cells[column]) }
	if r.count(isText) > 0 {
		return isBlank(above.firstColumn()) && isBlank(above.labelColumn())
	}
	return isBlank(above.firstColumn()) || isBlank(above.labelColumn())
}

func (r lastRow) firstFilled() int { return slices.IndexFunc(r.cells, isFilled) }

func (r lastRow) isZero() bool {
	return !slices.ContainsFunc(r.cells, func(cell string) bool {
		a, _ := parseAmount(cell, '.')
		return a.value != 0
	})
}
