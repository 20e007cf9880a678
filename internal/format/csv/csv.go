// Package csv is the formats csv and tsv. It finds a table's header, separator and decimal mark, and
// tells its records from titles, units, directives, totals and footers. A bad quote costs only its own line.
package csv

import "github.com/riffle/riffle/internal/format"

// Commas describes csv.
func Commas() format.Description {
	return describe(format.CSV, ',', "A table. Its header, separator and decimal mark are found.", ".csv", ".psv")
}

// Tabs describes tsv.
func Tabs() format.Description {
	return describe(format.TSV, '\t', "A table, read as csv is, whose separator is most likely a tab.", ".tsv", ".tab")
}

func describe(name format.Name, separator byte, doc string, extensions ...string) format.Description {
	return format.Description{
		Name: name, Doc: doc, Extensions: extensions,
		Split:      func(s *format.Source) (format.Cutter, error) { return split(s, separator) },
		NewReader:  newReader,
		CheckTable: checkDialect,
		NewEncoder: func(o format.WriteOptions) format.Encoder { return &encoder{WriteOptions: o, separator: separator} },
	}
}
