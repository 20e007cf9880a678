package format

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// columnNames gives each column of a header a name of its own: a second "a" is "a_2", and a third
// column with no name is "column_3".
func columnNames(header []string) []string {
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

// columnNamed returns the column of that name, or else of that name in other letter case, or -1.
func columnNamed(name string, names []string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

func columnOf(f record.Field, names []string) int {
	if len(f.Path) != 1 {
		return -1
	}
	return columnNamed(f.Path[0], names)
}

// column is one field of a format whose records all have the same fields.
type column struct {
	name, encodedName string
	kind              record.Kind
	// named says that the job reads this column by name.
	named bool
	// spare marks a nameless column after the last named one. A record has it only if it is filled.
	spare bool
}

// columns turns the cells of such a format into the slots of a row.
type columns struct {
	all []column
	// reads pair columns with slots, and absent are the slots that no column fills.
	reads  []columnRead
	absent []record.Slot
	whole  record.Slot
	cells  cellReader
	// unescaped and encoded hold the bytes of the current record's values.
	unescaped, encoded []byte
}

type columnRead struct {
	column int
	slot   record.Slot
	kind   record.Kind
}

// bindColumns matches a job to a header. kinds, if any, are the columns' types where the job gives none.
func bindColumns(header []string, o *Options, kinds []record.Kind) *columns {
	p, names := o.projection(), columnNames(header)
	c := &columns{all: make([]column, len(names)), whole: p.Whole, cells: newCellReader(o)}
	for i, name := range names {
		c.all[i].name = name
		if kinds != nil {
			c.all[i].kind = kinds[i]
		}
	}
	for i := len(header) - 1; i >= 0 && header[i] == ""; i-- {
		c.all[i].spare = true
	}
	for _, name := range slices.Sorted(maps.Keys(o.Types)) {
		if i := columnNamed(name, names); i >= 0 {
			if _, exact := o.Types[names[i]]; name == names[i] || !exact {
				c.all[i].kind = o.Types[name]
			}
		}
	}
	for _, f := range p.Fields {
		i := columnOf(f, names)
		if i < 0 {
			c.absent = append(c.absent, f.Slot)
			continue
		}
		if col := &c.all[i]; !col.named || f.Path[0] == names[i] {
			col.name, col.named = f.Path[0], true
		}
		c.reads = append(c.reads, columnRead{i, f.Slot, c.all[i].kind})
	}
	for i := range c.all {
		c.all[i].encodedName = string(record.AppendName(nil, c.all[i].name))
	}
	return c
}

func (c *columns) names() []string {
	names := make([]string, min(len(c.all), maxNames))
	for i := range names {
		names[i] = c.all[i].name
	}
	return names
}

// decode fills row from the cells of the record s. Cells that are lacking at the end are null.
func (c *columns) decode(s string, cells []span, row []record.Value) (err error) {
	c.unescaped = c.unescaped[:0]
	for _, read := range c.reads {
		if row[read.slot], err = c.cells.value(c.text(s, cells, read.column), read.kind); err != nil {
			return fieldError(c.all[read.column].name, err)
		}
	}
	for _, slot := range c.absent {
		row[slot] = record.Value{}
	}
	if c.whole == record.NoSlot {
		return nil
	}
	encoded := c.encoded[:0]
	for i := range c.all {
		col := &c.all[i]
		v, err := c.cells.value(c.text(s, cells, i), col.kind)
		// A doubtful number that the job only passes on can stay the text that it is.
		if err != nil && col.kind != inferred {
			return fieldError(col.name, err)
		}
		if !col.spare || !v.IsNull() {
			encoded = record.Append(append(encoded, col.encodedName...), v)
		}
	}
	c.encoded, row[c.whole] = encoded, record.ObjectOf(record.Borrow(encoded))
	return nil
}

func (c *columns) text(s string, cells []span, i int) string {
	if i >= len(cells) {
		return ""
	}
	if cells[i].escapes == noEscapes {
		return cells[i].in(s)
	}
	return c.unescape(cells[i].in(s), cells[i].escapes)
}

func (c *columns) unescape(s string, how escaping) string {
	escape, start := byte('"'), len(c.unescaped)
	if how == backslashes {
		escape = '\\'
	}
	for {
		i := strings.IndexByte(s, escape)
		if i < 0 || i+1 == len(s) {
			c.unescaped = append(c.unescaped, s...)
			return record.Borrow(c.unescaped[start:])
		}
		c.unescaped = append(c.unescaped, s[:i]...)
		if s[i+1] != '"' && s[i+1] != escape {
			c.unescaped = append(c.unescaped, escape)
		}
		c.unescaped, s = append(c.unescaped, s[i+1]), s[i+2:]
	}
}

func fieldError(name string, err error) error { return fmt.Errorf("field %q: %w", name, err) }
