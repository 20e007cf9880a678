package agg

import (
	"math/big"

	"github.com/riffle/riffle/internal/record"
)

func minimum() Function {
	return Function{Name: "min", Signature: "min(x)", Doc: "The least value.",
		Orders: true, New: func(*big.Rat) Accumulator { return &extremes{sign: -1} }}
}

func maximum() Function {
	return Function{Name: "max", Signature: "max(x)", Doc: "The greatest value.",
		Orders: true, New: func(*big.Rat) Accumulator { return &extremes{sign: 1} }}
}

type extreme struct {
	value record.Value
	// owned holds the bytes of value, if it has any.
	owned []byte
}

// extremes gives the least or the greatest value.
type extremes struct {
	partials[extreme]
	// sign is what Compare gives for a value that is more extreme.
	sign int
}

func (e *extremes) add(group int, v, _ record.Value) {
	at, v := &e.At[group], v.Shortest()
	if !at.value.IsNull() && record.Compare(v, at.value) != e.sign {
		return
	}
	var detached bool
	if at.value, detached = v.Detached(); !detached {
		e.ExtraBytes -= cap(at.owned)
		at.owned = record.Append(at.owned[:0], v)
		e.ExtraBytes += cap(at.owned)
		at.value, _ = record.Decode(record.Borrow(at.owned))
	}
}

func (e *extremes) Add(groups []uint32, args, _ []record.Value) {
	for row, group := range groups {
		if order, known := record.CompareAlike(&args[row], &e.At[group].value); (!known || order == e.sign) && !args[row].IsNull() {
			e.add(int(group), args[row], args[row])
		}
	}
}

func (e *extremes) Append(dst []byte, group int) []byte { return record.Append(dst, e.At[group].value) }

func (e *extremes) Merge(group int, src []byte) []byte {
	v, rest := record.Decode(record.Borrow(src))
	if !v.IsNull() {
		e.add(group, v, v)
	}
	return src[len(src)-len(rest):]
}

func (e *extremes) Result(group int) (record.Value, error) {
	if v := e.At[group].value; !v.IsNull() {
		return v, nil
	}
	return record.NullValue(), nil
}
