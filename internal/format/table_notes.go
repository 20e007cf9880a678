package format

import (
	"fmt"
	"maps"
	"slices"

	"github.com/riffle/riffle/internal/hint"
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
