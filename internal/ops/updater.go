package ops

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// Updates is a reduce step as it takes the live traffic of a job whose results update. Rows then come and go: the step is sent the
// entries of those that are inserted and of those that are retracted, and at each update emits how its own rows have changed.
//
// A row is retracted with the very values and key that it was inserted with, so later steps work it out again.
type Updates struct {
	Reducer Reducer
	// Retracts is set if rows that the step has been sent may be retracted.
	Retracts bool
	// Slots are those that the step writes of its rows, and Out has its prefix among them.
	Slots []record.Slot
	Out   KeyPrefix
	// Places is set if a later step goes by the rows' keys, and Numbers if rows that are alike must differ in those.
	Places, Numbers bool
	// Unfreed is set if no watermark reaches the step, since an earlier one can change a row of any time.
	Unfreed bool
}

// updating is a Reducer that can be the step of an Updates.
type updating interface {
	newChanger(u *Updater) changer
}

// lossy is a Reducer whose combiner drops what it would take to retract a row.
type lossy interface {
	newLosslessCombiner() Combiner
}

// NewChangeCombiner returns a combiner for the rows that are inserted in an Updates of a step, or for those that are retracted.
func NewChangeCombiner(step Reducer, retracts bool) Combiner {
	if l, isLossy := step.(lossy); isLossy && retracts {
		return l.newLosslessCombiner()
	}
	if join, timed := step.(*TimedJoin); timed && join.sendsItems() {
		return join.newItemCombiner()
	}
	return step.NewCombiner()
}

// changer is what a step does at an update. Its methods end the Guard at an error.
type changer interface {
	// apply takes the entries of one update, and emits how the rows change.
	apply(in *changes)
	// expire takes a timer that the watermark has reached.
	expire(due record.Instant, group []byte)
	// emitAll emits the rows that may yet change, with a weight.
	emitAll(weight int64)
}

// EmitChange is Emit for a row that is inserted if its weight is 1, and retracted if that is -1. It must reset the Env.
type EmitChange func(key []byte, weight int64) bool

// Progress is how far the input of a step has come at an update.
type Progress struct {
	// No row with a time before Watermark will be inserted or retracted.
	Watermark record.Instant
	// ReadUntil is a time before which the lanes have read all that the server stored.
	ReadUntil record.Instant
	// Table is the cursor of the lane whose table the step keeps. Renews is set if that has finished a renewal since the last update.
	Table  wire.TableCursor
	Renews bool
}

// Updater is the Operator of an Updates. Entries wait in it until their update.
type Updater struct {
	_ state.Padding
	*Updates
	pending
	table   *state.Keyed
	changer changer
	// panes is set if entries come by pane.
	panes *KeyPrefix
	// advance, if it is set, follows the entries of each update, and returns the time through which timers are due in place of the watermark.
	advance  func(Progress) record.Instant
	itemKeys itemKeys
	// fire, if it is set, takes the timers that are not the Updater's own.
	fire func(due record.Instant, key, value []byte)
	// hold, if it is set, bounds the watermark that the step passes on.
	hold func(watermark record.Instant) record.Instant
	// route returns what picks a group's partition.
	route func(group []byte) []byte

	// These hold for one update. sink is nil in a replay. closed is the watermark of the update before.
	env    *expr.Env
	sink   EmitChange
	closed record.Instant
	rowDiff
	name, scratch []byte
	_             state.Padding
}

// NewOperator returns that of one partition.
func (s *Updates) NewOperator(host Host) *Updater {
	u := &Updater{Updates: s, pending: pending{host: host, fold: state.Copy}, table: state.NewKeyed(host.Memory, host.BlockBytes),
		route: func(group []byte) []byte { return group }}
	u.rows = host.newSorter()
	u.changer = s.Reducer.(updating).newChanger(u)
	u.table.Timeless = s.Unfreed && u.advance == nil
	return u
}

// takesEntriesOf says that the entries are keyed within a prefix. Unless rows can be retracted, they may be folded.
func (u *Updater) takesEntriesOf(m merger, prefix *KeyPrefix) {
	if !u.Retracts {
		u.fold = m.fold
	}
	if prefix.ByPane && prefix.Scheme.Kind != windows.Sessions {
		u.panes = prefix
	}
}

// Table implements TableOperator.
func (u *Updater) Table() *state.Keyed { return u.table }

// Advance implements Operator. Only an update has an effect.
func (*Updater) Advance(Frontier, *expr.Env, Emit) error { return nil }

// Close implements Operator.
func (u *Updater) Close() {
	u.close()
	u.rows.Clear()
	u.table.Close()
	if c, holds := u.changer.(interface{ close() }); holds {
		c.close()
	}
}

// Hold returns the watermark that the step can pass on, where its kind alone would allow one.
func (u *Updater) Hold(watermark record.Instant) (held record.Instant, err error) {
	if u.hold == nil {
		return watermark, nil
	}
	err = state.Guard(func() error {
		held = u.hold(watermark)
		return nil
	})
	return held, err
}

var errStopped = errors.New("no more rows are wanted")

// run takes the watermark of the last update.
func (u *Updater) run(closed record.Instant, env *expr.Env, emit EmitChange, work func()) error {
	u.env, u.sink, u.closed = env, emit, closed
	err := state.Guard(func() error {
		work()
		return nil
	})
	switch {
	case errors.Is(err, errStopped):
		return nil
	case errors.Is(err, state.ErrNeverAdded):
		return fmt.Errorf("%w: a row was retracted that had not been inserted, so an earlier step gives different rows for the same input", err)
	}
	return err
}

// Update applies the entries that are due, emits how the rows change, and frees what can change no more. closed is the
// watermark of the update before. With a nil emit it only changes its state. After emit returns false, only Close may be called.
func (u *Updater) Update(closed record.Instant, to Progress, env *expr.Env, emit EmitChange) error {
	return u.run(closed, env, emit, func() {
		u.takeDue(u.panes, u.changer.apply)
		through := to.Watermark
		if u.advance != nil {
			through = u.advance(to)
		}
		u.closed = to.Watermark
		for u.table.TimerIsDue(through) {
			due, key, value := u.table.NextTimer()
			if _, group, own := cutOwnKey(key); own {
				u.changer.expire(due, bytes.Clone(group))
			} else {
				u.fire(due, key, value)
			}
		}
		u.table.FinishTimers(through)
	})
}

// EmitAll emits with a weight, 1 or -1, the rows that later updates may yet retract. closed is the watermark of the last update.
func (u *Updater) EmitAll(closed record.Instant, weight int64, env *expr.Env, emit EmitChange) error {
	return u.run(closed, env, emit, func() { u.changer.emitAll(weight) })
}

// emit sends the row in the Env's slots on. One that has failed was never inserted.
func (u *Updater) emit(key []byte, weight int64) {
	if u.sink == nil || weight < 0 && u.env.Err() != nil {
		u.env.Reset()
	} else if !u.sink(key, weight) {
		state.AbortOn(errStopped)
	}
}

// closeWindow sets a timer for when the window that a group's key starts with can change no more, if it has one.
func (u *Updater) closeWindow(prefix *KeyPrefix, group []byte) {
	if prefix.Windowed() {
		u.setTimer(windows.FromKey(group).End, group)
	}
}

func (u *Updater) setTimer(due record.Instant, group []byte) {
	if due != Forever {
		u.table.SetTimer(due, u.ownKey(timerKind, group), nil)
	}
}
