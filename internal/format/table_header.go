package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
)

const (
	// maxSampledRows bounds the rows above a header, and those by which a table's shape is judged.
	maxSampledRows = 1000
	// maxColumns bounds a header, which travels with every chunk.
	maxColumns = 1 << 16
)

// sampledRow is a row near the start of a table.
type sampledRow struct {
	cells []string
	line  int64
	// end is where the next line starts in the sample, and above counts the rows before this one.
	end, above int
}

// width counts the cells up to the last that is not empty.
func (r sampledRow) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// reading is a sample as one separator cuts it.
type reading struct {
	separator rune
	rows      []sampledRow
	// width is the commonest among the rows, and votes is how many have it.
	width, votes int
}

// settleTable finds a table's separator, header and decimal mark, and moves past the header.
func (s *Splitter) settleTable() error {
	separators, err := s.candidateSeparators()
	if err != nil {
		return err
	}
	var (
		chosen reading
		header sampledRow
		found  bool
	)
	sample, err := s.sample(func(sample string, ended bool) bool {
		if !ended {
			sample = sample[:wholeLines(sample)]
		}
		chosen, header, found = s.findHeader(sample, separators)
		return found || len(chosen.rows) == maxSampledRows
	})
	if err != nil {
		return err
	}
	s.dialect.Separator = chosen.separator
	s.table = &tableSyntax{separator: string(chosen.separator), comment: s.options.Comment}
	if len(s.options.Columns) > 0 {
		s.dialect.Header = s.options.Columns
		err = s.mismatch(s.dialect.Header, namedColumns)
	} else {
		err = s.acceptHeader(sample, header)
	}
	if err != nil {
		return err
	}
	return s.settleDecimal()
}

// candidateSeparators returns the separators to try, likeliest first, and moves past a line `sep=;`.
func (s *Splitter) candidateSeparators() ([]rune, error) {
	separators := []rune{',', ';', '\t', '|'}
	if s.dialect.Format == TSV {
		separators = []rune{'\t', ',', ';', '|'}
	}
	sample, err := s.sample(func(sample string, _ bool) bool { return wholeLines(sample) > 0 })
	if err != nil {
		return nil, err
	}
	c := cursorAt(sample, s.line)
	if rest, ok := strings.CutPrefix(strings.Trim(c.takeLine(c.lineEnd()), `"`), "sep="); ok {
		named, size := utf8.DecodeRuneInString(rest)
		if named != utf8.RuneError && named != '"' && strings.Trim(rest[size:], string(named)+`" `) == "" {
			separators = []rune{named}
			s.drop(sample[:c.at])
		}
	}
	if s.options.Separator != 0 {
		separators = []rune{s.options.Separator}
	}
	return separators, nil
}

// drop moves past the start of the last sample.
func (s *Splitter) drop(start string) {
	s.in.at += len(start)
	s.line, s.afterCR = s.line+countLineEnds(start), strings.HasSuffix(start, "\r")
}

// findHeader returns the best reading of a sample, and its header. If no row meets the job's needs,
// it returns false, and the row that was most likely meant to.
func (s *Splitter) findHeader(sample string, separators []rune) (chosen reading, header sampledRow, found bool) {
	needs := s.options.projection()
	readings := make([]reading, len(separators))
	for i, separator := range separators {
		readings[i] = s.read(sample, separator)
	}
	if len(s.options.Columns) > 0 || len(needs.Needs) == 0 {
		chosen = s.mostRegular(readings)
		return chosen, chosen.firstFullRow(), len(chosen.rows) > 0
	}
	fewest := len(needs.Unmet(func(int) bool { return false }))
	for _, r := range readings {
		for _, row := range r.rows {
			unmet := len(unmetBy(columnNames(row.cells), needs))
			if unmet < fewest || unmet == fewest && header.cells != nil &&
				(row.line < header.line || row.line == header.line && len(row.cells) > len(header.cells)) {
				chosen, header, fewest = r, row, unmet
			}
			if fewest == 0 && row.line >= header.line {
				break
			}
		}
	}
	if header.cells == nil {
		chosen = s.mostRegular(readings)
		header = chosen.firstFullRow()
	}
	return chosen, header, fewest == 0
}

// read cuts the first rows of a sample into trimmed cells, and leaves out bad rows.
func (s *Splitter) read(sample string, separator rune) reading {
	r := reading{separator: separator}
	syntax := tableSyntax{separator: string(separator), comment: s.options.Comment}
	row := tableRow{cells: make([]span, 0, min(strings.Count(sample, syntax.separator), maxColumns)+1)}
	votes := map[int]int{}
	c := cursorAt(sample, s.line)
	for above, cells := 0, 0; len(r.rows) < maxSampledRows && cells <= 2*maxColumns; above++ {
		text, line, ok := syntax.next(&c, &row)
		if !ok {
			break
		}
		if row.err != nil {
			continue
		}
		sampled := sampledRow{cells: make([]string, len(row.cells)), line: line, end: c.at, above: above}
		for i, cell := range row.cells {
			sampled.cells[i] = strings.TrimSpace(cell.in(text))
			if cell.escapes == doubledQuotes {
				sampled.cells[i] = strings.ReplaceAll(sampled.cells[i], `""`, `"`)
			}
		}
		r.rows, cells = append(r.rows, sampled), cells+len(row.cells)
		votes[sampled.width()]++
	}
	for _, row := range r.rows {
		if n := votes[row.width()]; n > r.votes {
			r.width, r.votes = row.width(), n
		}
	}
	return r
}

// mostRegular returns the reading in which most rows have one width above 1, or else the first.
func (s *Splitter) mostRegular(readings []reading) reading {
	score := func(r reading) []int {
		switch {
		case r.width == len(s.options.Columns):
			return []int{2, r.votes}
		case r.width > 1 && r.separator == '\t':
			// Tabs are seldom part of a cell, as the other separators often are.
			return []int{1, r.votes, maxColumns}
		case r.width > 1:
			return []int{1, r.votes, r.width}
		}
		return nil
	}
	return slices.MaxFunc(readings, func(a, b reading) int { return slices.Compare(score(a), score(b)) })
}

// firstFullRow returns the first row with a cell for every column, but for the first, which often
// has no name. If that row holds numbers and the one above it is most of a header, that one is meant.
func (r reading) firstFullRow() sampledRow {
	isNumber := func(cell string) bool { return record.Cell(cell, '.').Kind() == record.Number }
	for i, row := range r.rows {
		if r.width == 0 || row.width() < r.width || slices.Contains(row.cells[1:r.width], "") {
			continue
		}
		if i > 0 && slices.ContainsFunc(row.cells, isNumber) {
			above := r.rows[i-1]
			named := len(slices.DeleteFunc(slices.Clone(above.cells), func(cell string) bool { return cell == "" }))
			if len(above.cells) >= r.width && 2*named > r.width {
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

func (s *Splitter) acceptHeader(sample string, header sampledRow) error {
	if header.cells == nil {
		return s.checkNoRows(sample)
	}
	text := strings.Join(header.cells, " ")
	valid := isValidText(text, s.dialect.Encoding) && !strings.Contains(text, "\x00")
	if len(header.cells) > maxColumns {
		return s.errorAt(header.line, fmt.Errorf("the header has more than the limit of %d columns", maxColumns))
	}
	for _, name := range header.cells {
		s.dialect.Header = append(s.dialect.Header, strings.Clone(strings.ToValidUTF8(name, "\uFFFD")))
	}
	origin := headerRow
	if !valid {
		origin = garbledHeaderRow
	}
	if err := s.mismatch(s.dialect.Header, origin); err != nil {
		return err
	}
	if !valid && s.options.projection().Whole != record.NoSlot {
		return s.errorAt(header.line, fmt.Errorf("in the header, %w", invalidTextError(s.dialect.Encoding)))
	}
	if header.above == 1 {
		s.notes = append(s.notes, s.source+": skipped 1 row above the header")
	} else if header.above > 1 {
		s.notes = append(s.notes, fmt.Sprintf("%s: skipped %d rows above the header", s.source, header.above))
	}
	s.drop(sample[:header.end])
	return nil
}

// checkNoRows tells an empty table from one whose header cannot be read.
func (s *Splitter) checkNoRows(sample string) error {
	var row tableRow
	c := cursorAt(sample, s.line)
	_, line, found := s.table.next(&c, &row)
	switch {
	case len(sample) > s.recordBytes && len(sample) >= sampleBytes:
		return s.errorAt(s.line, errors.New("no header ends within the record limit of "+describeBytes(s.recordBytes)))
	case found && row.err != nil:
		return s.errorAt(line, fmt.Errorf("in the header, %w", row.err))
	}
	s.drop(sample)
	return nil
}
