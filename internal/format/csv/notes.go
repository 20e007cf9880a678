package csv

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/record"
)

// noteHeader tells of skipped rows, and of a header in doubt that no field of the job confirms.
func (s *splitter) noteHeader(header sampledRow) {
	unconfirmed := len(s.Options.Projected().Needs) == 0
	if header.above > 0 {
		text := "skipped 1 row above the header"
		if header.above > 1 {
			text = fmt.Sprintf("skipped %d rows above the header", header.above)
		}
		if unconfirmed {
			text += fmt.Sprintf("; if line %d is not the header, set input.separator or input.columns", header.line)
		}
		s.Note(text)
	}
	if unconfirmed && header.count(isNumber) > 0 {
		s.Note(fmt.Sprintf("took line %d for the header, though it holds a number; "+
			"if the table has none, input.columns names its columns", header.line))
	}
}

var totalsRow = regexp.MustCompile(`(?i)^[\s",;|]*((grand )?totals?|sum):?[" ]*[,;\t|]`)

// noteTotals tells of a last row that would double a sum. It is given each chunk, and the end.
func (s *splitter) noteTotals(c format.Chunk, ended bool) {
	if rows := strings.TrimRight(record.Borrow(c.Data), " \t\r\n,;|"); rows != "" {
		above := format.WholeLines(rows)
		s.totalsLine = 0
		if totalsRow.MatchString(rows[above:]) && !format.IsComment(rows[above:], s.Options.Comment) {
			s.totalsLine = c.Line + format.CountLineEnds(rows[:above])
		}
	}
	if ended && s.totalsLine > 0 {
		s.Note(fmt.Sprintf("read line %d as a record, though it looks like a row of totals; input.comment skips lines by their start", s.totalsLine))
	}
}

// noteColumns tells of names in the job that stand for two columns, or for none.
func (s *splitter) noteColumns() {
	header, names := s.Dialect.Header, format.ColumnNames(s.Dialect.Header)
	for _, f := range s.Options.Projected().Fields {
		if first := format.ColumnOf(f, names); first >= 0 && header[first] != "" {
			if n := slices.Index(header[first+1:], names[first]); n >= 0 {
				s.Note(fmt.Sprintf("read the first column named %q; the second is %q", names[first], names[first+1+n]))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Options.Types)) {
		if len(names) > 0 && format.ColumnNamed(name, names) < 0 {
			s.Note(fmt.Sprintf("input.types names %q, which is no column%s", name, hint.DidYouMean(name, names)))
		}
	}
}
