package agg

import (
	"bytes"
	"encoding/binary"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

func argMin() Function {
	return Function{Name: "arg_min", Signature: "arg_min(x, by)", Doc: "The x of the record with the least by. Ties go to the smaller x.",
		Second: Expression, Orders: OrdersSecond, GivesArgument: true, New: func(Params) Accumulator { return &argExtremes{} }}
}

func argMax() Function {
	return Function{Name: "arg_max", Signature: "arg_max(x, by)", Doc: "The x of the record with the greatest by. Ties go to the smaller x.",
		Second: Expression, Orders: OrdersSecond, Greatest: true, GivesArgument: true, New: func(Params) Accumulator { return &argExtremes{greatest: true} }}
}

func first() Function {
	return Function{Name: "first", Signature: "first(x)", Doc: "The x with the earliest event time. Ties, and records with no time, go by the order in which they came.",
		Second: Origin, GivesArgument: true, New: func(Params) Accumulator { return &argExtremes{} }}
}

func last() Function {
	return Function{Name: "last", Signature: "last(x)", Doc: "The x with the latest event time, and likewise the last to come.",
		Second: Origin, GivesArgument: true, New: func(Params) Accumulator { return &argExtremes{greatest: true} }}
}

type argExtreme struct {
	// key is what is compared: the ordered bytes of `by`, then the value.
	key     []byte
	byBytes int
}

// argExtremes gives the value that came with the least or the greatest of some keys.
type argExtremes struct {
	partials[argExtreme]
	greatest bool
}

func (w *argExtremes) Append(dst []byte, group int) []byte {
	return w.At[group].append(dst)
}

func (x argExtreme) append(dst []byte) []byte {
	return state.AppendSized(binary.AppendUvarint(dst, uint64(x.byBytes)), x.key)
}

func (w *argExtremes) Merge(group int, src []byte) []byte {
	byBytes, src := state.CutCount(src)
	key, rest := state.CutSized(src)
	if at := &w.At[group]; len(key) > 0 && (len(at.key) == 0 || bytes.Compare(key, at.key) < 0) {
		at.key, at.byBytes = append(at.key[:0], key...), int(byBytes)
	}
	return rest
}

func (w *argExtremes) Result(group int) (record.Value, error) {
	at := w.At[group]
	if len(at.key) == 0 {
		return record.NullValue(), nil
	}
	v, _ := record.Decode(record.Borrow(at.key[at.byBytes:]))
	return v, nil
}

// argExtremeCell has the first bytes of its key, which settle most rows. The key is in an entry that has room for a longer one.
type argExtremeCell struct {
	word           uint64
	entry          state.Ref
	bytes, byBytes uint32
}

type argExtremeCells struct {
	greatest bool
	offset   int
	keys     state.Entries
	scratch  []byte
}

func (w *argExtremes) Cells(offset int) (Cells, int) {
	return &argExtremeCells{greatest: w.greatest, offset: offset, scratch: state.Scratch()}, state.FieldBytes[argExtremeCell]()
}

func (c *argExtremeCells) Add(rows []state.Row, args, seconds []record.Value) {
	c.Fetch(rows)
	key := c.scratch
	for i, row := range rows {
		if args[i].IsNull() || seconds[i].IsNull() {
			continue
		}
		cell := state.Field[argExtremeCell](row, c.offset)
		key = record.AppendOrdered(key[:0], seconds[i], c.greatest)
		word, byBytes := state.FirstWord(key), len(key)
		if cell.bytes > 0 && word > cell.word {
			continue
		}
		key = record.Append(key, args[i])
		if cell.bytes == 0 || word < cell.word || bytes.Compare(key, c.key(cell)) < 0 {
			key = c.put(cell, key)
			cell.word, cell.byBytes = word, uint32(byBytes)
		}
	}
	c.scratch = key
}

func (c *argExtremeCells) Fetch(rows []state.Row) {
	if c.keys.Cached() {
		return
	}
	for _, row := range rows {
		if cell := state.Field[argExtremeCell](row, c.offset); cell.bytes > 0 {
			c.keys.Prefetch(cell.entry, int(cell.bytes))
		}
	}
}

func (c *argExtremeCells) key(cell *argExtremeCell) []byte {
	if cell.bytes == 0 {
		return nil
	}
	return c.keys.Key(cell.entry)[:cell.bytes]
}

// put returns the buffer of key.
func (c *argExtremeCells) put(cell *argExtremeCell, key []byte) []byte {
	size := len(key)
	if cell.bytes == 0 || copy(c.keys.Key(cell.entry), key) < size {
		key = append(key, make([]byte, size/4)...)
		cell.entry = c.keys.Add(key, nil)
	}
	cell.bytes = uint32(size)
	return key
}

func (c *argExtremeCells) Append(dst []byte, row state.Row) []byte {
	cell := state.Field[argExtremeCell](row, c.offset)
	return argExtreme{c.key(cell), int(cell.byBytes)}.append(dst)
}

func (c *argExtremeCells) Reset()     { c.keys.Reset() }
func (c *argExtremeCells) Bytes() int { return c.keys.Bytes() }
