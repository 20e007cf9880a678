// Package natslog is a driver.Log on JetStream. It stands apart from the broker so that a program
// which only sends records and reads results does not link the engine.
package natslog

import (
	"context"
	"errors"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// log has the store's own methods wherever those need none of the driver's types.
type log struct {
	broker.Store
	job     *task.Job
	extents broker.Extents
}

// New returns the Log of a deployed job.
func New(conn *broker.Conn, job *task.Job) driver.Log {
	return &log{Store: broker.Store{Conn: conn, Deployment: job.Deployment}, job: job}
}

func (l *log) Classify(err error) driver.ErrorKind {
	switch {
	case err == nil:
	case errors.Is(err, broker.ErrLost):
		return driver.Lost
	case errors.Is(err, broker.ErrDiverged):
		return driver.Diverged
	case errors.Is(err, broker.ErrNoStream):
		return driver.NoStream
	case broker.IsConflict(err):
		return driver.Fenced
	case broker.IsFull(err):
		return driver.Full
	}
	return driver.Other
}

func (l *log) LastCommit(ctx context.Context, t wire.Task) (*driver.StoredCommit, error) {
	m, err := l.Store.LastCommit(ctx, t)
	if m == nil {
		return nil, err
	}
	return l.decodeCommit(m)
}

func (l *log) decodeCommit(m *broker.Message) (*driver.StoredCommit, error) {
	commit, err := l.job.DecodeCommit(m.Data)
	if err != nil {
		return nil, err
	}
	return &driver.StoredCommit{Commit: commit, Sequence: m.Sequence, Stored: m.Stored, Latest: m.Pending == 0}, nil
}

func (l *log) FollowCommits(ctx context.Context, after wire.Sequence, filter ...string) (driver.Cursor[driver.StoredCommit], error) {
	reader, err := l.Follow(ctx, l.LogStream(), after, filter...)
	if err != nil {
		return nil, err
	}
	return &cursor[driver.StoredCommit]{log: l, reader: reader, decode: l.decodeCommit}, nil
}

func (l *log) FollowInput(ctx context.Context, from driver.Input) (driver.Cursor[driver.Message], error) {
	start, parse := l.Resume, wire.ParseHeader
	if from.Audit {
		start = l.Audit
	}
	if from.Foreign {
		parse = wire.ParseForeignHeader
	}
	reader, err := start(ctx, from.Stream, from.After, from.Mark, from.Filter...)
	if err != nil {
		return nil, err
	}
	decoded := new(driver.Message)
	decode := func(m *broker.Message) (*driver.Message, error) {
		*decoded = driver.Message{Message: task.Message{Sequence: m.Sequence, Stored: m.Stored, Subject: m.Subject, Headers: m.Header, Data: m.Data},
			Missing: m.Missing, BeforeCut: m.Before(from.Cuts)}
		decoded.Header, decoded.Invalid = parse(m.Header)
		return decoded, nil
	}
	return &cursor[driver.Message]{log: l, reader: reader, decode: decode}, nil
}

func (l *log) OpenResults(ctx context.Context) (driver.ResultWriter, error) {
	return l.OpenAborting(ctx)
}

func (l *log) Extent(ctx context.Context, stream string) (driver.Extent, error) {
	extent, err := l.Store.Extent(ctx, stream)
	return l.convert(&extent), err
}

func (l *log) RecentExtent(ctx context.Context, stream string, maxAge time.Duration) (driver.Extent, error) {
	extent, err := l.extents.Recent(ctx, l.Conn, stream, maxAge)
	return l.convert(&extent), err
}

func (l *log) convert(e *broker.Extent) driver.Extent {
	return driver.Extent{First: e.First, FirstStored: e.FirstStored, Last: e.Last, Messages: e.Messages, Holes: e.Holes, Mark: e.Mark(), Now: e.Now,
		Retention: retention{Settings: e.Settings, conn: l.Conn, extent: e}}
}

type retention struct {
	broker.Settings
	conn   *broker.Conn
	extent *broker.Extent
}

func (r retention) MayHaveDropped(after record.Instant) bool {
	return r.conn.MayHaveDropped(r.extent, after)
}

func (l *log) Verify(ctx context.Context, stream string, mark wire.Mark) error {
	_, err := l.Store.Verify(ctx, stream, mark)
	return err
}

func (l *log) DeletedByAbort(ctx context.Context, stream string, gap task.Gap) (bool, error) {
	if !wire.HoldsResults(stream) {
		return false, nil
	}
	extent, err := l.Store.Extent(ctx, stream)
	if err != nil {
		return false, err
	}
	return l.Store.DeletedByAbort(ctx, &extent, gap.First, gap.Last)
}
