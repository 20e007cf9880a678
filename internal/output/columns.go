package output

import (
	"strings"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
)

// columns is the union of the rows' fields, in the order first seen. A name that a row holds
// twice is two columns.
type columns struct {
	names []string
	// prefixes are what stands before each value in the usual row: `{"a":`, then `,"b":`.
	prefixes []string
	byName   map[string][]int
	fields   []member
	cells    []value
	taken    []int // by a name's first column: how many of its columns the row has filled
	scratch  []byte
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
	opener := []byte{','}
	if len(c.prefixes) == 0 {
		opener[0] = '{'
	}
	c.prefixes = append(c.prefixes, string(record.AppendJSONString(opener, name))+":")
	c.cells = append(c.cells, value{})
	c.taken = append(c.taken, 0)
}

// place returns a row's values by column, after adding the columns that it lacks.
// They stay valid until the next call.
func (c *columns) place(line string) (cells []value, err error) {
	if c.placeInOrder(line) {
		return c.cells, nil
	}
	if c.fields, err = scanRow(c.fields[:0], line); err != nil {
		return nil, err
	}
	return c.placeByName(), nil
}

// placeInOrder takes the usual row, which has just the columns, in their order. It compares
// names where scanRow must read them.
func (c *columns) placeInOrder(line string) bool {
	i := 0
	for column, prefix := range c.prefixes {
		if i == broken || !strings.HasPrefix(line[i:], prefix) {
			return false
		}
		start := i + len(prefix)
		end, escaped := skipValue(line, start, 1)
		c.cells[column], i = value{line[start:max(start, end)], escaped}, end
	}
	return i > 0 && line[i:] == "}" && utf8.ValidString(line)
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
