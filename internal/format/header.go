package format

import "strings"

// Header is the union of the rows' fields, in the order first seen. A name that a row holds twice
// is two columns.
type Header struct {
	Names  []string
	byName map[string][]int
	// filledIn is the number of the last row that filled each column.
	filledIn []int64
	row      int64
	// next is the column after the last one filled.
	next int
}

// NewHeader returns a header that starts with these names.
func NewHeader(names []string) *Header {
	h := &Header{byName: map[string][]int{}}
	for _, name := range names {
		h.add(name)
	}
	return h
}

func (h *Header) add(name string) (column int) {
	name, column = strings.Clone(name), len(h.Names)
	h.byName[name] = append(h.byName[name], column)
	h.Names, h.filledIn = append(h.Names, name), append(h.filledIn, 0)
	return column
}

// BeginRow starts on the fields of a row.
func (h *Header) BeginRow() { h.row, h.next = h.row+1, 0 }

// Place returns the column of the row's next field, and adds one if need be.
func (h *Header) Place(name string) int {
	column, distinct := h.next, len(h.byName) == len(h.Names)
	// Rows mostly have their fields in the same order, which spares the look-up.
	if !distinct || column == len(h.Names) || h.Names[column] != name || h.filledIn[column] == h.row {
		column = h.firstEmpty(name)
	}
	h.filledIn[column], h.next = h.row, column+1
	return column
}

func (h *Header) firstEmpty(name string) int {
	for _, column := range h.byName[name] {
		if h.filledIn[column] != h.row {
			return column
		}
	}
	return h.add(name)
}
