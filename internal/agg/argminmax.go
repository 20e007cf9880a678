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
	scratch  []byte
}

func (w *argExtremes) Add(groups []uint32, args, seconds []record.Value) {
	addEach(groups, args, seconds, w.add)
}

func (w *argExtremes) add(group int, v, by record.Value) {
	w.scratch = record.AppendOrdered(w.scratch[:0], by, w.greatest)
	byBytes := len(w.scratch)
	if at := &w.At[group]; len(at.key) > 0 && bytes.Compare(w.scratch, at.key[:at.byBytes]) > 0 {
		return
	}
	w.scratch = record.Append(w.scratch, v)
	w.offer(group, w.scratch, byBytes)
}

func (w *argExtremes) offer(group int, key []byte, byBytes int) {
	if at := &w.At[group]; len(key) > 0 && (len(at.key) == 0 || bytes.Compare(key, at.key) < 0) {
		w.ExtraBytes += len(key) - len(at.key)
		at.key, at.byBytes = append(at.key[:0], key...), byBytes
	}
}

func (w *argExtremes) Append(dst []byte, group int) []byte {
	return state.AppendSized(binary.AppendUvarint(dst, uint64(w.At[group].byBytes)), w.At[group].key)
}

func (w *argExtremes) Merge(group int, src []byte) []byte {
	byBytes, src := state.CutCount(src)
	key, rest := state.CutSized(src)
	w.offer(group, key, int(byBytes))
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
