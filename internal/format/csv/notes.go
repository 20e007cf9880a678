package csv

import (
	"errors"
	"fmt"
	"maps"
	"slices"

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

// checkColumns tells of names in the job that stand for two columns, or for none. It refuses a type
// that seems meant for a column which the job reads.
func (s *splitter) checkColumns() error {
	header, names := s.Dialect.Header, format.ColumnNames(s.Dialect.Header)
	for _, f := range s.Options.Projected().Fields {
		if first := format.ColumnOf(f, names); first >= 0 && header[first] != "" {
			if n := slices.Index(header[first+1:], names[first]); n >= 0 {
				s.Note(fmt.Sprintf("read the first column named %q; the second is %q", names[first], names[first+1+n]))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Options.Types)) {
		if len(names) == 0 || format.ColumnNamed(name, names) >= 0 || format.ColumnNamed(name, s.PeerColumns()) >= 0 {
			continue
		}
		text := fmt.Sprintf("input.types names %q, which is no column%s", name, hint.DidYouMean(name, names))
		if meant, ok := hint.Nearest(name, names); ok && s.readsUntyped(meant) && !s.reads(name) {
			return s.Unsettled(max(s.Line-1, 1), errors.New(text))
		}
		s.Note(text)
	}
	return nil
}

func (s *splitter) reads(column string) bool {
	return slices.ContainsFunc(s.Options.Projected().Fields, func(f record.Field) bool { return format.ColumnOf(f, []string{column}) == 0 })
}

func (s *splitter) readsUntyped(column string) bool {
	return s.reads(column) && format.ColumnNamed(column, slices.Collect(maps.Keys(s.Options.Types))) < 0
}
