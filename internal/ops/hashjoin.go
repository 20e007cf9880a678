package ops

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// HashJoin is a Join whose rows come in no useful order, as columns. It sorts no record: it matches those of one bucket
// of meeting places at a time, in a table that fits the processor's cache.
//
// An entry is a pack. Its key is the bucket, the side, the pack's number in its flush, and some joinRecords,
// so that packs have one order whatever their runs. Entries with no value name fields, as in Join.
type HashJoin struct {
	// Join takes the buckets that the table cannot. Its From is not used.
	Join
	// Names has, by Side, the fields that a record sends, and Values has this side's. The first KnownValues are never missing.
	Names       [2][]string
	Values      []expr.Vector
	KnownValues int
	// Outputs receive the fields of a row.
	Outputs []record.Column
}

// These are part of the stored format, and the order of the rows depends on them.
const (
	joinBuckets = 1024
	// firstBucket puts packs after the entries that name fields.
	firstBucket, bucketBytes = 1 << 8, 2
	packHeadBytes            = bucketBytes + 1 + 4
	// maxTableBucketBytes is how much of a bucket's right records the table takes.
	maxTableBucketBytes = 8 << 20
)

// joinRecord has the encoded meeting place, key and values of a record. A value that it lacks is missingValue, or left off the end.
type joinRecord struct{ place, key, values []byte }

const missingValue = record.End

// append leaves out a place that is the key.
func (r *joinRecord) append(dst []byte) []byte {
	if bytes.Equal(r.place, r.key) {
		dst = append(binary.AppendUvarint(dst, uint64(len(r.key))<<1), r.key...)
	} else {
		dst = state.AppendSized(append(binary.AppendUvarint(dst, uint64(len(r.key))<<1|1), r.key...), r.place)
	}
	return state.AppendSized(dst, r.values)
}

// cut reads the record that a pack starts with, and returns the rest.
func (r *joinRecord) cut(pack []byte) []byte {
	size, pack := state.CutCount(pack)
	r.key, r.place, pack = pack[:size>>1], pack[:size>>1], pack[size>>1:]
	if size&1 != 0 {
		r.place, pack = state.CutSized(pack)
	}
	r.values, pack = state.CutSized(pack)
	return pack
}

// NewOperator implements Reducer.
func (j *HashJoin) NewOperator(host Host) Operator { return byWindow(j, &j.Prefix, host) }

func (j *HashJoin) fold(in *state.Merge, out *state.Writer) {
	for ; in.Valid(); in.Next() {
		if len(in.Value()) > 0 || !in.Repeats() {
			out.Add(in.Key(), in.Value())
		}
	}
}

// hashJoiner is one call of HashJoin.emit.
type hashJoiner struct {
	_ state.Padding
	*HashJoin
	// sorted has the window at hand, and joins the buckets that must be sorted.
	sorted *joiner
	// slots has, by Side, the slot of each value, or record.NoSlot. absent has what those slots get from no record.
	slots  [2][]record.Slot
	absent [2][]record.Value

	// places has a rightPlace for each of a bucket's. rights has their joinRecords, and next the one after each in its place, or 0.
	places state.Table
	rights state.Strings
	next   []int32
	order  []byte
	_      state.Padding
}

// rightPlace has the right records of a meeting place, which all have one key.
type rightPlace struct {
	first, last int32
	// matches is set if the key matches itself, and used once a left record has matched it.
	matches, used bool
}

func (j *HashJoin) emit(in *state.Merge, buffer *spillBuffer, env *expr.Env, emit Emit) {
	h := &hashJoiner{HashJoin: j, sorted: j.newJoiner(buffer, env, emit), order: state.Scratch()}
	h.places.ValueBytes = state.FieldBytes[rightPlace]()
	var bucket []byte
	for in.Valid() {
		h.sorted.beginPrefix(in)
		for h.findSlots(); in.Under(h.sorted.prefix); {
			bucket = append(bucket[:0], in.Key()[:len(h.sorted.prefix)+bucketBytes]...)
			if !h.joinBucket(in, bucket) {
				return
			}
		}
	}
}

// findSlots gives each output the value that has its name in the window at hand.
func (h *hashJoiner) findSlots() {
	naming := &h.sorted.naming
	for side, names := range h.Names {
		h.slots[side], h.absent[side] = slices.Repeat([]record.Slot{record.NoSlot}, len(names)), make([]record.Value, len(names))
	}
	for _, output := range h.Outputs {
		h.sorted.env.Slots[output.Slot] = record.Value{}
		side, name := Left, output.Name
		if i := slices.Index(naming.rightNames, name); i >= 0 {
			side, name = Right, naming.names[Right][i]
		}
		if i := slices.Index(h.Names[side], name); i >= 0 {
			h.slots[side][i] = output.Slot
			if slices.Contains(naming.names[side], name) {
				h.absent[side][i] = record.NullValue()
			}
		}
	}
	// Most of the last values are sent only for their names.
	for side, slots := range h.slots {
		for len(slots) > 0 && slots[len(slots)-1] == record.NoSlot {
			slots = slots[:len(slots)-1]
		}
		h.slots[side] = slots
	}
}

// packAt returns the side and the records of the current entry.
func (h *hashJoiner) packAt(in *state.Merge) (Side, []byte) {
	pack := in.Key()[len(h.sorted.prefix):]
	return Side(pack[bucketBytes]), pack[packHeadBytes:]
}

// joinBucket emits the rows of one bucket, and reports whether to go on.
func (h *hashJoiner) joinBucket(in *state.Merge, bucket []byte) bool {
	h.places.Reset()
	h.rights.Truncate(0)
	h.next = h.next[:0]
	var r joinRecord
	for ; in.Under(bucket); in.Next() {
		side, pack := h.packAt(in)
		if side == Right && !h.addRights(pack) {
			in.Next()
			return h.sortBucket(in, bucket)
		}
		for side == Left && len(pack) > 0 {
			pack = r.cut(pack)
			if !h.takeLeft(&r) {
				return false
			}
		}
	}
	return in.Err() == nil && h.finishRights()
}

// addRights keeps all records of a pack, and reports whether the table can still join the bucket.
func (h *hashJoiner) addRights(pack []byte) (fits bool) {
	fits = true
	var r, first joinRecord
	for len(pack) > 0 {
		whole, number := pack, int32(len(h.next))
		pack = r.cut(pack)
		ref, added := h.places.Add(r.place)
		place := state.Field[rightPlace](h.places.Row(ref), 0)
		if added {
			*place = rightPlace{first: number, last: number, matches: matchesItself(r.key)}
		} else {
			first.cut(h.rights.At(int(place.first)))
			sameKey := bytes.Equal(first.key, r.key)
			if sameKey && !h.Type.Pairs() {
				continue
			}
			h.next[place.last], place.last, fits = number, number, fits && sameKey
		}
		h.rights.Add(whole[:len(whole)-len(pack)])
		h.next = append(h.next, 0)
	}
	return fits && h.rights.Bytes() <= maxTableBucketBytes
}

func (h *hashJoiner) takeLeft(left *joinRecord) bool {
	var right joinRecord
	var place *rightPlace
	found := false
	if ref := h.places.Find(left.place); ref != state.NoRef {
		place = state.Field[rightPlace](h.places.Row(ref), 0)
		right.cut(h.rights.At(int(place.first)))
		found = place.matches && bytes.Equal(left.key, right.key) || keysMatch(record.Borrow(left.key), record.Borrow(right.key))
		place.used = place.used || found
	}
	noteMatch(h.sorted.env, h.Check, Left, left.key, found)
	switch {
	case !found:
		return !h.Type.keepsUnmatched(Left) || h.send(left, nil)
	case !h.Type.Pairs():
		return h.Type == AntiJoin || h.send(left, nil)
	}
	for i := place.first; h.send(left, &right); right.cut(h.rights.At(int(i))) {
		if i = h.next[i]; i == 0 {
			return true
		}
	}
	return false
}

// finishRights deals with the right records that no left one has matched.
func (h *hashJoiner) finishRights() bool {
	var right joinRecord
	for _, ref := range h.places.Refs() {
		place := state.Field[rightPlace](h.places.Row(ref), 0)
		for i, more := place.first, !place.used; more; i, more = h.next[i], h.next[i] != 0 {
			right.cut(h.rights.At(int(i)))
			noteMatch(h.sorted.env, h.Check, Right, right.key, false)
			if h.Type.keepsUnmatched(Right) && !h.send(nil, &right) {
				return false
			}
		}
	}
	return true
}

// send emits a row, one of whose records may be nil. Its key orders only its reject, if it has one.
func (h *hashJoiner) send(left, right *joinRecord) bool {
	h.order = append(append(h.order[:0], h.sorted.prefix...), cmp.Or(left, right).key...)
	h.fill(Left, left)
	h.fill(Right, right)
	return h.sorted.emit(h.order)
}

func (h *hashJoiner) fill(side Side, r *joinRecord) {
	row, values := h.sorted.env.Slots, ""
	if r != nil {
		values = record.Borrow(r.values)
	}
	h.order = append(binary.AppendUvarint(h.order, uint64(len(values))), values...)
	for i, slot := range h.slots[side] {
		var v record.Value
		switch {
		case r == nil:
			v = h.absent[side][i]
		case values == "":
		case values[0] == missingValue:
			values = values[1:]
		default:
			v, values = record.Decode(values)
		}
		if slot != record.NoSlot {
			row[slot] = v
		}
	}
}

// sortBucket joins a bucket as Join does, from the rights in the table and the packs that are left.
func (h *hashJoiner) sortBucket(in *state.Merge, bucket []byte) bool {
	buffer := h.sorted.rights
	store := state.NewStore(buffer.memory, buffer.blockBytes, h.Join.fold)
	defer store.Close()
	entries := SortBuffer{Group: NoGroup}
	flush := func() {
		route := NewRouter(1, buffer.blockBytes)
		entries.Flush(route)
		buffer.err = cmp.Or(buffer.err, store.Add(fromItself, route.Runs()[0]))
	}
	add := func(side Side, pack []byte) {
		for len(pack) > 0 {
			pack = h.addEntry(&entries, side, pack)
		}
		if entries.Entries.Bytes() >= maxTableBucketBytes {
			flush()
		}
	}
	for i := range h.rights.Len() {
		add(Right, h.rights.At(i))
	}
	for ; in.Under(bucket) && buffer.err == nil; in.Next() {
		add(h.packAt(in))
	}
	flush()
	sorted, own := store.Drain(nil), *h.sorted
	own.emit = func(key []byte) bool {
		for i := 0; i < len(h.Outputs) && h.Record != record.NoSlot; i++ {
			own.env.Slots[h.Outputs[i].Slot] = own.env.Slots[h.Record].Field(h.Outputs[i].Name)
		}
		return h.sorted.emit(key)
	}
	going := in.Err() == nil && buffer.err == nil && own.meetAll(sorted)
	buffer.err = cmp.Or(buffer.err, sorted.Err())
	return going && buffer.err == nil
}

// addEntry gives the record that a pack starts with the entry that it has in a Join, and returns the rest.
func (h *hashJoiner) addEntry(entries *SortBuffer, side Side, pack []byte) []byte {
	var r joinRecord
	pack = r.cut(pack)
	key, value := appendJoinHead(append(append(entries.key[:0], h.sorted.prefix...), r.place...), entries.value[:0], side, r.key)
	if side == Left || h.Type.Pairs() {
		key = append(key, record.BeginObject)
		for i, rest := 0, record.Borrow(r.values); rest != ""; i++ {
			value := rest[:len(rest)-len(record.Skip(rest))]
			if value[0] != missingValue {
				key = append(record.AppendName(key, h.Names[side][i]), value...)
			}
			rest = rest[len(value):]
		}
		key = append(key, record.End)
	}
	entries.key, entries.value = key, value
	entries.Entries.Add(key, value)
	return pack
}
