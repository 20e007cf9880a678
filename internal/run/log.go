package run

import (
	"context"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/memlog"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// log is a memlog for tasks that never replay. It keeps no chunk, frame, commit or result that has been read.
type log struct {
	*memlog.Log
	input   *distributor
	publish func(*wire.Result) error
	// readers is how many tasks follow the commits: all but the lanes.
	readers int
}

func newLog(job *task.Job, input *distributor, publish func(*wire.Result) error) *log {
	return &log{Log: memlog.New(job, func() record.Instant { return 0 }), input: input, publish: publish,
		readers: len(job.Tasks()) - job.Width(0)}
}

func (l *log) Commit(ctx context.Context, c *wire.Commit, fence wire.Sequence) (wire.Sequence, error) {
	l.DeleteReadCommits(l.readers)
	return l.Log.Commit(ctx, c, fence)
}

func (l *log) FollowInput(_ context.Context, from driver.Input) (driver.Cursor[driver.Message], error) {
	return l.input.queueOn(from.Filter), nil
}

func (l *log) Blocks(ctx context.Context, send *wire.Send) ([]state.Block, error) {
	defer l.DeleteFrames(send)
	return l.Log.Blocks(ctx, send)
}

func (l *log) OpenResults(context.Context) (driver.ResultWriter, error) {
	return memlog.NewResultWriter(0, l.publish), nil
}
