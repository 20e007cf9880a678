package results

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/format/json"
	"github.com/riffle/riffle/internal/record"
)

// How much of a row the page shows.
const (
	maxColumns   = 200
	maxTextBytes = 500
	// A row over longRowBytes is kept with its texts clipped.
	longRowBytes = 4 << 10
)

// Grid is one page of rows.
type Grid struct {
	Columns []Column `json:"columns"`
	// Rows have a cell for each column, which is nil for a field that the row lacks.
	Rows [][]*Cell `json:"rows"`
	// MoreColumns counts the fields that are left out.
	MoreColumns int `json:"more_columns"`
	Paging
}

// Paging places a page among Total items, of which the first Held can be paged through.
type Paging struct {
	Offset int `json:"offset"`
	Size   int `json:"size"`
	Held   int `json:"held"`
	Total  int `json:"total"`
}

// newPaging moves an offset past the end to the last page.
func newPaging(offset, size, held, total int) Paging {
	return Paging{Offset: max(min(offset, (held-1)/size*size), 0), Size: size, Held: held, Total: total}
}

func pageOf[T any](items []T, p Paging) []T { return items[p.Offset:min(p.Offset+p.Size, p.Held)] }

// Column is a field.
type Column struct {
	Name string `json:"name"`
	// Role is "key", "measure", "window" or empty.
	Role string `json:"role,omitempty"`
}

// Cell has a number as it is spelled, since JavaScript's have only 53 bits.
type Cell struct {
	Text   string `json:"text"`
	Number bool   `json:"number,omitempty"`
	Null   bool   `json:"null,omitempty"`
}

// clip returns text as one printable line, which ends in an ellipsis if that is not all of it.
func clip(text string) string {
	if len(text) <= maxTextBytes {
		return strings.Clone(format.Printable(text))
	}
	end := maxTextBytes
	for end > maxTextBytes-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return format.Printable(text[:end]) + "…"
}

func textOf(v record.Value) string {
	if v.IsNull() {
		return "null"
	}
	return string(record.AppendText(nil, v))
}

// eachField takes what is no JSON object for a row with one field, so that it shows.
func eachField(reader *json.RowReader, row []byte, visit func(name string, v record.Value)) {
	line := record.Borrow(bytes.TrimSuffix(row, []byte("\n")))
	if fields, ok := reader.Read(line); ok {
		fields.Each(visit)
	} else {
		visit("(row)", record.TextOf(strings.ToValidUTF8(line, "\uFFFD")))
	}
}

// shorten returns a copy of a row that looks the same in a Grid.
func shorten(row []byte) []byte {
	if len(row) <= longRowBytes {
		return bytes.Clone(row)
	}
	short := []byte{'{'}
	eachField(json.NewRowReader(), row, func(name string, v record.Value) {
		if text := textOf(v); len(text) > maxTextBytes && !v.IsNumber() {
			v = record.TextOf(strings.ToValidUTF8(text[:min(len(text), maxTextBytes+2*utf8.UTFMax)], ""))
		}
		if len(short) > 1 {
			short = append(short, ',')
		}
		short = record.AppendJSON(append(record.AppendJSONString(short, name), ':'), v)
	})
	return slices.Clip(append(short, '}'))
}

// newGrid has the fields of all its rows, in the order first seen, but for some hidden ones.
func newGrid(s *schema, rows [][]byte, paging Paging, hidden ...string) *Grid {
	grid, reader := &Grid{Columns: []Column{}, Rows: [][]*Cell{}, Paging: paging}, json.NewRowReader()
	places := map[string]int{}
	for _, row := range rows {
		cells := make([]*Cell, maxColumns)
		eachField(reader, row, func(name string, v record.Value) {
			if slices.Contains(hidden, name) {
				return
			}
			place, seen := places[name]
			if !seen {
				place = len(places)
				places[strings.Clone(name)] = place
			}
			if place >= maxColumns {
				return
			}
			if !seen {
				grid.Columns = append(grid.Columns, Column{clip(name), s.roleOf(name)})
			}
			cells[place] = &Cell{Text: clip(textOf(v)), Number: v.IsNumber(), Null: v.IsNull()}
		})
		grid.Rows = append(grid.Rows, cells)
	}
	for i := range grid.Rows {
		grid.Rows[i] = grid.Rows[i][:len(grid.Columns)]
	}
	grid.MoreColumns = len(places) - len(grid.Columns)
	return grid
}

func (s *schema) roleOf(name string) string {
	switch {
	case name == "":
	case name == s.start || name == s.end:
		return "window"
	case slices.Contains(s.keys, name):
		return "key"
	case slices.Contains(s.measures, name):
		return "measure"
	}
	return ""
}
