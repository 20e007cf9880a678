package csv

import (
	"github.com/riffle/riffle/internal/format"
)

// splitter detects a table's dialect, and cuts it into chunks of whole rows.
type splitter struct {
	*format.Source
	// tabFirst says that the separator is most likely a tab.
	tabFirst bool
	syntax   syntax
	// hasDirectives says that the header is a #Fields line.
	hasDirectives bool
	// marks has an element for each column while the decimal mark is not settled.
	marks []columnMarks
	// unitsLine, unless it is 0, is that of a row that may hold units.
	unitsLine int64
	// hasAmounts says that the first rows have some.
	hasAmounts bool

	start tableStart
	// recordsAbove is a line above which no trailer starts, and rulings are on the trailer's lines.
	recordsAbove int64
	rulings      map[int64]ruling
}

func split(source *format.Source, likelySeparator byte) (format.Cutter, error) {
	s := &splitter{Source: source, tabFirst: likelySeparator == '\t'}
	if err := s.detectDialect(); err != nil {
		return nil, err
	}
	cut := s.Records(boundaries{&s.syntax})
	if s.hasDirectives {
		return s.withoutDirectives(cut), nil
	}
	return s.withoutTrailer(s.rejectingUnits(s.settlingDecimal(cut))), nil
}
