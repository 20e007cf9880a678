package broker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

const (
	// stuckFor is how long a consumer may deliver none of its backlog before another takes its place.
	stuckFor = time.Second
	// restartTakes is less than any server needs to restart and fill a stream again.
	restartTakes = time.Second
	// firstHeartbeat doubles while the server is too busy to keep to it.
	firstHeartbeat = time.Millisecond
)

// pump is the goroutine behind a Reader. It moves messages from one consumer after another to out.
type pump struct {
	conn   *Conn
	stream string
	filter []string
	// verifies is set if the stream must keep its history.
	verifies bool
	// audits is set if the consumer has no filter, and the pump applies that.
	audits bool
	// headersOnly leaves out the messages' data.
	headersOnly bool
	// batch is how many messages it asks for at once, or 0 for pullMessages.
	batch int

	out    chan *Message
	ready  chan struct{}
	checks chan check
	// failure is valid once out is closed, and done is closed after that.
	failure error
	done    chan struct{}

	// position and mark are the Reader's, once it has taken all from out.
	position wire.Sequence
	mark     wire.Mark
	consumer *consumer
	// connected gets a value when the connection has been made again, or closed.
	connected chan nats.Status
	// alive is when the consumer was created, or last sent a heartbeat.
	alive time.Time
}

// check asks whether all that a stream held for the reader is in out.
type check struct {
	extent  *Extent
	drained chan bool
}

// check is called by the Reader's owner.
func (p *pump) check(ctx context.Context, extent *Extent) (drained bool, err error) {
	c, deadline := check{extent, make(chan bool, 1)}, time.After(2*stuckFor)
	for checks := p.checks; ; checks = nil {
		select {
		case checks <- c:
		case drained := <-c.drained:
			return drained, nil
		case <-deadline:
			return false, nil
		case <-p.done:
			return false, p.failure
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

func (p *pump) run(ctx context.Context) {
	defer close(p.done)
	defer p.signal()
	defer close(p.out)
	for p.failure == nil {
		err := p.deliver(ctx)
		p.detach(ctx)
		p.failure = p.reattach(ctx, err)
	}
}

// attach verifies the stream only once it has a consumer, which would not outlive that stream.
func (p *pump) attach(ctx context.Context) (err error) {
	p.connected = p.conn.nc.StatusChanged(nats.CONNECTED, nats.CLOSED)
	config := jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(p.position) + 1, HeadersOnly: p.headersOnly}
	if !p.audits {
		config.FilterSubjects = p.filter
	}
	p.consumer, err = p.conn.newConsumer(ctx, p.stream, config)
	if err == nil {
		err = p.consumer.listen(cmp.Or(p.batch, pullMessages))
	}
	if err == nil {
		err = p.verify(ctx)
	}
	if err != nil {
		p.detach(ctx)
	}
	p.alive = time.Now()
	return err
}

func (p *pump) detach(ctx context.Context) {
	p.conn.nc.RemoveStatusListener(p.connected)
	if p.consumer != nil {
		p.consumer.delete(ctx)
	}
}

func (p *pump) verify(ctx context.Context) error {
	if !p.verifies {
		return nil
	}
	extent, err := p.conn.Verify(ctx, p.stream, p.mark)
	if err == nil {
		p.mark.Created = instantOf(extent.Created)
	}
	return err
}

// endsReading reports whether waiting cannot mend an error of a reader.
func (c *Conn) endsReading(err error) bool {
	return err != nil && (isGone(err) || errors.Is(err, ErrDiverged) || errors.Is(err, errRefilling) || errors.Is(err, errNoPermission) || c.nc.IsClosed())
}

// reattach waits for a server that is away, but not for one that keeps refusing.
func (p *pump) reattach(ctx context.Context, err error) error {
	refusedSince := time.Now()
	for wait := time.Until(p.alive.Add(retryWait)); err != nil; wait = retryWait {
		if IsTransient(err) || p.conn.ConnectedFor() == 0 {
			refusedSince = time.Now()
		}
		if p.conn.nc.IsClosed() {
			return nats.ErrConnectionClosed
		}
		if p.conn.endsReading(err) || time.Since(refusedSince) > patience {
			return err
		}
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
		err = p.attach(ctx)
	}
	return nil
}

// deliver returns when the consumer is of no more use.
func (p *pump) deliver(ctx context.Context) error {
	for {
		err := p.consumer.pull()
		if err != nil {
			return err
		}
		select {
		case reply := <-p.consumer.replies:
			_, _, err = p.take(ctx, reply)
			// This spares a busy reader most of the selects.
			for waiting := min(len(p.consumer.replies), readerMessages); waiting > 0 && err == nil; waiting-- {
				_, _, err = p.take(ctx, <-p.consumer.replies)
			}
		case c := <-p.checks:
			var drained bool
			drained, err = p.search(ctx, c.extent)
			c.drained <- drained
		case <-p.connected:
			err = errDetached
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// take deals with one of the consumer's replies.
func (p *pump) take(ctx context.Context, reply *nats.Msg) (delivered bool, n notice, err error) {
	m, n, err := p.consumer.take(reply)
	if err != nil || m == nil && n.searched == 0 {
		return false, n, err
	}
	// A cluster creates a consumer again when its server restarts. Only a count that starts over shows that.
	if (m == nil && p.consumer.delivered == 0 || m != nil && m.anew) && time.Since(p.alive) > restartTakes {
		if err := p.verify(ctx); err != nil {
			return false, n, err
		}
	}
	if m == nil {
		p.alive = time.Now()
		return false, n, nil
	}
	if m.Sequence <= p.position {
		return false, n, nil
	}
	if m.Sequence >= p.mark.Sequence {
		p.mark.Sequence, p.mark.Stored = m.Sequence, m.Stored
	}
	if p.audits {
		delivered, err = p.sendGap(ctx, m.Sequence-1)
		if err != nil || !matches(p.filter, m.Subject) {
			p.position = m.Sequence
			return delivered, n, err
		}
	}
	return true, n, p.send(ctx, m)
}

// sendGap tells of the messages up to a sequence that have not come, if there are any.
func (p *pump) sendGap(ctx context.Context, last wire.Sequence) (sent bool, err error) {
	if last <= p.position {
		return false, nil
	}
	return true, p.send(ctx, &Message{Sequence: last, Missing: uint64(last - p.position)})
}

func (p *pump) send(ctx context.Context, m *Message) error {
	p.position, m.mark = m.Sequence, p.mark
	select {
	case p.out <- m:
		p.signal()
		return nil
	default:
	}
	for {
		select {
		case p.out <- m:
			p.signal()
			return nil
		case c := <-p.checks:
			c.drained <- false
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (p *pump) signal() {
	select {
	case p.ready <- struct{}{}:
	default:
	}
}

// search reports whether a stream of the given extent has nothing more for the reader.
func (p *pump) search(ctx context.Context, extent *Extent) (drained bool, err error) {
	if len(p.out) > 0 {
		return false, nil
	}
	switch {
	case extent.Last > p.position:
		drained, err = p.probe(ctx, extent.Last)
	case extent.endsAt(p.mark) || extent.Now < p.mark.Stored:
		drained = true
	default:
		// The extent is of another history, or a replica was ahead of its leader.
		err = p.verify(ctx)
		drained = err == nil
	}
	if !drained || extent.Last < p.position {
		return drained, err
	}
	p.mark = extent.Mark()
	if p.audits && extent.Last > p.position {
		_, err = p.sendGap(ctx, extent.Last)
		return false, err
	}
	p.position = extent.Last
	return true, nil
}

// probe reports whether the consumer has searched up to a sequence, and found nothing.
func (p *pump) probe(ctx context.Context, last wire.Sequence) (drained bool, err error) {
	deadline, from := time.After(stuckFor), p.position
	// A probe that ends early found a message, which is then on its way unless the request for it was lost.
	again := time.After(0)
	for heartbeat := firstHeartbeat; ; {
		if err := p.consumer.pull(); err != nil {
			return false, err
		}
		select {
		case <-again:
			if err := p.consumer.probe(heartbeat); err != nil {
				return false, err
			}
		case reply := <-p.consumer.replies:
			delivered, n, err := p.take(ctx, reply)
			if err != nil || delivered || max(n.searched, p.position) >= last {
				return err == nil && !delivered, err
			}
			if n.over {
				again, heartbeat = time.After(heartbeat), 2*heartbeat
			}
		case <-deadline:
			if p.position > from {
				// It is passing over a backlog on other subjects.
				return false, nil
			}
			return false, errDetached
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}
