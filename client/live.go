package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/wire"
)

// Bounds on what a Live holds, besides the message that is on its way.
const (
	liveChunkBytes = 1 << 20
	liveQueued     = 4
)

var errClosed = errors.New("the publisher is closed")

// Live publishes live traffic, in order. It is safe for concurrent use.
//
// A record is sent at once if no message is on its way, and is otherwise packed with those that
// follow. A few MiB may be waiting in memory, which only [Live.Flush], [Live.Mark] and [Live.Close]
// prove stored. If the job is removed or the connection closed, every call returns that error.
//
// Until it is closed, the job holds its windows open while it is cut off, for up to [Options.Hold].
type Live struct {
	stop    context.CancelCauseFunc
	sending sync.WaitGroup
	// out belongs to the goroutine that sends, and then to the one that says goodbye.
	out     *broker.LiveSender
	goodbye sync.Once

	mu     sync.Mutex
	packer packer
	// queue is what is yet to be sent; nil stands for a marker. The last chunk still takes records.
	queue []*format.Chunk
	// queued and stored count messages, and storedRecords the records in the stored ones.
	queued, stored uint64
	storedRecords  int64
	// spare has the buffers of chunks that are stored.
	spare  [][]byte
	closed bool
	// failure is why sending has ended.
	failure error
	// changed is closed and replaced when the queue, stored or failure changes.
	changed chan struct{}
}

// Live starts a publisher of live traffic, which must be closed. Keep it for long: the job remembers
// each for a day.
func (j *Job) Live(o Options) (*Live, error) {
	if o.Part != 0 || o.Parts != 0 {
		return nil, errors.New("the options Part and Parts are for a batch")
	}
	if o.Lane < 0 || o.Lane >= j.store.Lanes {
		return nil, fmt.Errorf("the option Lane must be from 0 to %d for this job", j.store.Lanes-1)
	}
	hold := cmp.Or(o.Hold, wire.DefaultHold)
	if hold < wire.MinHold || hold > wire.MaxHold {
		return nil, errors.New("the option Hold must be from 2 seconds to 24 hours")
	}
	sender, packer, err := j.newSender(j.store, &o)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancelCause(context.Background())
	l := &Live{stop: stop, out: sender.Live(cmp.Or(j.service, "client"), o.Lane, hold), packer: packer, changed: make(chan struct{})}
	l.sending.Go(func() { l.send(ctx) })
	return l, nil
}

// Publish takes a struct or a map as one record, which [encoding/json.Marshal] writes. It waits only
// while too much is unsent. If it returns an error, the record was not taken. ctx has no hold on a
// record that was.
func (l *Live) Publish(ctx context.Context, record any) error {
	return l.packer.encode(record, func(line []byte) error { return l.add(ctx, line) })
}

// PublishBytes is [Live.Publish] for one record in the format of the options. It copies the bytes,
// and leaves it to the job to reject what cannot be read.
func (l *Live) PublishBytes(ctx context.Context, record []byte) error {
	line, err := l.packer.line(record)
	if err != nil {
		return err
	}
	return l.add(ctx, line)
}

func (l *Live) add(ctx context.Context, line []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := func() *format.Chunk {
		if n := len(l.queue); n > 0 && l.queue[n-1] != nil && fits(l.queue[n-1], line, min(liveChunkBytes, l.packer.recordBytes)) {
			return l.queue[n-1]
		}
		return nil
	}
	if err := l.admit(ctx, func() bool { return last() != nil }); err != nil {
		return err
	}
	c := last()
	if c == nil {
		var buffer []byte
		if n := len(l.spare); n > 0 {
			buffer, l.spare = l.spare[n-1], l.spare[:n-1]
		}
		c = l.packer.begin(buffer)
		l.enqueue(c)
	}
	l.packer.add(c, line)
	return nil
}

// Flush waits until NATS has stored all records published so far. If ctx ends first, they are still sent.
func (l *Live) Flush(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.flush(ctx)
}

// Mark stores a marker after the records published so far. The job then emits all that is open of
// its live traffic, other publishers' too, and starts afresh. If ctx ends first, the marker may
// still be sent.
func (l *Live) Mark(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.admit(ctx, func() bool { return false }); err != nil {
		return err
	}
	l.enqueue(nil)
	return l.flush(ctx)
}

// Close flushes, stops the publisher, and tells the job not to wait for it, which takes up to 3
// seconds if the server is away. If ctx ends before the flush does, the error says how many of the
// last records may not have been stored.
func (l *Live) Close(ctx context.Context) error {
	err := l.drain(ctx)
	l.stop(errClosed)
	l.sending.Wait()
	if err == nil {
		l.goodbye.Do(func() { _ = l.out.Goodbye(context.WithoutCancel(ctx)) }) // without it the job only waits longer
	}
	return err
}

func (l *Live) drain(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	err := l.flush(ctx)
	if unsure := l.packer.taken - l.storedRecords; err != nil && unsure > 0 {
		return fmt.Errorf("the last %d of %d records may not have been stored: %w", unsure, l.packer.taken, err)
	}
	return err
}

// admit waits until the queue has room for a message, or none is needed.
func (l *Live) admit(ctx context.Context, needless func() bool) error {
	if err := l.await(ctx, func() bool { return l.closed || len(l.queue) < liveQueued || needless() }); err != nil {
		return err
	}
	if l.closed {
		return errClosed
	}
	return l.failure
}

func (l *Live) enqueue(c *format.Chunk) {
	l.queue = append(l.queue, c)
	l.queued++
	l.announce()
}

func (l *Live) flush(ctx context.Context) error {
	due := l.queued
	return l.await(ctx, func() bool { return l.stored >= due })
}

func (l *Live) announce() {
	close(l.changed)
	l.changed = make(chan struct{})
}

// await gives up the lock while it waits for a condition.
func (l *Live) await(ctx context.Context, holds func() bool) error {
	for !holds() {
		if l.failure != nil {
			return l.failure
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		changed := l.changed
		l.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		l.mu.Lock()
	}
	return nil
}

// send empties the queue until that fails or ctx ends.
func (l *Live) send(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.failure == nil {
		l.failure = l.idle(ctx)
		if l.failure == nil {
			l.failure = l.sendFirst(ctx)
		}
		l.announce()
	}
}

// idle sends heartbeats until the queue has a message. It gives up the lock meanwhile.
func (l *Live) idle(ctx context.Context) error {
	queued := func() bool { return len(l.queue) > 0 }
	for !queued() {
		quiet, cancel := context.WithDeadline(ctx, l.out.HeartbeatDue())
		err := l.await(quiet, queued)
		cancel()
		if err == nil || ctx.Err() != nil {
			break
		}
		l.mu.Unlock()
		err = l.out.Heartbeat(ctx)
		l.mu.Lock()
		if err != nil {
			// The next record meets the same error, unless it has passed by then.
			break
		}
	}
	return l.await(ctx, queued)
}

// sendFirst gives up the lock while the message is on its way.
func (l *Live) sendFirst(ctx context.Context) (err error) {
	c, records := l.queue[0], l.packer.taken
	l.queue = l.queue[1:]
	for _, next := range l.queue {
		if next != nil {
			records = min(records, next.Line-1)
		}
	}
	l.announce()
	l.mu.Unlock()
	if c == nil {
		err = l.out.Mark(ctx)
	} else {
		err = l.out.Send(ctx, l.packer.input, c)
	}
	l.mu.Lock()
	if err != nil {
		return err
	}
	l.stored, l.storedRecords = l.stored+1, records
	if c != nil && cap(c.Data) <= 2*liveChunkBytes {
		l.spare = append(l.spare, c.Data)
	}
	return nil
}
