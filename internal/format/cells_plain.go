package format

import (
	"cmp"
	"math"
	"strings"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
	"github.com/riffle/riffle/internal/vec"
)

// plainCells knows the cells whose value is plain at a glance, as a CellReader would give it.
type plainCells struct {
	// leastTextBytes is, for each first byte, the size from which a cell with no type is surely text.
	leastTextBytes [256]int32
	// datesAreText and readsNumbers are set unless one of the job's nulls looks like such.
	datesAreText, readsNumbers bool
	notation                   record.Notation
	inferred, declared         *NumberReader
	left                       [vec.MaxRows]int
}

func newPlainCells(cells *CellReader) plainCells {
	const never = math.MaxInt32
	p, mark := plainCells{datesAreText: true, readsNumbers: true}, cmp.Or(cells.Decimal, '.')
	for c := range p.leastTextBytes {
		switch {
		case c <= '9' && c != '/', c == int("\u2212"[0]), c == int("\uFF10"[0]):
			p.leastTextBytes[c] = never
		case len(cells.nulls) > 0 && (c == int("\u00A0"[0]) || c == int("\u1680"[0]) || c == int("\u3000"[0])):
			// Such spaces may come before a null.
			p.leastTextBytes[c] = never
		case c|0x20 == 't' || c|0x20 == 'f':
			p.leastTextBytes[c] = int32(len("false") + 1)
		}
	}
	for _, null := range cells.nulls {
		p.leastTextBytes[ByteAt(null, 0)] = never
		_, isNumber := record.ParseNumber(null, mark)
		p.readsNumbers = p.readsNumbers && !isNumber
		p.datesAreText = p.datesAreText && strings.LastIndexByte(null, '-') <= 0
	}
	if mark == '.' && !cells.Ambiguous {
		p.notation = record.Decimals
	}
	if p.readsNumbers {
		p.inferred, p.declared = cells.numberReader(mark, Inferred), cells.numberReader(mark, record.Number)
	}
	return p
}

func (r *CellReader) numberReader(mark byte, kind record.Kind) *NumberReader {
	return NewNumberReader(mark, func(cell string) record.Value {
		// A doubtful number comes back as text.
		v, _ := r.Value(cell, kind)
		return v
	})
}

// numbersOf returns nil if a column of that kind holds no plain numbers.
func (p *plainCells) numbersOf(kind record.Kind) *NumberReader {
	switch kind {
	case Inferred:
		return p.inferred
	case record.Number:
		return p.declared
	}
	return nil
}

// isText reports whether a cell with no type, which is not empty, is surely text.
func (p *plainCells) isText(cell string) bool {
	return len(cell) >= int(p.leastTextBytes[cell[0]]) || startsAsDate(cell) && p.datesAreText
}

func (p *plainCells) isTextAs(cell string, kind record.Kind) bool {
	return cell != "" && (kind == record.Text || kind == Inferred && p.isText(cell))
}

// readTexts is like NumberReader.Read.
func (p *plainCells) readTexts(column []record.Value, stride int, text string, spans []simd.Span, kind record.Kind) (left []int) {
	n := 0
	for i, s := range spans {
		if s.To < simd.Escaped && p.isTextAs(text[s.From:s.To], kind) {
			column[i*stride] = record.TextOf(text[s.From:s.To])
		} else {
			p.left[n] = i
			n++
		}
	}
	return p.left[:n]
}
