package prefill

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/memlog"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// log has the users' streams on their server, and all else in memory. It keeps no frame or commit that has been read.
type log struct {
	*memlog.Log
	job     *task.Job
	options *Options
	gate    *gate
	results *results
}

func newLog(job *task.Job, o *Options) *log {
	began := time.Now()
	now := func() record.Instant { return o.Now + record.Instant(time.Since(began)) }
	return &log{Log: memlog.New(job, now), job: job, options: o, gate: newGate(len(job.Sources), o.Files != nil), results: newResults(job, o.KeepsResults)}
}

func (l *log) holder(stream string) driver.Streams {
	if slices.ContainsFunc(l.job.Sources, func(s wire.Source) bool { return s.Stream == stream }) {
		return l.options.Streams
	}
	return l.Log
}

func (l *log) Classify(err error) driver.ErrorKind {
	return cmp.Or(l.Log.Classify(err), l.options.Streams.Classify(err))
}

func (l *log) ConnectedFor() time.Duration { return l.options.Streams.ConnectedFor() }

func (l *log) Extent(ctx context.Context, stream string) (driver.Extent, error) {
	return l.holder(stream).Extent(ctx, stream)
}

func (l *log) RecentExtent(ctx context.Context, stream string, maxAge time.Duration) (driver.Extent, error) {
	return l.holder(stream).RecentExtent(ctx, stream, maxAge)
}

func (l *log) Verify(ctx context.Context, stream string, mark wire.Mark) error {
	return l.holder(stream).Verify(ctx, stream, mark)
}

func (l *log) Rejoin(ctx context.Context, stream string, position wire.Sequence, mark wire.Mark, readUntil record.Instant) (wire.Sequence, bool, error) {
	return l.holder(stream).Rejoin(ctx, stream, position, mark, readUntil)
}

func (l *log) DeletedByAbort(ctx context.Context, stream string, gap task.Gap) (bool, error) {
	return l.holder(stream).DeletedByAbort(ctx, stream, gap)
}

func (l *log) FollowInput(ctx context.Context, from driver.Input) (driver.Cursor[driver.Message], error) {
	cursor, err := l.holder(from.Stream).FollowInput(ctx, from)
	switch {
	case err != nil:
		return nil, err
	case from.Foreign:
		return newStreamCursor(ctx, cursor, l.gate, from.Lane-l.job.Lanes), nil
	case from.Lane >= l.job.Lanes:
		return cursor, nil
	}
	own := &fileCursor{Cursor: cursor, gate: l.gate, ready: l.gate.listen(), subject: l.job.LaneSubject(0), stored: l.options.Stored}
	if from.Lane == 0 {
		own.files = l.options.Files
	}
	return own, nil
}

// Commit holds the lanes' watermarks to the bounds.
func (l *log) Commit(ctx context.Context, c *wire.Commit, fence wire.Sequence) (wire.Sequence, error) {
	l.DeleteReadCommits(len(l.job.Tasks()) - l.job.Width(0))
	if most := l.gate.current().Watermark; c.Lane != nil && most != record.Latest && (c.Watermark > most || c.Seal != nil) {
		held := *c
		held.Watermark, c = most, &held
	}
	return l.Log.Commit(ctx, c, fence)
}

func (l *log) Blocks(ctx context.Context, send *wire.Send) ([]state.Block, error) {
	defer l.DeleteFrames(send)
	return l.Log.Blocks(ctx, send)
}

func (l *log) OpenResults(context.Context) (driver.ResultWriter, error) { return l.results, nil }
