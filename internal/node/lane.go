package node

import (
	"context"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// backlogLinger is how long a lane with messages waiting puts off a commit that is due at once.
	backlogLinger = 20 * time.Millisecond
	// commitGap is how long after one commit such a commit waits in any case. A lane that keeps up
	// with a fast sender would otherwise commit every few messages, and each commit costs a sync.
	commitGap = 5 * time.Millisecond
	// burst is how many waiting messages a lane reads before it looks at its timers.
	burst = 256
)

// laneWorker feeds a lane from the job's input, and from a user's stream if it has one.
type laneWorker struct {
	*worker
	lane *task.Lane
	// source is nil for a lane of the job's own subjects.
	input, source *feed
	// marker waits until the user's stream is read up to markerAfter.
	marker      *task.Message
	markerAfter wire.Sequence
	// heard is when the lane last had a live message, or last could not know.
	heard time.Time
	// due is when the lane must commit. It is zero if it need not.
	due   time.Time
	timer *time.Timer
	// committed is when its last commit was stored.
	committed time.Time
	poll      *poller
}

func (w *worker) runLane(ctx context.Context) (err error) {
	l := &laneWorker{worker: w, timer: time.NewTimer(time.Hour)}
	l.startAt(ctx, w.journal.Last.Commit)
	l.timer.Stop()
	if w.local != nil {
		return l.runLocal(ctx)
	}
	if l.lane.MustSeal() {
		return l.seal(ctx)
	}
	if w.task.Index >= w.job.Lanes {
		if err := l.attachSource(ctx); err != nil {
			return err
		}
		defer l.source.close()
	}
	if err := l.recover(ctx); err != nil {
		return err
	}
	if l.input, err = w.openInput(ctx); err != nil {
		return err
	}
	defer l.input.close()
	l.heard = time.Now()
	return l.run(ctx)
}

func (l *laneWorker) startAt(ctx context.Context, last *wire.Commit) {
	l.lane = task.NewLane(l.job.Until(ctx.Err), last)
	l.lane.CommitWith(func() error { return l.commit(ctx) })
}

// attachSource opens the user's stream, and makes the lane start where that says.
func (l *laneWorker) attachSource(ctx context.Context) (err error) {
	start, lane := *l.journal.Last.Commit, *l.journal.Last.Lane
	l.source, lane.Source, err = l.openSource(ctx)
	start.Lane = &lane
	l.startAt(ctx, &start)
	return err
}

func (l *laneWorker) feeds() []*feed {
	if l.source == nil {
		return []*feed{l.input}
	}
	return []*feed{l.source, l.input}
}

// seal ends the lane where its last commit left it.
func (l *laneWorker) seal(ctx context.Context) error {
	if !l.lane.Sealed() {
		if err := l.commitStep(ctx, l.lane.Seal(), nil); err != nil {
			return err
		}
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// recover rebuilds what the lane knew of batches, from its checkpoint and its own later commits.
func (l *laneWorker) recover(ctx context.Context) (err error) {
	last, next := l.journal.Last, uint64(1)
	if last.Recovery.Checkpoint.Frames > 0 {
		if next, err = l.lane.Load(l.store.OpenBlob(ctx, last.Recovery.Checkpoint)); err != nil {
			return err
		}
	}
	if last.Number == 0 {
		return nil
	}
	log, err := l.store.Follow(ctx, l.store.LogStream(), max(last.Recovery.Replay, 1)-1, l.store.CommitSubject(l.task))
	if err != nil {
		return err
	}
	defer log.Close()
	for ; next <= last.Number; next++ {
		m, err := log.Next(ctx)
		if err != nil {
			return err
		}
		var commit *wire.Commit
		if m != nil {
			if commit, err = l.job.DecodeCommit(m.Data); err != nil {
				return err
			}
		}
		if commit == nil || commit.Number != next {
			return task.Faultf("the commit log has lost commit %d of %s", next, l.job.Describe(l.task))
		}
		l.lane.Replay(commit)
	}
	return nil
}

func (l *laneWorker) channels() (input, source <-chan *broker.Message) {
	if l.marker == nil {
		input = l.input.C
	}
	if l.source != nil {
		source = l.source.C
	}
	return input, source
}

func (l *laneWorker) run(ctx context.Context) (err error) {
	l.poll = newPoller(broker.CheckEvery)
	defer l.poll.Stop()
	// A lane that was refused room for its frames may be what keeps others from being trimmed.
	if l.holdsFloor() {
		if err := l.commit(ctx); err != nil {
			return err
		}
	}
	changed := l.view(func(*task.Board) {})
	for err = l.check(ctx); err == nil; {
		input, source := l.channels()
		select {
		case m := <-input:
			err = l.readAll(ctx, m, l.input, l.readInput)
		case m := <-source:
			err = l.readAll(ctx, m, l.source, l.readSource)
		case <-l.timer.C:
			err = l.commit(ctx)
		case <-l.poll.C:
			err = l.tick(ctx)
			l.poll.Next()
		case <-changed:
			l.poll.Wake()
			var behind bool
			changed = l.view(func(b *task.Board) { behind = l.lane.Behind(b) })
			if behind {
				err = l.check(ctx)
			}
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err == nil {
			err = l.schedule(ctx)
		}
	}
	return err
}

// readAll reads m, and some of what waits behind it.
func (l *laneWorker) readAll(ctx context.Context, m *broker.Message, from *feed, read func(context.Context, *broker.Message) error) error {
	l.poll.Wake()
	for n, marker := 1, l.marker; ; n++ {
		if err := read(ctx, m); err != nil {
			return err
		}
		if l.lane.Full() {
			return l.commit(ctx)
		}
		if n == burst || len(from.C) == 0 || l.marker != marker {
			return nil
		}
		m = <-from.C
	}
}

func newMessage(m *broker.Message, parse func(map[string][]string) (wire.Header, error)) *task.Message {
	message := &task.Message{Sequence: m.Sequence, Stored: m.Stored, Subject: m.Subject, Data: m.Data}
	message.Header, message.Invalid = parse(m.Header)
	return message
}

func (l *laneWorker) readInput(ctx context.Context, m *broker.Message) error {
	if wanted, err := l.input.took(ctx, m); !wanted {
		return err
	}
	message := newMessage(m, wire.ParseHeader)
	message.Marker = l.store.IsEndSubject(m.Subject)
	if message.Header.Batch != "" {
		for l.lane.Lapse(message.Stored) {
			if err := l.commit(ctx); err != nil {
				return err
			}
		}
		return l.lane.Read(message)
	}
	if !message.Header.IsControl() {
		l.heard = time.Now()
	}
	if l.source == nil {
		return l.lane.Read(message)
	}
	extent, err := l.store.Extent(ctx, l.source.stream)
	if err != nil {
		return l.source.explain(err)
	}
	l.marker, l.markerAfter = message, extent.Last
	return l.check(ctx)
}

func (l *laneWorker) readSource(ctx context.Context, m *broker.Message) error {
	if wanted, err := l.source.took(ctx, m); !wanted {
		return err
	}
	if err := l.passMarker(m.Sequence - 1); err != nil {
		return err
	}
	message := newMessage(m, wire.ParseForeignHeader)
	message.Foreign, l.heard = true, time.Now()
	if err := l.lane.Read(message); err != nil {
		return err
	}
	return l.passMarker(m.Sequence)
}

// passMarker gives the lane the marker that waits, once the user's stream is read far enough.
func (l *laneWorker) passMarker(read wire.Sequence) error {
	marker := l.marker
	if marker == nil || read < l.markerAfter {
		return nil
	}
	l.marker = nil
	return l.lane.Read(marker)
}

// schedule commits now, or sets the timer, as the lane asks.
func (l *laneWorker) schedule(ctx context.Context) error {
	linger, wanted := l.lane.Linger()
	if !wanted {
		return nil
	}
	if input, source := l.channels(); linger > 0 || len(input)+len(source) > 0 {
		linger = max(linger, backlogLinger)
	} else {
		linger = commitGap - time.Since(l.committed)
	}
	if linger <= 0 {
		return l.commit(ctx)
	}
	if due := time.Now().Add(linger); l.due.IsZero() || due.Before(l.due) {
		l.due = due
		l.timer.Reset(linger)
	}
	return nil
}

func (l *laneWorker) commit(ctx context.Context) error {
	l.timer.Stop()
	l.due = time.Time{}
	var state *checkpoint
	if l.wantsCheckpoint(l.lane.Bytes) {
		state = &checkpoint{save: l.lane.Save, bytes: l.lane.Bytes}
	}
	err := l.commitStep(ctx, l.lane.Step(), state)
	l.committed = time.Now()
	if err != nil || !l.lane.MustSeal() {
		return err
	}
	return l.seal(ctx)
}

// commitStep adds the cursors to a step of the lane, and commits it if no message has gone unseen.
func (l *laneWorker) commitStep(ctx context.Context, e *task.Entry, state *checkpoint) (err error) {
	last := l.journal.Last.Lane
	if e.Lane.Input, err = l.input.save(ctx, last.Input); err != nil {
		return err
	}
	if e.Lane.Stream, err = l.source.save(ctx, last.Stream); err != nil {
		return err
	}
	return l.worker.commit(ctx, e, state)
}
