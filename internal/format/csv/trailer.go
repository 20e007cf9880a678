package csv

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// A trailer is the rows at a table's end that are no records: totals and footers. Rows that may be one
// are held back until what follows is known, so the size of chunks decides nothing.
const (
	maxTrailerRows     = 32
	maxTrailerRowBytes = 4 << 10
)

// placedRow is a row of a chunk. Its text is data[from:to], and the next line starts at end.
type placedRow struct {
	line          int64
	from, to, end int
}

// lastRow is a row that may be part of a trailer.
type lastRow struct {
	placedRow
	cells       []string
	label       label
	labelColumn int
	// mayBeFooter says that it is words that do not fill the columns, or stand where amounts should.
	mayBeFooter bool
}

func (r lastRow) count(is func(string) bool) int { return sampledRow{cells: r.cells}.count(is) }

// ruling says that a row is left out with a note, or rejected with a cause.
type ruling struct{ note, cause string }

// withoutTrailer leaves a table's trailer out of its chunks.
func (s *splitter) withoutTrailer(cut format.Cutter) format.Cutter {
	s.start.line = s.Line
	return func(buf []byte) (format.Chunk, error) {
		for {
			c, err := cut(buf[:0])
			if err != nil || c.Refusal != "" {
				return c, err
			}
			held := s.lastRows(record.Borrow(c.Data), c.Line)
			if len(held) > 0 {
				if first, _ := s.syntax.firstRowOf(c); first.line < held[0].line {
					c, held = s.Shorten(c, held[0].from), nil
				}
			}
			if len(held) == 0 || s.IsLive() && s.rulings == nil && s.areRecords(held) {
				s.keep(c)
				return c, nil
			}
			switch rule, ruled := s.rulings[held[0].line]; {
			case !ruled:
				s.Shorten(c, 0)
				if err := s.lookAhead(held[0].line); err != nil {
					return format.Chunk{}, err
				}
			case rule.cause != "":
				return s.refuseRow(c, held[0].placedRow, rule.cause), nil
			case s.IsMessage():
				// Nobody hears a note of a message, and a reject is counted.
				return s.refuseRow(c, held[0].placedRow, "the row is "+rule.note+", and no record"), nil
			default:
				s.Note(fmt.Sprintf("skipped line %d, %s", held[0].line, rule.note))
				s.Shorten(c, held[0].end)
			}
		}
	}
}

// refuseRow makes a chunk stand for its first row alone, which is rejected.
func (s *splitter) refuseRow(c format.Chunk, row placedRow, cause string) format.Chunk {
	c = s.Shorten(c, row.end)
	c.Line, c.Refusal, c.Data = row.line, cause, append(c.Data[:0], c.Data[row.from:row.to]...)
	return c
}

func (t *syntax) firstRowOf(c format.Chunk) (placedRow, bool) {
	cursor, row := format.CursorAt(record.Borrow(c.Data), c.Line), t.newRow()
	text, line, found := t.next(&cursor, &row)
	return placedRow{line, cursor.Taken, cursor.Taken + len(text), cursor.At}, found
}

// lookAhead starts at a row that is held back. It clears that as a record, or gives it a ruling.
func (s *splitter) lookAhead(line int64) error {
	var held []lastRow
	var atEnd bool
	_, err := s.Sample(func(sample string, ended bool) bool {
		if !ended {
			sample = sample[:boundaries{&s.syntax}.WholeRecords(sample)]
		}
		held, atEnd = s.lastRows(sample, s.Line), ended
		if len(held) == 0 {
			s.recordsAbove = max(s.recordsAbove, s.Line+format.CountLineEnds(sample))
			return sample != ""
		}
		return held[0].line > line
	})
	switch {
	case err != nil:
		// The source gives the error again, after the rows that came before it.
		s.recordsAbove = math.MaxInt64
		return nil //nolint:nilerr // see above
	case len(held) > 0 && held[0].line > line:
		s.recordsAbove = held[0].line
	case len(held) > 0 && atEnd:
		if err := s.ruleOnLastRows(held); err != nil {
			return err
		}
	}
	if _, ruled := s.rulings[line]; !ruled {
		s.recordsAbove = max(s.recordsAbove, line+1)
	}
	return nil
}

func (s *splitter) ruleOnLastRows(rows []lastRow) error {
	above := s.keptSums()
	first, verdict := s.findTrailer(rows, above)
	if verdict == uncheckedTotals && s.CanReread() {
		var err error
		if above, err = s.rereadSums(rows[0].line); err != nil {
			return err
		}
		first, verdict = s.findTrailer(rows, above)
	}
	if first == len(rows) {
		s.recordsAbove = math.MaxInt64
		if verdict == chanceTotals {
			s.Note("read the last row as a record, though its numbers are the sums of those above it")
		}
		return nil
	}
	s.recordsAbove, s.rulings = rows[first].line, map[int64]ruling{}
	if first > 0 && isRule(rows[first-1].cells, s.Dialect.Header) {
		s.recordsAbove = rows[first-1].line
		s.rulings[s.recordsAbove] = ruling{note: "a rule"}
	}
	for i, row := range rows[first:] {
		s.rulings[row.line] = rulingOn(row, i == 0, verdict)
	}
	return nil
}

func rulingOn(row lastRow, first bool, verdict totalsVerdict) ruling {
	const remedy = "; remove it, or skip lines that start as it does with input.comment"
	switch isFooter := row.mayBeFooter && (!first || verdict == noTotals); {
	case isFooter && (verdict != noTotals || row.isSureFooter()):
		return ruling{note: "a footer"}
	case isFooter:
		return ruling{cause: "the row looks like a footer: it is below the last full row, and holds only words" + remedy}
	case verdict == sureTotals:
		return ruling{note: "a row of totals"}
	case verdict == wrongTotals:
		return ruling{cause: "the row looks like a row of totals, but its numbers are not the sums of those above it" + remedy}
	}
	return ruling{cause: "the row looks like a row of totals, and the sums of more than " + format.DescribeBytes(keptBytes) +
		" can be checked only in a file" + remedy}
}

// areRecords reports whether rows would be records even if they were the last.
func (s *splitter) areRecords(rows []lastRow) bool {
	first, _ := s.findTrailer(rows, s.keptSums())
	return first == len(rows)
}

// findTrailer returns which of a table's last rows starts its trailer, or len(rows), and the verdict on that row.
func (s *splitter) findTrailer(rows []lastRow, above sums) (first int, verdict totalsVerdict) {
	above = above.clone()
	for i, row := range rows {
		rest := rows[i+1:]
		if !slices.ContainsFunc(rest, func(r lastRow) bool { return !r.mayBeFooter && r.label != totalLabel && r.label != statisticLabel }) {
			own := s.judgeTotals(row, &above)
			if own >= sureTotals {
				return i, own
			}
			verdict = max(verdict, own)
		}
		if row.isFooter(&above) && !slices.ContainsFunc(rest, func(r lastRow) bool { return !r.mayBeFooter }) {
			return i, noTotals
		}
		above.add(row.cells, s.mark())
	}
	return len(rows), verdict
}

func (r lastRow) isSureFooter() bool {
	return r.mayBeFooter && (endMark.MatchString(r.cells[0]) || footnote.MatchString(r.cells[0]))
}

// isFooter takes a footnote, a sentence or a word below numbers, if no row above is as bare as it is.
func (r lastRow) isFooter(above *sums) bool {
	const sentenceWords = 4
	if r.isSureFooter() {
		return above.lone == 0 || endMark.MatchString(r.cells[0])
	}
	if !r.mayBeFooter || r.count(isFilled) > 1 || r.cells[0] == "" || above.rows < 2 || above.lone > 0 {
		return false
	}
	return above.columns[0].words == 0 && above.columns[0].filled > 0 && !format.IsDigit(r.cells[0][0]) ||
		len(r.cells) == 1 && len(strings.Fields(r.cells[0])) >= sentenceWords
}

// lastRows returns the rows at the end of a text that may be part of a trailer.
func (s *splitter) lastRows(text string, line int64) (rows []lastRow) {
	row := s.syntax.newRow()
	if s.endsWithRecord(text, &row) {
		return nil
	}
	const likelyBytes = 16 << 10
	late := boundaries{&s.syntax}.WholeRecords(text[:max(len(text)-likelyBytes, 0)])
	late = len(strings.TrimRight(text[:late], "\r\n"))
	candidates := s.syntax.placeLastRows(text, late, line, &row)
	if len(candidates) < maxTrailerRows && late > 0 {
		candidates = s.syntax.placeLastRows(text, 0, line, &row)
	}
	for _, placed := range slices.Backward(candidates) {
		last, ok := s.asLastRow(text[placed.from:placed.to], &row)
		if !ok || placed.line < s.recordsAbove {
			break
		}
		last.placedRow = placed
		rows = append(rows, last)
	}
	slices.Reverse(rows)
	return rows
}

// placeLastRows returns up to maxTrailerRows last rows of text[from:]. The text starts on the given line.
func (t *syntax) placeLastRows(text string, from int, line int64, row *scannedRow) (rows []placedRow) {
	c := format.CursorAt(text, line+format.CountLineEnds(text[:from]))
	for c.At = from; ; {
		rowText, rowLine, ok := t.next(&c, row)
		if !ok {
			return rows
		}
		if len(rows) == maxTrailerRows {
			rows = rows[1:]
		}
		rows = append(rows, placedRow{rowLine, c.Taken, c.Taken + len(rowText), c.At})
	}
}

// endsWithRecord judges by the last line alone, which spares most chunks the search for their rows.
func (s *splitter) endsWithRecord(text string, row *scannedRow) bool {
	for end := len(text); end > 0; {
		start := format.WholeLines(text[:end])
		line := text[start:end]
		if mayEndLongerRow(line) {
			return false
		}
		c := format.CursorAt(line, 0)
		if _, _, found := s.syntax.next(&c, row); found {
			_, ok := s.asLastRow(line, row)
			return !ok
		}
		end = start - 1
	}
	return true
}

func mayEndLongerRow(line string) bool { return strings.Count(line, `"`)%2 == 1 }

// asLastRow reports whether a row may be part of a trailer.
func (s *splitter) asLastRow(text string, row *scannedRow) (r lastRow, ok bool) {
	lastLine := format.WholeLines(text)
	if len(text) >= min(maxTrailerRowBytes, s.RecordBytes) || lastLine > 0 && !mayEndLongerRow(text[lastLine:]) {
		return r, false
	}
	s.syntax.scan(text, row)
	if row.err != nil {
		return r, false
	}
	r.cells = s.syntax.trimmedCells(text, row)
	if s.syntax.columns == 1 {
		r.mayBeFooter = endMark.MatchString(r.cells[0])
		return r, r.mayBeFooter
	}
	var counts [wordCell + 1]int
	for i, cell := range r.cells {
		kind := kindOf(cell)
		counts[kind]++
		if kind == wordCell {
			if own := labelOf(cell); own > r.label {
				r.label, r.labelColumn = own, i
			}
		}
	}
	texts, isFull := counts[stampCell]+counts[wordCell], len(r.cells) == s.syntax.columns && row.filled == 0
	r.mayBeFooter = counts[wordCell] > 0 && (!isFull || r.count(isFilled) == 1 || s.hasAmounts && counts[amountCell] == 0)
	if counts[amountCell] > 0 {
		r.mayBeFooter = r.isSureFooter()
	}
	mayLackLabel := counts[amountCell] > 0 && counts[amountCell] < s.syntax.columns && (texts == 0 || isMissing(r.cells[0]))
	return r, r.mayBeFooter || row.filled == 0 && (r.label != ownLabel || mayLackLabel)
}
