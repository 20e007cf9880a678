package sink

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// Bounds on the writes that are sent together.
	waveKeys  = 2048
	waveBytes = 4 << 20
	// maxRevisions is how many keys' revisions are remembered. The next write of any other costs two more requests.
	maxRevisions = 1 << 20
)

// The Numbers of stamps in a bucket. A marker that stands in for a value comes before it.
const (
	standIn = iota
	itself
)

// Bucket is a user's KV bucket.
type Bucket interface {
	// Open creates the bucket if need be.
	Open(ctx context.Context) (BucketInfo, error)
	// Write sends writes of different keys together.
	Write(ctx context.Context, writes []Write) []Outcome
	// Read returns the last message of each write's key, as the leader has it. That of a key with none is zero.
	Read(ctx context.Context, writes []Write) ([]Stored, error)
	// Scan visits all messages that the bucket has now, in order.
	Scan(ctx context.Context, visit func(Stored) error) error
}

// BucketInfo is a bucket at some moment.
type BucketInfo struct {
	wire.SinkTarget
	// First is its oldest message, or the next if it has none.
	First wire.Sequence
	// Drops is set if it removes keys by itself, as with a TTL.
	Drops bool
}

// Write puts or deletes a key, if that is still at a revision. A key with no message is at 0.
type Write struct {
	Key      string
	Value    []byte
	Deleted  bool
	Stamp    wire.Stamp
	Revision wire.Sequence
}

// keyWriter takes keys forward, and never back. A delete leaves a marker even where there was no value, which fences a stale put.
type keyWriter struct {
	bucket Bucket
	// confirm is as the owner's, and tooLarge hears of a value that was left out.
	confirm  func(context.Context) error
	tooLarge func(*Write)
	// revisions has those of the keys that this writer wrote last, by their hashes. No two keys have one revision, so a collision only costs time.
	revisions map[uint64]wire.Sequence
	wave      []Write
	bytes     int
	// added counts the writes of keys that had no message.
	added uint64
}

func (w *keyWriter) add(ctx context.Context, row *changelog.Row, stamp wire.Stamp) error {
	write := Write{Key: row.Key, Deleted: row.Deleted, Stamp: stamp, Revision: w.revisions[xxhash.Sum64String(row.Key)]}
	if !row.Deleted {
		write.Value = bytes.Clone(row.Row)
	}
	w.wave, w.bytes = append(w.wave, write), w.bytes+len(write.Value)
	if len(w.wave) < waveKeys && w.bytes < waveBytes {
		return nil
	}
	return w.flush(ctx)
}

func (w *keyWriter) flush(ctx context.Context) (err error) {
	left := w.wave
	w.wave, w.bytes = nil, 0
	for round := 0; len(left) > 0; round++ {
		if round == maxRounds {
			return fmt.Errorf("others keep writing the key %s", left[0].Key)
		}
		if left, err = w.send(ctx, left); err != nil {
			return err
		}
		if left, err = w.refence(ctx, left); err != nil {
			return err
		}
	}
	return nil
}

// send returns the writes that are to be made again.
func (w *keyWriter) send(ctx context.Context, writes []Write) (left []Write, err error) {
	for i, outcome := range w.bucket.Write(ctx, writes) {
		write := writes[i]
		switch {
		case outcome.Err == nil:
			w.remember(write.Key, outcome.Sequence)
			if write.Revision == 0 {
				w.added++
			}
		case errors.Is(outcome.Err, ErrFenced):
			left = append(left, write)
		case errors.Is(outcome.Err, ErrTooLarge) && !write.Deleted:
			w.tooLarge(&write)
			// The key's older value would pass for its row. The stamp leaves room for this one, should it fit later.
			write.Deleted, write.Value, write.Stamp.Number = true, nil, standIn
			left = append(left, write)
		default:
			return nil, fmt.Errorf("cannot write the key %s: %w", write.Key, outcome.Err)
		}
	}
	return left, nil
}

func (w *keyWriter) remember(key string, revision wire.Sequence) {
	if w.revisions == nil || len(w.revisions) >= maxRevisions {
		w.revisions = map[uint64]wire.Sequence{}
	}
	w.revisions[xxhash.Sum64String(key)] = revision
}

// refence gives writes their keys' revisions, and drops those that have been overtaken, or that would delete another's value.
func (w *keyWriter) refence(ctx context.Context, writes []Write) (left []Write, err error) {
	if len(writes) == 0 {
		return nil, nil
	}
	stored, err := w.bucket.Read(ctx, writes)
	if err != nil {
		return nil, err
	}
	for i, write := range writes {
		was := &stored[i]
		isOthers := was.Sequence != 0 && was.Stamp.Job != write.Stamp.Job
		if !covers(was.Stamp, write.Stamp) && (!isOthers || !write.Deleted) {
			write.Revision = was.Sequence
			left = append(left, write)
		}
	}
	if left == nil {
		return nil, nil
	}
	return left, w.confirm(ctx)
}

// covers reports whether a is of the same results as b, and no older.
func covers(a, b wire.Stamp) bool {
	return a.Job == b.Job && a.Series == b.Series && cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Number, b.Number)) >= 0
}

// sweep deletes the keys that the job, or an earlier one of its name, last wrote before a stamp.
func (w *keyWriter) sweep(ctx context.Context, before wire.Stamp) error {
	stale := map[string]int{}
	flush := func() error {
		if len(w.wave) == 0 {
			return nil
		}
		clear(stale)
		if err := w.confirm(ctx); err != nil {
			return err
		}
		return w.flush(ctx)
	}
	err := w.bucket.Scan(ctx, func(m Stored) error {
		// A bucket with a history has several messages of one key.
		if i, found := stale[m.Subject]; found {
			last := len(w.wave) - 1
			w.wave[i], stale[w.wave[last].Key] = w.wave[last], i
			w.wave = w.wave[:last]
			delete(stale, m.Subject)
		}
		if m.Deleted || m.Stamp.Job != before.Job || covers(m.Stamp, before) {
			return nil
		}
		stale[m.Subject] = len(w.wave)
		w.wave = append(w.wave, Write{Key: m.Subject, Deleted: true, Stamp: before, Revision: m.Sequence})
		if len(w.wave) < waveKeys {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// Clear deletes the keys whose values a job wrote, and no others. The job must have stopped for good.
func Clear(ctx context.Context, bucket Bucket, job, series string) error {
	w := keyWriter{bucket: bucket, confirm: func(context.Context) error { return nil }}
	return w.sweep(ctx, wire.Stamp{Job: job, Series: series, Sequence: math.MaxUint64})
}
