package driver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// errRenewsTable starts a lane again from its last commit, where it finds that it must read its table anew.
var errRenewsTable = errors.New("the lane may have missed a change to the table that it reads, and reads all of its rows again")

// tableFeed is what a feed knows if its stream holds a table: a KV bucket, or the results of a job that updates them.
// No gap stops it. A bucket drops what it has replaced, and where a delete may be lost too, the table is read again.
type tableFeed struct {
	isBucket       bool
	opened, looked time.Time
	// held is what the stream held at a moment since which the lane has met no gap. It is nil if there is none such.
	held *Extent
}

// openTable is openSource for such a stream. If the lane must renew its table, it starts where that does.
func (a *attempt) openTable(ctx context.Context) (_ *feed, position wire.Sequence, renews bool, err error) {
	source, last := &a.job.Sources[a.task.Index-a.job.Lanes], a.journal.Last.Lane
	f := &feed{log: a.log, clock: a.clock, lane: a.task.Index, stream: source.Stream, filter: source.Filter(), source: source, named: true,
		gaps: task.Gaps{Cursor: source.CursorAt(last)}, table: &tableFeed{isBucket: !wire.HoldsResults(source.Stream), opened: a.clock.Now()}}
	position, forked, err := f.log.Rejoin(ctx, f.stream, last.Source, f.gaps.Mark, last.ReadUntil)
	if err == nil {
		f.extent, err = f.log.Extent(ctx, f.stream)
	}
	if err != nil {
		return nil, 0, false, f.explain(err)
	}
	oldest := max(f.extent.First, 1) - 1
	// A delete's marker may have come and gone, and the first pieces of a message are not kept.
	inDoubt := f.table.isBucket && f.extent.Last > position && f.extent.Holes > 0 || last.Table != nil && last.Table.MidMessage
	renews = a.journal.Last.Number == 0 || forked || oldest > position || inDoubt
	if renews {
		position, f.gaps.Mark = oldest, f.extent.Mark
		if !f.table.isBucket && !forked {
			position = max(oldest, min(source.After, f.extent.Last))
		}
	}
	return f, position, renews, f.open(ctx, position)
}

// missed takes a gap in the stream.
func (t *tableFeed) missed(ctx context.Context, f *feed, gap task.Gap) error {
	t.held = nil
	if t.isBucket {
		if f.log.ConnectedFor() < f.clock.Now().Sub(t.opened)-SlowAnswer {
			return errRenewsTable
		}
		return nil
	}
	extent, err := f.log.Extent(ctx, f.stream)
	if err == nil && gap.First < extent.First {
		return errRenewsTable
	}
	return f.explain(err)
}

// watchBucket tells the lane whenever it has read all that its bucket has held.
func (l *laneAttempt) watchBucket(ctx context.Context) (bool, error) {
	f := l.source
	if f == nil || f.table == nil || !f.table.isBucket {
		return false, nil
	}
	t := f.table
	if t.held == nil && (l.lane.IsRenewing() || !l.clock.Now().Before(t.looked.Add(checkEvery))) {
		extent, err := l.log.Extent(ctx, f.stream)
		if err != nil {
			return false, f.explain(err)
		}
		t.held, t.looked = &extent, l.clock.Now()
	}
	if t.held == nil || f.cursor.Position() < t.held.Last {
		return false, nil
	}
	first, stored := t.held.First, cmp.Or(t.held.FirstStored, t.held.Now)
	if t.held.Messages == 0 {
		first, stored = t.held.Last+1, t.held.Now
	}
	l.lane.HasBucket(first, stored)
	t.held = nil
	return true, nil
}

// watchChanges tells a lane that renews another job's table when it has come to that table as it is now.
func (l *laneAttempt) watchChanges(ctx context.Context) (bool, error) {
	if !l.lane.IsBehind() {
		return false, nil
	}
	f, t := l.source, l.source.table
	if t.held == nil {
		extent, err := l.log.Extent(ctx, f.stream)
		if err != nil {
			return false, f.explain(err)
		}
		t.held = &extent
	}
	if f.cursor.Position() < t.held.Last {
		return false, nil
	}
	l.lane.HasChanges()
	return true, nil
}
