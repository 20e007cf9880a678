package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// ErrDiverged is in the error for a stream that no longer holds what was read from it.
var ErrDiverged = errors.New("has been made anew, or has fallen back to an older copy")

// errRefilling is in the error for a stream that lacks messages which were read, and is to get them again.
var errRefilling = errors.New("has lost messages that it is to get again; the job goes on once it has")

// deposedFor outlasts the time for which a leader that has been cut off still answers as one.
const deposedFor = 12 * time.Second

// Verify makes sure that a stream still has the history that a mark was taken from, and returns its extent.
func (c *Conn) Verify(ctx context.Context, stream string, mark wire.Mark) (Extent, error) {
	extent, err := c.verifyMessages(ctx, stream, mark)
	if !errors.Is(err, ErrDiverged) || mark.Stored == 0 {
		return extent, err
	}
	short := extent.Last < mark.Sequence
	refills, failure := c.storesResultsAgain(ctx, &extent, mark)
	switch {
	case failure != nil:
		return extent, failure
	// A mirror gets its origin's messages with their times.
	case short && (refills || extent.Settings.IsMirror() && extent.LastStored <= mark.Stored):
		return extent, fmt.Errorf("the stream %s %w", stream, errRefilling)
	case refills:
		return extent, nil
	}
	return extent, err
}

// storesResultsAgain reports whether a stream has a job's results, and these are the mark's as far as
// they go. A job stores what that stream loses again, with new times. They are the same results if
// they come of commits from before the mark, and are others if the commit log has fallen back too.
func (c *Conn) storesResultsAgain(ctx context.Context, extent *Extent, mark wire.Mark) (bool, error) {
	name, found := wire.JobOfResults(extent.stream)
	if !found {
		return false, nil
	}
	m, err := c.head(ctx, extent, request{Sequence: max(min(extent.Last, mark.Sequence), 1), NextOn: ">"})
	switch {
	case err != nil:
		return false, err
	case m != nil && (m.Stored > mark.Stored || m.Sequence >= mark.Sequence):
		committed, known := wire.CommittedAt(m.Header)
		return known && committed <= mark.Stored, nil
	}
	// None has been stored again yet, and only a deployment that was there at the mark can do so.
	d, _, err := c.Job(ctx, name)
	if d == nil || !d.Ready {
		return false, err
	}
	log, err := c.Extent(ctx, d.LogStream())
	return err == nil && extent.Last < mark.Sequence && instantOf(log.Created) <= mark.Stored, err
}

func (c *Conn) verifyMessages(ctx context.Context, stream string, mark wire.Mark) (Extent, error) {
	for began := time.Now(); ; {
		extent, err := c.Extent(ctx, stream)
		switch {
		case err != nil:
			return extent, err
		case extent.Last >= mark.Sequence:
			return extent, c.compare(ctx, &extent, mark)
		case extent.Settings.config.Replicas <= 1 || time.Since(began) > deposedFor:
			return extent, diverged(stream, "it ends at message %d, and had %d", extent.Last, mark.Sequence)
		}
		if err := Sleep(ctx, retryWait); err != nil {
			return extent, err
		}
	}
}

func diverged(stream, format string, args ...any) error {
	return fmt.Errorf("the stream %s %w: %s", stream, ErrDiverged, fmt.Sprintf(format, args...))
}

func stamp(t record.Instant) string { return t.UTC().Format(time.RFC3339Nano) }

func (c *Conn) compare(ctx context.Context, extent *Extent, mark wire.Mark) error {
	switch {
	case mark.Stored == 0 && extent.madeAnewSince(mark.Created):
		return diverged(extent.stream, "it was created again at %s", stamp(instantOf(extent.Created)))
	case mark.Stored == 0 || extent.Messages == 0 || extent.First > mark.Sequence:
		return nil
	case extent.FirstStored > mark.Stored:
		return diverged(extent.stream, "its first message is from %s, and its message %d was from %s", stamp(extent.FirstStored), mark.Sequence, stamp(mark.Stored))
	case extent.Last == mark.Sequence && extent.LastStored == mark.Stored:
		return nil
	}
	m, err := c.head(ctx, extent, request{Sequence: mark.Sequence})
	if m != nil && m.Stored != mark.Stored {
		return diverged(extent.stream, "its message %d is from %s, and was from %s", mark.Sequence, stamp(m.Stored), stamp(mark.Stored))
	}
	return err
}

// madeAnewSince goes by the time of creation, which may be 0 for unknown. A restore changes that
// too, and so does any update on nats-server 2.12. Only a message from before then shows a restore.
// A job's own streams are never made anew unseen.
func (e *Extent) madeAnewSince(created record.Instant) bool {
	now := instantOf(e.Created)
	mayBeRestored := e.FirstStored != 0 && e.FirstStored < now || e.LastStored != 0 && e.LastStored < now
	return created != 0 && created != now && !mayBeRestored && !strings.HasPrefix(e.stream, "riffle_") &&
		!strings.HasPrefix(e.Settings.config.Metadata["_nats.ver"], "2.12.")
}

// LastBefore returns the sequence after which a stream has only messages stored at a time or later.
func (c *Conn) LastBefore(ctx context.Context, stream string, t time.Time) (wire.Sequence, error) {
	at, err := c.newConsumer(ctx, stream, jetstream.ConsumerConfig{DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: &t})
	if err != nil {
		return 0, err
	}
	defer at.delete(ctx)
	return wire.Sequence(at.info.Delivered.Stream), nil
}

// Rejoin returns where a reader goes on in a stream, and whether that has another history than the
// mark's. All that was stored after the mark is then new, or after readUntil if the mark has no time.
func (c *Conn) Rejoin(ctx context.Context, stream string, position wire.Sequence, mark wire.Mark, readUntil record.Instant) (_ wire.Sequence, forked bool, err error) {
	if _, err := c.Verify(ctx, stream, notBefore(mark, position)); !errors.Is(err, ErrDiverged) {
		return position, false, err
	}
	fork, err := c.LastBefore(ctx, stream, (cmp.Or(mark.Stored, readUntil) + 1).UTC())
	return min(position, fork), true, err
}

// notBefore stands in for a mark that is unknown.
func notBefore(mark wire.Mark, position wire.Sequence) wire.Mark {
	if mark.Sequence < position {
		return wire.Mark{Sequence: position, Created: mark.Created}
	}
	return mark
}
