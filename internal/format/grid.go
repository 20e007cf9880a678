package format

import (
	"strings"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
)

// Grid is where the cells lie of some consecutive rows of a table, each of which has all its columns.
type Grid struct {
	Data    []byte
	Columns int
	// Starts has the index of each row's first byte, and then that of what follows the rows.
	Starts []uint32
	// Ends has the index of the separator or line end after each cell, row by row.
	Ends []uint32
	// Quoted says that some cells may be in quotes, and Doubled that some of those may hold more.
	Quoted, Doubled bool
	// Padded is as in Dialect.
	Padded bool
}

// Rows returns how many there are.
func (g *Grid) Rows() int { return len(g.Starts) - 1 }

// column sets spans to the cells of a column's first rows.
func (g *Grid) column(spans []simd.Span, column int) {
	ends, stride := g.Ends, g.Columns
	if column == 0 {
		for i, start := range g.Starts[:len(spans)] {
			spans[i] = simd.Span{From: start, To: ends[i*stride]}
		}
	} else {
		for i := range spans {
			spans[i] = simd.Span{From: ends[column-1] + 1, To: ends[column]}
			column += stride
		}
	}
	g.trim(spans)
}

// row sets spans to the cells of a row.
func (g *Grid) row(spans []simd.Span, row int) {
	from := g.Starts[row]
	for i, to := range g.Ends[row*g.Columns:][:len(spans)] {
		spans[i], from = simd.Span{From: from, To: to}, to+1
	}
	g.trim(spans)
}

// trim leaves out quotes and padding.
func (g *Grid) trim(spans []simd.Span) {
	if !g.Quoted && !g.Padded {
		return
	}
	text := record.Borrow(g.Data)
	for i, s := range spans {
		switch {
		case text[s.From] == '"':
			s = simd.Span{From: s.From + 1, To: s.To - 1}
			if g.Doubled && strings.IndexByte(text[s.From:s.To], '"') >= 0 {
				s.To += simd.Escaped
			}
		case g.Padded:
			from, to := Unpad(text, int(s.From), int(s.To))
			s = simd.Span{From: uint32(from), To: uint32(to)}
		}
		spans[i] = s
	}
}

// Unpad narrows s[from:to] by the spaces at its ends.
func Unpad(s string, from, to int) (int, int) {
	for from < to && s[from] == ' ' {
		from++
	}
	for from < to && s[to-1] == ' ' {
		to--
	}
	return from, to
}
