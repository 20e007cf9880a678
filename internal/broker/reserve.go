package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Whatever gets a job out of full storage begins with a write. So each job stores some filler,
// which it deletes piece by piece to let such a write through.
const (
	reservePieceBytes = 128 << 10
	// reservePieces outweigh the one message by which a server goes over its max_file_store.
	reservePieces = 10
	// ReserveBytes is how much filler a job stores.
	ReserveBytes = reservePieces * reservePieceBytes
)

// subjectCounts returns what a stream holds, with the number of messages on each of some subjects.
func (c *Conn) subjectCounts(ctx context.Context, stream, filter string) (*jetstream.StreamInfo, error) {
	return attempt(ctx, c, func(ctx context.Context) (*jetstream.StreamInfo, error) {
		handle, err := c.js.Stream(ctx, stream)
		if err != nil {
			return nil, err
		}
		return handle.Info(ctx, jetstream.WithSubjectFilter(filter))
	})
}

// reserve returns the subjects of the pieces that are stored.
func (s Store) reserve(ctx context.Context) (map[string]uint64, error) {
	info, err := s.subjectCounts(ctx, s.BlobStream(), s.Private("blob.reserve.*"))
	if err != nil {
		return nil, err
	}
	return info.State.Subjects, nil
}

// ReservedBytes returns how much of the reserve is stored.
func (s Store) ReservedBytes(ctx context.Context) (uint64, error) {
	held, err := s.reserve(ctx)
	return uint64(len(held)) * reservePieceBytes, err
}

// ReserveWasSpent reports whether the reserve is empty, or has only just been filled. An abort that
// has deleted frames may then be about to be noted.
func (s Store) ReserveWasSpent(ctx context.Context) (bool, error) {
	extent, err := s.Extent(ctx, s.BlobStream())
	if err != nil {
		return false, err
	}
	last, err := s.head(ctx, &extent, request{LastOn: s.Private("blob.reserve.*")})
	return last == nil || time.Duration(extent.Now-last.Stored) < roomNoticedIn, err
}

// FillReserve stores what the reserve lacks.
func (s Store) FillReserve(ctx context.Context) error {
	held, err := s.reserve(ctx)
	if err != nil {
		return err
	}
	for n := range reservePieces {
		subject := s.Private(fmt.Sprint("blob.reserve.", n))
		if held[subject] > 0 {
			continue
		}
		err := s.persistWrite(ctx, s.BlobStream(), IsTransient, func() error {
			_, err := s.publish(ctx, &nats.Msg{Subject: subject, Data: make([]byte, reservePieceBytes)}, jetstream.WithExpectLastSequencePerSubject(0))
			return err
		})
		if err != nil && !IsConflict(err) {
			return err
		}
	}
	return nil
}

// WithReserve calls write, and calls it again after each piece of the reserve that it gives up
// while storage is full. Pieces go one at a time, since others may take the room first.
func (s Store) WithReserve(ctx context.Context, write func() error) error {
	err := write()
	if !isOutOfStorage(err) {
		return err
	}
	held, _ := s.reserve(ctx) // with none, the write's error stands
	for subject := range held {
		if s.purgeAll(ctx, s.BlobStream(), subject) != nil {
			break
		}
		err = write()
		if !isOutOfStorage(err) {
			break
		}
	}
	return err
}

// purgeAll deletes all of a stream's messages on some subjects.
func (c *Conn) purgeAll(ctx context.Context, stream, filter string) error {
	_, err := c.call(ctx, "STREAM.PURGE", stream, request{Filter: filter})
	return err
}
