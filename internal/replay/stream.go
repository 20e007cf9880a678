package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// verifyEvery is how long a cursor goes on before it asks whether the stream still reaches back to what it has skipped.
	verifyEvery = 100 * time.Millisecond
	// patience is how long it waits for a message before it asks whether the server is still there.
	patience = 5 * time.Second
)

// streamCursor reads some subjects of one stream, up to the message that was its last at the start.
type streamCursor struct {
	conn    *broker.Conn
	input   *dataflow.Input
	sources []wire.Source
	reader  *broker.Reader
	last    wire.Sequence
	note    func(string)

	// audits is set if the reader tells of each gap. Otherwise it also skips the messages of other subjects.
	audits bool
	// read is the last message given, or 0. skipped is the first sequence since verified that did not come, or 0.
	read, skipped wire.Sequence
	verified      time.Time
	// mayHaveEnded is set if no message is known to follow.
	mayHaveEnded bool

	// counts is set if the stream drops messages in its midst, where no skip shows a loss.
	// due is then how many at least are yet to come, and first is one that has been fetched ahead.
	counts bool
	due    int64
	first  *broker.Message
}

func openStream(ctx context.Context, conn *broker.Conn, in *dataflow.Input, sources []wire.Source, o *Options) (cursor, error) {
	stream := sources[0].Stream
	extent, err := conn.Extent(ctx, stream)
	if err != nil {
		return nil, err
	}
	after, from := max(extent.First, 1)-1, cmp.Or(o.From, in.Live.StartAt)
	if o.Last > 0 {
		from = extent.Now - record.Instant(o.Last)
	}
	if from > extent.FirstStored {
		if after, err = conn.LastBefore(ctx, stream, from.UTC()); err != nil {
			return nil, err
		}
	}
	c := &streamCursor{conn: conn, input: in, sources: sources, last: extent.Last, note: o.Note, verified: time.Now(), mayHaveEnded: true}
	var filter []string
	for _, s := range sources {
		filter = append(filter, s.Subject)
	}
	// Where the oldest messages are expiring, those of other subjects would soon look like a loss.
	start := conn.Resume
	c.counts = extent.Settings.DropsWithin() != ""
	if !c.counts && after < extent.First && extent.First > 1 && extent.Holes == 0 && extent.Settings.DropsOldest() && !extent.Settings.Sparse() {
		start, c.audits = conn.Audit, true
	}
	if c.reader, err = start(ctx, stream, after, extent.Mark(), filter...); err != nil || !c.counts {
		return c, err
	}
	if err = c.count(ctx); err != nil {
		c.close()
	}
	return c, err
}

// count learns from the first message how many there are to read.
func (c *streamCursor) count(ctx context.Context) error {
	first, err := c.fetch(ctx)
	if first == nil || err != nil {
		return err
	}
	extent, err := c.conn.Extent(ctx, c.sources[0].Stream)
	// The server's count may include any that have been stored since the start.
	c.first, c.due = first, 1+int64(first.Pending)-int64(extent.Last-c.last)
	return err
}

func (c *streamCursor) next(ctx context.Context) (*task.Message, error) {
	for {
		m, err := c.fetch(ctx)
		if err != nil {
			return nil, err
		}
		ended := m == nil || m.Sequence-wire.Sequence(m.Missing) > c.last
		c.noteSkip(m)
		if c.skipped != 0 && (ended || time.Since(c.verified) > verifyEvery) {
			if err := c.verify(ctx); err != nil {
				return nil, err
			}
		}
		switch {
		case ended && c.read == 0:
			c.note(fmt.Sprintf("the stream %s has no message on %s to read", c.sources[0].Stream, c.subjects()))
			return nil, nil
		case ended && c.due > 0:
			return nil, c.lost()
		case ended:
			return nil, nil
		case m.Missing == 0:
			c.read, c.due = m.Sequence, c.due-1
			return c.convert(m), nil
		}
	}
}

// fetch returns nil once there is no more to read.
func (c *streamCursor) fetch(ctx context.Context) (m *broker.Message, err error) {
	if c.first != nil {
		m, c.first = c.first, nil
		return m, nil
	}
	if c.reader.Position >= c.last {
		return nil, nil
	}
	if c.mayHaveEnded {
		// Next would find that out too, but only after a wait.
		if _, drained, err := c.reader.Check(ctx); drained && err == nil {
			return nil, nil
		}
	}
	if m, err = c.reader.Poll(); m == nil && err == nil {
		m, err = c.await(ctx)
	}
	c.mayHaveEnded = m != nil && m.Pending == 0
	return m, err
}

// await is the reader's Next, which by itself would wait for good for a server that is gone.
func (c *streamCursor) await(ctx context.Context) (*broker.Message, error) {
	for {
		limited, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
		m, err := c.reader.Next(limited)
		cancel()
		if !errors.Is(err, errSilent) {
			return m, err
		}
		if _, err := c.conn.Extent(ctx, c.sources[0].Stream); err != nil {
			return nil, fmt.Errorf("cannot read to the end: %w", err)
		}
	}
}

var errSilent = errors.New("no message has come")

// noteSkip takes what fetch has returned. What is gone before the first message only makes the reading begin later.
func (c *streamCursor) noteSkip(m *broker.Message) {
	switch {
	case c.counts || c.skipped != 0 || c.read == 0:
	case m != nil && m.Missing > 0:
		c.skipped = m.Sequence - wire.Sequence(m.Missing) + 1
	case !c.audits && (m == nil || m.Sequence > c.read+1):
		c.skipped = c.read + 1
	}
	if c.skipped > c.last {
		c.skipped = 0
	}
}

func (c *streamCursor) verify(ctx context.Context) error {
	extent, err := c.conn.Extent(ctx, c.sources[0].Stream)
	if err != nil {
		return err
	}
	overtaken := extent.First > c.skipped
	c.skipped, c.verified = 0, time.Now()
	if !overtaken {
		return nil
	}
	return c.lost()
}

// lost returns the error for messages that were dropped unread, unless the input accepts that.
func (c *streamCursor) lost() error {
	loss := fmt.Sprintf("the stream %s has dropped messages before they could be read", c.sources[0].Stream)
	const accept = "`on_gap: continue` under `input` accepts such a loss"
	switch {
	case c.input.Live.SkipsGaps:
		c.note(loss + ", so the results lack those")
		return nil
	case c.counts:
		return fmt.Errorf("%s; %s", loss, accept)
	}
	return fmt.Errorf("%s; --since begins further from its oldest, and %s", loss, accept)
}

func (c *streamCursor) convert(m *broker.Message) *task.Message {
	original := &task.Original{Sequence: m.Sequence, Stored: m.Stored}
	if i := slices.IndexFunc(c.sources, func(s wire.Source) bool { return s.Tokens != nil && broker.Covers(s.Subject, m.Subject) }); i >= 0 {
		original.Tokens = c.sources[i].Tokens
	}
	return task.Relayed(c.input.Name, m.Subject, m.Header, m.Data, original)
}

func (c *streamCursor) subjects() string {
	var subjects []string
	for i := range c.sources {
		subjects = append(subjects, cmp.Or(c.sources[i].AsWritten(), "any subject"))
	}
	return strings.Join(subjects, " or ")
}

func (c *streamCursor) close() { c.reader.Close() }
