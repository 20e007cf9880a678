package ops

import (
	"encoding/binary"
	"slices"

	"github.com/riffle/riffle/internal/simd"
)

// packBytes is about the most that a pack of a HashJoin holds.
const packBytes = 8 << 10

// packDealer gathers a HashJoin's records by bucket, and writes them as packs. The zero packDealer is empty.
type packDealer struct {
	buckets []openBucket
	// stretches has all that have ended. Once they are sorted, those before written have been.
	stretches []stretch
	written   int
	bytes     int
	key       []byte
}

// openBucket has records of any prefixes. Those from start on have one.
type openBucket struct {
	records       []byte
	start, prefix int
}

// stretch is some consecutive records of a bucket that have one prefix.
type stretch struct{ bucket, prefix, start, end int }

func (d *packDealer) add(prefix, bucket int, record []byte) {
	if d.buckets == nil {
		d.buckets = make([]openBucket, joinBuckets)
	}
	b := &d.buckets[bucket]
	if b.prefix != prefix || len(b.records)-b.start >= packBytes {
		d.endStretch(bucket)
		b.prefix = prefix
	}
	d.bytes += len(record)
	const shortBytes = 32
	if end := len(b.records); len(record) <= shortBytes && min(cap(record), cap(b.records)-end) >= shortBytes {
		// Halves are copied with no call.
		type half = [shortBytes / 2]byte
		to, from := b.records[end:end+shortBytes], record[:shortBytes]
		*(*half)(to), *(*half)(to[len(half{}):]) = half(from), half(from[len(half{}):])
		b.records = b.records[:end+len(record)]
		// The processor does not follow so many buckets.
		simd.Prefetch(&to[shortBytes-1], 2*shortBytes)
		return
	}
	b.records = append(slices.Grow(b.records, len(record)+shortBytes), record...)
}

func (d *packDealer) endStretch(bucket int) {
	if b := &d.buckets[bucket]; b.start < len(b.records) {
		d.stretches, b.start = append(d.stretches, stretch{bucket, b.prefix, b.start, len(b.records)}), len(b.records)
		d.bytes += 2
	}
}

// sort is given the numbers of the prefixes, in the order in which they will be written.
func (d *packDealer) sort(prefixes []int) {
	for bucket := range d.buckets {
		d.endStretch(bucket)
	}
	ranks := make([]int, len(prefixes))
	for rank, prefix := range prefixes {
		ranks[prefix] = rank
	}
	byBucket := sortedByCounting(d.stretches, joinBuckets, func(s stretch) int { return s.bucket })
	d.stretches = sortedByCounting(byBucket, len(ranks), func(s stretch) int { return ranks[s.prefix] })
}

// sortedByCounting orders items by a number of each, which is below count. Equal ones keep their order.
func sortedByCounting[T any](items []T, count int, number func(T) int) []T {
	starts, sorted := make([]int, count+1), make([]T, len(items))
	for _, item := range items {
		starts[number(item)+1]++
	}
	for n := range count {
		starts[n+1] += starts[n]
	}
	for _, item := range items {
		at := &starts[number(item)]
		sorted[*at] = item
		*at++
	}
	return sorted
}

// write writes the packs of the next prefix.
func (d *packDealer) write(route *Router, number int, prefix []byte, side Side) {
	nextIn := func(bucket int) bool {
		return d.written < len(d.stretches) && d.stretches[d.written].prefix == number && d.stretches[d.written].bucket == bucket
	}
	for d.written < len(d.stretches) && d.stretches[d.written].prefix == number {
		bucket := d.stretches[d.written].bucket
		d.key = binary.BigEndian.AppendUint16(append(d.key[:0], prefix...), firstBucket+uint16(bucket))
		out := route.To(d.key)
		for pack := uint32(0); nextIn(bucket); pack++ {
			d.key = binary.BigEndian.AppendUint32(append(d.key[:len(prefix)+bucketBytes], byte(side)), pack)
			for ; nextIn(bucket) && len(d.key) < len(prefix)+packBytes; d.written++ {
				d.key = append(d.key, d.buckets[bucket].records[d.stretches[d.written].start:d.stretches[d.written].end]...)
			}
			out.Add(d.key, []byte{1})
		}
	}
}

// reset keeps no more memory than the records had, but for a pack's worth in each bucket.
func (d *packDealer) reset() {
	for i := range d.buckets {
		records := d.buckets[i].records
		if cap(records) > 2*len(records)+packBytes {
			records = nil
		}
		d.buckets[i] = openBucket{records: records[:0]}
	}
	d.stretches, d.written, d.bytes = d.stretches[:0], 0, 0
}
