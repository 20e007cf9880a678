package starter

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
)

var (
	// firstPair tells logfmt from a log that has some pairs in its messages.
	firstPair = regexp.MustCompile(`^\s*[\pL_][^\s=]*=`)
	// sentence is what a line of prose has between its commas, and a header has not.
	sentence = regexp.MustCompile(`(\S+\s+){6}\S|\s\pL{4,}[.!]$`)
	year     = regexp.MustCompile(`^(19|20)\d\d$`)
)

// guessFormat returns lines of text as a chunk of the format that they are really in, and the
// columns of a table that has no header.
func guessFormat(text format.Chunk) (chunk format.Chunk, columns []string, found bool) {
	for _, name := range []format.Name{format.JSON, format.XML, format.AccessLog, format.Logfmt} {
		chunk = split(text, name, nil)
		if r := read(chunk); r.fits() && (name != format.Logfmt || r.nearlyAll(firstPair.MatchString)) {
			return chunk, nil, true
		}
	}
	chunk = split(text, format.CSV, nil)
	header, separator := chunk.Dialect.Header, chunk.Dialect.Separator
	if !isTable(chunk) {
		return chunk, nil, false
	}
	if slices.ContainsFunc(header, isValue) {
		// A log has one comma in each line if its times have milliseconds.
		if len(header) == 2 && separator == ',' && slices.ContainsFunc(header, func(cell string) bool { return strings.Contains(cell, " ") }) {
			return chunk, nil, false
		}
		columns = format.ColumnNames(make([]string, len(header)))
	} else if separator == ',' && slices.ContainsFunc(header, sentence.MatchString) {
		return chunk, nil, false
	}
	if separator == '\t' {
		return split(text, format.TSV, columns), columns, true
	}
	return split(text, format.CSV, columns), columns, true
}

// split returns the first chunk of text in another format, which is empty if there is none.
func split(text format.Chunk, name format.Name, columns []string) format.Chunk {
	o := wholeRecords()
	o.Columns, o.AnyHeader = columns, true
	s := formats.NewSplitter(bytes.NewReader(text.Data), text.Source, name, o, format.Limits{})
	defer s.Close()
	chunk, err := s.Next(nil)
	if err != nil {
		return format.Chunk{}
	}
	return chunk
}

// isTable reports whether a chunk has several columns, whose cells its rows have too, and at most a title above it.
func isTable(chunk format.Chunk) bool {
	const titleLines = 5
	r, columns := read(chunk), len(chunk.Dialect.Header)
	return columns > 1 && chunk.Line <= int64(len(r.records)+titleLines) &&
		r.nearlyAll(func(row string) bool { return strings.Count(row, string(chunk.Dialect.Separator)) >= columns-1 })
}

// nearlyAll reports whether there are records, and nine in ten are good and pass a test.
func (r *reading) nearlyAll(test func(text string) bool) bool {
	passed := 0
	for _, text := range r.texts {
		if test(text) {
			passed++
		}
	}
	return passed > 0 && 10*passed >= 9*(len(r.texts)+r.bad)
}

// isValue reports whether a cell is a number or a time, and so hardly a column's name. A year often is one.
func isValue(cell string) bool {
	parser, _ := times.NewParser("", nil) // only a format can be wrong
	v := record.Cell(cell, '.')
	_, isTime := parser.Try(v)
	return (isTime || v.Kind() == record.Number) && !year.MatchString(cell)
}
