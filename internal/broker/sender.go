package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// Sender publishes a job's input. It waits out a server that is away or a stream that is full, and
// may then store a message twice, so messages need numbers.
type Sender struct {
	store  Store
	out    pipeline
	chunks wire.ChunkEncoder
	// waiting is told why the sender has to wait.
	waiting func(cause error)
	// batch is the one that it sends, if any, and stored the last message that the input has taken.
	batch  wire.BatchID
	stored wire.Sequence
}

// NewSender returns a sender to the job.
func (s Store) NewSender(waiting func(cause error)) *Sender {
	sender := &Sender{store: s, waiting: waiting}
	// Until a migration has ended, a lane of an earlier release may still read.
	if s.Migration == nil {
		sender.chunks.Format = s.Format
	}
	sender.out = pipeline{conn: s.Conn, resend: sender.resend}
	return sender
}

// RecordBytes returns the size of the largest record that a message to this server can hold.
func (s Store) RecordBytes() int { return s.MaxPayload() - 8*headerRoom }

// Send publishes a message on a lane, or a marker if lane is negative. It keeps body.
func (s *Sender) Send(ctx context.Context, lane int, h *wire.Header, body []byte) error {
	m := &nats.Msg{Subject: s.store.EndSubject(), Header: h.Fields(), Data: body}
	if lane >= 0 {
		m.Subject = s.store.LaneSubject(lane)
	}
	// A later job of the same name has the same subjects.
	m.Header.Set(jetstream.ExpectedStreamHeader, s.store.InputStream())
	return s.out.publish(ctx, m, &s.stored)
}

// Flush waits until all that was sent is stored.
func (s *Sender) Flush(ctx context.Context) error { return s.out.flush(ctx) }

// Mark stores a marker after all that was sent. It fails a numbered batch that a replace has come in the way of.
func (s *Sender) Mark(ctx context.Context, h *wire.Header) error {
	if err := s.Flush(ctx); err != nil {
		return err
	}
	if h.Count > 0 {
		if err := s.checkReplaced(ctx, h.Batch); err != nil {
			return err
		}
	}
	if err := s.Send(ctx, -1, h, nil); err != nil {
		return err
	}
	return s.Flush(ctx)
}

// checkReplaced aborts a batch whose numbers may be on the wrong lanes, since it could never end.
func (s *Sender) checkReplaced(ctx context.Context, batch wire.BatchID) error {
	var now Store
	var ended *wire.Result
	err := s.retry(ctx, func() (err error) {
		if now, err = s.store.Refresh(ctx); err == nil && (now.ID != s.store.ID || now.Ending) {
			ended, err = now.Summary(ctx, batch)
		}
		return err
	})
	if err != nil || ended != nil {
		return cmp.Or(err, failureOf(batch, ended))
	}
	if now.Lanes != s.store.Lanes || now.Ending && now.Next.Lanes != s.store.Lanes {
		return errors.Join(fmt.Errorf("the batch %s has failed: %s", batch, wire.Replaced), s.Mark(ctx, &wire.Header{Batch: batch, Abort: wire.Replaced}))
	}
	return nil
}

func (s *Sender) resend(ctx context.Context, m *nats.Msg, cause error) error {
	if errors.Is(cause, nats.ErrMaxPayload) {
		return fmt.Errorf("a message of %d bytes is larger than the server's max_payload", len(m.Data))
	}
	return s.retry(ctx, func() error {
		ack, err := s.store.publish(ctx, &nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data})
		if err == nil {
			s.stored = wire.Sequence(ack.Sequence)
		}
		return err
	})
}

// retry calls try until it succeeds, or nothing more can come of it.
func (s *Sender) retry(ctx context.Context, try func() error) error {
	for {
		cause := try()
		if cause == nil || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if errors.Is(cause, errNoPermission) {
			return cause
		}
		if IsPermanent(cause) {
			return fmt.Errorf("the job's streams refuse a message, and will until their settings change: %w", cause)
		}
		if s.store.nc.IsClosed() {
			return nats.ErrConnectionClosed
		}
		if s.store.ConnectedFor() == 0 {
			s.waiting(ErrAway)
			if err := Sleep(ctx, retryWait); err != nil {
				return err
			}
			continue
		}
		now, err := s.store.Refresh(ctx)
		switch {
		case errors.Is(err, ErrNoJob):
			return err
		case err == nil && now.Failure != "":
			return fmt.Errorf("the job has stopped: %s", now.Failure)
		case hasCode(cause, codeStreamFull):
			cause = errors.New("the job's input is full until its nodes catch up")
		}
		if err := s.batchFailure(ctx); err != nil {
			return err
		}
		s.waiting(Explain(cause))
		if err := Sleep(ctx, retryWait); err != nil {
			return err
		}
	}
}

// batchFailure returns an error if the sender's batch is known to have failed.
func (s *Sender) batchFailure(ctx context.Context) error {
	if s.batch == "" {
		return nil
	}
	ended, _ := s.store.Summary(ctx, s.batch) // the next try asks again
	return cmp.Or(failureOf(s.batch, ended), s.store.checkAborted(ctx, s.batch))
}

func (s *Sender) receiptSubject(batch wire.BatchID, part int) string {
	return s.store.Original().Private(fmt.Sprintf("receipt.%s.%d", batch, part))
}

// Receipt returns what was sent as a part of a batch, or nil if that was never sent whole.
func (s *Sender) Receipt(ctx context.Context, batch wire.BatchID, part int) (*wire.Receipt, error) {
	return readReceipt[wire.Receipt](ctx, s, request{LastOn: s.receiptSubject(batch, part)})
}

// readReceipt returns a message of the stream of receipts, or nil.
func readReceipt[T wire.Receipt | wire.Replay](ctx context.Context, s *Sender, r request) (*T, error) {
	var m *Message
	err := s.retry(ctx, func() (err error) {
		m, err = s.store.askLeader(ctx, s.store.ReceiptStream(), r)
		return err
	})
	if m == nil {
		return nil, err
	}
	return wire.Decode[T](m.Data)
}

// put stores a message that may be stored twice.
func (s *Sender) put(ctx context.Context, subject string, data []byte) error {
	return s.retry(ctx, func() error {
		_, err := s.store.publish(ctx, &nats.Msg{Subject: subject, Data: data})
		return err
	})
}

// PutReceipt stores a receipt once all that was sent is stored, unless the part has one. It returns the one that stands.
func (s *Sender) PutReceipt(ctx context.Context, batch wire.BatchID, part int, r *wire.Receipt) (standing *wire.Receipt, err error) {
	for err = s.Flush(ctx); err == nil && standing == nil; {
		err = s.retry(ctx, func() error {
			_, err := s.store.publish(ctx, &nats.Msg{Subject: s.receiptSubject(batch, part), Data: wire.Encode(r)}, jetstream.WithExpectLastSequencePerSubject(0))
			if err == nil {
				standing = r
			} else if IsConflict(err) {
				return nil
			}
			return err
		})
		if err == nil && standing == nil {
			standing, err = s.Receipt(ctx, batch, part)
		}
	}
	return standing, err
}
