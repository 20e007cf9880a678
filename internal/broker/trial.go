package broker

import (
	"context"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// The trial is an empty stream that a deploy holds for a moment. It shows the limits that no
// request reports: the number of servers, their room, and their default for consumers.

func (s Store) trialStream() jetstream.StreamConfig {
	return jetstream.StreamConfig{Name: s.TrialStream(), Description: s.description(), Subjects: []string{s.TrialSubject(s.ID)}, Replicas: s.Replicas}
}

// clearTrials waits for other commands' trials of the job to end, and deletes those of commands that were cut off.
func (s Store) clearTrials(ctx context.Context) error {
	left, err := s.streamsOn(ctx, s.TrialSubject("*"))
	if left == nil || err != nil {
		return err
	}
	err = awaitOther(ctx, func() (bool, error) {
		now, err := s.streamsOn(ctx, s.TrialSubject("*"))
		left = slices.DeleteFunc(left, func(name string) bool { return !slices.Contains(now, name) })
		return len(left) == 0, err
	})
	for i := 0; i < len(left) && err == nil; i++ {
		err = s.deleteNamed(ctx, left[i])
	}
	return err
}

func (s Store) beginTrial(ctx context.Context, maxBytes int64) error {
	config := s.trialStream()
	config.MaxBytes = maxBytes
	return s.createStream(ctx, config)
}

func (s Store) endTrial(ctx context.Context) error {
	ctx, cancel := afterward(ctx)
	defer cancel()
	return s.deleteNamed(ctx, s.TrialStream())
}

// tryConsumers returns how many of the wanted consumers a stream may have.
func (s Store) tryConsumers(ctx context.Context, wanted int) (int, error) {
	// A server that allows more than any version does by default is taken to have no limit.
	const maxTried = 1001
	for made := range min(wanted, maxTried) {
		config := jetstream.ConsumerConfig{Durable: fmt.Sprint(made), AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true}
		_, err := attempt(ctx, s.Conn, func(ctx context.Context) (jetstream.Consumer, error) {
			return s.createConsumer(ctx, s.TrialStream(), config)
		})
		if hasCode(err, codeTooManyConsumers) {
			return made, nil
		} else if err != nil {
			return 0, fmt.Errorf("cannot create a consumer: %w", err)
		}
	}
	return wanted, nil
}
