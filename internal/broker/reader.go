package broker

import (
	"context"
	"time"

	"github.com/riffle/riffle/internal/wire"
)

const (
	// CheckEvery is how often the owner of a Reader that may be in use should call Check.
	CheckEvery     = 500 * time.Millisecond
	readerMessages = 32
)

// Reader delivers a stream's messages on some subjects, in order and once each. It belongs to one
// goroutine, which calls Poll, or Took with each message from C, and Check now and then.
//
// It waits out a server that is away, and leaves no consumer behind. It fails with ErrDiverged
// rather than go on in a stream that does not have what it has read.
type Reader struct {
	// C is closed once the reader has failed.
	C <-chan *Message
	// Ready gets a value after C has got one, or was closed.
	Ready <-chan struct{}
	// Position is the last message taken, or a later one if none in between is for this reader.
	Position wire.Sequence
	// Mark is not before Position.
	Mark wire.Mark

	pump *pump
	stop context.CancelFunc
}

// Follow returns a reader of the messages after a sequence.
func (c *Conn) Follow(ctx context.Context, stream string, after wire.Sequence, filter ...string) (*Reader, error) {
	return startReader(ctx, &pump{conn: c, stream: stream, filter: filter, position: after, mark: wire.Mark{Sequence: after}, verifies: true})
}

// Resume is Follow for a lane, whose stream must still have the history that a mark was taken from.
func (c *Conn) Resume(ctx context.Context, stream string, after wire.Sequence, mark wire.Mark, filter ...string) (*Reader, error) {
	return startReader(ctx, &pump{conn: c, stream: stream, filter: filter, position: after, mark: notBefore(mark, after), verifies: true, batch: laneMessages})
}

// Audit is Resume for a reader that also delivers each gap in the stream. To see those, it fetches the messages of all subjects.
func (c *Conn) Audit(ctx context.Context, stream string, after wire.Sequence, mark wire.Mark, filter ...string) (*Reader, error) {
	return startReader(ctx, &pump{conn: c, stream: stream, filter: filter, position: after, mark: notBefore(mark, after), verifies: true, batch: laneMessages, audits: true})
}

func startReader(ctx context.Context, p *pump) (*Reader, error) {
	p.out, p.checks, p.done = make(chan *Message, readerMessages), make(chan check), make(chan struct{})
	p.ready = make(chan struct{}, 1)
	if err := p.attach(ctx); err != nil {
		return nil, err
	}
	r := &Reader{C: p.out, Ready: p.ready, Position: p.position, Mark: p.mark, pump: p}
	ctx, r.stop = context.WithCancel(context.WithoutCancel(ctx))
	go p.run(ctx)
	return r, nil
}

// Took notes what came from C. It returns why the reader has failed, if C was closed.
func (r *Reader) Took(m *Message) error {
	if m == nil {
		return r.pump.failure
	}
	r.Position, r.Mark = m.Sequence, m.mark
	return nil
}

// Poll returns the next message, or nil if none has arrived.
func (r *Reader) Poll() (*Message, error) {
	select {
	case m := <-r.C:
		return m, r.Took(m)
	default:
		return nil, nil
	}
}

// unchanged reports whether a stream of the given extent had nothing past what the reader has checked.
func (r *Reader) unchanged(extent *Extent) bool {
	return len(r.C) == 0 && r.Position == extent.Last && extent.endsAt(r.Mark)
}

// Check asks the stream's leader whether anything is left to deliver, and restarts a reader that
// is stuck. If nothing is, Position moves to the stream's end. The extent is from before the question.
func (r *Reader) Check(ctx context.Context) (extent Extent, drained bool, err error) {
	if len(r.C) > 0 {
		return extent, false, nil
	}
	if extent, err = r.pump.conn.Extent(ctx, r.pump.stream); err != nil {
		return extent, false, err
	}
	if r.unchanged(&extent) {
		return extent, true, nil
	}
	drained, err = r.pump.check(ctx, &extent)
	if !drained || len(r.C) > 0 {
		return extent, false, err
	}
	if extent.Last >= r.Position {
		r.Position, r.Mark = extent.Last, extent.Mark()
	}
	return extent, true, nil
}

// Next waits for the next message. It returns nil whenever it finds that there is none for now.
func (r *Reader) Next(ctx context.Context) (*Message, error) {
	for {
		select {
		case m := <-r.C:
			return m, r.Took(m)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(CheckEvery):
			if _, drained, err := r.Check(ctx); drained || r.pump.conn.endsReading(err) {
				return nil, err
			}
		}
	}
}

// Close stops the reader, and deletes its consumer.
func (r *Reader) Close() {
	r.stop()
	<-r.pump.done
}
