package broker

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// These calls are for those who watch a job, and may be made often. They need no consumer but through a leaf node.

// Backlog is the messages that a reader has yet to take.
type Backlog struct {
	Messages uint64
	// Age is how long ago the oldest was stored.
	Age time.Duration
}

// Backlog returns what a stream of the given extent holds on some subjects after a sequence. Only
// a stream that allows direct gets can count by subject. In another, all its messages count, from
// the first that is on one of the subjects.
func (c *Conn) Backlog(ctx context.Context, extent *Extent, after wire.Sequence, filter ...string) (b Backlog, err error) {
	for i := 0; i < len(filter) && after < extent.Last; i++ {
		m, err := c.firstOfBacklog(ctx, extent, request{Sequence: after + 1, NextOn: filter[i]})
		if err != nil {
			return b, err
		}
		if m != nil {
			b.Messages, b.Age = min(b.Messages+m.Pending+1, uint64(extent.Last-after)), max(b.Age, time.Duration(extent.Now-m.Stored))
		}
	}
	return b, nil
}

// firstOfBacklog returns a message with its Pending, or nil.
func (c *Conn) firstOfBacklog(ctx context.Context, extent *Extent, next request) (*Message, error) {
	if !extent.near {
		return c.consumeOne(ctx, extent.stream, next, true)
	}
	if extent.Settings.config.AllowDirect {
		if m, err := c.firstOfBatch(ctx, extent.stream, next); err == nil {
			return m, nil
		}
	}
	m, err := c.askLeader(ctx, extent.stream, next)
	if m != nil {
		m.Pending = uint64(max(extent.Last, m.Sequence) - m.Sequence)
	}
	return m, err
}

// Holds reports whether a stream has a message on some subjects after a sequence.
func (c *Conn) Holds(ctx context.Context, stream string, after wire.Sequence, filter ...string) (bool, error) {
	extent, err := c.Extent(ctx, stream)
	if err != nil {
		return false, err
	}
	for _, subject := range filter {
		if m, err := c.head(ctx, &extent, request{Sequence: after + 1, NextOn: subject}); m != nil || err != nil {
			return m != nil, err
		}
	}
	return false, nil
}

// firstOfBatch asks any replica for one message, or nil. As part of a batch it comes with its Pending.
func (c *Conn) firstOfBatch(ctx context.Context, stream string, r request) (*Message, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	r.Batch = 1
	reply, err := c.request(ctx, "DIRECT.GET", stream, r)
	if err != nil || reply.Header.Get("Status") == "404" {
		return nil, err
	}
	pending, badCount := strconv.ParseUint(lastValue(reply.Header, "Nats-Num-Pending"), 10, 64)
	stored, badTime := time.Parse(time.RFC3339Nano, lastValue(reply.Header, jetstream.TimeStampHeaer))
	return &Message{Stored: record.Instant(stored.UnixNano()), Pending: pending}, errors.Join(badCount, badTime)
}

// lastValue returns the server's value of a header that the stored message may have too.
func lastValue(header nats.Header, name string) string {
	if values := header.Values(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// NextLaneCommit returns the log's first commit of any lane after a sequence, or nil.
func (s Store) NextLaneCommit(ctx context.Context, after wire.Sequence) (*Message, error) {
	return s.askLeader(ctx, s.LogStream(), request{Sequence: after + 1, NextOn: s.Private("commit.0.*")})
}

// SeekLast returns a sequence, not below floor, that is followed by at least the wanted number of results up to another, on
// the subjects that end in the given tokens. It is floor unless more than twice as many follow that.
func (s Store) SeekLast(ctx context.Context, tokens string, floor, through wire.Sequence, wanted uint64) (wire.Sequence, error) {
	countAfter := func(after wire.Sequence) (uint64, error) {
		m, err := s.consumeOne(ctx, s.ResultsStream(), request{Sequence: after + 1, NextOn: s.Public(tokens)}, true)
		if m == nil {
			return 0, err
		}
		return m.Pending + 1, nil
	}
	if uint64(through-min(floor, through)) <= wanted {
		return floor, nil
	}
	later, err := countAfter(through)
	if err != nil {
		return 0, err
	}
	// Enough follow early, unless it is floor, and too few follow late.
	early, late := floor, through-wire.Sequence(wanted)+1
	count, err := countAfter(early)
	for probe := late - 1; err == nil && count > later+2*wanted && early < probe; probe = early + (late-early)/2 {
		var n uint64
		if n, err = countAfter(probe); n >= later+wanted {
			early, count = probe, n
		} else {
			late = probe
		}
	}
	return early, err
}

// Stored returns when the last result that Next returned was stored.
func (r *ResultReader) Stored() record.Instant { return r.reader.Mark.Stored }
