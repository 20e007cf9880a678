package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// SinkLog is a sink.Log.
type SinkLog struct {
	Changelog
	subject string
}

// SinkLog returns that of one of the job's sinks.
func (s Store) SinkLog(sink *wire.Sink) SinkLog { return SinkLog{Changelog{s}, s.SinkSubject(sink.ID)} }

// CreateSinkStream creates the stream of the sinks' states, if the job needs one and lacks it.
func (s Store) CreateSinkStream(ctx context.Context) error {
	if len(s.Outputs.Sinks) == 0 {
		return nil
	}
	if _, err := s.Extent(ctx, s.SinkStream()); !isGone(err) {
		return err
	}
	return s.create(ctx, s.sinksConfig())
}

// Load is that of sink.Log.
func (l SinkLog) Load(ctx context.Context) (*wire.SinkState, wire.Sequence, error) {
	m, err := l.askLeader(ctx, l.SinkStream(), request{LastOn: l.subject})
	if isGone(err) {
		return nil, 0, fmt.Errorf("%w; deploy the job again", err)
	} else if m == nil {
		return nil, 0, err
	}
	state, err := wire.DecodeSinkState(m.Data)
	if err != nil {
		return nil, 0, fmt.Errorf("cannot read message %d of %s: %w", m.Sequence, l.SinkStream(), err)
	}
	return state, m.Sequence, nil
}

// Commit is that of sink.Log.
func (l SinkLog) Commit(ctx context.Context, state *wire.SinkState, fence wire.Sequence) (wire.Sequence, error) {
	ack, err := l.publish(ctx, &nats.Msg{Subject: l.subject, Data: state.Encode(l.Format)},
		jetstream.WithExpectLastSequencePerSubject(uint64(fence)), jetstream.WithRetryAttempts(0))
	if err != nil {
		return 0, fmt.Errorf("cannot commit: %w", err)
	}
	return wire.Sequence(ack.Sequence), nil
}

// AwaitBatch is that of sink.Log.
func (l SinkLog) AwaitBatch(ctx context.Context, r *wire.Result) (end wire.Sequence, counts bool, err error) {
	fetch, err := l.fetcher(ctx, l.ResultsStream())
	if err != nil {
		return 0, false, err
	}
	for began := time.Now(); ; {
		m, err := fetch(request{Sequence: r.Sequence, NextOn: l.Public("done." + string(r.Batch))})
		switch {
		case err != nil:
			return 0, false, err
		case r.Sequence <= l.Published && (m == nil || m.Sequence > l.Published):
			// A replace with --force has cut it off.
			return r.Sequence, false, nil
		case m != nil:
			done, err := l.parseResult(m)
			return m.Sequence, err == nil && done.First <= r.Sequence, err
		}
		if err := Sleep(ctx, min(max(time.Since(began)/pausesInWait, shortestPause), longestPause)); err != nil {
			return 0, false, err
		}
	}
}
