package producer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/interrupt"
	"github.com/riffle/riffle/internal/wire"
)

// Batch sends the files as one part of a batch.
type Batch struct {
	ID wire.BatchID
	// Reading, if it is set, is called before the first read, and what it returns after the last.
	Reading func() (done func())

	producer *Producer
	part     wire.Fraction
	buffer   []byte
}

// Batch refuses what can be known to be wrong, which should not use up an ID. It makes up an ID for the empty one.
func (p *Producer) Batch(id wire.BatchID, part wire.Fraction) (*Batch, error) {
	if err := errors.Join(p.in.Files.CheckTimes(), p.in.Files.CheckHeaders(p.in.Limits)); err != nil {
		return nil, err
	}
	if p.store.Failure != "" {
		return nil, fmt.Errorf("the job has stopped, so nothing was sent: %s", p.store.Failure)
	}
	if id == "" {
		id = wire.BatchID(time.Now().UTC().Format("20060102-150405-") + broker.NewID()[:6])
	}
	return &Batch{ID: id, producer: p, part: part}, nil
}

// Send sends the part, and ends it.
func (b *Batch) Send(ctx context.Context) error {
	p := b.producer
	out, err := p.sender.Part(ctx, b.ID, b.part)
	if err != nil {
		return err
	}
	bad, err := b.sendChunks(ctx, out)
	if err != nil {
		return err
	}
	if err := out.End(ctx); err != nil {
		return err
	}
	var outcome error
	if p.options.Wait {
		outcome = out.Outcome(ctx)
	}
	switch {
	case outcome != nil && !errors.Is(outcome, broker.ErrNoOutcome):
		return outcome
	case bad != "":
		return fmt.Errorf("the batch %s will fail: %s (on_error is fail)", b.ID, bad)
	}
	what := "the batch " + string(b.ID)
	if b.part.Of > 1 {
		what = fmt.Sprintf("part %s of %s", b.part, what)
	}
	p.say("sent %s; `riffle results %s --batch %s` prints its results", what, p.store.Name, b.ID)
	if outcome != nil && ctx.Err() == nil {
		p.say("note: %s", outcome)
	}
	return context.Cause(ctx)
}

// sendChunks returns the first record that will fail the batch, if it sees one. It still sends
// that, so that the batch's readers get the cause.
func (b *Batch) sendChunks(ctx context.Context, out *broker.PartSender) (bad string, _ error) {
	if b.Reading != nil {
		done := b.Reading()
		defer done()
	}
	// The batch may fail while a pipe is quiet.
	ctx, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() { stop(out.Watch(ctx)) })
	for {
		chunk, err := b.next(ctx)
		switch {
		case errors.Is(err, io.EOF):
			return bad, nil
		case err != nil && ctx.Err() == nil && out.Begun():
			// Input that cannot be read to its end must not give a short answer, nor leave others waiting.
			return bad, errors.Join(err, out.Abort(ctx, err.Error()))
		case err != nil:
			return bad, err
		}
		in := b.producer.in.Current().Input
		if b.producer.strict && bad == "" {
			bad = firstUnreadable(in, chunk)
		}
		if err := out.Send(ctx, in.Name, &chunk); err != nil {
			return bad, err
		}
		if err := out.Checkpoint(ctx); err != nil {
			return bad, err
		}
	}
}

// next returns a chunk that is valid until the next call.
func (b *Batch) next(ctx context.Context) (format.Chunk, error) {
	chunk, err := interrupt.Call(ctx, func() (format.Chunk, error) {
		_, chunk, err := b.producer.in.Next(b.buffer)
		return chunk, err
	})
	if err == nil {
		b.buffer = chunk.Data
	}
	return chunk, err
}

// firstUnreadable returns the place and the fault of the first record in c that no step will get, or "".
func firstUnreadable(in *dataflow.Input, c format.Chunk) string {
	records := newRecordReader(in)
	for records.Reset(c); records.next(); {
		err := records.Err()
		if err == nil && in.Time.Required {
			_, err = records.time()
		}
		if err != nil {
			return fmt.Sprintf("%s:%d: %s", c.Source, records.Line(), err)
		}
	}
	return ""
}
