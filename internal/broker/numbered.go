package broker

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/wire"
)

// LiveSender sends live traffic one message at a time, so that a retry can never overtake, and
// numbers the messages, so that the lane can drop a retry's double. An error ends its use.
type LiveSender struct {
	sender *Sender
	lane   int
	id     string
	next   uint64
}

// Live returns a sender of live traffic on one lane.
func (s *Sender) Live(lane int) *LiveSender { return &LiveSender{sender: s, lane: lane, id: NewID()} }

func (l *LiveSender) header() *wire.Header {
	l.next++
	return &wire.Header{Producer: l.id, Seq: l.next - 1, Numbered: true}
}

// Send returns once c is stored.
func (l *LiveSender) Send(ctx context.Context, input string, c *format.Chunk) error {
	h := l.header()
	h.Input, h.Chunk = input, true
	if err := l.sender.Send(ctx, l.lane, h, wire.EncodeChunk(c)); err != nil {
		return err
	}
	return l.sender.Flush(ctx)
}

// Mark returns once a marker is stored.
func (l *LiveSender) Mark(ctx context.Context) error { return l.sender.Mark(ctx, l.header()) }

// PartSender sends one part of a batch. If that was sent whole before, it only checks that the
// content is the same. An error ends its use, but for Abort.
type PartSender struct {
	sender *Sender
	// marker counts and sums up the chunks so far.
	marker  wire.Header
	earlier *wire.Receipt
	ended   bool
}

// Part returns a sender of a part of a batch, unless the batch can no longer take it.
func (s *Sender) Part(ctx context.Context, batch wire.Batch, part wire.Fraction) (*PartSender, error) {
	// The summary is asked for first: a part that has no receipt after it was not part of that batch.
	ended, err := s.store.Summary(ctx, batch)
	if err != nil {
		return nil, err
	}
	earlier, err := s.Receipt(ctx, batch, part.Number)
	if err != nil {
		return nil, err
	}
	if ended != nil {
		var summary wire.Summary
		if json.Unmarshal(ended.Data, &summary) == nil && summary.Error != "" {
			return nil, fmt.Errorf("the batch %s has failed: %s; send it under a new ID", batch, summary.Error)
		} else if earlier == nil {
			return nil, fmt.Errorf("the batch %s has ended without this part; send it under a new ID", batch)
		}
	}
	return &PartSender{sender: s, marker: wire.Header{Batch: batch, Part: part, Signed: true}, earlier: earlier, ended: ended != nil}, nil
}

// Send publishes the next chunk, which it does not keep.
func (p *PartSender) Send(ctx context.Context, input string, c *format.Chunk) error {
	h := &wire.Header{Batch: p.marker.Batch, Part: p.marker.Part, Input: input, Seq: p.marker.Count, Numbered: true, Chunk: true}
	p.marker.Count++
	if p.marker.Digest += wire.Digest(h, c); p.earlier != nil {
		return nil
	}
	return p.sender.Send(ctx, int(h.Seq%uint64(p.sender.store.Lanes)), h, wire.EncodeChunk(c))
}

// End returns once all chunks and the part's marker are stored.
func (p *PartSender) End(ctx context.Context) (err error) {
	sent := &wire.Receipt{Of: p.marker.Part.Of, Count: p.marker.Count, Digest: p.marker.Digest}
	if p.earlier == nil {
		if p.earlier, err = p.sender.PutReceipt(ctx, p.marker.Batch, p.marker.Part.Number, sent); err != nil {
			return err
		}
	}
	if *p.earlier != *sent {
		return fmt.Errorf("other content has been sent as the batch %s; send this under a new ID", p.marker.Batch)
	}
	if p.ended {
		return nil
	}
	return p.sender.Mark(ctx, &p.marker)
}

// Begun reports whether the job has had a chunk of this part, or may have other parts waiting for it.
func (p *PartSender) Begun() bool { return p.marker.Count > 0 || p.marker.Part.Of > 1 }

// Abort fails the batch, unless this part has been sent whole.
func (p *PartSender) Abort(ctx context.Context, cause string) error {
	if p.earlier != nil {
		return nil
	}
	return p.sender.Mark(ctx, &wire.Header{Batch: p.marker.Batch, Abort: cause})
}
