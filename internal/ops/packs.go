package ops

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// A quantile needs one or two of its values, and sorting all the others would take most of its time. So a series that only
// quantiles read may have packs besides its members: entries keyed by the group, the series and record.End, whose
// values are numbers in no order. Each is the floatKey of a number that a float names exactly.
const (
	packedBytes   = 8
	maxPackValues = 512
)

// floatKey orders as the floats do.
type floatKey uint64

func floatKeyOf(f float64) floatKey {
	b := math.Float64bits(f)
	return floatKey(b ^ (uint64(int64(b)>>63) | 1<<63))
}

func (k floatKey) value() record.Value {
	v, _ := record.Float(math.Float64frombits(uint64(k) ^ (uint64(int64(^k)>>63) | 1<<63))) // it is finite
	return v
}

// packer gathers the packs of one series in a combiner.
type packer struct {
	keys []floatKey
	// groups has for each key the number of a waiting row, and from added on its group's Ref.
	groups []state.Ref
	added  int
	// dealt has the keys by the ranks of their groups, each of which ends at one of ends.
	dealt []byte
	ends  []int
}

// push reports whether it has taken the value.
func (p *packer) push(row int, v *record.Value) bool {
	f, exact := v.ExactFloat()
	if exact {
		p.keys, p.groups = append(state.Reserve(p.keys, 1), floatKeyOf(f)), append(state.Reserve(p.groups, 1), state.Ref(row))
	}
	return exact
}

func (p *packer) discard() { p.keys, p.groups = p.keys[:p.added], p.groups[:p.added] }

func (p *packer) addWaiting(groups []state.Ref) {
	for ; p.added < len(p.groups); p.added++ {
		p.groups[p.added] = groups[p.groups[p.added]]
	}
}

// bytes counts what it takes to deal the keys, and is weighted so that their number stays within the processor's cache.
func (p *packer) bytes() int { return 64 * p.added }

// deal readies the keys for each, and makes room for others.
func (p *packer) deal(table *state.Table, rank func(state.Ref) *uint32) {
	groups := table.Len()
	p.ends = append(p.ends[:0], make([]int, groups+1)...)
	for i, group := range p.groups {
		table.PrefetchAfter(p.groups[i:])
		p.groups[i] = state.Ref(*rank(group))
		p.ends[p.groups[i]+1] += packedBytes
	}
	for i := range groups {
		p.ends[i+1] += p.ends[i]
	}
	p.dealt = slices.Grow(p.dealt[:0], packedBytes*len(p.keys))[:packedBytes*len(p.keys)]
	for i, group := range p.groups {
		binary.LittleEndian.PutUint64(p.dealt[p.ends[group]:], uint64(p.keys[i]))
		p.ends[group] += packedBytes
	}
	p.added = 0
	p.discard()
}

// each calls visit with the packs of the group that has a rank.
func (p *packer) each(rank int, visit func(pack []byte)) {
	start := 0
	if rank > 0 {
		start = p.ends[rank-1]
	}
	for pack := range slices.Chunk(p.dealt[start:p.ends[rank]], packedBytes*maxPackValues) {
		visit(pack)
	}
}

// packedSeries is one group's series that has packs. It finds the value at a rank by narrowing a range
// of floatKeys, with a pass over the series for each step, so that it needs no more memory than a spillBuffer.
type packedSeries struct {
	// packs has those, and members a floatKey, a count and an encoded value for each, in their order.
	packs, members *spillBuffer
	all            keyRange
	// found is the range of the last search, and sorted has its packed keys, unless it has just one.
	found            keyRange
	sorted           []floatKey
	packedInFound    int64
	counts           []int64
	encoded, scratch []byte
}

// keyRange has the values whose keys lie from low to high: so many, after so many others.
type keyRange struct {
	low, high     floatKey
	before, count int64
}

func (r *keyRange) has(key floatKey) bool { return key-r.low <= r.high-r.low }

func (s *packedSeries) reset() {
	s.packs.clear()
	s.members.clear()
	s.all, s.found = keyRange{low: math.MaxUint64}, keyRange{}
}

func (s *packedSeries) err() error { return cmp.Or(s.packs.err, s.members.err) }

func (s *packedSeries) addPack(pack []byte) {
	s.packs.add(pack)
	low, high := s.all.low, s.all.high
	for rest := pack; len(rest) >= packedBytes; rest = rest[packedBytes:] {
		key := floatKey(binary.LittleEndian.Uint64(rest))
		low, high = min(low, key), max(high, key)
	}
	s.all.low, s.all.high, s.all.count = low, high, s.all.count+int64(len(pack)/packedBytes)
}

func (s *packedSeries) addMember(encoded []byte, count int64) {
	v, _ := record.Decode(record.Borrow(encoded))
	key := floatKeyOf(v.Float64())
	s.scratch = append(binary.AppendUvarint(binary.LittleEndian.AppendUint64(s.scratch[:0], uint64(key)), uint64(count)), encoded...)
	s.members.add(s.scratch)
	s.all.low, s.all.high, s.all.count = min(s.all.low, key), max(s.all.high, key), s.all.count+count
}

func cutMember(member []byte) (key floatKey, count int64, encoded []byte) {
	count, encoded = state.CutCount(member[packedBytes:])
	return floatKey(binary.LittleEndian.Uint64(member)), count, encoded
}

// Total implements agg.Ranked.
func (s *packedSeries) Total() int64 { return s.all.count }

// At implements agg.Ranked.
func (s *packedSeries) At(rank int64) []byte {
	if rank < s.found.before || rank >= s.found.before+s.found.count {
		s.search(rank)
	}
	// Rounding keeps the order, so a member needs a closer look only beside packed values with its own key.
	rank -= s.found.before
	for member := range s.members.all() {
		key, count, encoded := cutMember(member)
		if !s.found.has(key) {
			continue
		}
		below := s.packedBelow(key, encoded)
		if rank < below {
			break
		}
		if rank < below+count {
			s.encoded = append(s.encoded[:0], encoded...)
			return s.encoded
		}
		rank -= count
	}
	key := s.found.low
	if rank < int64(len(s.sorted)) {
		key = s.sorted[rank]
	}
	s.encoded = record.Append(s.encoded[:0], key.value())
	return s.encoded
}

// packedBelow returns how many packed values of the found range are less than a member.
func (s *packedSeries) packedBelow(key floatKey, encoded []byte) int64 {
	if v, _ := record.Decode(record.Borrow(encoded)); record.CompareNumbers(key.value(), v) < 0 {
		key++
	}
	if s.found.low == s.found.high && key > s.found.low {
		return s.packedInFound
	}
	below, _ := slices.BinarySearch(s.sorted, key)
	return int64(below)
}

// search finds a range that has a rank, and few values or just one key.
func (s *packedSeries) search(rank int64) {
	const leastSorted, mostSorted, sortedShare = 24, 1 << 14, 32
	r := s.all
	for few := min(max(r.count/sortedShare, leastSorted), mostSorted); r.count > few && r.low < r.high; {
		r = s.narrow(r, rank)
	}
	s.found, s.sorted, s.packedInFound = r, s.sorted[:0], 0
	for pack := range s.packs.all() {
		for ; len(pack) >= packedBytes; pack = pack[packedBytes:] {
			if key := floatKey(binary.LittleEndian.Uint64(pack)); r.has(key) {
				s.packedInFound++
				if r.low < r.high {
					s.sorted = append(s.sorted, key)
				}
			}
		}
	}
	slices.Sort(s.sorted)
}

// narrow cuts a range into equal parts, and returns the one that has a rank.
func (s *packedSeries) narrow(r keyRange, rank int64) keyRange {
	// More parts save a pass over a long series, and would cost a short one more than that.
	partBits := min(max(bits.Len64(uint64(r.count))-6, 8), 12)
	s.counts = append(s.counts[:0], make([]int64, 1<<partBits)...)
	counts := s.counts
	shift := uint(max(bits.Len64(uint64(r.high-r.low))-partBits, 0)) & 63
	for pack := range s.packs.all() {
		for ; len(pack) >= packedBytes; pack = pack[packedBytes:] {
			if key := floatKey(binary.LittleEndian.Uint64(pack)); r.has(key) {
				counts[(key-r.low)>>shift]++
			}
		}
	}
	for member := range s.members.all() {
		if key, count, _ := cutMember(member); r.has(key) {
			counts[(key-r.low)>>shift] += count
		}
	}
	part := 0
	for ; part < len(counts)-1 && r.before+counts[part] <= rank; part++ {
		r.before += counts[part]
	}
	low := r.low + floatKey(part)<<shift
	return keyRange{low, low + min(1<<shift-1, r.high-low), r.before, counts[part]}
}
