package driver

import (
	"context"
	"errors"
	"time"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const (
	defaultBacklogLinger = 20 * time.Millisecond
	defaultCommitGap     = 5 * time.Millisecond
	// burst is how many waiting messages a lane reads before it looks at its timers.
	burst = 256
)

// laneAttempt feeds a lane from the job's input, and from a user's stream if it has one.
type laneAttempt struct {
	*attempt
	lane *task.Lane
	// source is nil for a lane of the job's own subjects.
	input, source *feed
	// marker waits until the user's stream is read up to markerAfter.
	marker      *task.Message
	markerAfter wire.Sequence
	// heard is when the lane last had a live message, or last could not know.
	heard time.Time
	// hearing is set from a live message until the end of its burst, which spares a look at the clock for each.
	hearing bool
	// hasMetPeers is set from the attempt's first message on.
	hasMetPeers bool
	// due is when the lane must commit. It is zero if it need not.
	due time.Time
	// committed is when its last commit was stored.
	committed time.Time
	poll      *poller
	// nextCommit is the signal of the first commit, of any task, that the lane has not looked at.
	nextCommit Signal
}

func (a *attempt) runLane(ctx context.Context) (err error) {
	l := &laneAttempt{attempt: a}
	l.startAt(ctx, a.journal.Last.Commit)
	if l.lane.MustSeal() {
		return l.seal(ctx)
	}
	if a.task.Index >= a.job.Lanes {
		if err := l.attachSource(ctx); err != nil {
			return err
		}
		defer l.source.close()
	}
	if err := a.restoreLane(ctx, l.lane); err != nil {
		return err
	}
	if l.input, err = a.openInput(ctx); err != nil {
		return err
	}
	defer l.input.close()
	l.heard = l.clock.Now()
	if err := l.run(ctx); !errors.Is(err, ErrEndOfInput) {
		return err
	}
	return l.seal(ctx)
}

func (l *laneAttempt) startAt(ctx context.Context, last *wire.Commit) {
	l.lane = task.NewLane(l.job.Until(ctx.Err), last)
	l.lane.CommitWith(func() error { return l.commit(ctx) })
}

// attachSource opens the user's stream, and makes the lane start where that says.
func (l *laneAttempt) attachSource(ctx context.Context) (err error) {
	start, lane := *l.journal.Last.Commit, *l.journal.Last.Lane
	var renews bool
	if l.job.Sources[l.task.Index-l.job.Lanes].Table {
		l.source, lane.Source, renews, err = l.openTable(ctx)
	} else {
		l.source, lane.Source, err = l.openSource(ctx)
	}
	start.Lane = &lane
	l.startAt(ctx, &start)
	if renews && err == nil {
		l.lane.RenewTable(lane.Source, l.source.extent.Now)
	}
	return err
}

func (l *laneAttempt) feeds() []*feed {
	if l.source == nil {
		return []*feed{l.input}
	}
	return []*feed{l.source, l.input}
}

// seal ends the lane where its last commit left it.
func (l *laneAttempt) seal(ctx context.Context) error {
	if !l.lane.Sealed() {
		if err := l.commitStep(ctx, l.lane.Seal(), nil); err != nil {
			return err
		}
	}
	return l.clock.Wait(ctx, time.Time{}, Signals{})
}

func (l *laneAttempt) run(ctx context.Context) error {
	l.poll = newPoller(l.clock, checkEvery)
	// A lane that was refused room for its frames may be what keeps others from being trimmed.
	if l.holdsFloor() {
		if err := l.commit(ctx); err != nil {
			return err
		}
	}
	l.nextCommit = l.Changed()
	if err := l.check(ctx); err != nil {
		return err
	}
	return serve(ctx, l.wait, l.scheduling(l.pollInput), l.scheduling(l.pollSource), l.scheduling(l.commitIfDue),
		l.scheduling(l.tickIfDue), l.scheduling(l.followPeers), l.scheduling(l.watchBucket), l.scheduling(l.watchChanges))
}

// scheduling returns a handler that also plans the commit which an event calls for.
func (l *laneAttempt) scheduling(handle handler) handler {
	return func(ctx context.Context) (bool, error) {
		if handled, err := handle(ctx); !handled || err != nil {
			return handled, err
		}
		return true, l.schedule(ctx)
	}
}

func (l *laneAttempt) wait(ctx context.Context) error {
	deadline, signals := l.poll.due, Signals{l.nextCommit}
	if !l.due.IsZero() && l.due.Before(deadline) {
		deadline = l.due
	}
	if l.marker == nil {
		signals[1] = l.input.cursor.Ready()
	}
	if l.source != nil {
		signals[2] = l.source.cursor.Ready()
	}
	return l.clock.Wait(ctx, deadline, signals)
}

func (l *laneAttempt) hasBacklog() bool {
	return l.marker == nil && l.input.cursor.Buffered() || l.source != nil && l.source.cursor.Buffered()
}

func (l *laneAttempt) pollInput(ctx context.Context) (bool, error) {
	if l.marker != nil {
		return false, nil
	}
	return l.readBurst(ctx, l.input, l.readInput)
}

func (l *laneAttempt) pollSource(ctx context.Context) (bool, error) {
	if l.source == nil {
		return false, nil
	}
	return l.readBurst(ctx, l.source, l.readSource)
}

// readBurst reads some of the messages that wait.
func (l *laneAttempt) readBurst(ctx context.Context, from *feed, read func(context.Context, *task.Message) error) (bool, error) {
	defer l.endBurst()
	marker := l.marker
	for n := range burst {
		m, wanted, err := from.poll(ctx)
		if m == nil || err != nil {
			return n > 0, err
		}
		if n == 0 {
			l.poll.wake()
		}
		if !l.hasMetPeers {
			err = l.meetPeers(ctx)
		}
		if wanted && err == nil {
			err = l.buckets.cover(ctx, from.stream, m.Sequence, from.cursor)
		}
		if wanted && err == nil {
			err = read(ctx, &m.Message)
		}
		switch {
		case err != nil:
			return true, err
		case l.lane.Full():
			return true, l.commit(ctx)
		case l.marker != marker:
			return true, nil
		}
	}
	return true, nil
}

func (l *laneAttempt) endBurst() {
	l.buckets.release()
	if l.hearing {
		l.heard, l.hearing = l.clock.Now(), false
	}
}

func (l *laneAttempt) read(m *task.Message) error {
	before := l.lane.Records()
	err := l.lane.Read(m)
	if err == nil && l.OnRecords != nil {
		l.OnRecords(l.lane.Records() - before)
	}
	return err
}

func (l *laneAttempt) readInput(ctx context.Context, m *task.Message) error {
	m.Marker = l.job.IsEndSubject(m.Subject)
	if m.Header.Batch != "" {
		for l.lane.ExpireBatches(m.Stored) {
			if err := l.commit(ctx); err != nil {
				return err
			}
		}
		return l.read(m)
	}
	if !m.Header.IsControl() {
		l.hearing = true
	}
	if l.source == nil {
		return l.read(m)
	}
	extent, err := l.log.Extent(ctx, l.source.stream)
	if err != nil {
		return l.source.explain(err)
	}
	l.marker, l.markerAfter = new(*m), extent.Last
	return l.check(ctx)
}

func (l *laneAttempt) readSource(_ context.Context, m *task.Message) error {
	if err := l.passMarker(m.Sequence - 1); err != nil {
		return err
	}
	m.Foreign = true
	l.hearing = true
	if err := l.read(m); err != nil {
		return err
	}
	return l.passMarker(m.Sequence)
}

// passMarker gives the lane the marker that waits, once the user's stream is read far enough.
func (l *laneAttempt) passMarker(read wire.Sequence) error {
	marker := l.marker
	if marker == nil || read < l.markerAfter {
		return nil
	}
	l.marker = nil
	return l.read(marker)
}

// schedule commits now, or sets when to, as the lane asks.
func (l *laneAttempt) schedule(ctx context.Context) error {
	linger, wanted := l.lane.Linger()
	if !wanted {
		return nil
	}
	now := l.clock.Now()
	if linger > 0 || l.hasBacklog() {
		linger = max(linger, l.BacklogLinger)
	} else {
		linger = l.CommitGap - now.Sub(l.committed)
	}
	if linger <= 0 {
		return l.commit(ctx)
	}
	if due := now.Add(linger); l.due.IsZero() || due.Before(l.due) {
		l.due = due
	}
	return nil
}

func (l *laneAttempt) commitIfDue(ctx context.Context) (bool, error) {
	if l.due.IsZero() || l.clock.Now().Before(l.due) {
		return false, nil
	}
	return true, l.commit(ctx)
}

func (l *laneAttempt) commit(ctx context.Context) error {
	l.due = time.Time{}
	var state *checkpoint
	if l.wantsCheckpoint(l.lane.Bytes) {
		state = &checkpoint{save: l.lane.Save, bytes: l.lane.Bytes}
	}
	err := l.commitStep(ctx, l.lane.Step(), state)
	l.committed = l.clock.Now()
	if err != nil || !l.lane.MustSeal() {
		return err
	}
	return l.seal(ctx)
}

// commitStep adds the cursors to a step of the lane, and commits it if no message has gone unseen.
func (l *laneAttempt) commitStep(ctx context.Context, e *task.Entry, state *checkpoint) (err error) {
	last := l.journal.Last.Lane
	if e.Lane.Input, err = l.input.save(ctx, last.Input); err != nil {
		return err
	}
	if e.Lane.Stream, err = l.source.save(ctx, last.Stream); err != nil {
		return err
	}
	return l.attempt.commit(ctx, e, state)
}
