package ops

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

var errNoKey = errors.New("the record's key is null or missing")

// Latest makes a table of an input: it keeps each key's last record, unless that deletes it.
//
// An entry's key is the record's. Its value is the record's version, after its size: when its lane had read it, its place, and when it was stored.
// Unless it deletes, the record's time, its origin and the record follow.
type Latest struct {
	// Key is empty if the records are changes to another job's table, which come with their keys. Keys receive its values.
	Key  []expr.Vector
	Keys []record.Slot
	// Deleted may be nil.
	Deleted func(*expr.Env) bool
	// Time has no Eval if no later step needs it.
	Time    expr.Vector
	TimeTo  record.Slot
	Records RecordCodec
	// Checks are as in Aggregate.
	Checks []int
	// Input ends the keys of its rows, which thus differ from those of the job's other tables.
	Input byte
	// Follows is set if the live records come from one lane, which reads a bucket or another job's table.
	Follows bool
}

type latestCombiner struct {
	*Latest
	SortBuffer
	version []byte
}

// NewCombiner implements Reducer.
func (l *Latest) NewCombiner() Combiner {
	return &latestCombiner{Latest: l, SortBuffer: newSortBuffer(nil)}
}

// NewOperator implements Reducer.
func (l *Latest) NewOperator(host Host) Operator { return byWindow(l, new(NoPrefix()), host) }

func (c *latestCombiner) Push(env *expr.Env) {
	c.key = c.key[:0]
	if env.Arrival.Key != "" || len(c.Key) == 0 {
		// The records of a batch bring no keys, and are all different.
		c.key = record.AppendName(c.key, cmp.Or(env.Arrival.Key, record.Borrow(env.Place)))
	}
	for i := 0; i < len(c.Key) && env.Arrival.Key == ""; i++ {
		v := c.Key[i].Value(env)
		if v.IsNull() {
			env.Fail(errNoKey)
		}
		c.key = record.AppendKey(c.key, v)
	}
	c.version = append(record.AppendInstant(c.version[:0], env.Arrival.Read), env.Place...)
	if c.Follows {
		c.version = record.AppendInstant(c.version, env.Arrival.Stored)
	}
	c.value = state.AppendSized(c.value[:0], c.version)
	if !env.Arrival.Deletes && (c.Deleted == nil || !c.Deleted(env)) {
		time := record.NullValue()
		if c.Time.Eval != nil {
			time = c.Time.Value(env)
		}
		c.value = c.Records.append(c.Records.Origin.append(record.Append(c.value, time), env), env.Slots)
	}
	c.push(env)
}

func isNewer(value, than []byte) bool {
	version, _ := state.CutSized(value)
	other, _ := state.CutSized(than)
	return bytes.Compare(version, other) > 0
}

func (c *latestCombiner) Flush(route *Router) {
	var last, newest, scratch []byte
	write := func() {
		if last != nil {
			route.To(byValue(last, 0, &scratch)).Add(last, newest)
		}
	}
	c.sorter.Each(&c.Entries, func(ref state.Ref) {
		key, value := c.Entries.At(ref)
		if !bytes.Equal(key, last) {
			write()
			last, newest = key, value
		} else if isNewer(value, newest) {
			newest = value
		}
	})
	write()
	c.Entries.Reset()
	c.Apply()
}

// eachNewest calls visit with each key and its newest value, until that returns false.
func eachNewest(in *state.Merge, visit func(key, value []byte) bool) {
	var key, newest []byte
	for in.Valid() {
		key, newest = append(key[:0], in.Key()...), append(newest[:0], in.Value()...)
		for in.Next(); in.At(key); in.Next() {
			if isNewer(in.Value(), newest) {
				newest = append(newest[:0], in.Value()...)
			}
		}
		if in.Err() != nil || !visit(key, newest) {
			return
		}
	}
}

func (*Latest) fold(in *state.Merge, out *state.Writer) {
	eachNewest(in, func(key, value []byte) bool {
		out.Add(key, value)
		return true
	})
}

// restore puts a row in its slots. It takes what follows the version.
func (l *Latest) restore(key, row []byte, slots []record.Value) {
	decodeInto(key, l.Keys, slots)
	time, rest := record.Decode(record.Borrow(row))
	if l.TimeTo != record.NoSlot {
		slots[l.TimeTo] = time
	}
	if l.Records.Origin.Value != nil {
		slots[l.Records.Origin.To], rest = record.Decode(rest)
	}
	l.Records.restore(rest, slots)
}

func (l *Latest) emit(in *state.Merge, _ *spillBuffer, env *expr.Env, emit Emit) {
	var keys spellingWatch
	var place []byte
	eachNewest(in, func(key, value []byte) bool {
		_, row := state.CutSized(value)
		if len(row) == 0 {
			return true
		}
		keys.see(key, 0, l.Checks, env)
		l.restore(key, row, env.Slots)
		place = append(append(place[:0], key...), l.Input)
		return emit(place)
	})
}

// latestChanger keeps each key's newest value. One that deletes stays until no lane can send an older.
// A row of a bucket has a timer for when that has dropped its message, as it does at its time to live.
type latestChanger struct {
	*Updater
	step   *Latest
	cursor wire.TableCursor
	stored []byte
}

func (l *Latest) newChanger(u *Updater) changer {
	c := &latestChanger{Updater: u, step: l}
	u.takesEntriesOf(l, new(NoPrefix()))
	u.advance, u.route = c.advanceTo, routeByValue(new(NoPrefix()))
	return c
}

func (c *latestChanger) advanceTo(to Progress) record.Instant {
	if !c.step.Follows {
		return to.ReadUntil
	}
	c.cursor = to.Table
	if to.Renews {
		for key := range c.groups(nil, valueKind) {
			if version, row, _ := c.get(key); record.ReadInstant(version) < to.Table.Renewed {
				c.remove(key, row)
			}
		}
	}
	// A key that is removed leaves its timer, which an old message of another key could keep from ever being due.
	const leastRemoved = 256
	if counts := &c.table.Counts; c.isBucket() && counts.Removed > counts.Keys+leastRemoved {
		counts.Removed = 0
		c.table.DropTimers()
		for key := range c.groups(nil, valueKind) {
			version, _, _ := c.get(key)
			c.watchMessage(key, version)
		}
	}
	return to.Table.FirstStored
}

// isBucket is for a table that follows a lane.
func (c *latestChanger) isBucket() bool { return len(c.step.Key) > 0 }

// watchMessage sets a timer for when the bucket may have dropped the message of a key's version.
func (c *latestChanger) watchMessage(key, version []byte) {
	_, stored := messageOf(version)
	c.setTimer(stored+1, key)
}

// remove takes the key that get has just found, with its row.
func (c *latestChanger) remove(key, row []byte) {
	c.table.Delete(c.name)
	c.table.Counts.Keys--
	c.table.Counts.Removed++
	c.emitRow(key, row, -1)
}

// messageOf returns the sequence of the message in a version of a table that follows a lane, and when that was stored.
func messageOf(version []byte) (wire.Sequence, record.Instant) {
	const partBytes = 2
	return wire.Sequence(binary.BigEndian.Uint64(version[record.InstantBytes+partBytes:])), record.ReadInstant(version[len(version)-record.InstantBytes:])
}

// follow is apply for one key of a table that follows a lane, whose records come in order.
func (c *latestChanger) follow(key, value []byte) bool {
	_, before, found := c.get(key)
	version, after := state.CutSized(value)
	switch {
	case len(after) == 0 && found:
		c.remove(key, before)
	case len(after) > 0:
		c.table.Put(c.name, value, found)
		c.replace(key, before, after)
	}
	if len(after) > 0 && !found {
		c.table.Counts.Keys++
		if c.isBucket() {
			c.watchMessage(key, version)
		}
	}
	return true
}

func (c *latestChanger) replace(key, before, after []byte) {
	if !bytes.Equal(before, after) {
		c.emitRow(key, before, -1)
		c.emitRow(key, after, 1)
	}
}

// get returns a key's version and row, of which that of a key that is deleted is empty.
func (c *latestChanger) get(key []byte) (version, row []byte, found bool) {
	if c.stored, found = c.table.Get(c.stored[:0], c.ownKey(valueKind, key)); found {
		version, row = state.CutSized(c.stored)
	}
	return version, row, found
}

func (c *latestChanger) exists(key []byte) bool {
	_, row, _ := c.get(key)
	return len(row) > 0
}

func (c *latestChanger) apply(in *changes) {
	if c.step.Follows {
		eachNewest(in.Merge, c.follow)
		return
	}
	eachNewest(in.Merge, func(key, value []byte) bool {
		_, before, found := c.get(key)
		if found && !isNewer(value, c.stored) {
			return true
		}
		version, after := state.CutSized(value)
		c.table.Put(c.name, value, found)
		c.replace(key, before, after)
		switch {
		case len(after) == 0:
			c.table.Counts.Keys -= int64(min(len(before), 1))
			c.forgetSpelling(key, 0)
			c.setTimer(Shifted(record.ReadInstant(version), 1), key)
		case len(before) == 0:
			c.table.Counts.Keys++
			c.watchSpelling(key, 0, c.step.Checks, c.exists)
		}
		return true
	})
}

func (c *latestChanger) emitRow(key, row []byte, weight int64) {
	if len(row) > 0 && c.sink != nil {
		c.step.restore(key, row, c.env.Slots)
		c.scratch = append(append(c.scratch[:0], key...), c.step.Input)
		c.emit(c.scratch, weight)
	}
}

func (c *latestChanger) expire(due record.Instant, key []byte) {
	version, row, found := c.get(key)
	switch {
	case !found:
	case !c.step.Follows:
		if len(row) == 0 && record.ReadInstant(version) < due {
			c.table.Delete(c.name)
		}
	default:
		if sequence, stored := messageOf(version); sequence < c.cursor.First {
			c.remove(key, row)
		} else {
			c.setTimer(max(stored, c.cursor.FirstStored)+1, key)
		}
	}
}

func (c *latestChanger) emitAll(weight int64) {
	for key := range c.groups(nil, valueKind) {
		_, row, _ := c.get(key)
		c.emitRow(key, row, weight)
	}
}
