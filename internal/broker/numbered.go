package broker

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"time"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/wire"
)

// A sender asks so often whether its batch has failed, and waits so long for the answer. The input
// takes the chunks of a failed batch like any others.
const (
	askEvery = time.Second
	askFor   = 2 * time.Second
)

// PartSender sends one part of a batch. If that was sent whole before, it only checks that the
// content is the same. An error ends its use, but for Abort.
type PartSender struct {
	sender *Sender
	// marker counts and sums up the chunks so far.
	marker  wire.Header
	earlier *wire.Receipt
	ended   bool
	// begun is what a sender that was cut off is known to have stored, and differs says that this one's is not the same.
	begun   *wire.Receipt
	differs bool
	// checked is when the batch was last found not to have failed.
	checked time.Time
}

// Part returns a sender of a part of a batch, unless the batch can no longer take it.
func (s *Sender) Part(ctx context.Context, batch wire.BatchID, part wire.Fraction) (*PartSender, error) {
	// The summary is asked for first: a part that has no receipt after it was not part of that batch.
	ended, err := s.store.Summary(ctx, batch)
	if err != nil {
		return nil, err
	}
	earlier, err := s.Receipt(ctx, batch, part.Number)
	if err != nil {
		return nil, err
	}
	if err := failureOf(batch, ended); err != nil {
		return nil, fmt.Errorf("%w; send it under a new ID", err)
	}
	if ended != nil && earlier == nil {
		return nil, fmt.Errorf("the batch %s has ended without this part; send it under a new ID", batch)
	}
	s.batch = batch
	return &PartSender{sender: s, marker: wire.Header{Batch: batch, Part: part, Signed: true}, earlier: earlier, ended: ended != nil, checked: time.Now()}, nil
}

// Check returns an error if the batch has failed. It asks the server only now and then.
func (p *PartSender) Check(ctx context.Context) error {
	if time.Since(p.checked) < askEvery {
		return nil
	}
	err := p.failure(ctx)
	p.checked = time.Now()
	return err
}

// Watch returns the batch's failure once it has one, or the cause of ctx. It may run beside the other methods.
func (p *PartSender) Watch(ctx context.Context) error {
	for {
		if err := Sleep(ctx, askEvery); err != nil {
			return err
		}
		if err := p.failure(ctx); err != nil {
			return err
		}
	}
}

// failure does not wait for a server that is away.
func (p *PartSender) failure(ctx context.Context) error {
	if !p.sender.store.nc.IsConnected() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	return p.sender.batchFailure(ctx)
}

// Send publishes the next chunk, which it does not keep.
func (p *PartSender) Send(ctx context.Context, input string, c *format.Chunk) error {
	if err := p.Check(ctx); err != nil {
		return err
	}
	h := &wire.Header{Batch: p.marker.Batch, Part: p.marker.Part, Input: input, Seq: p.marker.Count, Numbered: true, Chunk: true}
	p.marker.Count++
	p.marker.Digest += wire.Digest(h, c)
	if p.earlier != nil {
		return nil
	}
	return p.sender.Send(ctx, int(h.Seq%uint64(p.sender.store.Lanes)), h, p.sender.chunks.Encode(c))
}

func (p *PartSender) receipt() *wire.Receipt {
	return &wire.Receipt{Of: p.marker.Part.Of, Count: p.marker.Count, Digest: p.marker.Digest}
}

// Checkpoint comes after each Send. It lets Outcome see other content under the batch's ID while no
// node runs. Each time that the chunks have doubled, it compares them with an earlier sender's, or
// waits until they are stored and leaves a receipt for the next.
func (p *PartSender) Checkpoint(ctx context.Context) (err error) {
	if p.earlier != nil || p.differs || bits.OnesCount64(p.marker.Count) != 1 {
		return nil
	}
	subject, sent := p.sender.receiptSubject(p.marker.Batch, p.marker.Part.Number)+".begun", p.receipt()
	if sent.Count == 1 {
		if p.begun, err = readReceipt[wire.Receipt](ctx, p.sender, request{LastOn: subject}); err != nil {
			return err
		}
	}
	if p.begun != nil && sent.Count <= p.begun.Count {
		p.differs = sent.Count == p.begun.Count && *sent != *p.begun
		return nil
	}
	if err := p.sender.Flush(ctx); err != nil {
		return err
	}
	return p.sender.put(ctx, subject, wire.Encode(sent))
}

func (p *PartSender) mixed() bool {
	return p.differs || p.begun != nil && p.marker.Count < p.begun.Count
}

// End returns once all chunks and the part's marker are stored.
func (p *PartSender) End(ctx context.Context) (err error) {
	sent := p.receipt()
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
	if err := p.sender.Mark(ctx, &p.marker); err != nil {
		return err
	}
	return cmp.Or(p.sender.store.checkAborted(ctx, p.marker.Batch), p.checkParts(ctx))
}

// checkParts compares this part with the first that was sent whole.
func (p *PartSender) checkParts(ctx context.Context) error {
	batch, of := p.marker.Batch, p.marker.Part.Of
	first, err := readReceipt[wire.Receipt](ctx, p.sender, request{Sequence: 1, NextOn: p.sender.store.Original().Private("receipt." + string(batch) + ".*")})
	if first != nil && first.Of != of {
		return fmt.Errorf("the batch %s has failed: its senders disagree on whether it has %d parts or %d", batch, min(of, first.Of), max(of, first.Of))
	}
	return err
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
