package broker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// The probe is an empty stream that a deploy holds for a moment. It shows the limits that no
// request reports: the number of servers, their room, and their default for consumers.

func (s Store) probeStream() jetstream.StreamConfig {
	return jetstream.StreamConfig{Name: s.ProbeStream(), Description: s.description(), Subjects: []string{s.ProbeSubject(s.ID)}, Replicas: s.Replicas}
}

// ClearProbes waits for other commands' probes of the job to end, and deletes those of commands that were cut off.
func (s Store) ClearProbes(ctx context.Context) error {
	left, err := s.StreamsOn(ctx, s.ProbeSubject("*"))
	if left == nil || err != nil {
		return err
	}
	err = AwaitOther(ctx, func() (bool, error) {
		now, err := s.StreamsOn(ctx, s.ProbeSubject("*"))
		left = slices.DeleteFunc(left, func(name string) bool { return !slices.Contains(now, name) })
		return len(left) == 0, err
	})
	for i := 0; i < len(left) && err == nil; i++ {
		err = s.DeleteStream(ctx, left[i])
	}
	return err
}

// CreateProbe creates the deployment's probe, which sets maxBytes aside.
func (s Store) CreateProbe(ctx context.Context, maxBytes int64) error {
	config := s.probeStream()
	config.MaxBytes = maxBytes
	return s.createStream(ctx, config)
}

// DeleteProbe deletes it, even just after ctx has ended.
func (s Store) DeleteProbe(ctx context.Context) error {
	ctx, cancel := afterward(ctx)
	defer cancel()
	return s.DeleteStream(ctx, s.ProbeStream())
}

// ProbeConsumers returns how many of the wanted consumers a stream may have.
func (s Store) ProbeConsumers(ctx context.Context, wanted int) (int, error) {
	// A server that allows more than any version does by default is taken to have no limit.
	const maxTried = 1001
	for made := range min(wanted, maxTried) {
		config := jetstream.ConsumerConfig{Durable: fmt.Sprint(made), AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true}
		_, err := attempt(ctx, s.Conn, func(ctx context.Context) (jetstream.Consumer, error) {
			return s.createConsumer(ctx, s.ProbeStream(), config)
		})
		if hasCode(err, codeTooManyConsumers) {
			return made, nil
		} else if err != nil {
			return 0, fmt.Errorf("cannot create a consumer: %w", err)
		}
	}
	return wanted, nil
}

// afterward returns the context for clearing up after a step. It outlasts ctx by a moment, so that Ctrl-C leaves nothing.
func afterward(ctx context.Context) (context.Context, context.CancelFunc) {
	const grace = 500 * time.Millisecond
	after, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return after, func() {
		stop()
		cancel()
	}
}
