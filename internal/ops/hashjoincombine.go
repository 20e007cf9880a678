package ops

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// hashJoinCombiner deals records into the buckets of their meeting places when it is flushed.
type hashJoinCombiner struct {
	_ state.Padding
	*HashJoin
	// records has a joinRecord for each row, buckets the bucket of each, and prefixOf its number in prefixes.
	records           state.Strings
	buckets, prefixOf []uint32
	prefixes          state.Index
	// present has for each prefix a bit for each field that an applied row has had, and pushed those that pushed rows add.
	present []uint64
	pushed  []presence

	applied, appliedBytes int
	lastPrefix            int
	built                 joinRecord
	key                   []byte
	sorter                state.Sorter
	order, spare          []uint32
	_                     state.Padding
}

type presence struct {
	prefix int
	fields uint64
}

// NewCombiner implements Reducer.
func (j *HashJoin) NewCombiner() Combiner {
	return &hashJoinCombiner{HashJoin: j, built: joinRecord{state.Scratch(), state.Scratch(), state.Scratch()}, key: state.Scratch()}
}

func (c *hashJoinCombiner) Push(env *expr.Env) {
	c.key = c.Prefix.AppendKey(c.key[:0], env.Slots)
	if len(c.present) == 0 || len(c.key) > 0 && string(c.key) != string(c.prefixes.Key(c.lastPrefix)) {
		var added bool
		if c.lastPrefix, added = c.prefixes.Add(c.key); added {
			c.present = append(c.present, 0)
		}
	}
	r := &c.built
	r.place, r.key = appendKeyParts(r.place[:0], r.key[:0], c.Key, env)
	r.values = r.values[:0]
	var fields uint64
	for i := range c.Values {
		v := c.Values[i].Value(env)
		if v.Missing() && i >= c.KnownValues {
			continue
		}
		for range i - bits.Len64(fields) {
			r.values = append(r.values, missingValue)
		}
		r.values, fields = record.Append(r.values, v), fields|1<<i
	}
	if fields&^c.present[c.lastPrefix] != 0 {
		c.pushed = append(c.pushed, presence{c.lastPrefix, fields})
	}
	c.records.End(r.append(c.records.Begin()))
	c.buckets, c.prefixOf = append(c.buckets, uint32(xxhash.Sum64(r.place)%joinBuckets)), append(c.prefixOf, uint32(c.lastPrefix))
	size := c.records.Bytes() - c.appliedBytes
	env.NotePushed(size, size)
}

func (c *hashJoinCombiner) Apply() {
	for _, p := range c.pushed {
		c.present[p.prefix] |= p.fields
	}
	c.pushed, c.applied, c.appliedBytes = c.pushed[:0], c.records.Len(), c.records.Bytes()
}

func (c *hashJoinCombiner) Discard() {
	c.records.Truncate(c.applied)
	c.pushed, c.buckets, c.prefixOf = c.pushed[:0], c.buckets[:c.applied], c.prefixOf[:c.applied]
}

// Bytes counts the records several times over. Nothing is gained by keeping many, and few are dealt within the processor's cache.
func (c *hashJoinCombiner) Bytes() int {
	const weight = 24
	return weight*c.appliedBytes + c.prefixes.Bytes()
}

// sortBy reorders the records by a number of each, which is below count. Equal ones keep their order.
func (c *hashJoinCombiner) sortBy(numbers []uint32, count int) {
	starts := make([]uint32, count+1)
	for _, n := range numbers {
		starts[n+1]++
	}
	for n := range count {
		starts[n+1] += starts[n]
	}
	c.spare = slices.Grow(c.spare[:0], len(numbers))[:len(numbers)]
	for _, i := range c.order {
		c.spare[starts[numbers[i]]] = i
		starts[numbers[i]]++
	}
	c.order, c.spare = c.spare, c.order
}

func (c *hashJoinCombiner) Flush(route *Router) {
	var prefixes []int
	ranks := make([]uint32, c.prefixes.Len())
	c.prefixes.Each(&c.sorter, func(number int, _ []byte) { ranks[number], prefixes = uint32(len(prefixes)), append(prefixes, number) })
	c.order = c.order[:0]
	for i, prefix := range c.prefixOf {
		c.order, c.prefixOf[i] = append(c.order, uint32(i)), ranks[prefix]
	}
	c.sortBy(c.buckets, joinBuckets)
	if len(prefixes) > 1 {
		c.sortBy(c.prefixOf, len(prefixes))
	}
	rest := c.order
	for rank, number := range prefixes {
		c.writeFields(route, number)
		for len(rest) > 0 && int(c.prefixOf[rest[0]]) == rank {
			rest = c.writeBucket(route, c.prefixes.Key(number), rest)
		}
	}
	c.prefixes.Reset()
	c.present, c.applied, c.appliedBytes = c.present[:0], 0, 0
	c.Discard()
}

// writeFields tells every partition of the fields of a prefix, so that all name them alike.
func (c *hashJoinCombiner) writeFields(route *Router, prefix int) {
	for i, name := range c.Names[c.Side] {
		if c.Type.Pairs() && c.Fields.Known[c.Side] == nil && c.present[prefix]&(1<<i) != 0 {
			c.key = fieldKey(c.key[:0], c.prefixes.Key(prefix), c.Side, i, name)
			for _, out := range route.All() {
				out.Add(c.key, nil)
			}
		}
	}
}

// writeBucket writes the packs of the bucket that some records start with, and returns the other records.
func (c *hashJoinCombiner) writeBucket(route *Router, prefix []byte, records []uint32) []uint32 {
	const packBytes = 8 << 10
	first := records[0]
	inBucket := func() bool {
		return len(records) > 0 && c.buckets[records[0]] == c.buckets[first] && c.prefixOf[records[0]] == c.prefixOf[first]
	}
	c.key = binary.BigEndian.AppendUint16(append(c.key[:0], prefix...), firstBucket+uint16(c.buckets[first]))
	out := route.To(c.key)
	for number := uint32(0); inBucket(); number++ {
		c.key = binary.BigEndian.AppendUint32(append(c.key[:len(prefix)+bucketBytes], byte(c.Side)), number)
		for ; inBucket() && len(c.key) < len(prefix)+packBytes; records = records[1:] {
			c.records.Prefetch(records)
			c.key = append(c.key, c.records.At(int(records[0]))...)
		}
		out.Add(c.key, []byte{1})
	}
	return records
}
