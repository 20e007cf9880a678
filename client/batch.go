package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/wire"
)

// batchChunkBytes fits the least max_payload that a job can be deployed with. A batch that is sent
// again must be cut at the same places, so it is part of the stored format.
const batchChunkBytes = 224 << 10

var errEnded = errors.New("the batch has been ended or aborted")

// Batch publishes a named batch, or one part of it. It belongs to one goroutine.
//
// Any error but [ErrBadRecord], a context's included, ends its use and leaves the batch open. To
// finish it, in this process or another, publish the same records in the same order under the same
// ID. That changes nothing if it had ended. Other records under that ID are refused or fail the
// batch, and are never mixed in.
type Batch struct {
	packer packer
	out    *broker.PartSender
	chunk  *format.Chunk
	// failure is why it takes no more.
	failure error
}

// Batch begins to publish a batch, whose ID is 1 to 64 letters, digits, _ or -.
func (j *Job) Batch(ctx context.Context, id string, o Options) (*Batch, error) {
	if err := checkName("a batch's ID", id); err != nil {
		return nil, err
	}
	part := wire.Fraction{Number: o.Part, Of: o.Parts}
	switch {
	case o.Lane != 0:
		return nil, errors.New("the option Lane is for live traffic; a batch uses all lanes")
	case part == wire.Fraction{}:
		part = wire.Fraction{Number: 1, Of: 1}
	case o.Part < 1 || o.Part > o.Parts || o.Parts > wire.MaxParts:
		return nil, fmt.Errorf("the option Part must be from 1 to Parts, which is at most %d, and this is part %d of %d", wire.MaxParts, o.Part, o.Parts)
	}
	// A job that has been replaced may have other lanes.
	store, err := j.store.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	sender, packer, err := j.newSender(store, &o)
	if err != nil {
		return nil, err
	}
	if part.Of > 1 {
		packer.source += ", part " + part.String()
	}
	out, err := sender.Part(ctx, wire.BatchID(id), part)
	if err != nil {
		return nil, err
	}
	return &Batch{packer: packer, out: out, chunk: packer.begin(nil)}, nil
}

// Publish takes a struct or a map as one record, which [encoding/json.Marshal] writes. It waits only
// while too much is unsent, and once a second to ask whether the batch has failed, which is an error.
func (b *Batch) Publish(ctx context.Context, record any) error {
	return b.packer.encode(record, func(line []byte) error { return b.add(ctx, line) })
}

// PublishBytes is [Batch.Publish] for one record in the format of the options. It copies the bytes,
// and leaves it to the job to reject what cannot be read.
func (b *Batch) PublishBytes(ctx context.Context, record []byte) error {
	line, err := b.packer.line(record)
	if err != nil {
		return err
	}
	return b.add(ctx, line)
}

func (b *Batch) add(ctx context.Context, line []byte) error {
	if !fits(b.chunk, line, batchChunkBytes) {
		b.cut(ctx)
	}
	if b.failure == nil {
		b.failure = b.out.Check(ctx)
	}
	if b.failure == nil {
		b.packer.add(b.chunk, line)
	}
	return b.failure
}

func (b *Batch) cut(ctx context.Context) {
	if b.failure == nil && len(b.chunk.Data) > 0 {
		b.failure = b.out.Send(ctx, b.packer.input, b.chunk)
		b.chunk = b.packer.begin(b.chunk.Data)
	}
}

// End returns once NATS has stored all records and the marker that ends this part. It does not wait
// for results; [Job.Wait] and [BatchResults] do.
func (b *Batch) End(ctx context.Context) error {
	b.cut(ctx)
	if b.failure != nil {
		return b.failure
	}
	b.failure = errEnded
	return b.out.End(ctx)
}

// Abort fails the whole batch, with a cause for its readers, and uses up its ID. It does nothing if
// this part has been stored whole.
func (b *Batch) Abort(ctx context.Context, cause string) error {
	b.failure = errEnded
	if cause == "" {
		cause = "its sender gave it up"
	}
	return b.out.Abort(ctx, cause)
}
