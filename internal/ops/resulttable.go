package ops

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// Identity is what tells the rows of a table apart.
type Identity struct {
	// Key has the parts of a row's key. Shape has the fields that a delete shows.
	Key   []expr.Vector
	Shape record.Shape
	// Opaque is set if rows have no such fields. A key is then a hash of its row's place.
	Opaque bool
}

func (id *Identity) appendKey(dst []byte, parts *[]record.Value, env *expr.Env) []byte {
	*parts = (*parts)[:0]
	for i := range id.Key {
		*parts = append(*parts, id.Key[i].Value(env))
	}
	return wire.AppendRowKey(dst, *parts)
}

const rowHashBytes = 8

// changeCombiner turns the rows of an updating job into the entries of its ResultTable. An entry's key is the row's, a zero, its
// order and a hash of it. Unless it is retracted, its value is its output and its identity, after their sizes, and the row.
type changeCombiner struct {
	SortBuffer
	*Results
	task      *TaskContext
	retracted bool
	parts     []record.Value
	order     []byte
}

// NewChangeCombiner returns the combiner of one task for the live rows that are inserted, or for those that are retracted.
func (r *Results) NewChangeCombiner(task *TaskContext, retracted bool) Combiner {
	return &changeCombiner{SortBuffer: newSortBuffer(NoGroup), Results: r, task: task, retracted: retracted}
}

func (c *changeCombiner) Push(env *expr.Env) {
	c.order = c.appendOrder(c.order[:0], nil, env.Slots)
	if c.KeyGiven && c.FromLane {
		// The sequences in the places of different streams say nothing of which record is the later.
		c.order = record.AppendInstant(c.order, env.Arrival.Read)
	}
	c.order = appendCount(append(c.order, c.task.Place...), env.Rows.Count-1)
	c.value = state.AppendSized(c.value[:0], []byte(c.output(env.Slots)))
	c.key = c.key[:0]
	if c.Identity.Opaque {
		c.value = state.AppendSized(c.value, nil)
		c.key = fmt.Appendf(c.key, "%016x", xxhash.Sum64(c.order))
	} else {
		c.key = c.Identity.Shape.AppendJSON(c.key, env.Slots)
		c.value = state.AppendSized(c.value, c.key)
		c.key = c.Identity.appendKey(c.key[:0], &c.parts, env)
	}
	c.value = c.Shape.AppendJSON(c.value, env.Slots)
	c.key = binary.BigEndian.AppendUint64(append(append(c.key, 0), c.order...), xxhash.Sum64(c.value))
	size := c.pushedBytes() + len(c.key) + len(c.value)
	if c.retracted {
		c.value = c.value[:0]
	}
	c.Entries.Add(c.key, c.value)
	env.NotePushed(size, c.pushedBytes())
}

// ResultTable is the table of an updating job, which its publisher keeps. Each key has a set of the rows that have it, as items.
type ResultTable struct {
	pending
	// Table counts the rows that readers have as its Keys.
	Table *state.Keyed
	// hides is set if only the last of a key's rows is in the table. Otherwise the others have keys of their own.
	hides bool
	// A row that is final hides those before it for good. All are if stay is set, and if timed is, those that the watermark has passed.
	stay, timed bool

	set           state.KeyedSet
	before, after state.Strings
	name, item    []byte
}

// NewResultTable returns an empty one. If the job names its key, rows that share one hide each other.
// rowsStay is set if none is ever retracted, and timed if the order of each starts with the watermark at which it is final.
func NewResultTable(host Host, keyGiven, rowsStay, timed bool) *ResultTable {
	return &ResultTable{pending: pending{host: host, fold: state.Copy}, Table: state.NewKeyed(host.Memory, host.BlockBytes),
		hides: keyGiven, stay: rowsStay, timed: timed}
}

// Close frees all that it holds.
func (t *ResultTable) Close() {
	t.close()
	t.Table.Close()
}

// TableChange is a row that is put, or the identity of one that is deleted. It is valid until the next.
type TableChange struct {
	wire.TableRow
	Deleted bool
}

// shown puts in rows the items of the open set that readers have, from the last on.
func (t *ResultTable) shown(rows *state.Strings) {
	rows.Truncate(0)
	for item, count := range t.set.Below(nil) {
		for range count {
			rows.Add(item)
			if t.hides {
				return
			}
		}
	}
}

// readRow returns the row of an item that has so many others after it under its key, and its identity.
func readRow(key, item []byte, later int) (row wire.TableRow, identity []byte) {
	order, value := cutItem(item)
	output, value := state.CutSized(value)
	identity, value = state.CutSized(value)
	if len(identity) == 0 {
		identity = value
	}
	return wire.TableRow{Output: record.Borrow(output), Key: wire.TwinKey(record.Borrow(key), int64(later)),
		Order: order[:min(len(order)-rowHashBytes, wire.MaxOrderBytes)], Row: value}, identity
}

// Update applies the entries that are due, and calls send with each row that this changes, by key.
func (t *ResultTable) Update(watermark record.Instant, send func(*TableChange) error) error {
	return state.Guard(func() error {
		t.takeDue(nil, func(in *changes) {
			for in.Valid() {
				t.name = append(t.name[:0], in.Key()[:bytes.IndexByte(in.Key(), 0)+1]...)
				t.set.Open(t.Table, t.name)
				t.shown(&t.before)
				for ; in.Under(t.name); in.Next() {
					t.change(in.Key()[len(t.name):], in.Value(), in.weight)
				}
				t.set.Flush()
				t.shown(&t.after)
				switch {
				case !t.hides || t.set.Distinct() <= 1:
				case t.stay:
					t.forgetHidden(nil)
				case t.timed && watermark > record.Earliest:
					t.Table.SetTimer(record.ReadInstant(t.after.At(0)), t.name, nil)
				}
				t.sendDifference(send)
			}
		})
		for t.hides && t.timed && t.Table.TimerIsDue(watermark) {
			_, name, _ := t.Table.NextTimer()
			t.set.Open(t.Table, name)
			t.forgetHidden(windows.ClosedBelow(watermark))
		}
		t.Table.FinishTimers(watermark)
		return nil
	})
}

// forgetHidden drops the rows of the open set that a final one hides. Those below an order are final, or all if that is nil.
func (t *ResultTable) forgetHidden(open []byte) {
	last := firstOf(t.set.Below(open))
	dropWhile(&t.set, func(item []byte) bool { return bytes.Compare(item, last) < 0 })
}

func (t *ResultTable) change(order, value []byte, weight int64) {
	t.item = appendItem(t.item[:0], order, value)
	if weight < 0 {
		for item := range t.set.From(order) {
			if own, _ := cutItem(item); bytes.Equal(own, order) {
				t.item = append(t.item[:0], item...)
			}
			break
		}
	}
	t.set.Change(t.item, weight)
}

func (t *ResultTable) sendDifference(send func(*TableChange) error) {
	key := t.name[:len(t.name)-1]
	t.Table.Counts.Keys += int64(t.after.Len() - t.before.Len())
	for i := range max(t.before.Len(), t.after.Len()) {
		var before, after TableChange
		var identity []byte
		if i < t.before.Len() {
			before.TableRow, identity = readRow(key, t.before.At(i), i)
		}
		if i < t.after.Len() {
			after.TableRow, _ = readRow(key, t.after.At(i), i)
		}
		// A reader of one output must hear that a row has left it.
		if before.Row != nil && (after.Row == nil || before.Output != after.Output) {
			before.Deleted, before.Row, before.Order = true, identity, nil
			state.AbortOn(send(&before))
		}
		if after.Row != nil && (before.Deleted || !bytes.Equal(before.Row, after.Row) || !bytes.Equal(before.Order, after.Order)) {
			state.AbortOn(send(&after))
		}
	}
}

// eachKey opens the set of each key after one, or of all if that is empty, and calls visit until that returns false.
func (t *ResultTable) eachKey(after string, visit func(key []byte) bool) error {
	var from []byte
	if after != "" {
		from = append([]byte(after), 1)
	}
	return state.Guard(func() error {
		for key := range t.Table.Scan(from) {
			// The root of a set has the number 0.
			if end := bytes.IndexByte(key, 0); len(key) == end+2 && key[end+1] == 0 {
				t.set.Open(t.Table, key[:end+1])
				if !visit(key[:end]) {
					break
				}
			}
		}
		return nil
	})
}

// AppendRows appends to a part of a snapshot the rows of the keys after one, until it has some size. It returns the last
// of those keys, or "" if there are no more. unnamed stands for an output with no name.
func (t *ResultTable) AppendRows(part []byte, after string, size int, unnamed string) (_ []byte, last string, err error) {
	err = t.eachKey(after, func(key []byte) bool {
		t.shown(&t.after)
		for i := range t.after.Len() {
			row, _ := readRow(key, t.after.At(i), i)
			row.Output = cmp.Or(row.Output, unnamed)
			part = row.Append(part)
		}
		if len(part) >= size {
			last = string(key)
		}
		return last == ""
	})
	return part, last, err
}

// LastOfEachKey takes the results of a batch whose job names its key. It returns those that no later one hides, as CutResult reads them.
func LastOfEachKey(host Host, rows *state.Store) (kept *state.Run, err error) {
	last, kept := state.NewKeyed(host.Memory, host.BlockBytes), state.NewRun(host.Memory)
	defer last.Close()
	err = state.Guard(func() error {
		var number uint64
		var stored []byte
		in := rows.Peek()
		for ; in.Valid(); in.Next() {
			key, _ := state.CutSized(in.Value())
			var found bool
			stored, found = last.Get(stored[:0], key)
			number++
			last.Put(key, binary.AppendUvarint(stored[:0], number), found)
		}
		state.AbortOn(in.Err())
		in, number = rows.Drain(nil), 0
		state.AbortOn(kept.Write(host.BlockBytes, func(out *state.Writer) {
			for ; in.Valid(); in.Next() {
				key, result := state.CutSized(in.Value())
				stored, _ = last.Get(stored[:0], key)
				number++
				if uvarint(stored) == int(number) {
					out.Add(nil, result)
				}
			}
		}))
		return in.Err()
	})
	if err != nil {
		kept.Close()
		return nil, err
	}
	return kept, nil
}
