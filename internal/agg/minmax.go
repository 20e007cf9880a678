package agg

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
)

func minimum() Function {
	return Function{Name: "min", Signature: "min(x)", Doc: "The least value.", Orders: OrdersFirst, GivesArgument: true,
		New: func(p Params) Accumulator { return &extremes{order: p.Order} }}
}

func maximum() Function {
	return Function{Name: "max", Signature: "max(x)", Doc: "The greatest value.", Orders: OrdersFirst, Greatest: true, GivesArgument: true,
		New: func(p Params) Accumulator { return &extremes{order: p.Order, greatest: true} }}
}

type extreme struct {
	// key is what the value orders as.
	key record.Value
	// encoded is the value. It is empty if that is the key, and borrows nothing.
	encoded []byte
}

func (x *extreme) value() record.Value {
	if len(x.encoded) == 0 {
		return x.key
	}
	v, _ := record.Decode(record.Borrow(x.encoded))
	return v
}

// extremes gives the least or the greatest value. Of values that tie it gives the smaller.
type extremes struct {
	partials[extreme]
	// order is nil where all values are numbers, or all are times.
	order    *expr.Order
	greatest bool
}

func (e *extremes) add(group int, v record.Value) {
	if e.order == nil || v.Kind() == record.Number && e.order.KeepsNumbers() {
		e.offer(group, v.Shortest(), v)
	} else {
		e.offer(group, e.order.KeyOrSelf(v), v)
	}
}

func (e *extremes) offer(group int, key, v record.Value) {
	at := &e.At[group]
	if plain, detached := v.Detached(); detached && v == key && at.key.IsNull() {
		at.key = plain
		return
	}
	if key.Kind() == record.Number {
		v = v.Shortest()
	}
	if !at.key.IsNull() {
		if c := expr.CompareKeys(key, at.key, e.greatest); c > 0 || c == 0 && record.Compare(v, at.value()) >= 0 {
			return
		}
	}
	isKey := v == key
	key, detached := key.Detached()
	at.key, at.encoded = key, at.encoded[:0]
	if isKey && detached {
		return
	}
	e.ExtraBytes -= cap(at.encoded)
	at.encoded = record.Append(at.encoded, v)
	e.ExtraBytes += cap(at.encoded)
	if isKey {
		at.key = at.value()
	} else if !detached {
		at.key = key.Clone()
	}
}

func (e *extremes) Fetch(groups []uint32) {
	e.partials.Fetch(groups)
	for _, group := range groups {
		if encoded := e.At[group].encoded; len(encoded) > 0 {
			simd.Prefetch(&encoded[0], 1)
		}
	}
}

func (e *extremes) Add(groups []uint32, args, _ []record.Value) {
	addEach(groups, args, args, func(group int, v, _ record.Value) { e.add(group, v) })
}

// A partial says what its value orders as, since the inputs of one step may read the same text as different
// times or numbers. One that starts with neither of these bytes is a value alone, which the order at hand reads.
const (
	// isOwnKey is followed by the value, and hasKey by the key and the value.
	isOwnKey byte = 0xFE + iota
	hasKey
)

func (e *extremes) Append(dst []byte, group int) []byte { return e.appendExtreme(dst, &e.At[group]) }

func (e *extremes) appendExtreme(dst []byte, at *extreme) []byte {
	v := at.value()
	switch {
	case e.order == nil || v.IsNull() || v.Kind() == record.Time:
	case len(at.encoded) == 0 || record.Compare(at.key, v) == 0:
		dst = append(dst, isOwnKey)
	default:
		dst = record.Append(append(dst, hasKey), at.key)
	}
	return record.Append(dst, v)
}

func (e *extremes) Merge(group int, src []byte) []byte {
	if len(src) == 0 || src[0] < isOwnKey {
		v, rest := record.Decode(record.Borrow(src))
		if !v.IsNull() {
			e.add(group, v)
		}
		return src[len(src)-len(rest):]
	}
	key, rest := record.Decode(record.Borrow(src[1:]))
	v := key
	if src[0] == hasKey {
		v, rest = record.Decode(rest)
	}
	e.offer(group, key, v)
	return src[len(src)-len(rest):]
}

func (e *extremes) Result(group int) (record.Value, error) {
	if v := e.At[group].value(); !v.IsNull() {
		return v, nil
	}
	return record.NullValue(), nil
}
