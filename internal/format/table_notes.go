package format

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/record"
)

func (s *Splitter) note(text string) { s.notes = append(s.notes, s.source+": "+text) }

// noteHeader tells of skipped rows, and of a header in doubt that no field of the job confirms.
func (s *Splitter) noteHeader(header sampledRow) {
	unconfirmed := len(s.options.projection().Needs) == 0
	if header.above > 0 {
		text := "skipped 1 row above the header"
		if header.above > 1 {
			text = fmt.Sprintf("skipped %d rows above the header", header.above)
		}
		if unconfirmed {
			text += fmt.Sprintf("; if line %d is not the header, set input.separator or input.columns", header.line)
		}
		s.note(text)
	}
	if unconfirmed && header.count(isNumber) > 0 {
		s.note(fmt.Sprintf("took line %d for the header, though it holds a number; "+
			"if the table has none, input.columns names its columns", header.line))
	}
}

var totalsRow = regexp.MustCompile(`(?i)^[\s",;|]*((grand )?totals?|sum):?[" ]*[,;\t|]`)

// noteTotals tells of a last row that would double a sum. It is given each result of Next.
func (s *Splitter) noteTotals(c Chunk) {
	if rows := strings.TrimRight(record.Borrow(c.Data), " \t\r\n,;|"); rows != "" {
		above := wholeLines(rows)
		s.totalsLine = 0
		if totalsRow.MatchString(rows[above:]) && !isComment(rows[above:], s.options.Comment) {
			s.totalsLine = c.Line + countLineEnds(rows[:above])
		}
	}
	if errors.Is(s.err, io.EOF) && s.totalsLine > 0 {
		s.note(fmt.Sprintf("read line %d as a record, though it looks like a row of totals; input.comment skips lines by their start", s.totalsLine))
	}
}

// noteColumns tells of names in the job that stand for two columns, or for none.
func (s *Splitter) noteColumns() {
	header, names := s.dialect.Header, columnNames(s.dialect.Header)
	for _, f := range s.options.projection().Fields {
		if first := columnOf(f, names); first >= 0 && header[first] != "" {
			if n := slices.Index(header[first+1:], names[first]); n >= 0 {
				s.note(fmt.Sprintf("read the first column named %q; the second is %q", names[first], names[first+1+n]))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.options.Types)) {
		if len(names) > 0 && columnNamed(name, names) < 0 {
			s.note(fmt.Sprintf("input.types names %q, which is no column%s", name, hint.DidYouMean(name, names)))
		}
	}
}
