package ops

import (
	"bytes"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/vec"
	"github.com/riffle/riffle/internal/windows"
)

// TableOperator is an Operator with a keyed table. Save leaves that out, and it is restored before any Advance.
type TableOperator interface {
	Table() *state.Keyed
}

// Unloader is a TableOperator that can leave all of its state to Save, as format 1 had it. It can then only be saved and closed.
type Unloader interface {
	Unload() error
}

// keyedStep is what a step does with each key's records, and with the timers that it sets.
type keyedStep interface {
	take(r *sequenced)
	fire(due record.Instant, key, value []byte)
}

// keyedOperator is the Operator of a Sequencer. Records wait in its store until they are due.
type keyedOperator struct {
	_ state.Padding
	*state.Store
	*Sequence
	table *state.Keyed
	step  keyedStep
	// preview, if it is set, is shown all records that are due before the step takes any. note takes what follows noteHead.
	preview func(r *sequenced)
	note    func(note []byte)
	// finish, if it is set, stores what the notes have said.
	finish func()
	// timersEmit is set unless timers only free state, which needs no doing at the end.
	timersEmit bool
	// unmatched is set while a join emits a record that has no match.
	unmatched bool

	// These hold for one Advance. going is cleared once emit has said to stop.
	to    Frontier
	env   *expr.Env
	emit  Emit
	going bool
	rows  keyedRows

	// waiting has the keys of some entries, and parts what their values say, while the states of their groups are fetched.
	waiting []byte
	parts   []entryParts
	groups  state.Strings
	record  sequenced
	// key is that of the last row: headBytes of its head, and its number among the rows with that head.
	key       []byte
	headBytes int
	number    int64
	// If byContent is set, a row has the head of its partner, if it has one, in place of that number. So it does not depend on other rows.
	byContent bool
	partner   []byte
	// sentTime is that of the last row.
	sentTime record.Instant
	// state is for a step to read a key's into, and next to write one in.
	state, next     []byte
	origin, scratch []byte
	_               state.Padding
}

func (s *Sequence) newOperator(host Host) *keyedOperator {
	const rowBytes = 64
	return &keyedOperator{rows: keyedRows{many: min(host.BlockBytes/rowBytes, vec.MaxRows)}, Store: state.NewStore(host.Memory, host.BlockBytes, state.Copy), Sequence: s, table: state.NewKeyed(host.Memory, host.BlockBytes),
		key: state.Scratch(), state: state.Scratch(), next: state.Scratch(), origin: state.Scratch(), scratch: state.Scratch()}
}

func (o *keyedOperator) Table() *state.Keyed { return o.table }

// EmitInBulk implements BulkOperator.
func (o *keyedOperator) EmitInBulk(bulk BulkEmitter) { o.rows.bulk = bulk }

func (o *keyedOperator) Advance(to Frontier, env *expr.Env, emit Emit) error {

	err := o.advance(to, env, emit)
	o.rows.finish(o.going && err == nil)
	return err
}

func (o *keyedOperator) advance(to Frontier, env *expr.Env, emit Emit) error {
	var limit []byte
	switch {
	case to.Ends():
	case o.Pace == windows.ByArrival:
		limit = windows.ClosedBelow(record.Instant(to.Arrival))
	case o.Pace == windows.AtEnd && !o.Prefix.Windowed():
		return nil
	default:
		limit = windows.ClosedBelow(to.Watermark)
	}
	o.begin(to, env, emit)
	return state.Guard(func() error {
		if o.preview != nil {
			if err := o.readAll(o.PeekBelow(limit), false, o.preview); err != nil {
				return err
			}
		}
		if err := o.readAll(o.Drain(limit), o.firesTimers(), o.step.take); err != nil {
			return err
		}
		if o.finish != nil {
			o.finish()
		}
		if !to.Ends() || o.timersEmit {
			o.fireThrough(to.Watermark)
			o.table.FinishTimers(to.Watermark)
		}
		return nil
	})
}

func (o *keyedOperator) begin(to Frontier, env *expr.Env, emit Emit) {
	o.to, o.env, o.emit, o.going, o.headBytes = to, env, emit, true, -1
	o.rows.env, o.rows.emit = env, emit
}

// firesTimers reports whether records go by an instant, and so take turns with the timers.
func (o *keyedOperator) firesTimers() bool {
	return o.Pace == windows.ByTime || o.Pace == windows.AtEnd && o.Prefix.Windowed()
}

func (o *keyedOperator) readAll(in *state.Merge, firesTimers bool, take func(*sequenced)) error {
	const mostWaiting, mostWaitingBytes = 64, 64 << 10
	for r := &o.record; in.Valid() && o.going; {
		o.waiting, o.parts = o.waiting[:0], state.Reserve(o.parts[:0], mostWaiting)
		o.groups.Truncate(0)
		for ; in.Valid() && len(o.parts) < mostWaiting && len(o.waiting) < mostWaitingBytes; in.Next() {
			key := in.Key()
			o.waiting, o.parts = append(state.Reserve(o.waiting, len(key)), key...), o.parts[:len(o.parts)+1]
			if p := &o.parts[len(o.parts)-1]; p.read(key, in.Value()) {
				o.groups.Add(key[p.groupAt:p.groupEnd])
			}
		}
		o.table.Prefetch(&o.groups)
		for i, records, rest := 0, 0, o.waiting; i < len(o.parts) && o.going; i++ {
			p := &o.parts[i]
			key := rest[:p.end]
			rest = rest[p.end:]
			if p.headEnd == 0 {
				o.note(key[len(noteHead):])
				continue
			}
			if firesTimers {
				o.fireThrough(record.ReadInstant(key) - 1)
			}
			o.cut(key, p, r)
			o.table.Expect(records, r.group)
			records++
			take(r)
		}
	}
	o.groups.Truncate(0)
	o.table.Prefetch(&o.groups)
	return in.Err()
}

func (o *keyedOperator) fireThrough(due record.Instant) {
	for o.table.TimerIsDue(due) && o.going {
		o.step.fire(o.table.NextTimer())
	}
}

// carry puts a record's carried values in their slots, and returns those that follow.
func (o *keyedOperator) carry(values []byte) (rest string) {
	return record.DecodeCompact(record.Borrow(values), o.To, o.env.Slots)
}

// send emits the row in the slots, which takes its place, its prefix, its time and its origin from r.
func (o *keyedOperator) send(r *sequenced) {
	o.Out.Restore(r.group, o.env.Slots)
	o.sendPrefixed(r)
}

// sendPrefixed is send for a row that has its prefix.
func (o *keyedOperator) sendPrefixed(r *sequenced) {
	if o.emit == nil || !o.going {
		o.env.Reset()
		return
	}
	if len(r.head) == o.headBytes && bytes.Equal(r.head, o.key[:o.headBytes]) {
		o.number++
	} else {
		o.key, o.headBytes, o.number = append(o.key[:0], r.head...), len(r.head), 0
	}
	number := record.Int(o.number)
	o.key, o.sentTime = appendCount(o.key[:o.headBytes], o.number), r.time
	if o.byContent {
		o.key, number = append(o.key[:o.headBytes], o.partner...), record.TextOf(record.Borrow(o.partner))
	}
	if o.TimeTo != record.NoSlot {
		o.env.Slots[o.TimeTo] = record.TimeOf(r.time)
	}
	if o.OriginTo != record.NoSlot {
		o.origin = record.Append(append(o.origin[:0], r.tie[:len(r.tie)-1]...), number)
		o.env.Slots[o.OriginTo] = record.ListOf(record.Borrow(o.origin))
	}
	o.going = o.rows.add(o.key)
}

// deadline returns the watermark by which what a group keeps until some time can go. That is Forever if none will do.
func (o *keyedOperator) deadline(group []byte, until record.Instant) record.Instant {
	if o.Pace == windows.AtEnd {
		until = Forever
	}
	if o.Prefix.Windowed() {
		return min(until, windows.FromKey(group).End)
	}
	return until
}

// The entries that belong to a group have its key, one of these, and perhaps more.
const (
	spellingEntry byte = iota
	leftEntry
	rightEntry
	recordEntry
	seriesEntry
)

// notesKey is that of what a step keeps of its notes. No group has it.
const notesKey = "\xff\xff"

// entryKey returns the key of one of a group's numbered entries, which is valid until the next.
func (o *keyedOperator) entryKey(group []byte, kind byte, number int64) []byte {
	o.scratch = appendCount(append(append(o.scratch[:0], group...), kind), number)
	return o.scratch
}

// open notes a group that is new, and that is of no use some time after its last record. Its state must start with the time of that.
func (o *keyedOperator) open(r *sequenced, life record.Instant) {
	o.table.Counts.Keys++
	o.watchSpelling(r, life)
	// At the end, all is freed soon. Until the table has outgrown its memory, that costs less than timers do.
	if o.to.Ends() && !o.timersEmit && !o.table.HasRuns() && !record.HasSpellings(record.Borrow(r.group[o.Prefix.length(r.group, 0):])) {
		return
	}
	if due := o.deadline(r.group, Shifted(r.time, life)); due != Forever {
		o.table.SetTimer(due, r.group, nil)
	}
}

// expires takes the timer that open has set. If the group's life is over, it removes that, and leaves its state in o.state.
func (o *keyedOperator) expires(due record.Instant, group []byte, life record.Instant) bool {
	o.state, _ = o.table.Get(o.state[:0], group)
	if life != Forever {
		if end := o.deadline(group, Shifted(record.ReadInstant(o.state), life)); end > due {
			o.table.SetTimer(end, group, nil)
			return false
		}
	}
	o.table.Delete(group)
	o.table.Counts.Keys--
	o.forgetSpelling(group)
	return true
}

func (o *keyedOperator) Save(out *state.Writer) error {
	in := o.Peek()
	state.Copy(in, out)
	return in.Err()
}

func (o *keyedOperator) Close() {
	o.Store.Close()
	o.table.Close()
}
