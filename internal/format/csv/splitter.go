package csv

import (
	"errors"
	"io"

	"github.com/riffle/riffle/internal/format"
)

// splitter detects a table's dialect, and cuts it into chunks of whole rows.
type splitter struct {
	*format.Source
	// tabFirst says that the separator is most likely a tab.
	tabFirst bool
	syntax   syntax
	// totalsLine is the last line read, if that looks like a row of totals.
	totalsLine int64
}

func split(source *format.Source, likelySeparator byte) (format.Cutter, error) {
	s := &splitter{Source: source, tabFirst: likelySeparator == '\t'}
	if err := s.detectDialect(); err != nil {
		return nil, err
	}
	cut := s.Records(boundaries{&s.syntax})
	return func(buf []byte) (format.Chunk, error) {
		c, err := cut(buf)
		s.noteTotals(c, errors.Is(err, io.EOF))
		return c, err
	}, nil
}
