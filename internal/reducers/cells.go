package reducers

import (
	"bytes"
	"encoding/binary"
	"unsafe"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// column is the part of cells that only keeps a T for each group.
type column[T any] struct {
	at []T
	// extraBytes is what the Ts point to.
	extraBytes int
	// fetched keeps the compiler from dropping the reads of fetch.
	fetched byte
}

func (c *column[T]) fetch(groups []uint32) {
	const cachedGroups = 1 << 12
	if len(c.at) < cachedGroups {
		return
	}
	var sum byte
	for _, group := range groups {
		at := unsafe.Pointer(&c.at[group])
		sum += *(*byte)(at) + *(*byte)(unsafe.Add(at, unsafe.Sizeof(c.at[0])-1))
	}
	c.fetched += sum
}

func (c *column[T]) grow() { c.at = append(state.Roomy(c.at, 1), *new(T)) }

func (c *column[T]) reset() {
	clear(c.at)
	c.at, c.extraBytes = c.at[:0], 0
}

func (c *column[T]) bytes() int { return len(c.at)*int(unsafe.Sizeof(*new(T))) + c.extraBytes }

func cutCount(src []byte) (int64, []byte) {
	n, size := binary.Uvarint(src)
	return int64(n), src[size:]
}

func appendSized(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

func cutSized(src []byte) (b, rest []byte) {
	size, src := cutCount(src)
	return src[:size], src[size:]
}

type counts struct{ column[int64] }

func (c *counts) add(group int, _, _ record.Value) { c.at[group]++ }

// addAll takes no arguments for count().
func (c *counts) addAll(groups []uint32, args []record.Value) {
	for row, group := range groups {
		if len(args) == 0 || !args[row].IsNull() {
			c.at[group]++
		}
	}
}

func (c *counts) append(dst []byte, group int) []byte {
	return binary.AppendUvarint(dst, uint64(c.at[group]))
}

func (c *counts) merge(group int, src []byte) []byte {
	n, rest := cutCount(src)
	c.at[group] += n
	return rest
}

func (c *counts) result(group int) (record.Value, error) { return record.Int(c.at[group]), nil }

type total struct {
	sum   record.Sum
	count int64
}

func (t *total) append(dst []byte) []byte {
	return t.sum.Append(binary.AppendUvarint(dst, uint64(t.count)))
}

func (t *total) merge(src []byte) []byte {
	n, rest := cutCount(src)
	t.count += n
	return t.sum.Merge(rest)
}

// sums gives the sum or the mean.
type sums struct {
	column[total]
	mean bool
}

func (s *sums) add(group int, v, _ record.Value) {
	t := &s.at[group]
	t.sum.Add(v)
	t.count++
}

func (s *sums) addAll(groups []uint32, args []record.Value) {
	for row, group := range groups {
		t := &s.at[group]
		if !args[row].IsNull() {
			t.sum.Add(args[row])
			t.count++
		}
	}
}

func (s *sums) append(dst []byte, group int) []byte { return s.at[group].append(dst) }
func (s *sums) merge(group int, src []byte) []byte  { return s.at[group].merge(src) }

func (s *sums) result(group int) (record.Value, error) {
	switch t := &s.at[group]; {
	case t.count == 0:
		return record.NullValue(), nil
	case s.mean:
		return t.sum.Mean(t.count)
	default:
		return t.sum.Value()
	}
}

type moment struct {
	total
	squares record.Sum
}

// moments gives the variance or its root. Both sums are exact, so subtracting them loses nothing.
type moments struct {
	column[moment]
	root bool
}

func (m *moments) add(group int, v, _ record.Value) {
	at := &m.at[group]
	at.sum.Add(v)
	at.squares.AddSquare(v)
	at.count++
}

func (m *moments) append(dst []byte, group int) []byte {
	return m.at[group].squares.Append(m.at[group].append(dst))
}

func (m *moments) merge(group int, src []byte) []byte {
	return m.at[group].squares.Merge(m.at[group].merge(src))
}

func (m *moments) result(group int) (record.Value, error) {
	switch at := &m.at[group]; {
	case at.count < 2:
		return record.NullValue(), nil
	case m.root:
		return record.Deviation(&at.sum, &at.squares, at.count)
	default:
		return record.Variance(&at.sum, &at.squares, at.count)
	}
}

type extreme struct {
	value record.Value
	// owned holds the bytes of value, if it has any.
	owned []byte
}

// extremes gives the least or the greatest value.
type extremes struct {
	column[extreme]
	// sign is what Compare gives for a value that is more extreme.
	sign int
}

func (e *extremes) add(group int, v, _ record.Value) {
	at, v := &e.at[group], v.Shortest()
	if !at.value.IsNull() && record.Compare(v, at.value) != e.sign {
		return
	}
	var detached bool
	if at.value, detached = v.Detached(); !detached {
		e.extraBytes -= cap(at.owned)
		at.owned = record.Append(at.owned[:0], v)
		e.extraBytes += cap(at.owned)
		at.value, _ = record.Decode(record.Borrow(at.owned))
	}
}

func (e *extremes) addAll(groups []uint32, args []record.Value) {
	for row, group := range groups {
		if order, known := record.CompareAlike(&args[row], &e.at[group].value); (!known || order == e.sign) && !args[row].IsNull() {
			e.add(int(group), args[row], args[row])
		}
	}
}

func (e *extremes) append(dst []byte, group int) []byte { return record.Append(dst, e.at[group].value) }

func (e *extremes) merge(group int, src []byte) []byte {
	v, rest := record.Decode(record.Borrow(src))
	if !v.IsNull() {
		e.add(group, v, v)
	}
	return src[len(src)-len(rest):]
}

func (e *extremes) result(group int) (record.Value, error) {
	if v := e.at[group].value; !v.IsNull() {
		return v, nil
	}
	return record.NullValue(), nil
}

type witness struct {
	// key is what is compared: the ordered bytes of `by`, then the value.
	key     []byte
	byBytes int
}

// witnesses gives the value that came with the least or the greatest of another.
type witnesses struct {
	column[witness]
	greatest bool
	scratch  []byte
}

func (w *witnesses) add(group int, v, by record.Value) {
	w.scratch = record.AppendOrdered(w.scratch[:0], by.Shortest(), w.greatest)
	byBytes := len(w.scratch)
	w.scratch = record.Append(w.scratch, v)
	w.offer(group, w.scratch, byBytes)
}

func (w *witnesses) offer(group int, key []byte, byBytes int) {
	if at := &w.at[group]; len(key) > 0 && (len(at.key) == 0 || bytes.Compare(key, at.key) < 0) {
		w.extraBytes += len(key) - len(at.key)
		at.key, at.byBytes = append(at.key[:0], key...), byBytes
	}
}

func (w *witnesses) append(dst []byte, group int) []byte {
	return appendSized(binary.AppendUvarint(dst, uint64(w.at[group].byBytes)), w.at[group].key)
}

func (w *witnesses) merge(group int, src []byte) []byte {
	byBytes, src := cutCount(src)
	key, rest := cutSized(src)
	w.offer(group, key, int(byBytes))
	return rest
}

func (w *witnesses) result(group int) (record.Value, error) {
	at := w.at[group]
	if len(at.key) == 0 {
		return record.NullValue(), nil
	}
	v, _ := record.Decode(record.Borrow(at.key[at.byBytes:]))
	return v, nil
}
