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
		s.dialect.Header, s.dialect.Padded = s.options.Columns, len(chosen.rows) > 0 && chosen.rows[0].padded
		err = s.mismatch(s.dialect.Header, namedColumns)
		if len(chosen.rows) > 0 && chosen.rows[0].spells(s.options.Columns) {
			s.drop(sample[:chosen.rows[0].end])
		}
	} else {
		s.dialect.Padded = header.padded
		err = s.acceptHeader(sample, header)
	}
	if err != nil {
		return err
	}
	s.noteColumns()
	return s.settleDecimal()
}

// spells reports whether the row is the source's first, and a header of these names.
func (r sampledRow) spells(names []string) bool {
	return r.above == 0 && r.count(isNumber) == 0 && slices.EqualFunc(r.cells, names, strings.EqualFold)
}

// candidateSeparators returns the separators to try, likeliest first, and moves past a line `sep=;`.
func (s *Splitter) candidateSeparators() ([]rune, error) {
	separators := []rune{',', ';', '\t', '|'}
	if s.dialect.Format == TSV {
		separators = []rune{'\t', ',', ';', '|'}
	} else if s.options.Decimal == ',' {
		separators = []rune{';', ',', '\t', '|'}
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
		readings[i] = s.readWith(separator, sample)
	}
	regular := mostRegular(readings, len(s.options.Columns))
	if len(s.options.Columns) > 0 || len(needs.Needs) == 0 {
		return regular, regular.header, len(regular.rows) > 0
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
	// The title "Sales, March" holds all the fields of a job that reads only the column "sales".
	isTitle := header.line < regular.header.line && len(unmetBy(columnNames(regular.header.cells), needs)) <= fewest
	if header.cells == nil || isTitle {
		chosen, header = regular, regular.header
	}
	return chosen, header, fewest == 0
}

func (s *Splitter) acceptHeader(sample string, header sampledRow) error {
	if header.cells == nil {
		return s.checkNoRows(sample)
	}
	text := strings.Join(header.cells, " ")
	// UTF-16 with no mark is valid as UTF-8, but its rows would be miscounted.
	hasNUL := strings.Contains(text, "\x00")
	valid := isValidText(text, s.dialect.Encoding) && !hasNUL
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
	if hasNUL || !valid && s.options.projection().Whole != record.NoSlot {
		return s.errorAt(header.line, fmt.Errorf("in the header, %w", invalidTextError(s.dialect.Encoding)))
	}
	s.noteHeader(header)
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
