package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// The library's ordered consumer asks for more than max_request_batch allows, stays on the server
// when it is stopped, reattaches to whatever stream has the name, and needs heartbeats while idle.

const (
	// pullMessages and pullBytes are what a consumer asks for at once, besides the largest message.
	// A lane's asks for laneMessages, so that the server has work while the lane commits.
	pullMessages = 1024
	laneMessages = 8192
	pullBytes    = 2 << 20
	// pullFor is how long a request waits for messages. The server keeps the consumer meanwhile.
	pullFor = time.Minute
	// abandonedAfter is when the server deletes the consumer of a process that was killed.
	abandonedAfter = 30 * time.Second
	// deleteTimeout keeps a server that is frozen from holding up a command's end.
	deleteTimeout = 500 * time.Millisecond

	codeInactiveThreshold jetstream.ErrorCode = 10153
)

// errDetached says that a consumer may have missed messages, or is gone. Another can go on from its last.
var errDetached = errors.New("the consumer is gone")

// consumer is a pull consumer with no acks, which lives as long as its one reader. It belongs to one goroutine.
type consumer struct {
	conn *Conn
	info *jetstream.ConsumerInfo
	// replies has its messages and the server's notices, in order, once it listens.
	replies      chan *nats.Msg
	inbox        string
	subscription *nats.Subscription
	// delivered counts the messages that were taken from replies.
	delivered uint64
	// batch is the most messages that it asks for at once.
	batch int
	// messages and bytes are what the server may still send.
	messages, bytes int
	// probes counts those that were sent.
	probes int
}

func (c *Conn) newConsumer(ctx context.Context, stream string, config jetstream.ConsumerConfig) (*consumer, error) {
	config.AckPolicy, config.InactiveThreshold, config.MemoryStorage = jetstream.AckNonePolicy, abandonedAfter, true
	created, err := attempt(ctx, c, func(ctx context.Context) (jetstream.Consumer, error) {
		// A cluster may place a consumer on a server that is down, and keeps that place for the name.
		config.Name = "riffle_" + NewID()
		created, err := c.createConsumer(ctx, stream, config)
		if hasCode(err, codeInactiveThreshold) {
			// It then gets the stream's limit.
			config.InactiveThreshold = 0
			created, err = c.createConsumer(ctx, stream, config)
		}
		if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
			// It may exist all the same.
			(&consumer{conn: c, info: &jetstream.ConsumerInfo{Stream: stream, Name: config.Name}}).delete(ctx)
		}
		return created, err
	})
	if err != nil {
		return nil, fmt.Errorf("stream %s: cannot create a consumer: %w", stream, Explain(err))
	}
	return &consumer{conn: c, info: created.CachedInfo()}, nil
}

// delete works even if ctx has ended. What it leaves, the server deletes in time.
func (c *consumer) delete(ctx context.Context) {
	if c.subscription != nil {
		_ = c.subscription.Unsubscribe() // it fails only on a closed connection
	}
	if c.conn.nc.IsConnected() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deleteTimeout)
		defer cancel()
		_ = c.conn.js.DeleteConsumer(ctx, c.info.Stream, c.info.Name)
	}
}

// listen comes before the first request for messages.
func (c *consumer) listen(batch int) (err error) {
	c.batch = min(batch, cmp.Or(c.info.Config.MaxRequestBatch, batch))
	// Two requests may be open, as large messages use up the bytes of one first. A few more are for the server's notices.
	c.replies, c.inbox = make(chan *nats.Msg, 2*c.batch+readerMessages), c.conn.nc.NewInbox()
	c.subscription, err = c.conn.nc.ChanSubscribe(c.inbox+".*", c.replies)
	return err
}

// pullRequest is a request for a consumer's next messages.
type pullRequest struct {
	Batch     int           `json:"batch"`
	MaxBytes  int           `json:"max_bytes,omitempty"`
	Expires   time.Duration `json:"expires"`
	Heartbeat time.Duration `json:"idle_heartbeat,omitempty"`
}

func (c *consumer) request(reply string, r pullRequest) error {
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return c.conn.nc.PublishRequest(c.conn.api+"CONSUMER.MSG.NEXT."+c.info.Stream+"."+c.info.Name, reply, body)
}

func (c *consumer) pullInbox() string  { return c.inbox + ".pull" }
func (c *consumer) probeInbox() string { return c.inbox + "." + strconv.Itoa(c.probes) }

// pull asks for more once half of what was asked for has been taken.
func (c *consumer) pull() error {
	r := pullRequest{Batch: c.batch, MaxBytes: c.conn.MaxPayload() + pullBytes, Expires: pullFor}
	if 2*c.messages > r.Batch && 2*c.bytes > r.MaxBytes {
		return nil
	}
	c.messages, c.bytes = c.messages+r.Batch, c.bytes+r.MaxBytes
	return c.request(c.pullInbox(), r)
}

// probe asks for a heartbeat, which says how far the consumer has searched the stream. No message
// fits the request, so the answer is small whatever the stream holds.
func (c *consumer) probe(after time.Duration) error {
	c.probes++
	return c.request(c.probeInbox(), pullRequest{Batch: 1, MaxBytes: 1, Heartbeat: after, Expires: 3 * after})
}

// notice is the server's answer to the last probe.
type notice struct {
	// searched is the sequence up to which all messages have been taken. It is 0 unless this is a heartbeat.
	searched wire.Sequence
	// over is set if nothing more comes for the probe.
	over bool
}

// take reads one of the replies. It is a message, or may answer the last probe.
func (c *consumer) take(reply *nats.Msg) (*Message, notice, error) {
	if reply.Reply != "" {
		m, err := c.takeMessage(reply)
		return m, notice{}, err
	}
	number := func(header string) uint64 {
		n, _ := strconv.ParseUint(reply.Header.Get(header), 10, 64) // one that is absent is 0
		return n
	}
	status, isLast := reply.Header.Get("Status"), reply.Subject == c.probeInbox()
	switch {
	case status == "100" && number("Nats-Last-Consumer") == c.delivered:
		if isLast {
			return nil, notice{searched: wire.Sequence(number("Nats-Last-Stream"))}, nil
		}
		return nil, notice{}, nil
	case reply.Header.Get("Nats-Pending-Messages") == "" || status != "408" && status != "409":
		return nil, notice{}, fmt.Errorf("%w: %s %s", errDetached, status, reply.Header.Get("Description"))
	case reply.Subject == c.pullInbox():
		c.messages, c.bytes = c.messages-int(number("Nats-Pending-Messages")), c.bytes-int(number("Nats-Pending-Bytes"))
	}
	return nil, notice{over: isLast}, nil
}

func (c *consumer) takeMessage(reply *nats.Msg) (*Message, error) {
	meta, err := reply.Metadata()
	if err != nil || meta.Sequence.Consumer != c.delivered+1 {
		return nil, errDetached
	}
	c.delivered++
	c.messages, c.bytes = c.messages-1, c.bytes-reply.Size()
	return &Message{Sequence: wire.Sequence(meta.Sequence.Stream), Stored: instantOf(meta.Timestamp), Subject: reply.Subject,
		Header: reply.Header, Data: reply.Data, Pending: meta.NumPending, anew: c.delivered == 1}, nil
}
