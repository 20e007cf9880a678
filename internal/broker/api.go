package broker

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/textproto"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// The client's own calls for these need a handle that costs a request to get, and choose for
// themselves whether to ask the leader.

// ErrNoStream is in the error for a stream that does not exist.
var ErrNoStream = jetstream.ErrStreamNotFound

// Message is a stored message.
type Message struct {
	Sequence wire.Sequence
	Stored   record.Instant
	Subject  string
	Header   map[string][]string
	Data     []byte
	// Pending is how many more a Reader had to deliver after this one.
	Pending uint64
	// Missing, if it is not 0, makes this stand for a gap of so many messages that ends at Sequence.
	Missing uint64
	// mark is the Reader's once it has taken this.
	mark wire.Mark
	// anew is set for the first message of each of a Reader's consumers.
	anew bool
}

// request is a request of JetStream's API about one stream's messages.
type request struct {
	Sequence wire.Sequence `json:"seq,omitempty"`
	LastOn   string        `json:"last_by_subj,omitempty"`
	NextOn   string        `json:"next_by_subj,omitempty"`
	Filter   string        `json:"filter,omitempty"`
	Batch    int           `json:"batch,omitempty"`
	NoErase  bool          `json:"no_erase,omitempty"`
}

type response struct {
	Error   *jetstream.APIError `json:"error"`
	Message struct {
		Sequence wire.Sequence `json:"seq"`
		Time     time.Time     `json:"time"`
		Subject  string        `json:"subject"`
		Header   []byte        `json:"hdrs"`
		Data     []byte        `json:"data"`
	} `json:"message"`
	State   jetstream.StreamState  `json:"state"`
	Config  jetstream.StreamConfig `json:"config"`
	Cluster *jetstream.ClusterInfo `json:"cluster"`
	Created time.Time              `json:"created"`
	Now     time.Time              `json:"ts"`
}

func (c *Conn) request(ctx context.Context, verb, stream string, r request) (*nats.Msg, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return c.nc.RequestWithContext(ctx, c.api+verb+"."+stream, body)
}

func (c *Conn) call(ctx context.Context, verb, stream string, r request) (*response, error) {
	answer, err := attempt(ctx, c, func(ctx context.Context) (*response, error) {
		var answer response
		reply, err := c.request(ctx, verb, stream, r)
		if err == nil {
			err = json.Unmarshal(reply.Data, &answer)
		}
		if err == nil && answer.Error != nil {
			err = answer.Error
		}
		if err == nil && leaderless(answer.Cluster) {
			err = &jetstream.APIError{Code: http.StatusServiceUnavailable, ErrorCode: codeNoLeader, Description: "it has no leader"}
		}
		return &answer, err
	})
	if errors.Is(err, nats.ErrNoResponders) {
		err = errors.New("JetStream does not answer; is it enabled on the server? From a leaf node, --js-domain names the hub's")
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", stream, Explain(err))
	}
	return answer, nil
}

// askLeader returns a message, or nil if the stream's leader has no such. The message must be well under max_payload.
func (c *Conn) askLeader(ctx context.Context, stream string, r request) (*Message, error) {
	answer, err := c.call(ctx, "STREAM.MSG.GET", stream, r)
	if errors.Is(err, jetstream.ErrMsgNotFound) || hasCode(err, jetstream.JSErrCodeMessageNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	stored := &answer.Message
	m := &Message{Sequence: stored.Sequence, Stored: record.Instant(stored.Time.UnixNano()), Subject: stored.Subject, Data: stored.Data}
	if _, fields, found := bytes.Cut(stored.Header, []byte("\r\n")); found {
		// A user's message may have headers that are not well formed. Riffle's own have none such.
		m.Header, _ = textproto.NewReader(bufio.NewReader(bytes.NewReader(fields))).ReadMIMEHeader()
	}
	return m, nil
}

// askAny is askLeader for messages of the job that never change. Any replica may answer, and more quickly.
func (s Store) askAny(ctx context.Context, stream string, r request) (*Message, error) {
	direct, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if reply, err := s.request(direct, "DIRECT.GET", stream, r); err == nil {
		if sequence, err := strconv.ParseUint(reply.Header.Get(jetstream.SequenceHeader), 10, 64); err == nil {
			return &Message{Sequence: wire.Sequence(sequence), Data: reply.Data}, nil
		}
	}
	fetch, err := s.fetcher(ctx, stream)
	if err != nil {
		return nil, err
	}
	return fetch(r)
}

// purge deletes the messages below a sequence, all or those on some subjects.
func (c *Conn) purge(ctx context.Context, stream, filter string, below wire.Sequence) error {
	// To the server, 0 means everything.
	if below <= 1 {
		return nil
	}
	_, err := c.call(ctx, "STREAM.PURGE", stream, request{Sequence: below, Filter: filter})
	return err
}

// deleteMessage deletes one message, and does not overwrite it.
func (c *Conn) deleteMessage(ctx context.Context, stream string, sequence wire.Sequence) error {
	_, err := c.call(ctx, "STREAM.MSG.DELETE", stream, request{Sequence: sequence, NoErase: true})
	return err
}
