package task_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/memlog"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

var (
	errFull = fmt.Errorf("the server is full: %w", errFault)
	// errLeaderFull is a leader's answer for its own copy of a commit, which the other replicas have stored.
	errLeaderFull = fmt.Errorf("the leader is full: %w", errFault)
)

// remoteLog is the cluster's log as one node reaches it. Each request takes time, and may fail. Its
// caller may be suspended or killed between any two, and between any two blocks.
type remoteLog struct {
	*memlog.Log
	*cluster
	recent map[string]recentExtent
}

type recentExtent struct {
	driver.Extent
	asked record.Instant
}

// query has the server answer a question of the actor that is running.
func query[T any](w *world, answer func() (T, error)) (got T, err error) {
	err = w.running.ask(func() (err error) {
		got, err = answer()
		return err
	})
	if err != nil {
		return *new(T), err
	}
	return got, nil
}

// put is a write that needs room.
func (l *remoteLog) put(change func() error) error {
	return l.running.write(func() error {
		if l.now < l.fullUntil || l.fault("a write that does not fit") {
			l.happened["a full server"]++
			return errFull
		}
		return change()
	})
}

func (l *remoteLog) Classify(err error) driver.ErrorKind {
	if errors.Is(err, errFull) || errors.Is(err, errLeaderFull) {
		return driver.Full
	}
	return l.Log.Classify(err)
}

func (l *remoteLog) NeverStores(err error) bool { return errors.Is(err, errFull) }

func (l *remoteLog) LastCommit(ctx context.Context, t wire.Task) (*driver.StoredCommit, error) {
	return query(l.world, func() (*driver.StoredCommit, error) { return l.Log.LastCommit(ctx, t) })
}

func (l *remoteLog) Commit(_ context.Context, c *wire.Commit, fence wire.Sequence) (sequence wire.Sequence, err error) {
	err = l.put(func() (err error) {
		sequence, err = l.commit(c, fence)
		return err
	})
	if err == nil && l.fault("a refused commit that is stored") {
		return 0, errLeaderFull
	}
	return sequence, err
}

func (l *remoteLog) PutFrames(ctx context.Context, c *wire.Commit, blocks [][]state.Block) error {
	for i := range c.Sends {
		send := &c.Sends[i]
		for j := 0; j < len(blocks[i]) && send.Inline == nil; j++ {
			one := &wire.Commit{Sends: []wire.Send{{Stream: send.Stream}}}
			if err := l.put(func() error { return l.Log.PutFrames(ctx, one, [][]state.Block{{blocks[i][j]}}) }); err != nil {
				return err
			}
			l.happened["a frame"]++
			send.Frames = append(send.Frames, one.Sends[0].Frames...)
		}
	}
	return nil
}

// remove is a write that deletes, after which every task must still be able to recover.
func (l *remoteLog) remove(change func() error) error {
	return l.running.write(func() error {
		defer l.checkRecoveries()
		return change()
	})
}

func (l *remoteLog) TakeBackFrames(ctx context.Context, c *wire.Commit) error {
	if !slices.ContainsFunc(c.Sends, func(s wire.Send) bool { return len(s.Frames) > 0 }) {
		return nil
	}
	l.happened["frames that are taken back"]++
	return l.remove(func() error { return l.Log.TakeBackFrames(ctx, c) })
}

func (l *remoteLog) Blocks(ctx context.Context, send *wire.Send) ([]state.Block, error) {
	if send.Frames == nil {
		return l.Log.Blocks(ctx, send)
	}
	return query(l.world, func() ([]state.Block, error) { return l.Log.Blocks(ctx, send) })
}

// blockByBlock makes each block of a blob a request of its own.
func (l *remoteLog) blockByBlock(fill func(func([]byte) error) error) func(func([]byte) error) error {
	return func(write func([]byte) error) error {
		return fill(func(block []byte) error {
			block = bytes.Clone(block)
			return l.put(func() error { return write(block) })
		})
	}
}

func (l *remoteLog) PutCheckpoint(ctx context.Context, t wire.Task, number uint64, fill func(func([]byte) error) error) (wire.Blob, error) {
	return l.Log.PutCheckpoint(ctx, t, number, l.blockByBlock(fill))
}

// PutRun may start again under a new subject, as a log on a cluster does, and leave its first attempt behind.
func (l *remoteLog) PutRun(ctx context.Context, t wire.Task, fill func(func([]byte) error) error) (wire.Blob, error) {
	for {
		run, err := l.Log.PutRun(ctx, t, l.blockByBlock(fill))
		if err != nil {
			l.happened["a run that is cut short"]++
		}
		if !l.fault("a run that is begun again") {
			return run, err
		}
	}
}

func (l *remoteLog) SweepRuns(ctx context.Context, t wire.Task, committed wire.Blob, named []wire.Blob) error {
	return l.running.write(func() error {
		before := l.extent(l.job.BlobStream()).Messages
		err := l.Log.SweepRuns(ctx, t, committed, named)
		l.happened["a swept run"] += int(min(before-l.extent(l.job.BlobStream()).Messages, 1))
		if committed != l.last[t].Recovery.Checkpoint {
			l.happened["a sweep of runs by an overtaken owner"]++
		}
		l.checkCheckpoint(t)
		return err
	})
}

func (l *remoteLog) DropCheckpoint(ctx context.Context, blob wire.Blob) error {
	return l.remove(func() error { return l.Log.DropCheckpoint(ctx, blob) })
}

func (l *remoteLog) SweepCheckpoints(ctx context.Context, t wire.Task, committed wire.Blob) error {
	return l.running.write(func() error {
		defer l.checkCheckpoint(t)
		return l.Log.SweepCheckpoints(ctx, t, committed)
	})
}

func (l *remoteLog) OpenBlob(ctx context.Context, blob wire.Blob) func() ([]byte, error) {
	switch {
	case strings.HasPrefix(blob.Subject, runPrefix):
		l.happened["a reader loads a run"]++
	case strings.HasPrefix(blob.Subject, "0."):
		l.happened["a lane loads a checkpoint"]++
	default:
		l.happened["a reader loads a checkpoint"]++
	}
	next := l.Log.OpenBlob(ctx, blob)
	return func() ([]byte, error) { return query(l.world, next) }
}

func (l *remoteLog) Trim(ctx context.Context, stream string, below wire.Sequence) error {
	return l.remove(func() error { return l.Log.Trim(ctx, stream, below) })
}

func (l *remoteLog) Extent(ctx context.Context, stream string) (driver.Extent, error) {
	return query(l.world, func() (driver.Extent, error) { return l.Log.Extent(ctx, stream) })
}

func (l *remoteLog) RecentExtent(ctx context.Context, stream string, maxAge time.Duration) (driver.Extent, error) {
	if recent, known := l.recent[stream]; known && l.since(recent.asked) <= maxAge {
		return recent.Extent, nil
	}
	asked := l.now
	extent, err := l.Extent(ctx, stream)
	if err == nil {
		l.recent[stream] = recentExtent{extent, asked}
	}
	return extent, err
}

func (l *remoteLog) Verify(ctx context.Context, stream string, mark wire.Mark) error {
	return l.running.ask(func() error { return l.Log.Verify(ctx, stream, mark) })
}

func (l *remoteLog) MarkAborted(_ context.Context, batch wire.BatchID, cause string) error {
	return l.running.write(func() error {
		return l.accept(&message{subject: l.job.EndSubject(), header: wire.Header{Batch: batch, Abort: cause}})
	})
}

func (l *remoteLog) FollowCommits(ctx context.Context, after wire.Sequence, filter ...string) (driver.Cursor[driver.StoredCommit], error) {
	return follow(l.world, func() (driver.Cursor[driver.StoredCommit], error) { return l.Log.FollowCommits(ctx, after, filter...) })
}

func (l *remoteLog) FollowInput(ctx context.Context, from driver.Input) (driver.Cursor[driver.Message], error) {
	return follow(l.world, func() (driver.Cursor[driver.Message], error) { return l.Log.FollowInput(ctx, from) })
}

func follow[M any](w *world, open func() (driver.Cursor[M], error)) (driver.Cursor[M], error) {
	if err := w.running.ask(func() error { return nil }); err != nil {
		return nil, err
	}
	cursor, err := open()
	return &remoteCursor[M]{Cursor: cursor, world: w}, err
}

// remoteCursor delivers in bursts of any length, and now and then stalls.
type remoteCursor[M any] struct {
	driver.Cursor[M]
	*world
	// stalled is a time before which nothing is delivered.
	stalled record.Instant
}

func (c *remoteCursor[M]) Buffered() bool { return c.now >= c.stalled && c.Cursor.Buffered() }

func (c *remoteCursor[M]) Poll() (*M, error) {
	if !c.Buffered() || c.chance(0.1) {
		return nil, nil
	}
	if c.fault("a stalled fetch") {
		c.stalled = c.after(c.upTo(8 * time.Second))
	}
	// Others may wait for what the reader makes of it.
	c.stirred = true
	return c.Cursor.Poll()
}

func (c *remoteCursor[M]) Next(ctx context.Context) (*M, error) {
	if err := c.running.travel(); err != nil {
		return nil, err
	}
	return c.Cursor.Next(ctx)
}

func (c *remoteCursor[M]) Ready() driver.Signal {
	if !c.Buffered() {
		return c.Cursor.Ready()
	}
	ready := make(chan struct{})
	close(ready)
	return ready
}

func (c *remoteCursor[M]) Check(ctx context.Context) (extent driver.Extent, drained bool, err error) {
	err = c.running.ask(func() (err error) {
		extent, drained, err = c.Cursor.Check(ctx)
		return err
	})
	return extent, drained && err == nil, err
}

func (l *remoteLog) VerifyResult(ctx context.Context, r *wire.Result) error {
	l.checkReplay(r)
	return l.running.ask(func() error { return l.Log.VerifyResult(ctx, r) })
}

func (l *remoteLog) OpenResults(ctx context.Context) (driver.ResultWriter, error) {
	extent, err := l.Extent(ctx, l.job.ResultsStream())
	w := &remoteWriter{cluster: l.cluster}
	w.ResultWriter = memlog.NewResultWriter(extent.Last, func(r *wire.Result) error {
		w.waiting = append(w.waiting, l.numbered[r.Sequence])
		return nil
	})
	return w, err
}

// remoteWriter has several results on their way at once, so some follow one that was refused.
type remoteWriter struct {
	driver.ResultWriter
	*cluster
	waiting []wire.Result
	// failure is the first that a result has met.
	failure error
}

func (w *remoteWriter) Write(ctx context.Context, r *wire.Result) error {
	w.checkReplay(r)
	if r.Sequence <= w.Last() {
		w.happened["a replayed result"]++
	}
	if err := w.ResultWriter.Write(ctx, r); err != nil || !w.chance(0.1) {
		return err
	}
	return w.Flush(ctx)
}

func (w *remoteWriter) Send(context.Context) error {
	for _, r := range w.waiting {
		w.failure = cmp.Or(w.failure, w.running.write(func() error { return w.publish(r) }))
	}
	w.waiting = nil
	return nil
}

func (w *remoteWriter) Flush(ctx context.Context) error {
	if err := w.Send(ctx); err != nil {
		return err
	}
	return w.failure
}
