package broker

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// The leader's answer to a request for one message is a third larger than the message, and an answer
// over max_payload closes a leaf node's link for all its users. A consumer sends a message as it is.

// head is askLeader for a message of any size, whose data is not wanted.
func (c *Conn) head(ctx context.Context, extent *Extent, r request) (*Message, error) {
	if extent.near {
		return c.askLeader(ctx, extent.stream, r)
	}
	return c.consumeOne(ctx, extent.stream, r, true)
}

// fetcher returns what stands for askLeader on a stream of the job's own messages.
func (s Store) fetcher(ctx context.Context, stream string) (func(request) (*Message, error), error) {
	ask := func(r request) (*Message, error) { return s.askLeader(ctx, stream, r) }
	if base64.StdEncoding.EncodedLen(s.MessageBytes)+headerRoom <= s.MaxPayload() {
		return ask, nil
	}
	extent, err := s.Extent(ctx, stream)
	if extent.near {
		return ask, nil
	}
	return func(r request) (*Message, error) { return s.consumeOne(ctx, stream, r, false) }, err
}

// consumeOne returns a message with its Pending, or nil.
func (c *Conn) consumeOne(ctx context.Context, stream string, r request, headersOnly bool) (m *Message, err error) {
	// A new consumer's subject, like a new stream's, may not have reached the connection's server yet.
	repeatable := func(err error) bool { return errors.Is(err, errDetached) || IsTransient(err) }
	err = c.persist(ctx, repeatable, func() (err error) {
		m, err = c.tryConsumeOne(ctx, stream, r, headersOnly)
		return err
	})
	return m, err
}

func (c *Conn) tryConsumeOne(ctx context.Context, stream string, r request, headersOnly bool) (*Message, error) {
	config := jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: uint64(r.Sequence), FilterSubject: r.NextOn}
	if r.LastOn != "" {
		config = jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverLastPolicy, FilterSubject: r.LastOn}
	}
	config.HeadersOnly = headersOnly
	one, err := c.newConsumer(ctx, stream, config)
	if err != nil {
		return nil, err
	}
	defer one.delete(ctx)
	if one.info.NumPending == 0 {
		return nil, nil
	}
	if err := one.listen(1); err != nil {
		return nil, err
	}
	m, err := limited(ctx, c, one.first)
	switch {
	case err != nil:
		return nil, fmt.Errorf("stream %s: %w", stream, Explain(err))
	case m == nil || r.NextOn == "" && r.LastOn == "" && m.Sequence != r.Sequence:
		return nil, nil
	}
	return m, nil
}

// first returns nil if the message has gone since the consumer was created.
func (c *consumer) first(ctx context.Context) (*Message, error) {
	if err := c.request(c.pullInbox(), pullRequest{Batch: 1, Expires: time.Second}); err != nil {
		return nil, err
	}
	select {
	case reply := <-c.replies:
		m, _, err := c.take(reply)
		return m, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// sample returns a user's message with its data, from a stream that allows direct gets. One that has gone is empty.
func (c *Conn) sample(ctx context.Context, extent *Extent, at wire.Sequence) (*Message, error) {
	if !extent.near {
		m, err := c.consumeOne(ctx, extent.stream, request{Sequence: at}, false)
		return cmp.Or(m, new(Message)), err
	}
	reply, err := attempt(ctx, c, func(ctx context.Context) (*nats.Msg, error) {
		return c.request(ctx, "DIRECT.GET", extent.stream, request{Sequence: at})
	})
	if err != nil {
		return nil, err
	}
	return &Message{Header: reply.Header, Data: reply.Data}, nil
}
