package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/wire"
)

// A sender finds out what became of its records by asking for single messages, which is all that
// the producer's role allows.

// ErrNoOutcome is in the error of a sender whose records are stored, and that cannot tell more.
var ErrNoOutcome = errors.New("the job has not dealt with it yet")

const (
	// stalledAfter is how long a sender waits for a job that gets no further, and nodeSilence for a lease to be renewed.
	stalledAfter = 15 * time.Second
	nodeSilence  = 5 * time.Second
	// The pause between two looks at the job is a share of the wait so far, between these bounds.
	pausesInWait  = 10
	shortestPause = 5 * time.Millisecond
	longestPause  = 200 * time.Millisecond
)

// sighting is one look at a job. progress is any number that changes while the job gets on.
type sighting struct {
	done     bool
	failure  error
	progress wire.Sequence
}

// movement tells how long a number has stayed the same.
type movement struct {
	last  wire.Sequence
	since time.Time
}

func (m *movement) still(now wire.Sequence) time.Duration {
	if now != m.last || m.since.IsZero() {
		m.last, m.since = now, time.Now()
	}
	return time.Since(m.since)
}

// watch looks at the job until look is done, for as long as the job gets on and has mapnodes, and reducenodes if asked.
func (s Store) watch(ctx context.Context, reduces bool, look func(now Store) (sighting, error)) error {
	var job, mapnodes, reducenodes movement
	for began := time.Now(); ; {
		now, err := s.Refresh(ctx)
		if errors.Is(err, ErrNoJob) {
			return err
		}
		var seen sighting
		var maps, reduce wire.Sequence
		if err == nil {
			seen, err = look(now)
		}
		if err == nil && !seen.done {
			maps, reduce, err = s.lastLeases(ctx)
		}
		switch {
		case err != nil:
			return fmt.Errorf("%w, as far as is known: %w", ErrNoOutcome, err)
		case seen.done:
			return seen.failure
		case now.Failure != "":
			return fmt.Errorf("the job has stopped: %s", now.Failure)
		case maps == 0 || mapnodes.still(maps) > nodeSilence:
			return fmt.Errorf("%w, since no mapnode is running", ErrNoOutcome)
		case reduces && (reduce == 0 || reducenodes.still(reduce) > nodeSilence):
			return fmt.Errorf("%w, since no reducenode is running", ErrNoOutcome)
		case job.still(seen.progress) > stalledAfter:
			return fmt.Errorf("%w; `riffle status %s` says why", ErrNoOutcome, s.Name)
		}
		if err := Sleep(ctx, min(max(time.Since(began)/pausesInWait, shortestPause), longestPause)); err != nil {
			return fmt.Errorf("%w: %w", ErrNoOutcome, err)
		}
	}
}

// lastLeases returns the revision of the newest lease of each kind of node, or 0.
func (c *Conn) lastLeases(ctx context.Context) (maps, reduces wire.Sequence, err error) {
	all, err := c.Leases(ctx)
	for _, m := range all {
		lease, unreadable := wire.Decode[wire.Lease](m.Data)
		if unreadable == nil && lease.Maps {
			maps = m.Sequence
		}
		if unreadable == nil && lease.Reduces {
			reduces = m.Sequence
		}
	}
	return maps, reduces, err
}

// lastOf returns a task's last commit, or an empty one.
func (s Store) lastOf(ctx context.Context, t wire.Task) (*wire.Commit, error) {
	m, err := s.LastCommit(ctx, t)
	if m == nil {
		return new(wire.Commit), err
	}
	return wire.Decode[wire.Commit](m.Data)
}

// Late waits until the lane has read all that was sent, and returns how many of the records were late.
// With ErrNoOutcome, that is how many were so far.
func (l *LiveSender) Late(ctx context.Context) (late int64, err error) {
	err = l.sender.store.watch(ctx, false, func(now Store) (sighting, error) {
		last, err := now.lastOf(ctx, wire.Task{Index: l.lane % now.Lanes})
		if err != nil || last.Lane == nil {
			return sighting{}, err
		}
		senders := last.Lane.Clock.Senders
		if i := slices.IndexFunc(senders, func(s wire.LiveSender) bool { return s.Name == l.Name }); i >= 0 {
			late = senders[i].Late
		}
		return sighting{done: last.Position >= l.sender.stored, progress: wire.Sequence(last.Number)}, nil
	})
	return late, err
}

// failureOf returns the error of a batch whose summary, which may be nil, says that it has failed.
func failureOf(batch wire.BatchID, ended *wire.Result) error {
	var summary wire.Summary
	if ended != nil && json.Unmarshal(ended.Data, &summary) == nil && summary.Error != "" {
		return fmt.Errorf("the batch %s has failed: %s", batch, summary.Error)
	}
	return nil
}

// Outcome waits, after End, until the batch has ended or lacks only other parts. It returns the batch's failure.
func (p *PartSender) Outcome(ctx context.Context) error {
	err := p.sender.store.watch(ctx, true, func(now Store) (seen sighting, _ error) {
		ended, err := now.Summary(ctx, p.marker.Batch)
		if err != nil || ended != nil {
			return sighting{done: true, failure: failureOf(p.marker.Batch, ended)}, err
		}
		last, err := now.askLeader(ctx, now.LogStream(), request{LastOn: now.Private("commit.>")})
		if last == nil {
			return seen, err
		}
		seen.progress = last.Sequence
		if p.marker.Part.Of > 1 {
			seen.done, err = p.awaitsOthers(ctx, now)
		}
		return seen, err
	})
	if errors.Is(err, ErrNoOutcome) && p.mixed() {
		return fmt.Errorf("the batch %s will fail: other content was sent under its ID before; send this under a new one", p.marker.Batch)
	}
	return err
}

// awaitsOthers reports whether the lanes have read this part with no failure, and others are yet to end.
func (p *PartSender) awaitsOthers(ctx context.Context, now Store) (bool, error) {
	for lane := range now.Lanes {
		last, err := now.lastOf(ctx, wire.Task{Index: lane})
		if err != nil || last.Position < p.sender.stored || last.Lane != nil &&
			slices.ContainsFunc(last.Lane.Batches, func(a wire.Admission) bool { return a.Batch == p.marker.Batch && a.Failure != "" }) {
			return false, err
		}
	}
	last, err := now.lastOf(ctx, now.Publisher())
	if err != nil || last.Account == nil {
		return false, err
	}
	open := last.Account.Open
	i := slices.IndexFunc(open, func(b wire.Progress) bool { return b.Batch == p.marker.Batch })
	if i < 0 {
		return len(open) == wire.MaxListedBatches, nil
	}
	return open[i].Failure == "" && slices.Contains(open[i].Marked, p.marker.Part.Number) && len(open[i].Marked) < open[i].Of, nil
}
