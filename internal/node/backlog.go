package node

import (
	"context"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// slowAnswer is how long the server may take to answer before that counts as a break in the connection.
const slowAnswer = time.Second

// tick checks the lane's streams, unless the answers that all tasks share show that this would find nothing.
func (l *laneWorker) tick(ctx context.Context) error {
	quiet, err := l.isQuiet(ctx)
	if err == nil && !quiet {
		err = l.check(ctx)
	}
	if err == nil && (l.holdsFloor() || l.wantsCheckpoint(l.lane.Bytes) || slices.ContainsFunc(l.feeds(), func(f *feed) bool { return f.unsaved })) {
		err = l.commit(ctx)
	}
	return err
}

func (l *laneWorker) isQuiet(ctx context.Context) (quiet bool, err error) {
	began, quiet := time.Now(), l.marker == nil
	var extent broker.Extent
	for _, f := range l.feeds() {
		if extent, err = l.extents.Recent(ctx, l.store.Conn, f.stream, sharedFor); err != nil {
			return false, f.explain(err)
		}
		if f.Unchanged(&extent) && f.isServedBy(&extent) {
			f.caughtUp(&extent)
		} else {
			quiet = false
		}
		if !f.maySleep() {
			l.poll.Wake()
		}
	}
	l.noteAnswer(began)
	if !quiet {
		l.poll.Wake()
		return false, nil
	}
	var sourceEnd wire.Sequence
	if l.source != nil {
		sourceEnd = l.source.Position
	}
	l.lane.Drained(l.input.Position, sourceEnd, extent.Now)
	restless := func(in time.Duration) (is bool) {
		l.view(func(b *task.Board) { is = l.lane.Restless(extent.Now+record.Instant(in), l.silence(time.Now())+in, b) })
		return is
	}
	if restless(2 * asleepEvery) {
		l.poll.Wake()
	}
	if restless(sharedFor) {
		return false, nil
	}
	l.lane.Doze()
	return true, nil
}

// noteAnswer takes a request that was slow for a break in the connection.
func (l *laneWorker) noteAnswer(asked time.Time) {
	if time.Since(asked) > slowAnswer {
		l.heard = time.Now()
	}
}

// silence returns how long the lane had been connected and had heard nothing, at some time.
func (l *laneWorker) silence(at time.Time) time.Duration {
	return min(at.Sub(l.heard), l.store.ConnectedFor())
}

// check asks the server whether the lane has a backlog. Only one that has none can be idle.
func (l *laneWorker) check(ctx context.Context) (err error) {
	began, drained, sourceEnd := time.Now(), true, wire.Sequence(0)
	var board *task.Board
	l.view(func(b *task.Board) { board = b.Clone() })
	if l.source != nil {
		if _, drained, err = l.source.check(ctx); err != nil {
			return err
		}
		sourceEnd = l.source.Position
		if drained {
			err = l.passMarker(sourceEnd)
		}
	}
	if err != nil || l.marker != nil {
		return err
	}
	extent, inputDrained, err := l.input.check(ctx)
	l.noteAnswer(began)
	if err != nil || !inputDrained {
		return err
	}
	if !drained {
		l.lane.Drained(l.input.Position, 0, 0)
		return nil
	}
	l.lane.Drained(l.input.Position, sourceEnd, extent.Now)
	l.lane.Rest(l.silence(began), board)
	return nil
}
