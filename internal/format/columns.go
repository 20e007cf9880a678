package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// ColumnNames gives each column of a header a name of its own: a second "a" is "a_2", and a third
// column with no name is "column_3".
func ColumnNames(header []string) []string {
	names := slices.Clone(header)
	uses := make(map[string]int, len(header))
	for _, name := range header {
		uses[name] = 0
	}
	for i, name := range header {
		if name == "" {
			name = "column_" + strconv.Itoa(i+1)
			if _, taken := uses[name]; !taken {
				names[i], uses[name] = name, 1
				continue
			}
		} else if uses[name] == 0 {
			uses[name] = 1
			continue
		}
		for n, taken := max(uses[name], 1), true; taken; {
			n++
			names[i] = name + "_" + strconv.Itoa(n)
			if _, taken = uses[names[i]]; !taken && uses[name] > 0 {
				uses[name] = n
			}
		}
		uses[names[i]] = 1
	}
	return names
}

// ColumnNamed returns the column of that name, or else of that name in other letter case, or -1.
func ColumnNamed(name string, names []string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// ColumnOf returns the column that a field names, or -1.
func ColumnOf(f record.Field, names []string) int {
	if len(f.Path) != 1 {
		return -1
	}
	return ColumnNamed(f.Path[0], names)
}

// Column is one field of a format whose records all have the same fields.
type Column struct {
	name        string
	encodedName []byte
	// Kind is the type that the job or the format gives it, or Inferred.
	Kind record.Kind
	// Named says that the job reads this column by name.
	Named bool
	// trailing marks a nameless column after the last named one. A record has it only if it is filled.
	trailing bool
}

// keeps reports whether the whole record has this field.
func (c *Column) keeps(v record.Value) bool { return !c.trailing || !v.IsNull() }

// Columns turns the cells of such a format into the slots of a row.
type Columns struct {
	All []Column
	// reads pair columns with slots, and absent are the slots that no column fills.
	reads  []columnRead
	absent []record.Slot
	whole  record.Slot
	Cells  CellReader
	// Escape, unless it is 0, takes the place of the backslash, and works beside doubled quotes too.
	Escape byte
	// unescaped and encoded hold the bytes of the current record's values.
	unescaped, encoded []byte
}

type columnRead struct {
	column int
	slot   record.Slot
	kind   record.Kind
}

// BindColumns matches a job to a header. kinds, if any, are the columns' types where the job gives none.
func BindColumns(header []string, o *Options, kinds []record.Kind) *Columns {
	p, names := o.Projected(), ColumnNames(header)
	c := &Columns{All: make([]Column, len(names)), whole: p.Whole, Cells: NewCellReader(o)}
	for i, name := range names {
		c.All[i].name = name
		if kinds != nil {
			c.All[i].Kind = kinds[i]
		}
		if c.All[i].Kind == record.Text {
			c.All[i].Kind = textByFormat
		}
	}
	for i := len(header) - 1; i >= 0 && header[i] == ""; i-- {
		c.All[i].trailing = true
	}
	for _, name := range slices.Sorted(maps.Keys(o.Types)) {
		if i := ColumnNamed(name, names); i >= 0 {
			if _, exact := o.Types[names[i]]; name == names[i] || !exact {
				c.All[i].Kind = o.Types[name]
			}
		}
	}
	for _, f := range p.Fields {
		i := ColumnOf(f, names)
		if i < 0 {
			c.absent = append(c.absent, f.Slot)
			continue
		}
		if col := &c.All[i]; !col.Named || f.Path[0] == names[i] {
			col.name, col.Named = f.Path[0], true
		}
		c.reads = append(c.reads, columnRead{i, f.Slot, c.All[i].Kind})
	}
	for i := range c.All {
		c.All[i].encodedName = record.AppendName(nil, c.All[i].name)
	}
	return c
}

// Names returns the first MaxNames names.
func (c *Columns) Names() []string {
	names := make([]string, min(len(c.All), MaxNames))
	for i := range names {
		names[i] = c.All[i].name
	}
	return names
}

// Fill fills row from the cells of the record s. Cells that are lacking at the end are null.
func (c *Columns) Fill(s string, cells []Span, row []record.Value) (err error) {
	c.unescaped = c.unescaped[:0]
	for _, read := range c.reads {
		if row[read.slot], err = c.Cells.Value(c.text(s, cells, read.column), read.kind); err != nil {
			return FieldError(c.All[read.column].name, err)
		}
	}
	for _, slot := range c.absent {
		row[slot] = record.Value{}
	}
	if c.whole == record.NoSlot {
		return nil
	}
	encoded := c.encoded[:0]
	for i := range c.All {
		col := &c.All[i]
		v, err := c.Cells.Value(c.text(s, cells, i), col.Kind)
		// A doubtful number that the job only passes on can stay the text that it is.
		if err != nil && col.Kind != Inferred {
			return FieldError(col.name, err)
		}
		if col.keeps(v) {
			encoded = record.Append(append(encoded, col.encodedName...), v)
		}
	}
	c.encoded, row[c.whole] = encoded, record.ObjectOf(record.Borrow(encoded))
	return nil
}

func (c *Columns) text(s string, cells []Span, i int) string {
	if i >= len(cells) {
		return ""
	}
	if cells[i].Escapes == NoEscapes {
		return cells[i].In(s)
	}
	return c.unescape(cells[i].In(s), cells[i].Escapes)
}

func (c *Columns) unescape(s string, how Escaping) string {
	start := len(c.unescaped)
	c.unescaped = AppendUnescaped(c.unescaped, s, how, c.Escape)
	return record.Borrow(c.unescaped[start:])
}

// AppendUnescaped writes the text of a cell. escape is as in Columns. It stays in the text unless a
// quote or another escape follows it.
func AppendUnescaped(dst []byte, s string, how Escaping, escape byte) []byte {
	marks := [...]byte{'"', escape}
	sought := marks[:]
	switch {
	case how == Backslashes:
		marks[1], sought = cmp.Or(escape, '\\'), marks[1:]
	case escape == 0:
		sought = marks[:1]
	}
	for {
		i := strings.IndexAny(s, record.Borrow(sought))
		if i < 0 || i+1 == len(s) {
			return append(dst, s...)
		}
		dst = append(dst, s[:i]...)
		if s[i+1] != '"' && s[i+1] != s[i] {
			dst = append(dst, s[i])
		}
		dst, s = append(dst, s[i+1]), s[i+2:]
	}
}

// FieldError names the field that err is about.
func FieldError(name string, err error) error { return fmt.Errorf("field %q: %w", name, err) }
