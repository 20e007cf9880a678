package driver

import (
	"context"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// SlowAnswer is how long the Log may take to answer before that counts as a break in the connection.
const SlowAnswer = time.Second

// followPeers moves an idle lane on as soon as the commits of the others allow.
func (l *laneAttempt) followPeers(ctx context.Context) (bool, error) {
	if l.Changed() == l.nextCommit {
		return false, nil
	}
	l.poll.wake()
	var behind bool
	l.nextCommit = l.View(func(c *task.LastCommits) {
		l.lane.NotePeers(c)
		behind = l.lane.Behind(c)
	})
	if !behind {
		return true, nil
	}
	return true, l.check(ctx)
}

// meetPeers tells a lane that follows others where they are, before its first message. A driver that has just started does not know yet.
func (l *laneAttempt) meetPeers(ctx context.Context) error {
	l.hasMetPeers = true
	if last := l.journal.Last; !last.Lane.Clock.Idle || last.Watermark == record.Earliest {
		return nil
	}
	commits := task.NewLastCommits(l.job)
	for index := range l.job.Width(0) {
		last, err := l.LastCommit(ctx, wire.Task{Index: index})
		if err != nil {
			return err
		}
		commits.Note(last.Sequence, last.Commit)
	}
	l.lane.NotePeers(commits)
	return nil
}

// tickIfDue checks the lane's streams, unless the answers that all tasks share show that this would find nothing.
func (l *laneAttempt) tickIfDue(ctx context.Context) (bool, error) {
	if !l.poll.isDue() {
		return false, nil
	}
	defer l.poll.reschedule()
	quiet, err := l.isQuiet(ctx)
	if err == nil && !quiet {
		err = l.check(ctx)
	}
	if err == nil && (l.holdsFloor() || l.wantsCheckpoint(l.lane.Bytes) || slices.ContainsFunc(l.feeds(), func(f *feed) bool { return f.unsaved })) {
		err = l.commit(ctx)
	}
	return true, err
}

func (l *laneAttempt) isQuiet(ctx context.Context) (quiet bool, err error) {
	began, quiet := l.clock.Now(), l.marker == nil
	var extent Extent
	for _, f := range l.feeds() {
		if extent, err = l.log.RecentExtent(ctx, f.stream, sharedFor); err != nil {
			return false, f.explain(err)
		}
		if isAtEnd(f.cursor, &extent) && f.isServedBy(&extent) {
			f.caughtUp(&extent)
		} else {
			quiet = false
		}
		if !f.maySleep() {
			l.poll.wake()
		}
	}
	l.noteAnswer(began)
	if !quiet {
		l.poll.wake()
		return false, nil
	}
	var sourceEnd wire.Sequence
	if l.source != nil {
		sourceEnd = l.source.cursor.Position()
	}
	l.lane.Drained(l.input.cursor.Position(), sourceEnd, extent.Now)
	wouldAdvance := func(in time.Duration) (would bool) {
		silence := l.silence(l.clock.Now()) + in
		l.View(func(c *task.LastCommits) { would = l.lane.WouldAdvance(extent.Now+record.Instant(in), silence, c) })
		return would
	}
	if wouldAdvance(2 * asleepEvery) {
		l.poll.wake()
	}
	if wouldAdvance(sharedFor) {
		return false, nil
	}
	l.lane.NoteConnected()
	return true, nil
}

// noteAnswer takes a request that was slow for a break in the connection.
func (l *laneAttempt) noteAnswer(asked time.Time) {
	if l.since(asked) > SlowAnswer {
		l.heard = l.clock.Now()
	}
}

// silence returns how long the lane had been connected and had heard nothing, at some time.
func (l *laneAttempt) silence(at time.Time) time.Duration {
	if l.hearing {
		return 0
	}
	return min(at.Sub(l.heard), l.log.ConnectedFor())
}

// check asks the Log whether the lane has a backlog. Only one that has none can be idle.
func (l *laneAttempt) check(ctx context.Context) (err error) {
	began, drained, sourceEnd := l.clock.Now(), true, wire.Sequence(0)
	commits, _ := l.Snapshot()
	if l.source != nil {
		if _, drained, err = l.source.check(ctx); err != nil {
			return err
		}
		sourceEnd = l.source.cursor.Position()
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
		l.lane.Drained(l.input.cursor.Position(), 0, 0)
		return nil
	}
	l.lane.Drained(l.input.cursor.Position(), sourceEnd, extent.Now)
	l.lane.AdvanceIdle(l.silence(began), commits)
	return nil
}
