package agg

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/axiomhq/hyperloglog"
	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
	"github.com/riffle/riffle/internal/state"
)

func approxCountDistinct() Function {
	return Function{Name: "approx_count_distinct", Signature: "approx_count_distinct(x)", Doc: "The number of distinct values within 2%, in about 64 KiB a group at most.",
		New: func(Params) Accumulator { return &approxDistinct{} }}
}

// A partial is a sketch as the hyperloglog package stores it, and that package makes the estimate. Values are
// added and partials merged here, as its hash set for each sparse sketch takes longer than all the rest of a job.
const (
	// registerBits gives a standard error of 0.4%, so the 2% promised is five of those.
	registerBits = 16
	registers    = 1 << registerBits
	// A sparse sketch has a key for each value of so many leading bits of a hash, until its list takes more bytes than the registers.
	sparseBits = 25

	sketchVersion = 2
	// The last byte of a sketch's head says which it is.
	sketchHeadBytes, denseSketch, sparseSketch = 4, 0, 1
)

// sparseKey is a hash's leading bits, doubled. If those say nothing of its rank, it is odd, and has the rank of the other bits too.
type sparseKey uint32

const rankBits = 7

func sparseKeyOf(hash uint64) sparseKey {
	lead := sparseKey(hash >> (64 - sparseBits))
	if lead%(1<<(sparseBits-registerBits)) != 0 {
		return lead << 1
	}
	rank := min(bits.LeadingZeros64(hash<<sparseBits), 64-sparseBits) + 1
	return lead<<rankBits | sparseKey(rank)<<1 | 1
}

func (k sparseKey) register() (number uint16, rank byte) {
	const between = sparseBits - registerBits
	if k%2 == 1 {
		return uint16(k >> (between + rankBits)), between + byte(k%(1<<rankBits)>>1)
	}
	return uint16(k >> (between + 1)), byte(bits.LeadingZeros32(uint32(k>>1)<<(32-between)) + 1)
}

// raise puts the key's rank in its register, unless that has a higher one.
func (k sparseKey) raise(all *[registers]byte) {
	number, rank := k.register()
	all[number] = max(all[number], rank)
}

type distinctSketch struct {
	// waiting has keys in no order, with repeats.
	waiting []sparseKey
	// dense is nil while the sketch is sparse.
	dense *[registers]byte
	// list has the steps between count ascending keys, as varints. last is the greatest.
	list  []byte
	count uint32
	last  sparseKey
}

func (s *distinctSketch) bytes() int {
	if s.dense != nil {
		return registers
	}
	return 4*cap(s.waiting) + cap(s.list)
}

// prefetch sends for the place where a key will be written.
func (s *distinctSketch) prefetch(key sparseKey) {
	if s.dense != nil {
		number, _ := key.register()
		simd.Prefetch(&s.dense[number], 1)
	}
}

type approxDistinct struct {
	partials[distinctSketch]
	values             state.Strings
	scratch            []byte
	added, keys, spare []sparseKey
}

func (a *approxDistinct) Cells(offset int) (Cells, int) { return newNumberedCells(a, offset) }

// Add takes three passes, so that none waits for what the one before has written or sent for.
func (a *approxDistinct) Add(groups []uint32, args, _ []record.Value) {
	a.values.Truncate(0)
	for row := range groups {
		a.values.End(record.AppendKey(a.values.Begin(), args[row]))
	}
	a.added = a.added[:0]
	for row, group := range groups {
		key := sparseKeyOf(xxhash.Sum64(a.values.At(row)))
		a.At[group].prefetch(key)
		a.added = append(a.added, key)
	}
	for row, group := range groups {
		if !args[row].IsNull() {
			a.add(&a.At[group], a.added[row])
		}
	}
}

func (a *approxDistinct) add(s *distinctSketch, key sparseKey) {
	if s.dense == nil && len(s.waiting) == cap(s.waiting) {
		a.makeRoom(s)
	}
	if s.dense != nil {
		key.raise(s.dense)
	} else {
		s.waiting = append(s.waiting, key)
	}
}

// makeRoom lets about as many keys wait as the list has, so that each is merged into that a few times at most.
func (a *approxDistinct) makeRoom(s *distinctSketch) {
	const leastKeys, mostKeys = 256, 4096
	if len(s.waiting) >= min(max(int(s.count), leastKeys), mostKeys) {
		a.settle(s)
		return
	}
	a.ExtraBytes -= s.bytes()
	s.waiting = append(make([]sparseKey, 0, max(4*len(s.waiting), 4)), s.waiting...)
	a.ExtraBytes += s.bytes()
}

// settle merges the waiting keys into the list.
func (a *approxDistinct) settle(s *distinctSketch) {
	if len(s.waiting) == 0 {
		return
	}
	a.ExtraBytes -= s.bytes()
	a.spare = slices.Grow(a.spare[:0], len(s.waiting))[:len(s.waiting)]
	sortKeys(s.waiting, a.spare)
	a.keys = appendListed(a.keys[:0], s.list)
	listed, waiting := a.keys, s.waiting
	s.list, s.waiting, s.count, s.last = slices.Grow(s.list[:0], len(s.list)+2*len(waiting)), waiting[:0], 0, 0
	for len(listed)+len(waiting) > 0 {
		var key sparseKey
		if len(waiting) == 0 || len(listed) > 0 && listed[0] < waiting[0] {
			key, listed = listed[0], listed[1:]
		} else {
			key, waiting = waiting[0], waiting[1:]
		}
		if key != s.last || s.count == 0 {
			s.list, s.count, s.last = binary.AppendUvarint(s.list, uint64(key-s.last)), s.count+1, key
		}
	}
	if len(s.list) > registers {
		a.makeDense(s)
	}
	a.ExtraBytes += s.bytes()
}

func (a *approxDistinct) makeDense(s *distinctSketch) {
	a.keys = append(appendListed(a.keys[:0], s.list), s.waiting...)
	*s = distinctSketch{dense: new([registers]byte)}
	for _, key := range a.keys {
		key.raise(s.dense)
	}
}

func appendListed(keys []sparseKey, list []byte) []sparseKey {
	for key := sparseKey(0); len(list) > 0; {
		var step int64
		step, list = state.CutCount(list)
		key += sparseKey(step)
		keys = append(keys, key)
	}
	return keys
}

// sortKeys is a radix sort, by one byte after another.
func sortKeys(keys, spare []sparseKey) {
	const fewKeys = 32
	if len(keys) <= fewKeys {
		slices.Sort(keys)
		return
	}
	for shift := 0; shift < 32; shift += 8 {
		var starts [256]uint16
		for _, key := range keys {
			starts[byte(key>>shift)]++
		}
		var total uint16
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, key := range keys {
			spare[starts[byte(key>>shift)]] = key
			starts[byte(key>>shift)]++
		}
		keys, spare = spare, keys
	}
}

// encode writes a sketch to scratch.
func (a *approxDistinct) encode(s *distinctSketch) []byte {
	a.settle(s)
	if s.dense != nil {
		a.scratch = binary.BigEndian.AppendUint32(append(a.scratch[:0], sketchVersion, registerBits, 0, denseSketch), registers)
		a.scratch = append(a.scratch, s.dense[:]...)
		return a.scratch
	}
	a.scratch = append(a.scratch[:0], sketchVersion, registerBits, 0, sparseSketch)
	// The first is the number of keys outside the list.
	for _, n := range [...]uint32{0, s.count, uint32(s.last), uint32(len(s.list))} {
		a.scratch = binary.BigEndian.AppendUint32(a.scratch, n)
	}
	a.scratch = append(a.scratch, s.list...)
	return a.scratch
}

func (a *approxDistinct) Append(dst []byte, group int) []byte {
	return state.AppendSized(dst, a.encode(&a.At[group]))
}

func (a *approxDistinct) Merge(group int, src []byte) []byte {
	const listHeadBytes = 12
	encoded, rest := state.CutSized(src)
	s, count, body := &a.At[group], binary.BigEndian.Uint32(encoded[sketchHeadBytes:]), encoded[sketchHeadBytes+4:]
	if encoded[sketchHeadBytes-1] == denseSketch {
		a.mergeRegisters(s, (*[registers]byte)(body))
		return rest
	}
	for ; count > 0; count, body = count-1, body[4:] {
		a.add(s, sparseKey(binary.BigEndian.Uint32(body)))
	}
	for key, list := sparseKey(0), body[listHeadBytes:]; len(list) > 0; {
		var step int64
		step, list = state.CutCount(list)
		key += sparseKey(step)
		a.add(s, key)
	}
	return rest
}

func (a *approxDistinct) mergeRegisters(s *distinctSketch, other *[registers]byte) {
	if s.dense == nil {
		a.ExtraBytes += registers - s.bytes()
		a.makeDense(s)
	}
	for i, rank := range other {
		s.dense[i] = max(s.dense[i], rank)
	}
}

func (a *approxDistinct) Result(group int) (record.Value, error) {
	var sketch hyperloglog.Sketch
	mustSketch(sketch.UnmarshalBinary(a.encode(&a.At[group])))
	return record.Int(int64(sketch.Estimate())), nil
}
