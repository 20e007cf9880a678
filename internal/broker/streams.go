package broker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// InputBytes is how much unread input a job holds before its senders must wait. The server
// sets that much aside for each job.
const InputBytes = 512 << 20

// workingStreams returns the streams that carry the commit protocol.
func (s Store) workingStreams() []jetstream.StreamConfig {
	streams := []jetstream.StreamConfig{{Name: s.LogStream(), Subjects: []string{s.Private("commit.>")}}}
	for n := range s.FrameStreams {
		streams = append(streams, jetstream.StreamConfig{Name: s.FrameStream(n), Subjects: []string{s.Private(fmt.Sprintf("frames.%d.>", n))}, AllowDirect: true})
	}
	return streams
}

// ownStreams returns the streams that end with the deployment.
func (s Store) ownStreams() []jetstream.StreamConfig {
	return append(s.workingStreams(), jetstream.StreamConfig{Name: s.BlobStream(), Subjects: []string{s.Private("blob.>")}, AllowDirect: true})
}

// streams returns all streams of a deployed job. The input is last, so that nothing is
// acknowledged before the job can work on it.
func (s Store) streams(keep time.Duration) []jetstream.StreamConfig {
	return append(s.ownStreams(), s.lastingStreams(keep)...)
}

// lastingStreams returns the streams that a deployment hands to the one that replaces it.
func (s Store) lastingStreams(keep time.Duration) []jetstream.StreamConfig {
	input := []string{s.Public("in"), s.EndSubject()}
	for lane := range max(s.Lanes, s.Inlets) {
		input = append(input, s.LaneSubject(lane))
	}
	return []jetstream.StreamConfig{
		{Name: s.ReceiptStream(), Subjects: []string{s.Founder().Private("receipt.>")}, MaxAge: keep},
		s.resultsConfig(keep),
		{Name: s.InputStream(), Subjects: input, MaxBytes: InputBytes, Discard: jetstream.DiscardNew, AllowDirect: true}}
}

// CreateInMemory creates what a run in one process needs.
func (s Store) CreateInMemory(ctx context.Context) error {
	for _, config := range s.workingStreams() {
		config.Storage = jetstream.MemoryStorage
		if err := s.create(ctx, config); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) description() string { return "Belongs to the Riffle job " + s.Name }

// create does nothing if the stream exists as it should.
func (s Store) create(ctx context.Context, config jetstream.StreamConfig) error {
	config.Replicas, config.Description = s.Replicas, s.description()
	if _, err := attempt(ctx, s.Conn, func(ctx context.Context) (jetstream.Stream, error) { return s.js.CreateStream(ctx, config) }); err != nil {
		return fmt.Errorf("cannot create the stream %s: %w", config.Name, err)
	}
	return nil
}

// deleteStreams deletes the job's streams, the input first, and those that a replace has left.
func (s Store) deleteStreams(ctx context.Context) error {
	return s.delete(ctx, slices.Concat(s.streamsOf(s.Retired), s.streamsOf(s.Next), s.streams(0)))
}

// streamsOf returns the own streams of a deployment, which may be nil.
func (c *Conn) streamsOf(d *wire.Deployment) []jetstream.StreamConfig {
	if d == nil {
		return nil
	}
	return Store{c, d}.ownStreams()
}

func (s Store) delete(ctx context.Context, streams []jetstream.StreamConfig) error {
	for i := len(streams) - 1; i >= 0; i-- {
		_, err := attempt(ctx, s.Conn, func(ctx context.Context) (struct{}, error) { return struct{}{}, s.deleteStream(ctx, streams[i]) })
		if err != nil && !isGone(err) {
			return fmt.Errorf("cannot delete the stream %s: %w", streams[i].Name, err)
		}
	}
	return nil
}

// deleteStream spares a stream that only has the name of one of the job's.
func (s Store) deleteStream(ctx context.Context, config jetstream.StreamConfig) error {
	stream, err := s.js.Stream(ctx, config.Name)
	if err != nil {
		return err
	}
	if found := stream.CachedInfo().Config; found.Description != s.description() && !slices.Equal(found.Subjects, config.Subjects) {
		return nil
	}
	return s.js.DeleteStream(ctx, config.Name)
}

// WorkingBytes returns how much the job stores besides its results.
func (s Store) WorkingBytes(ctx context.Context) (total uint64, err error) {
	for _, config := range s.streams(0) {
		if config.Name != s.ResultsStream() {
			extent, err := s.Extent(ctx, config.Name)
			if err != nil {
				return 0, err
			}
			total += extent.Bytes
		}
	}
	return total, nil
}
