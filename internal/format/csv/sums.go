package csv

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// How much of a table's start is kept, to be summed if its last row looks like totals.
const (
	keptBytes = 1 << 20
	// keptOfFileBytes is enough to tell whether a file is worth reading again.
	keptOfFileBytes = format.SampleBytes
)

// labelledRows is how many rows are searched for a word for total. That is slow, and one that is a usual value shows early.
const labelledRows = 1000

// columnSums describes the cells of a column.
type columnSums struct {
	// filled counts the cells that are not blank, and words those that are neither amounts nor stamps.
	filled, amounts, words int
	// totals counts the words for total.
	totals               int
	sum, least, greatest float64
	// magnitude is the sum with no signs, which bounds the error of floats.
	magnitude float64
	decimals  int
	// only is the text of the filled cells, if they are all alike.
	only string
}

// sums describes some rows.
type sums struct {
	columns []columnSums
	// lone counts the rows in which only the first cell is filled.
	rows, lone int
	// partial says that these are only the first of the rows in question.
	partial bool
}

func (t sums) clone() sums {
	t.columns = slices.Clone(t.columns)
	return t
}

func (t *sums) add(cells []string, mark byte) {
	t.rows++
	if (sampledRow{cells: cells}).width() == 1 {
		t.lone++
	}
	for i, cell := range cells {
		c := &t.columns[i]
		if isMissing(cell) {
			continue
		}
		c.filled++
		if c.filled == 1 {
			c.only = strings.Clone(cell)
		} else if cell != c.only {
			c.only = ""
		}
		if a, ok := parseAmount(cell, mark); ok {
			c.add(a)
		} else if !format.IsDigit(cell[0]) {
			c.words++
			if t.rows <= labelledRows && labelOf(cell) == totalLabel {
				c.totals++
			}
		}
	}
}

func (c *columnSums) add(a amount) {
	c.amounts++
	if c.amounts == 1 {
		c.least, c.greatest = a.value, a.value
	}
	c.sum, c.magnitude, c.decimals = c.sum+a.value, c.magnitude+math.Abs(a.value), max(c.decimals, a.decimals)
	c.least, c.greatest = min(c.least, a.value), max(c.greatest, a.value)
}

func (c *columnSums) isNumeric() bool { return 2*c.amounts > c.filled }

func lastPlace(decimals int) float64 { return math.Pow10(-decimals) }

// addsUpTo allows for the rounding of what is shown. The errors of many cells mostly cancel.
func (c *columnSums) addsUpTo(a amount) bool {
	const floatError, mostRelativeError = 1e-13, 0.02
	var rounding float64
	n := float64(c.amounts)
	if c.decimals > 0 {
		rounding = min(n/2, math.Sqrt(n))*lastPlace(c.decimals) + lastPlace(a.decimals)/2
	} else if a.percent {
		rounding = n / 2
	}
	return c.amounts > 0 && math.Abs(c.sum-a.value) <= min(rounding, mostRelativeError*math.Abs(a.value))+floatError*c.magnitude
}

// countsUpTo reports whether a seems to go on with a count of the rows. After 1 and 2, that is their sum too.
func (c *columnSums) countsUpTo(a amount) bool {
	const firstCounts = 2
	return c.amounts > 0 && a.value == c.greatest+1 && (c.greatest == firstCounts || !c.addsUpTo(a))
}

func (c *columnSums) averages(a amount) bool {
	return c.amounts > 0 && math.Abs(c.sum/float64(c.amounts)-a.value) <= (lastPlace(a.decimals)+min(lastPlace(c.decimals), 0.1))/2
}

// mayAddUpTo judges a total by the first rows alone. rare says that they have none like its row.
func (c *columnSums) mayAddUpTo(a amount, rare bool) bool {
	switch {
	case c.amounts == 0:
		return rare
	case c.least >= 0:
		return a.value >= c.sum && a.value > c.greatest
	case c.greatest <= 0:
		return a.value <= c.sum && a.value < c.least
	}
	return rare || a.value < c.least || a.value > c.greatest
}

// tableStart holds the first bytes of a table's rows, and sums them only on demand.
type tableStart struct {
	line int64
	text []byte
	// sums covers text[:summed].
	sums   sums
	summed int
}

func (s *splitter) keep(c format.Chunk) {
	room := keptBytes
	if s.CanReread() {
		room = keptOfFileBytes
	}
	room -= len(s.start.text)
	s.start.text = append(s.start.text, c.Data[:min(room, len(c.Data))]...)
	s.start.sums.partial = s.start.sums.partial || len(c.Data) > room
}

func (s *splitter) mark() byte { return cmp.Or(s.Dialect.Decimal, '.') }

// keptSums describes the rows that have been cut, or the first of them.
func (s *splitter) keptSums() sums {
	start := &s.start
	if start.sums.columns == nil {
		start.sums.columns = make([]columnSums, s.syntax.columns)
	}
	text := record.Borrow(start.text[start.summed:])
	text = text[:format.WholeLines(text)]
	s.addRows(&start.sums, format.CursorAt(text, start.line), math.MaxInt64)
	start.summed += len(text)
	return start.sums.clone()
}

// rereadSums describes all rows above a line.
func (s *splitter) rereadSums(line int64) (sums, error) {
	all := sums{columns: make([]columnSums, s.syntax.columns)}
	err := s.Reread(func(again *format.Source) error {
		var c format.Chunk
		var err error
		for cut := again.Records(boundaries{&s.syntax}); again.Line < line; {
			if c, err = cut(c.Data[:0]); err != nil {
				break
			}
			s.addRows(&all, format.CursorAt(record.Borrow(c.Data), c.Line), line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return all, err
}

func (s *splitter) addRows(t *sums, c format.Cursor, endLine int64) {
	row := s.syntax.newRow()
	for {
		text, line, ok := s.syntax.next(&c, &row)
		if !ok || line >= endLine {
			return
		}
		if line >= s.start.line && row.err == nil {
			t.add(s.syntax.trimmedCells(text, &row), s.mark())
		}
	}
}
