package state

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Keyed is a table that is read and written by key, with timers. Recent changes are in a hash table, over
// immutable sorted runs that may spill. What it answers depends on neither.
//
// Its methods have no errors to return, since an operator could do nothing with half of a key's state.
// Call them within Guard.
type Keyed struct {
	_ Padding
	// Counts are the operator's to keep, and are stored with the table.
	Counts wire.TableCounts
	// UsualBytes is how large the operator expects a value to become. It affects only the speed.
	UsualBytes int
	// Timeless is set if no timer will ever be due. None is then kept.
	Timeless bool

	memory     *Memory
	blockBytes int

	// recent has a cell for each key that has changed, and large the values that do not fit one.
	recent Table
	large  Entries
	// found is the entry of the key that was last looked for, which is mostly the next to be written.
	found    Ref
	foundKey []byte
	// changedBytes is about what a run of the recent changes would take.
	changedBytes int64
	reservation  Reservation
	allowedBytes int

	// runs has the oldest first.
	runs []*indexedRun
	// entries counts those that are not deleted.
	entries int64
	timers  timers
	undo    undoLog

	hasher hasher
	sorter Sorter
	reader spanReader
	refs   []Ref
	_      Padding
}

// cell starts the value of a recent entry. The key's value follows it, unless the cell has room among the large ones.
type cell struct {
	size uint32
	// shadows is set if a run has a value for the key.
	live, shadows bool
	// small is how many bytes follow.
	small uint16
	room  uint32
	large Ref
}

const cellBytes = int(unsafe.Sizeof(cell{}))

// mostSmallBytes bounds what follows a cell.
const mostSmallBytes = 256

// NewKeyed returns an empty table.
func NewKeyed(memory *Memory, blockBytes int) *Keyed {
	return &Keyed{memory: memory, blockBytes: blockBytes, found: NoRef, reservation: NewReservation(memory), hasher: newHasher(),
		timers: newTimers(memory, blockBytes)}
}

// failure is what a Keyed panics with when it cannot read or write its runs.
type failure struct{ error }

// AbortOn ends the Guard that it is called within with err, unless that is nil.
func AbortOn(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Guard calls use, and ends it at the first error of any Keyed. That table can then only be closed.
func Guard(use func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	return use()
}

func (t *Keyed) valueOf(c *cell) []byte {
	if c.size == 0 {
		return nil
	} else if c.room == 0 {
		return unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(c), cellBytes)), c.small)[:c.size]
	}
	_, room := t.large.At(c.large)
	return room[:c.size:c.room]
}

// findRecent returns a key's cell, or nil.
func (t *Keyed) findRecent(key []byte) *cell {
	if !t.hasFound(key) {
		if t.found = t.recent.Find(key); t.found == NoRef {
			return nil
		}
		t.foundKey = t.recent.Key(t.found)
	}
	return Field[cell](t.recent.Row(t.found), 0)
}

// Edit returns a key's value where it lies, or nil unless that is among the recent changes. Until the next Put or
// Delete, the caller may change it there, and append to it. One that has changed its length must be given to Put.
func (t *Keyed) Edit(key []byte) []byte {
	if c := t.findRecent(key); c != nil && !t.undo.open {
		return t.valueOf(c)
	}
	return nil
}

// Get appends a key's value to dst, and reports whether it has one.
func (t *Keyed) Get(dst, key []byte) (_ []byte, found bool) {
	if c := t.findRecent(key); c != nil {
		return append(dst, t.valueOf(c)...), c.live
	}
	if len(t.runs) == 0 {
		return dst, false
	}
	hash := t.hasher.hash64(key)
	for _, run := range slices.Backward(t.runs) {
		if !run.filter.mayHave(hash) {
			continue
		}
		if stored, found := t.reader.find(run, key); found && len(stored) == 0 {
			return dst, false
		} else if found {
			return append(dst, stored[1:]...), true
		}
	}
	return dst, false
}

// HasRuns reports whether some entries have left the hash table.
func (t *Keyed) HasRuns() bool { return len(t.runs) > 0 }

// Prefetch starts to bring the recent values of some keys into the processor's cache.
func (t *Keyed) Prefetch(keys *Strings) {
	t.refs, t.found = t.refs[:0], NoRef
	if !t.recent.Cached() {
		t.refs = t.recent.FindAll(t.refs, keys)
		for _, ref := range t.refs {
			if ref == NoRef {
				continue
			}
			if c := Field[cell](t.recent.Row(ref), 0); c.room > 0 {
				t.large.Prefetch(c.large, int(c.size))
			}
		}
	}
	for i := 0; len(t.runs) > 0 && i < keys.Len(); i++ {
		hash := t.hasher.hash64(keys.At(i))
		for _, run := range t.runs {
			run.filter.prefetch(hash)
		}
	}
}

// Expect says which of the keys of the last Prefetch is likely to be the next to be looked for. Its bytes must not
// change until the next Prefetch. To look for those very bytes takes no comparison.
func (t *Keyed) Expect(i int, key []byte) {
	if i < len(t.refs) {
		t.found, t.foundKey = t.refs[i], key
	}
}

func (t *Keyed) hasFound(key []byte) bool {
	return t.found != NoRef && string(t.foundKey) == string(key)
}

// cellOf returns a key's cell. existed says whether the table has had a value for the key until now.
// A new one has room for so many bytes, or for the usual.
func (t *Keyed) cellOf(key []byte, existed bool, bytes int) *cell {
	if t.hasFound(key) {
		return Field[cell](t.recent.Row(t.found), 0)
	}
	if bytes > mostSmallBytes {
		bytes = 0
	} else {
		bytes = max(bytes, min(t.UsualBytes, mostSmallBytes))
	}
	// The key follows, and the entry fills whole words.
	t.recent.ValueBytes = entryBytes(len(key), cellBytes+bytes) - entryHeaderBytes - len(key)
	ref, added := t.recent.Add(key)
	c := Field[cell](t.recent.Row(ref), 0)
	if added {
		c.small = uint16(t.recent.ValueBytes - cellBytes)
		c.shadows, t.changedBytes = existed, t.changedBytes+int64(len(key))
	}
	return c
}

// Put gives a key a value. existed must say whether it has one already, which spares a look at the runs.
func (t *Keyed) Put(key, value []byte, existed bool) {
	if t.undo.open {
		t.noteBefore(key, existed)
	}
	c := t.cellOf(key, existed, len(value))
	if !existed {
		t.entries++
	}
	if len(value) > max(int(c.room), int(c.small)) {
		// The value may well go on growing.
		c.room = uint32(len(value) + max(len(value)/4, min(len(value), mostSmallBytes)))
		c.large, _ = t.large.add(nil, int(c.room))
	}
	t.changedBytes += int64(len(value)) - int64(c.size)
	c.size, c.live = uint32(len(value)), true
	copy(t.valueOf(c), value)
	t.fit()
}

// Delete removes a key that has a value.
func (t *Keyed) Delete(key []byte) {
	if t.undo.open {
		t.noteBefore(key, true)
	}
	c := t.cellOf(key, true, 0)
	t.changedBytes -= int64(c.size)
	c.size, c.live = 0, false
	t.entries--
	t.fit()
}

// fit makes a run of the recent changes once they have outgrown their share of the memory.
func (t *Keyed) fit() {
	const leastBlocks, shareOfBudget = 8, 6
	bytes := t.recent.Bytes() + SortingBytes*t.recent.Len() + t.large.Bytes()
	if bytes <= t.allowedBytes {
		return
	}
	if bytes <= leastBlocks*t.blockBytes {
		t.allowedBytes = leastBlocks * t.blockBytes
	} else if wanted := bytes + bytes/4; int64(wanted) <= t.memory.limitBytes/shareOfBudget && t.reservation.Resize(wanted) {
		t.allowedBytes = wanted
	} else {
		t.flush()
	}
}

// In a run, a value follows hasValue, and a key that was deleted has none.
const hasValue = 1

func (t *Keyed) flush() {
	t.addRecent()
	t.mergeRuns()
}

// addRecent makes a run of the recent changes.
func (t *Keyed) addRecent() {
	if t.recent.Len() == 0 {
		return
	}
	value := []byte{hasValue}
	t.addRun(int64(t.recent.Len()), func(out *Writer) {
		t.sorter.Each(&t.recent.Entries, func(ref Ref) {
			if c := Field[cell](t.recent.Row(ref), 0); c.live {
				value = append(value[:1], t.valueOf(c)...)
				out.Add(t.recent.Key(ref), value)
			} else if c.shadows {
				out.Add(t.recent.Key(ref), nil)
			}
		})
	})
	t.forgetRecent()
}

func (t *Keyed) mergeRuns() {
	for n := len(t.runs); n >= tableFanIn && levelOf(t.runs[n-tableFanIn].bytes) <= levelOf(t.runs[n-1].bytes); n = len(t.runs) {
		t.compact(n - tableFanIn)
	}
	t.dropStale()
}

func (t *Keyed) forgetRecent() {
	t.recent.Reset()
	t.large.Reset()
	t.reservation.Resize(0)
	t.found, t.refs, t.changedBytes, t.allowedBytes = NoRef, t.refs[:0], 0, 0
}

// tableFanIn is how many runs of one level are merged, of entries or of timers. Each of the former costs a key that is new a look at its filter.
const tableFanIn = 8

// levelOf returns the class of a run's size. A merge mostly gives a run of the next.
func levelOf(bytes int64) int { return bits.Len64(uint64(bytes)) / 3 }

// addRun appends the run that fill writes, which has no more than so many entries, unless it has none.
func (t *Keyed) addRun(mostEntries int64, fill func(*Writer)) {
	run := newIndexedRun(t.memory, mostEntries)
	t.runs = append(t.runs, run)
	out := NewWriter(t.blockBytes, func(b Block) { AbortOn(run.add(b, &t.hasher)) })
	fill(out)
	out.Flush()
	if run.entries == 0 {
		run.close()
		t.runs = t.runs[:len(t.runs)-1]
	}
}

// compact merges the runs from an index on into one.
func (t *Keyed) compact(from int) {
	merged := slices.Clone(t.runs[from:])
	t.runs = t.runs[:from]
	defer func() {
		for _, run := range merged {
			run.close()
		}
	}()
	var newestFirst []*Run
	var entries int64
	for _, run := range slices.Backward(merged) {
		run.dropIndex()
		newestFirst, entries = append(newestFirst, run.Run), entries+run.entries
	}
	in := NewMerge(newestFirst, nil)
	t.addRun(entries, func(out *Writer) {
		for ; in.Valid(); in.Next() {
			if !in.Repeats() && (from > 0 || len(in.Value()) > 0) {
				out.Add(in.Key(), in.Value())
			}
		}
	})
	AbortOn(in.Err())
	if len(t.runs) > from {
		t.runs[from].keepStored(merged, t.blockBytes)
	}
}

// dropStale merges all runs once most of their entries have been replaced or deleted.
func (t *Keyed) dropStale() {
	var stored int64
	for _, run := range t.runs {
		stored += run.entries
	}
	const stalePerLive = 3
	if len(t.runs) > 1 && stored > (1+stalePerLive)*t.entries {
		t.compact(0)
	}
}

// SetTimer has NextTimer give a key and a value once a time is due. One that has been due already is so at the next FinishTimers.
func (t *Keyed) SetTimer(due record.Instant, key, value []byte) {
	if !t.Timeless {
		t.timers.set(due, key, value)
	}
}

// DropTimers removes all timers.
func (t *Keyed) DropTimers() {
	fired := t.timers.fired
	t.timers.close()
	t.timers.fired = fired
}

// TimerIsDue reports whether some timer is due by a time.
func (t *Keyed) TimerIsDue(by record.Instant) bool { return t.timers.pending && t.timers.next <= by }

// NextTimer removes the first timer by time and key. Its key and value are valid until the next.
func (t *Keyed) NextTimer() (due record.Instant, key, value []byte) { return t.timers.take() }

// FinishTimers notes that no timer up to a time is left, and frees what is no longer needed.
func (t *Keyed) FinishTimers(through record.Instant) {
	t.timers.fired = max(t.timers.fired, through)
	if t.entries == 0 {
		t.closeEntries()
	}
}

// Bytes returns about how much the table holds, spilled or not.
func (t *Keyed) Bytes() int64 {
	total := t.changedBytes + t.timers.bytes()
	for _, run := range t.runs {
		total += run.bytes
	}
	return total
}

func (t *Keyed) closeEntries() {
	for _, run := range t.runs {
		run.close()
	}
	t.runs = nil
	t.forgetRecent()
}

// Close frees all that the table holds, and leaves it empty.
func (t *Keyed) Close() {
	t.closeEntries()
	t.timers.close()
	t.entries, t.Counts = 0, wire.TableCounts{}
}
