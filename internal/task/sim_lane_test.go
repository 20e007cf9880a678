package task_test

import (
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// The lane's timers, as in internal/node.
const (
	checkEvery    = 500 * time.Millisecond
	backlogLinger = 20 * time.Millisecond
	slowAnswer    = time.Second
)

type laneOwner struct {
	*owner
	lane          *task.Lane
	input, source *cursor
	// marker waits until the user's stream is read up to markerAfter.
	marker      *task.Message
	markerAfter wire.Sequence
	heard       record.Instant
	// due is when the lane must commit, or record.Latest.
	due record.Instant
	// epoch is the lane's, and epochs has it for each record from a user's stream since the last commit.
	epoch  wire.Epoch
	epochs map[*event]wire.Epoch
}

func (o *owner) runLane() error {
	l := &laneOwner{owner: o, lane: task.NewLane(o.job, o.journal.Last.Commit), due: record.Latest,
		epoch: o.journal.Last.Epoch, epochs: map[*event]wire.Epoch{}}
	if l.lane.MustSeal() {
		return l.seal()
	}
	l.lane.CommitWith(l.commit)
	if partial := o.journal.Last.Partial; partial != nil {
		o.happened["a recovery in the middle of a message"]++
		if partial.Rows > 0 {
			o.happened["a recovery in the middle of a record"]++
		}
	}
	if err := l.recover(); err != nil {
		return err
	}
	input, source := l.lane.Position()
	filter := o.job.LaneFilter(o.task.Index)
	l.input = o.cluster.input.follow(o.world, input, func(m *message) bool { return slices.Contains(filter, m.subject) })
	if i := o.task.Index - o.job.Lanes; i >= 0 {
		l.source = o.cluster.sources[i].follow(o.world, source, func(m *message) bool { return m.subject == o.job.Sources[i].Subject })
	}
	l.heard = l.now
	return l.run()
}

func (l *laneOwner) seal() (err error) {
	if !l.lane.Sealed() {
		err = l.owner.commit(l.lane.Seal(), nil, nil)
	}
	for err == nil {
		err = l.wait(l.after(forever), func() bool { return false })
	}
	return err
}

func (l *laneOwner) recover() (err error) {
	last, next := l.journal.Last, uint64(1)
	if last.Recovery.Checkpoint.Frames > 0 {
		l.happened["a lane loads a checkpoint"]++
		if next, err = l.lane.Load(l.openCheckpoint()); err != nil {
			return err
		}
	}
	return l.ask(func() error {
		for _, m := range l.cluster.log.from(last.Recovery.Replay) {
			if m.commit.Task == l.task && next <= last.Number {
				if m.commit.Number != next {
					break
				}
				l.lane.Replay(m.commit)
				next++
			}
		}
		if next <= last.Number {
			return task.Faultf("the commit log has lost commit %d", next)
		}
		return nil
	})
}

func (l *laneOwner) inputReady() bool { return l.marker == nil && l.input.ready() }

func (l *laneOwner) run() (err error) {
	tick, notes := l.after(checkEvery), l.node.notes
	// Going by Behind saves waking for every change of the commits, and comes to the same.
	behind := func() bool {
		if notes != l.node.notes && !l.lane.Behind(l.node.commits) {
			notes = l.node.notes
		}
		return notes != l.node.notes
	}
	ready := func() bool { return l.inputReady() || l.source.ready() || behind() }
	for err = l.check(); err == nil; {
		if err := l.wait(min(tick, l.due), ready); err != nil {
			return err
		}
		switch choose(l.world, l.inputReady(), l.source.ready(), l.now >= l.due, l.now >= tick, behind()) {
		case 0:
			err = l.readAll(l.input, l.readInput)
		case 1:
			err = l.readAll(l.source, l.readSource)
		case 2:
			err = l.commit()
		case 3:
			tick = l.after(checkEvery)
			if err = l.check(); err == nil && (l.journal.HoldsFloor(l.node.commits) || l.wantsCheckpoint(l.lane.Bytes)) {
				err = l.commit()
			}
		case 4:
			notes = l.node.notes
			err = l.check()
		}
		if err == nil {
			err = l.schedule()
		}
	}
	return err
}

// choose is a select statement: it returns one of the cases that are ready, or -1.
func choose(w *world, ready ...bool) int {
	chosen, seen := -1, 0
	for i := range ready {
		if ready[i] {
			seen++
			if w.IntN(seen) == 0 {
				chosen = i
			}
		}
	}
	return chosen
}

func (l *laneOwner) readAll(from *cursor, read func(*message) error) error {
	for marker := l.marker; ; {
		if err := read(from.take()); err != nil {
			return err
		}
		if l.lane.Full() {
			return l.commit()
		}
		if !from.ready() || l.marker != marker || l.chance(0.2) {
			return nil
		}
	}
}

func (m *message) forLane() *task.Message {
	return &task.Message{Sequence: m.sequence, Stored: m.stored, Subject: m.subject, Header: m.header, Data: slices.Clone(m.data)}
}

func (l *laneOwner) readInput(m *message) error {
	message := m.forLane()
	message.Marker = l.job.IsEndSubject(m.subject)
	if message.Header.Batch != "" {
		for l.lane.Lapse(message.Stored) {
			if err := l.commit(); err != nil {
				return err
			}
		}
		return l.lane.Read(message)
	}
	if !message.Header.IsControl() {
		l.heard = l.now
	}
	if l.source == nil {
		return l.lane.Read(message)
	}
	err := l.ask(func() error {
		l.marker, l.markerAfter = message, l.source.last
		return nil
	})
	if err != nil {
		return err
	}
	return l.check()
}

func (l *laneOwner) readSource(m *message) error {
	if err := l.passMarker(m.sequence - 1); err != nil {
		return err
	}
	message := m.forLane()
	message.Foreign, l.heard = true, l.now
	if err := l.lane.Read(message); err != nil {
		return err
	}
	for _, e := range m.events {
		l.epochs[e] = l.epoch
	}
	return l.passMarker(m.sequence)
}

func (l *laneOwner) passMarker(read wire.Sequence) error {
	marker := l.marker
	if marker == nil || read < l.markerAfter {
		return nil
	}
	l.marker = nil
	l.epoch++
	return l.lane.Read(marker)
}

func (l *laneOwner) check() (err error) {
	began, drained, sourceEnd := l.now, true, wire.Sequence(0)
	commits := l.node.commits.Clone()
	if l.source != nil {
		if _, drained, err = l.source.check(l.actor); err != nil {
			return err
		}
		sourceEnd = l.source.position
		if drained {
			err = l.passMarker(sourceEnd)
		}
	}
	if err != nil || l.marker != nil {
		return err
	}
	now, inputDrained, err := l.input.check(l.actor)
	if l.since(began) > slowAnswer {
		l.heard = l.now
	}
	if err != nil || !inputDrained {
		return err
	}
	if !drained {
		l.lane.Drained(l.input.position, 0, 0)
		return nil
	}
	l.lane.Drained(l.input.position, sourceEnd, now)
	l.lane.Rest(time.Duration(began-l.heard), commits)
	return nil
}

func (l *laneOwner) schedule() error {
	linger, wanted := l.lane.Linger()
	switch {
	case wanted && linger == 0 && !l.inputReady() && !l.source.ready():
		return l.commit()
	case wanted:
		l.due = min(l.due, l.after(max(linger, backlogLinger)))
	}
	return nil
}

func (l *laneOwner) commit() error {
	var state *checkpoint
	if l.wantsCheckpoint(l.lane.Bytes) {
		state = &checkpoint{save: l.lane.Save, bytes: l.lane.Bytes}
	}
	epochs := l.epochs
	l.due, l.epochs = record.Latest, map[*event]wire.Epoch{}
	err := l.owner.commit(l.lane.Step(), state, func() {
		for e, epoch := range epochs {
			e.settle(l.world, epoch)
		}
	})
	if err == nil && l.lane.MustSeal() {
		return l.seal()
	}
	return err
}
