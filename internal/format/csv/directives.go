package csv

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// directiveMark starts the lines of a log that are about its rows, as in W3C's and Zeek's formats.
const directiveMark = "#"

var fieldsDirective = regexp.MustCompile(`^# ?(?i:fields)[:\t]\s*(\S.*)`)

// markedLine is a line that starts with directiveMark.
type markedLine struct {
	text string
	line int64
	end  int
}

// leadingMarkedLines returns the marked lines that a sample starts with, and the first other line that is not blank.
func leadingMarkedLines(sample string, firstLine int64) (marked []markedLine, next string) {
	for c := format.CursorAt(sample, firstLine); !c.Done() && len(marked) < maxSampledRows; {
		line := c.Line
		switch text := c.TakeLine(c.LineEnd()); {
		case strings.HasPrefix(text, directiveMark):
			marked = append(marked, markedLine{text, line, c.At})
		case !format.IsBlank(text):
			return marked, text
		}
	}
	return marked, ""
}

// cutLine returns the trimmed cells of one line, or nil if it is bad.
func (s *splitter) cutLine(line string, separator rune) []string {
	t := newSyntax(separator, 0, s.Options)
	row := scannedRow{cells: make([]format.Span, 0, min(strings.Count(line, t.separator), maxColumns)+1)}
	t.scan(line, &row)
	if row.err != nil {
		return nil
	}
	return t.trimmedCells(line, &row)
}

// fieldNames cuts the list of a #Fields line, which may have commas or spaces where the rows have tabs.
func (s *splitter) fieldNames(list string, separator rune) []string {
	list = strings.TrimSpace(list)
	for _, own := range []rune{separator, ','} {
		if own != ' ' && strings.ContainsRune(list, own) {
			if names := s.cutLine(list, own); names != nil {
				return names
			}
		}
	}
	return strings.Fields(list)
}

// findFields returns the header that a #Fields line gives, if there is one, and the rows' separator.
func (s *splitter) findFields(marked []markedLine, firstRow string, separators []rune) (chosen candidate, header sampledRow, found bool) {
	i := slices.IndexFunc(marked, func(m markedLine) bool { return fieldsDirective.MatchString(m.text) })
	if i < 0 {
		return chosen, header, false
	}
	list := fieldsDirective.FindStringSubmatch(marked[i].text)[1]
	if len(separators) > 1 {
		inList := slices.DeleteFunc(slices.Clone(separators), func(r rune) bool { return !strings.ContainsRune(list, r) })
		separators = slices.Concat(inList, []rune{' ', '\t'}, separators)
	}
	chosen.separator = separators[max(0, slices.IndexFunc(separators, func(r rune) bool {
		return len(s.cutLine(firstRow, r)) == len(s.fieldNames(list, r))
	}))]
	header = sampledRow{cells: s.fieldNames(list, chosen.separator), line: marked[i].line, end: marked[i].end}
	// A comment may describe the fields of a table that has a header of its own.
	first := sampledRow{cells: s.cutLine(firstRow, chosen.separator)}
	isComment := first.spells(header.cells) || marked[i].text[1] == ' ' && first.count(isAmountOrStamp) == 0
	return chosen, header, len(header.cells) > 0 && !isComment
}

// markedHeader returns the last of the marked lines that a sample starts with, as in `# a,b,c`, if it
// has a name for each cell of the line below.
func (s *splitter) markedHeader(sample string, r candidate) (header sampledRow, found bool) {
	marked, firstRow := leadingMarkedLines(sample, s.Line)
	if len(marked) == 0 {
		return header, false
	}
	last := marked[len(marked)-1]
	header = sampledRow{cells: s.cutLine(strings.TrimLeft(last.text, directiveMark+" "), r.separator), line: last.line, end: last.end}
	header.above = len(r.rows) - len(r.below(sampledRow{line: last.line - 1}))
	return header, header.count(isFilled) > 0 && header.count(isNumber) == 0 && len(header.cells) == len(s.cutLine(firstRow, r.separator))
}

// withoutDirectives leaves a log's directives out of its chunks. Each #Fields line names the rows below it.
func (s *splitter) withoutDirectives(cut format.Cutter) format.Cutter {
	return func(buf []byte) (format.Chunk, error) {
		for {
			c, err := cut(buf[:0])
			if err != nil || c.Refusal != "" {
				return c, err
			}
			at, names := s.blankDirectives(c.Data)
			if at > 0 {
				return s.Shorten(c, at), nil
			}
			lines := format.CursorAt(record.Borrow(c.Data), c.Line)
			if err := s.rename(names, lines.TakeLine(lines.LineEnd()), c.Line); err != nil {
				return format.Chunk{}, err
			}
			s.Shorten(c, lines.At)
		}
	}
}

// blankDirectives writes spaces over directives, which is cheaper than a chunk between each two. It
// stops at one that gives the columns other names, and returns where that starts, or len(data).
func (s *splitter) blankDirectives(data []byte) (at int, names []string) {
	text := record.Borrow(data)
	for at = nextDirective(text, 0); at < len(text); at = nextDirective(text, at) {
		end := format.LineEndFrom(text, at)
		if match := fieldsDirective.FindStringSubmatch(text[at:end]); match != nil && len(s.Options.Columns) == 0 {
			if names = s.fieldNames(strings.Clone(match[1]), s.Dialect.Separator); len(names) > 0 && !slices.Equal(names, s.Dialect.Header) {
				return at, names
			}
		}
		for ; at < end; at++ {
			data[at] = ' '
		}
	}
	return at, nil
}

// nextDirective returns where the first marked line from an index on starts, or len(text).
func nextDirective(text string, from int) int {
	at := format.IndexFrom(text, from, directiveMark[0])
	for 0 < at && at < len(text) && !format.IsLineEnd(text[at-1]) {
		at = format.IndexFrom(text, at+1, directiveMark[0])
	}
	return at
}

func (s *splitter) rename(names []string, directive string, line int64) error {
	switch {
	case len(names) > maxColumns:
		return s.ErrorAt(line, errTooManyColumns)
	case !format.IsValidText(directive, s.Dialect.Encoding):
		return s.ErrorAt(line, fmt.Errorf("in the header, %w", format.InvalidTextError(s.Dialect.Encoding)))
	}
	s.Dialect.Header, s.syntax.columns = names, len(names)
	if absent := s.Absent(names, format.FromHeader); absent != nil {
		s.NoteAbsent(absent)
	}
	return nil
}
