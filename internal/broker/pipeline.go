package broker

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// Bounds on what a pipeline has in flight.
const (
	pipelineBytes    = 8 << 20
	pipelineMessages = 512
)

// pipeline publishes without waiting for each ack.
type pipeline struct {
	conn    *Conn
	pending []inFlight
	bytes   int
	// resend, if it is set, is asked to store a message whose publish has failed.
	resend func(context.Context, *nats.Msg, error) error
}

type inFlight struct {
	message *nats.Msg
	future  jetstream.PubAckFuture
	err     error
	// stored receives the message's sequence, unless it is nil.
	stored *wire.Sequence
}

// publish takes m, whose data must not change until it is acknowledged.
func (p *pipeline) publish(ctx context.Context, m *nats.Msg, stored *wire.Sequence) error {
	for len(p.pending) >= pipelineMessages || len(p.pending) > 0 && p.bytes+len(m.Data) > pipelineBytes {
		if err := p.settleFirst(ctx); err != nil {
			return err
		}
	}
	// The library's own retries would reorder messages.
	future, err := p.conn.js.PublishMsgAsync(m, jetstream.WithRetryAttempts(0))
	p.pending, p.bytes = append(p.pending, inFlight{m, future, err, stored}), p.bytes+len(m.Data)
	return nil
}

func (p *pipeline) settleFirst(ctx context.Context) error {
	first := p.pending[0]
	p.pending[0] = inFlight{}
	p.pending, p.bytes = p.pending[1:], p.bytes-len(first.message.Data)
	if first.err == nil {
		select {
		case ack := <-first.future.Ok():
			if first.stored != nil {
				*first.stored = wire.Sequence(ack.Sequence)
			}
		case first.err = <-first.future.Err():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if first.err != nil && p.resend != nil {
		return p.resend(ctx, first.message, first.err)
	}
	return first.err
}

// flush waits until all that was published is stored.
func (p *pipeline) flush(ctx context.Context) error {
	for len(p.pending) > 0 {
		if err := p.settleFirst(ctx); err != nil {
			return err
		}
	}
	return nil
}
