package csv

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

const (
	// maxSampledRows bounds the rows above a header, and those by which a table's shape is judged.
	maxSampledRows = 1000
	// maxColumns bounds a header, which travels with every chunk.
	maxColumns = 1 << 16
)

// detectDialect finds a table's separator, header and decimal mark, and moves past the header.
func (s *splitter) detectDialect() error {
	separators, err := s.candidateSeparators()
	if err != nil {
		return err
	}
	var (
		chosen candidate
		header sampledRow
		found  bool
	)
	sample, err := s.Sample(func(sample string, ended bool) bool {
		if !ended {
			sample = sample[:format.WholeLines(sample)]
		}
		chosen, header, found = s.findHeader(sample, separators)
		return found || len(chosen.rows) == maxSampledRows
	})
	if err != nil {
		return err
	}
	s.Dialect.Separator = chosen.separator
	s.syntax = newSyntax(chosen.separator, 0, s.Options)
	if len(s.Options.Columns) > 0 {
		s.Dialect.Header, s.Dialect.Padded = s.Options.Columns, len(chosen.rows) > 0 && chosen.rows[0].padded
		err = s.Mismatch(s.Dialect.Header, format.FromOptions)
		if len(chosen.rows) > 0 && chosen.rows[0].spells(s.Options.Columns) {
			s.Drop(sample[:chosen.rows[0].end])
		}
	} else {
		s.Dialect.Padded = header.padded
		err = s.acceptHeader(sample, header)
	}
	if err != nil {
		return err
	}
	s.syntax.columns = len(s.Dialect.Header)
	s.noteColumns()
	return s.detectDecimal()
}

// spells reports whether the row is the source's first, and a header of these names.
func (r sampledRow) spells(names []string) bool {
	return r.above == 0 && r.count(isNumber) == 0 && slices.EqualFunc(r.cells, names, strings.EqualFold)
}

// candidateSeparators returns the separators to try, likeliest first, and moves past a line `sep=;`.
func (s *splitter) candidateSeparators() ([]rune, error) {
	separators := []rune{',', ';', '\t', '|'}
	if s.tabFirst {
		separators = []rune{'\t', ',', ';', '|'}
	} else if s.Options.Decimal == ',' {
		separators = []rune{';', ',', '\t', '|'}
	}
	sample, err := s.Sample(func(sample string, _ bool) bool { return format.WholeLines(sample) > 0 })
	if err != nil {
		return nil, err
	}
	c := format.CursorAt(sample, s.Line)
	if rest, ok := strings.CutPrefix(strings.Trim(c.TakeLine(c.LineEnd()), `"`), "sep="); ok {
		named, size := utf8.DecodeRuneInString(rest)
		if named != utf8.RuneError && named != '"' && strings.Trim(rest[size:], string(named)+`" `) == "" {
			separators = []rune{named}
			s.Drop(sample[:c.At])
		}
	}
	if s.Options.Separator != 0 {
		separators = []rune{s.Options.Separator}
	}
	return separators, nil
}

// findHeader returns the best candidate of a sample, and its header. If no row meets the job's needs,
// it returns false, and the row that was most likely meant to.
func (s *splitter) findHeader(sample string, separators []rune) (chosen candidate, header sampledRow, found bool) {
	needs := s.Options.Projected()
	candidates := make([]candidate, len(separators))
	for i, separator := range separators {
		candidates[i] = s.sampleWith(separator, sample)
	}
	regular := mostRegular(candidates, len(s.Options.Columns))
	if len(s.Options.Columns) > 0 || len(needs.Needs) == 0 {
		return regular, regular.header, len(regular.rows) > 0
	}
	fewest := len(needs.Unmet(func(int) bool { return false }))
	for _, r := range candidates {
		for _, row := range r.rows {
			unmet := len(format.UnmetBy(format.ColumnNames(row.cells), needs))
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
	isTitle := header.line < regular.header.line && len(format.UnmetBy(format.ColumnNames(regular.header.cells), needs)) <= fewest
	if header.cells == nil || isTitle {
		chosen, header = regular, regular.header
	}
	return chosen, header, fewest == 0
}

func (s *splitter) acceptHeader(sample string, header sampledRow) error {
	if header.cells == nil {
		return s.checkNoRows(sample)
	}
	text := strings.Join(header.cells, " ")
	// UTF-16 with no mark is valid as UTF-8, but its rows would be miscounted.
	hasNUL := strings.Contains(text, "\x00")
	valid := format.IsValidText(text, s.Dialect.Encoding) && !hasNUL
	if len(header.cells) > maxColumns {
		return s.ErrorAt(header.line, fmt.Errorf("the header has more than the limit of %d columns", maxColumns))
	}
	for _, name := range header.cells {
		s.Dialect.Header = append(s.Dialect.Header, strings.Clone(strings.ToValidUTF8(name, "\uFFFD")))
	}
	origin := format.FromHeader
	if !valid {
		origin = format.FromGarbledHeader
	}
	if err := s.Mismatch(s.Dialect.Header, origin); err != nil {
		return err
	}
	if hasNUL || !valid && s.Options.Projected().Whole != record.NoSlot {
		return s.ErrorAt(header.line, fmt.Errorf("in the header, %w", format.InvalidTextError(s.Dialect.Encoding)))
	}
	s.noteHeader(header)
	s.Drop(sample[:header.end])
	return nil
}

// checkNoRows tells an empty table from one whose header cannot be read.
func (s *splitter) checkNoRows(sample string) error {
	var row scannedRow
	c := format.CursorAt(sample, s.Line)
	text, line, found := s.syntax.next(&c, &row)
	if row.err != nil && s.Options.Escape == 0 && strings.Contains(text, `\"`) {
		row.err = errEscapedQuote
	}
	switch {
	case len(sample) > s.RecordBytes && len(sample) >= format.SampleBytes:
		return s.ErrorAt(s.Line, errors.New("no header ends within the record limit of "+format.DescribeBytes(s.RecordBytes)))
	case found && row.err != nil:
		return s.ErrorAt(line, fmt.Errorf("in the header, %w", row.err))
	}
	s.Drop(sample)
	return nil
}
