package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// CheckEvery is how often a Reader's owner should call Check.
	CheckEvery = 500 * time.Millisecond
	// stuckFor is how long a reader may deliver none of its backlog before it starts anew.
	stuckFor       = time.Second
	readerMessages = 32
)

// Reader delivers a stream's messages on some subjects, in order and once each. It belongs to one
// goroutine, which calls Took with each message from C, and Check now and then.
type Reader struct {
	// C changes when Check restarts the reader.
	C <-chan *Message
	// Position is the last message taken, or a later one if none in between is for this reader.
	Position wire.Sequence

	conn    *Conn
	stream  string
	filter  []string
	stop    func()
	stalled time.Time
}

// Follow returns a reader of the messages after a sequence.
func (c *Conn) Follow(ctx context.Context, stream string, after wire.Sequence, filter ...string) (*Reader, error) {
	r := &Reader{Position: after, conn: c, stream: stream, filter: filter, stop: func() {}}
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) open(ctx context.Context) error {
	r.Close()
	consumer, err := attempt(ctx, r.conn, func(ctx context.Context) (jetstream.Consumer, error) {
		return r.conn.js.OrderedConsumer(ctx, r.stream, jetstream.OrderedConsumerConfig{FilterSubjects: r.filter,
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(r.Position) + 1, InactiveThreshold: time.Minute})
	})
	if err != nil {
		return fmt.Errorf("stream %s: %w", r.stream, err)
	}
	messages, stopped := make(chan *Message, readerMessages), make(chan struct{})
	const leastBufferBytes = 4 << 20
	consuming, err := consumer.Consume(func(m jetstream.Msg) {
		// The library has read the metadata already, and passes on no message without any.
		if meta, err := m.Metadata(); err == nil {
			select {
			case messages <- &Message{wire.Sequence(meta.Sequence.Stream), record.Instant(meta.Timestamp.UnixNano()), m.Subject(), m.Headers(), m.Data(), meta.NumPending, meta.Sequence.Consumer == 1}:
			case <-stopped:
			}
		}
	}, jetstream.PullMaxBytes(r.conn.MaxPayload()+leastBufferBytes))
	if err != nil {
		return fmt.Errorf("stream %s: %w", r.stream, err)
	}
	r.C, r.stop = messages, func() {
		close(stopped)
		consuming.Stop()
	}
	return nil
}

// Took notes a message from C, and reports whether it is new.
func (r *Reader) Took(m *Message) bool {
	if m.Sequence <= r.Position {
		return false
	}
	r.Position, r.stalled = m.Sequence, time.Time{}
	return true
}

// Check asks the stream's leader whether anything is left to deliver, and restarts a reader that
// is stuck. If nothing is, Position moves to the stream's end. The extent is from before the question.
func (r *Reader) Check(ctx context.Context) (extent Extent, drained bool, err error) {
	if len(r.C) > 0 {
		return extent, false, nil
	}
	if extent, err = r.conn.Extent(ctx, r.stream); err != nil {
		return extent, false, err
	}
	for i := 0; i < len(r.filter) && extent.Last > r.Position; i++ {
		next, err := r.conn.askLeader(ctx, r.stream, request{Sequence: r.Position + 1, NextOn: r.filter[i]})
		switch {
		case err != nil:
			return extent, false, err
		case next == nil:
			continue
		case r.stalled.IsZero():
			r.stalled = time.Now()
		case len(r.C) == 0 && time.Since(r.stalled) >= stuckFor:
			r.stalled = time.Now()
			err = r.open(ctx)
		}
		return extent, false, err
	}
	r.Position, r.stalled = max(r.Position, extent.Last), time.Time{}
	return extent, true, nil
}

// Next waits for the next message. It returns nil whenever it finds that there is none for now.
// It waits out a server that is away, and fails only if the stream is gone or the connection closed.
func (r *Reader) Next(ctx context.Context) (*Message, error) {
	for {
		select {
		case m := <-r.C:
			if r.Took(m) {
				return m, nil
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(CheckEvery):
			if _, drained, err := r.Check(ctx); drained || isGone(err) || err != nil && r.conn.nc.IsClosed() {
				return nil, err
			}
		}
	}
}

// Close stops the reader.
func (r *Reader) Close() {
	r.stop()
	r.C, r.stop = nil, func() {}
}
