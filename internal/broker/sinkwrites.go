package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/riffle/riffle/internal/sink"
	"github.com/riffle/riffle/internal/wire"
)

// JetStream's codes for a message that does not follow the one that it names, and for one whose ID is on its way already.
const (
	codeWrongLastID jetstream.ErrorCode = 10070
	codeIDInFlight  jetstream.ErrorCode = 10158
)

// lookups is how many last messages a sink asks for at once.
const lookups = 32

// sinkTarget describes a user's stream.
func (c *Conn) sinkTarget(e *Extent) wire.SinkTarget {
	target := wire.SinkTarget{Stream: e.stream, Created: e.Created.UnixNano(), Last: e.Last, MessageBytes: c.MaxPayload()}
	if limit := int(e.Settings.config.MaxMsgSize); limit > 0 {
		target.MessageBytes = min(target.MessageBytes, limit)
	}
	return target
}

// storeAll publishes messages on subjects that a filter covers, and then waits for all their acks.
func (c *Conn) storeAll(ctx context.Context, filter string, messages []*nats.Msg) []sink.Outcome {
	outcomes, futures := make([]sink.Outcome, len(messages)), make([]jetstream.PubAckFuture, len(messages))
	refusal := c.sendChecked(ctx, filter, func() error {
		for i, m := range messages {
			// The library's own retries would reorder messages.
			futures[i], outcomes[i].Err = c.js.PublishMsgAsync(m, jetstream.WithRetryAttempts(0))
		}
		return nil
	})
	for i, future := range futures {
		outcome := &outcomes[i]
		outcome.Err = cmp.Or(outcome.Err, refusal)
		if outcome.Err == nil {
			select {
			case ack := <-future.Ok():
				if !ack.Duplicate {
					outcome.Sequence = wire.Sequence(ack.Sequence)
				}
			case outcome.Err = <-future.Err():
			case <-ctx.Done():
				outcome.Err = context.Cause(ctx)
			}
		}
		outcome.Err = sinkError(outcome.Err)
	}
	return outcomes
}

func sinkError(err error) error {
	switch {
	case IsConflict(err) || hasCode(err, codeWrongLastID) || hasCode(err, codeIDInFlight):
		return sink.ErrFenced
	// Something other than the stream has answered, so only the stream can tell.
	case errors.Is(err, jetstream.ErrInvalidJSAck):
		return sink.ErrFenced
	case hasCode(err, codeMessageTooLarge) || says(err, codeStreamFull, "message too large") || errors.Is(err, nats.ErrMaxPayload):
		return sink.ErrTooLarge
	}
	return err
}

// publishAll returns once the server has taken messages that ask for no ack.
func (c *Conn) publishAll(ctx context.Context, filter string, messages []*nats.Msg) error {
	return c.sendChecked(ctx, filter, func() error {
		for _, m := range messages {
			if err := c.nc.PublishMsg(m); err != nil {
				return err
			}
		}
		return nil
	})
}

// sendChecked waits until the server has read what send publishes on a filter. A publish that is not
// permitted gets no answer, and shows only as an error of the connection, which other jobs share.
func (c *Conn) sendChecked(ctx context.Context, filter string, send func() error) error {
	watch := c.violations.watch()
	defer watch.stop()
	before, reconnects := c.nc.LastError(), c.nc.Stats().Reconnects
	if err := send(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, ackTimeout)
	defer cancel()
	if err := c.nc.FlushWithContext(ctx); err != nil {
		return err
	}
	if c.nc.Stats().Reconnects != reconnects {
		return ErrAway
	}
	last := c.nc.LastError()
	if !errors.Is(last, nats.ErrPermissionViolation) || errors.Is(last, before) {
		last = nil
	}
	heard, err := watch.through(ctx, last)
	for _, refusal := range heard {
		if found := violation.FindStringSubmatch(refusal.Error()); found == nil || Covers(filter, found[2]) {
			return nameViolation(refusal)
		}
	}
	return err
}

// lastOnEach returns the last message of each of some subjects, or nil.
func (c *Conn) lastOnEach(ctx context.Context, extent *Extent, subjects []string) ([]*Message, error) {
	found := make([]*Message, len(subjects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookups)
	for i, subject := range subjects {
		group.Go(func() (err error) {
			found[i], err = c.anyHead(ctx, extent, request{LastOn: subject})
			return err
		})
	}
	return found, group.Wait()
}

// anyHead is head for a stream that may take no consumer of Riffle's.
func (c *Conn) anyHead(ctx context.Context, extent *Extent, r request) (*Message, error) {
	if extent.Settings.config.Retention != jetstream.LimitsPolicy {
		return c.askLeader(ctx, extent.stream, r)
	}
	return c.head(ctx, extent, r)
}

// scanHeads visits the messages on a filter from after a sequence to the end of an extent. They may lack their data.
func (c *Conn) scanHeads(ctx context.Context, extent *Extent, filter string, after wire.Sequence, visit func(*Message) error) error {
	const fewMessages = 4
	if extent.Settings.config.Retention != jetstream.LimitsPolicy || extent.Last <= after+fewMessages {
		for after < extent.Last {
			m, err := c.anyHead(ctx, extent, request{Sequence: after + 1, NextOn: filter})
			if m == nil || m.Sequence > extent.Last {
				return err
			}
			if err := visit(m); err != nil {
				return err
			}
			after = m.Sequence
		}
		return nil
	}
	reader, err := startReader(ctx, &pump{conn: c, stream: extent.stream, filter: []string{filter}, position: after, headersOnly: true})
	if err != nil {
		return err
	}
	defer reader.Close()
	if _, drained, err := reader.Check(ctx); drained || err != nil {
		return err
	}
	for {
		m, err := reader.Next(ctx)
		if m == nil || m.Sequence > extent.Last {
			return err
		}
		if err := visit(m); err != nil || m.Sequence == extent.Last {
			return err
		}
		// Pending is a replica's count, and only the leader can say that there is no more.
		if m.Pending == 0 {
			if _, drained, err := reader.Check(ctx); drained || err != nil {
				return err
			}
		}
	}
}

// headerOf finds a header in a message from the leader too, whose names are in MIME's letter case.
func headerOf(m *Message, name string) string {
	for other, values := range m.Header {
		if strings.EqualFold(other, name) && len(values) > 0 {
			return values[0]
		}
	}
	return ""
}

// checkWritable returns why no sink can write to a stream, if so.
func checkWritable(what string, config *jetstream.StreamConfig) error {
	// The headers of a write take up to half of it.
	const leastMessageBytes = 256
	switch {
	case config.Sealed:
		return fmt.Errorf("%s is sealed", what)
	case config.Mirror != nil:
		return fmt.Errorf("%s is a mirror of %s", what, config.Mirror.Name)
	case config.AllowMsgCounter:
		return fmt.Errorf("%s holds only counters", what)
	case config.MaxMsgSize > 0 && config.MaxMsgSize < leastMessageBytes:
		return fmt.Errorf("%s takes %d bytes a message with the headers, and the job needs at least %d", what, config.MaxMsgSize, leastMessageBytes)
	}
	return nil
}
