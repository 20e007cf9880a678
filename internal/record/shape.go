package record

import "slices"

// Column is a named slot.
type Column struct {
	Name string
	Slot Slot
}

// Shape says how the slots of a row make a record: some columns, the fields of an object, and
// more columns. A field named like a leading column is left out, and one named like a trailing
// column gives that column its place.
type Shape struct {
	Leading []Column
	// Object is NoSlot if the columns are all there is.
	Object   Slot
	Trailing []Column
}

// RowEncoder appends at least one byte for the record in row. Goroutines may share it.
type RowEncoder func(dst []byte, shape *Shape, row []Value) []byte

// Closed reports whether the record's fields are known without seeing it.
func (s *Shape) Closed() bool { return s.Object == NoSlot }

// bare reports whether the object is all of the record.
func (s *Shape) bare() bool { return !s.Closed() && len(s.Leading)+len(s.Trailing) == 0 }

// Columns returns the leading and the trailing columns.
func (s *Shape) Columns() []Column { return slices.Concat(s.Leading, s.Trailing) }

// Size returns how many bytes of text, lists and objects the record in row has.
func (s *Shape) Size(row []Value) (bytes int) {
	for _, c := range s.Leading {
		bytes += len(row[c.Slot].str)
	}
	for _, c := range s.Trailing {
		bytes += len(row[c.Slot].str)
	}
	if !s.Closed() {
		bytes += len(row[s.Object].str)
	}
	return bytes
}

// each calls field with each name and value of the record in row.
func (s *Shape) each(row []Value, field func(name string, v Value)) {
	for _, c := range s.Leading {
		field(c.Name, row[c.Slot])
	}
	var buf [16]int
	placed := buf[:0]
	if !s.Closed() {
		for name, v := range row[s.Object].Fields() {
			if i := columnIndex(s.Trailing, name); i >= 0 {
				v, placed = row[s.Trailing[i].Slot], append(placed, i)
			}
			if columnIndex(s.Leading, name) < 0 {
				field(name, v)
			}
		}
	}
	for i, c := range s.Trailing {
		if !slices.Contains(placed, i) {
			field(c.Name, row[c.Slot])
		}
	}
}

func columnIndex(columns []Column, name string) int {
	for i := range columns {
		if columns[i].Name == name {
			return i
		}
	}
	return -1
}

// AppendJSON writes the record in row as a JSON object.
func (s *Shape) AppendJSON(dst []byte, row []Value) []byte {
	return Row{Shape: s, Slots: row}.AppendJSON(dst)
}

// AppendObject writes the encoding of the record in row, as an object.
func (s *Shape) AppendObject(dst []byte, row []Value) []byte {
	return Row{Shape: s, Slots: row}.AppendObject(dst)
}
