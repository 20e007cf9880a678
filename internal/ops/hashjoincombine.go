package ops

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// hashJoinCombiner deals records into the buckets of their meeting places.
type hashJoinCombiner struct {
	_ state.Padding
	*HashJoin
	// encoded has a joinRecord for each pushed row.
	encoded []byte
	pushed  []pushedRecord
	dealer  packDealer

	prefixes   state.Index
	lastPrefix int
	// present has for each prefix a bit for each field that an applied row has had.
	present []uint64

	// These hold the key, its place and the values of the row at hand.
	parts, places, values []record.Value
	key                   []byte
	sorter                state.Sorter
	_                     state.Padding
}

// pushedRecord has where its place lies and where it ends, the number of its prefix, and a bit for each of its fields.
type pushedRecord struct {
	place, placeEnd, end, prefix int
	fields                       uint64
}

// NewCombiner implements Reducer.
func (j *HashJoin) NewCombiner() Combiner {
	apart := func(n int) []record.Value { return state.Apart[record.Value](n)[:n] }
	return &hashJoinCombiner{HashJoin: j, encoded: state.Scratch(), key: state.Scratch(), parts: apart(len(j.KeyParts)), values: apart(len(j.Values))}
}

func (c *hashJoinCombiner) Push(env *expr.Env) {
	c.add(env, len(c.Values))
	env.NotePushed(len(c.encoded), len(c.encoded))
}

// PushAll implements BulkSink.
func (c *hashJoinCombiner) PushAll(e *Env) {
	count := c.countIn(e.Bulk.Rows)
	for _, i := range e.Bulk.Kept {
		e.Seek(i, 1)
		c.add(&e.Env, count)
	}
	e.NotePushed(len(c.encoded), len(c.encoded))
}

// add takes a row that has no other values than so many of the first.
func (c *hashJoinCombiner) add(env *expr.Env, count int) {
	if len(c.present) == 0 || c.Prefix.Windowed() || c.Prefix.Output != record.NoSlot {
		c.findPrefix(env.Slots)
	}
	c.pushed = state.Reserve(c.pushed, 1)[:len(c.pushed)+1]
	r := &c.pushed[len(c.pushed)-1]
	c.addKey(r, env)
	fields := c.gather(c.values, count, env)
	c.encoded = record.AppendCompact(c.encoded, c.values[:bits.Len64(fields)])
	r.end, r.prefix, r.fields = len(c.encoded), c.lastPrefix, fields
}

func (c *hashJoinCombiner) findPrefix(row []record.Value) {
	c.key = c.Prefix.AppendKey(c.key[:0], row)
	if len(c.present) == 0 || string(c.key) != string(c.prefixes.Key(c.lastPrefix)) {
		var added bool
		if c.lastPrefix, added = c.prefixes.Add(c.key); added {
			c.present = append(c.present, 0)
		}
	}
}

// addKey writes a joinRecord up to its values.
func (c *hashJoinCombiner) addKey(r *pushedRecord, env *expr.Env) {
	start, plain := len(c.encoded), true
	for i := range c.parts {
		c.parts[i] = c.KeyParts[i].Value(env)
		plain = plain && spellsNothingElse(c.parts[i])
	}
	if !plain && !c.addPlace(r) {
		return
	}
	c.encoded = record.AppendCompact(c.encoded[:start], c.parts)
	r.place, r.placeEnd = start, len(c.encoded)
}

// addPlace writes the place and the key, and reports whether the key is plain after all.
func (c *hashJoinCombiner) addPlace(r *pushedRecord) (plain bool) {
	c.key = c.key[:0]
	for i, part := range c.parts {
		if part.Missing() {
			c.parts[i] = record.NullValue()
		}
		c.key = appendMeetingPlace(c.key, part)
	}
	c.places = slices.AppendSeq(c.places[:0], record.ListOf(record.Borrow(c.key)).Elements())
	c.encoded = append(c.encoded, record.NoValues...)
	r.place, c.encoded = len(c.encoded), record.AppendCompact(c.encoded, c.places)
	r.placeEnd, c.encoded = len(c.encoded), record.AppendCompact(c.encoded, c.parts)
	return bytes.Equal(c.encoded[r.place:r.placeEnd], c.encoded[r.placeEnd:]) && matchesItself(c.key)
}

func (c *hashJoinCombiner) Apply() {
	start := 0
	for i := range c.pushed {
		r := &c.pushed[i]
		c.present[r.prefix] |= r.fields
		c.dealer.add(r.prefix, int(xxhash.Sum64(c.encoded[r.place:r.placeEnd])%joinBuckets), c.encoded[start:r.end])
		start = r.end
	}
	c.Discard()
}

func (c *hashJoinCombiner) Discard() { c.encoded, c.pushed = c.encoded[:0], c.pushed[:0] }

// Bytes counts the records several times over. Nothing is gained by keeping many, and few are dealt within the processor's cache.
func (c *hashJoinCombiner) Bytes() int {
	const weight = 24
	return weight*c.dealer.bytes + c.prefixes.Bytes()
}

func (c *hashJoinCombiner) Flush(route *Router) {
	var order []int
	c.prefixes.Each(&c.sorter, func(number int, _ []byte) { order = append(order, number) })
	c.dealer.sort(order)
	for _, number := range order {
		c.writeFields(route, number)
		c.dealer.write(route, number, c.prefixes.Key(number), c.Side)
	}
	c.dealer.reset()
	c.prefixes.Reset()
	c.present = c.present[:0]
}

// writeFields tells every partition of the fields of a prefix, so that all name them alike.
func (c *hashJoinCombiner) writeFields(route *Router, prefix int) {
	for i, name := range c.Names[c.Side] {
		if c.Type.Pairs() && c.Fields.Known[c.Side] == nil && c.present[prefix]&(1<<i) != 0 {
			c.key = fieldKey(c.key[:0], c.prefixes.Key(prefix), c.Side, i, name)
			route.Broadcast(c.key)
		}
	}
}
