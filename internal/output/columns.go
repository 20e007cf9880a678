package output

import (
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// columns is the union of the rows' fields, in the order first seen. A name that a row holds
// twice is two columns.
type columns struct {
	names []string
	// keys are the names as rows spell them, so that the usual row needs no look-up.
	keys    []string
	byName  map[string][]int
	fields  []member
	cells   []value
	taken   []int // by a name's first column: how many of its columns the row has filled
	scratch []byte
}

func newColumns(names []string) *columns {
	c := &columns{byName: map[string][]int{}}
	for _, name := range names {
		c.add(name)
	}
	return c
}

func (c *columns) add(name string) {
	name = strings.Clone(name)
	c.byName[name] = append(c.byName[name], len(c.names))
	c.names = append(c.names, name)
	c.keys = append(c.keys, string(record.AppendJSONString(nil, name)))
	c.cells = append(c.cells, value{})
	c.taken = append(c.taken, 0)
}

// place returns a row's values by column, after adding the columns that it lacks.
// They stay valid until the next call.
func (c *columns) place(line string) (cells []value, err error) {
	if c.fields, err = scanRow(c.fields[:0], line); err != nil {
		return nil, err
	}
	if len(c.fields) != len(c.keys) {
		return c.placeByName(), nil
	}
	for i := range c.fields {
		if c.fields[i].name.json != c.keys[i] {
			return c.placeByName(), nil
		}
		c.cells[i] = c.fields[i].value
	}
	return c.cells, nil
}

func (c *columns) placeByName() []value {
	clear(c.cells)
	clear(c.taken)
	for _, field := range c.fields {
		name := field.name.text(&c.scratch)
		same := c.byName[name]
		if len(same) == 0 || c.taken[same[0]] == len(same) {
			c.add(name)
			same = c.byName[name]
		}
		c.cells[same[c.taken[same[0]]]] = field.value
		c.taken[same[0]]++
	}
	return c.cells
}
