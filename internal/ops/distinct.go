package ops

import (
	"bytes"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Distinct is `distinct: all` for records that are objects, and have no origin. It gives the rows that Counted does.
//
// An entry has no value. Its key is a hash, which equal records share however they are written, and then the record as it is written.
type Distinct struct {
	Prefix  KeyPrefix
	Records RecordCodec
	// Check notes two spellings of one number.
	Check int
}

const recordHashBytes = 8

type distinctCombiner struct {
	_ state.Padding
	*Distinct
	records combiningTable
	sorter  state.Sorter
	// waiting has the keys that are yet to be added. Those past applied are only pushed.
	waiting               state.Strings
	applied, appliedBytes int

	refs           []state.Ref
	canonical      canonicalWriter
	field, scratch []byte
	_              state.Padding
}

// NewOperator implements Reducer.
func (d *Distinct) NewOperator(host Host) Operator { return byWindow(d, &d.Prefix, host) }

// NewCombiner implements Reducer.
func (d *Distinct) NewCombiner() Combiner {
	return &distinctCombiner{Distinct: d, field: state.Scratch(), scratch: state.Scratch()}
}

func (c *distinctCombiner) Push(env *expr.Env) {
	key := c.Prefix.AppendKey(c.waiting.Begin(), env.Slots)
	hashAt := len(key)
	key = c.Records.append(append(key, make([]byte, recordHashBytes)...), env.Slots)
	binary.BigEndian.PutUint64(key[hashAt:], c.hash(record.Borrow(key[hashAt+recordHashBytes+1:len(key)-1])))
	c.waiting.End(key)
	size := c.waiting.Bytes() - c.appliedBytes
	env.NotePushed(size, size)
}

// hash adds up the hashes of the fields that are not null, each in its canonical form and with its numbers by value.
// It is part of the stored format.
func (c *distinctCombiner) hash(fields string) (sum uint64) {
	for fields != "" {
		value := record.Skip(fields)
		rest := record.Skip(value)
		name, field := fields[:len(fields)-len(value)], fields[:len(fields)-len(rest)]
		switch kind := record.KindAt([]byte{value[0]}); {
		case kind == record.Null:
		case kind >= record.List || kind == record.Number && !record.AllShortest(field):
			v, _ := record.Decode(value)
			c.field = c.canonical.append(append(c.field[:0], name...), v)
			sum += xxhash.Sum64(byValue(c.field, len(name), &c.scratch))
		default:
			sum += xxhash.Sum64String(field)
		}
		fields = rest
	}
	return sum
}

func (c *distinctCombiner) Apply() {
	const mostWaitingBytes = 256 << 10
	c.applied, c.appliedBytes = c.waiting.Len(), c.waiting.Bytes()
	if c.applied >= state.FetchAhead || c.appliedBytes >= mostWaitingBytes {
		c.addWaiting()
	}
}

func (c *distinctCombiner) Discard() { c.waiting.Truncate(c.applied) }

func (c *distinctCombiner) addWaiting() {
	c.refs = c.records.addAll(c.refs[:0], &c.waiting)
	c.applied, c.appliedBytes = 0, 0
	c.Discard()
}

func (c *distinctCombiner) Bytes() int { return c.appliedBytes + c.records.bytes() }

func (c *distinctCombiner) Flush(route *Router) {
	c.addWaiting()
	var last []byte
	distinct := 0
	c.sorter.Each(&c.records.Entries, func(ref state.Ref) {
		if key := c.records.Key(ref); !bytes.Equal(key, last) {
			last, distinct = key, distinct+1
			route.To(c.Prefix.group(key[:c.Prefix.length(key, 0)+recordHashBytes])).Add(key, nil)
		}
	})
	c.records.restart(distinct)
}

func (d *Distinct) fold(in *state.Merge, out *state.Writer) {
	for ; in.Valid(); in.Next() {
		if !in.Repeats() {
			out.Add(in.Key(), nil)
		}
	}
}

// emit gives keys that are not in order. The rows are sorted on their way out.
func (d *Distinct) emit(in *state.Merge, _ *spillBuffer, env *expr.Env, emit Emit) {
	var forms recordForms
	key, order := state.Scratch(), state.Scratch()
	for shared := false; in.Valid(); {
		key = append(key[:0], in.Key()...)
		for more := true; more; more = in.Valid() && in.Repeats() {
			in.Next()
		}
		prefix := d.Prefix.length(key, 0)
		written, followed := key[prefix+recordHashBytes:], in.Under(key[:prefix+recordHashBytes])
		// The first of equal records is the smallest.
		if !shared && !followed || forms.add(written, &env.Findings[d.Check]) {
			d.Records.restore(record.Borrow(written), env.Slots)
			order = append(append(order[:0], key[:prefix]...), written...)
			if in.Err() != nil || !emit(order) {
				return
			}
		}
		if shared && !followed {
			forms.reset()
		}
		shared = followed
	}
}

// recordForms has the records of one hash, in their canonical form and by value.
type recordForms struct {
	canonical, byValue state.Index
	writer             canonicalWriter
	form, scratch      []byte
}

// add reports whether the record is new, and notes if that is only by its spellings.
func (f *recordForms) add(written []byte, finding *expr.Finding) bool {
	f.form = f.writer.append(f.form[:0], record.ObjectOf(record.Borrow(written[1:len(written)-1])))
	_, added := f.canonical.Add(f.form)
	if _, newValue := f.byValue.Add(byValue(f.form, 0, &f.scratch)); added && !newValue {
		finding.Seen |= expr.SawTwoSpellings
	}
	return added
}

func (f *recordForms) reset() {
	f.canonical.Reset()
	f.byValue.Reset()
}
