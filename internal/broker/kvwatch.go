package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riffle/riffle/internal/wire"
)

const (
	// deliveryTakes is how long a watch waits for a message before it asks whether one is still to come.
	deliveryTakes = 5 * time.Millisecond
	// settleWithin bounds the rounds of one CatchUp, after its first.
	settleWithin = 2 * time.Second
)

var (
	// ErrNoBucket is in the error for a user's bucket that does not exist.
	ErrNoBucket = errors.New("does not exist")
	// ErrWatchAnew says that a watch cannot tell what its bucket holds. A new one can.
	ErrWatchAnew = errors.New("it has been made anew, or has lost keys with no marker")
	// ErrBehind says that a watch has not caught up, and may yet.
	ErrBehind = errors.New("its copy has not caught up")
)

// KeyValues is a copy of a bucket.
type KeyValues interface {
	// Put takes the message that has the key's value.
	Put(key string, m *Message)
	Delete(key string)
	// Fits is asked after each change, with the memory that the watch itself takes. An error ends the watch.
	Fits(watchBytes int64) error
}

// BucketWatch keeps a copy of a user's KV bucket. It belongs to one goroutine, which calls Take with
// each message of Changes. After an error that is neither transient nor ErrBehind, only Close is of use.
//
// The library's watcher cannot say when it has all changes up to now, and misses keys that go with no marker.
type BucketWatch struct {
	conn    *Conn
	name    string
	reader  *Reader
	created time.Time
	ledger  bucketLedger
	// skipped is set if the reader has passed over a sequence since the last question.
	skipped bool
}

// CheckBucket returns an error unless a user's bucket exists.
func (c *Conn) CheckBucket(ctx context.Context, name string) error {
	_, err := c.bucketExtent(ctx, name)
	return err
}

func (c *Conn) bucketExtent(ctx context.Context, name string) (Extent, error) {
	extent, err := c.Extent(ctx, bucketStream(name))
	if isGone(err) {
		err = fmt.Errorf("the bucket %s %w", name, ErrNoBucket)
	}
	return extent, err
}

// WatchBucket starts to fill an empty copy, which is whole after CatchUp.
func (c *Conn) WatchBucket(ctx context.Context, name string, to KeyValues) (*BucketWatch, error) {
	extent, err := c.bucketExtent(ctx, name)
	if err != nil {
		return nil, err
	}
	reader, err := c.Follow(ctx, extent.stream, 0)
	if err != nil {
		return nil, err
	}
	ledger := bucketLedger{to: to, history: extent.Settings.config.MaxMsgsPerSubject, byKey: map[string][]wire.Sequence{}}
	return &BucketWatch{conn: c, name: name, reader: reader, created: extent.Created, ledger: ledger}, nil
}

// Changes has the bucket's messages.
func (w *BucketWatch) Changes() <-chan *Message { return w.reader.C }

// Take applies what came from Changes.
func (w *BucketWatch) Take(m *Message) error {
	before := w.reader.Position
	if err := w.reader.Took(m); err != nil {
		return err
	}
	w.skipped = w.skipped || m.Sequence > before+1
	return w.ledger.apply(m)
}

// CatchUp makes the copy what the bucket's leader held at some moment during the call.
//
// It is not enough to reach the last sequence. A put that was acknowledged before may be overwritten
// before it is delivered, by one that lies past that sequence. So a round that skips any is followed by another.
func (w *BucketWatch) CatchUp(ctx context.Context) error {
	for deadline := (time.Time{}); deadline.IsZero() || time.Now().Before(deadline); {
		if settled, err := w.round(ctx); settled || err != nil {
			return err
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(settleWithin)
		}
	}
	return fmt.Errorf("%w, as keys are overwritten before they can be read; a longer history lets it", ErrBehind)
}

func (w *BucketWatch) round(ctx context.Context) (settled bool, err error) {
	extent, err := w.conn.bucketExtent(ctx, w.name)
	if err != nil {
		return false, err
	}
	if !extent.Created.Equal(w.created) || extent.Settings.config.MaxMsgsPerSubject != w.ledger.history {
		return false, ErrWatchAnew
	}
	w.skipped = false
	switch err := w.readTo(ctx, extent.Last); {
	case err != nil || w.skipped:
		return false, err
	case w.reader.Position != extent.Last || !extent.endsAt(w.reader.Mark):
		// The bucket has another history, which this finds, or a replica was ahead of its leader.
		return false, w.check(ctx)
	}
	return true, w.ledger.dropVanished(&extent)
}

func (w *BucketWatch) readTo(ctx context.Context, last wire.Sequence) error {
	quiet := time.NewTimer(deliveryTakes)
	defer quiet.Stop()
	for heard := time.Now(); w.reader.Position < last; quiet.Reset(deliveryTakes) {
		var err error
		select {
		case m := <-w.reader.C:
			heard, err = time.Now(), w.Take(m)
		case <-quiet.C:
			if time.Since(heard) > requestTimeout {
				return fmt.Errorf("%w, as the server does not deliver its changes", ErrBehind)
			}
			err = w.check(ctx)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// check restarts a reader that is stuck, and moves it past last messages that are gone.
func (w *BucketWatch) check(ctx context.Context) error {
	before := w.reader.Position
	_, _, err := w.reader.Check(ctx)
	w.skipped = w.skipped || w.reader.Position > before
	return err
}

// Close ends the watch.
func (w *BucketWatch) Close() { w.reader.Close() }
