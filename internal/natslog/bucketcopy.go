package natslog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/ops"
)

const (
	// tidyAfter is how long after a change a copy that nobody asks for drops the keys that have expired.
	tidyAfter = 5 * time.Second
	// maxLoads is how often one question reads a bucket from its start.
	maxLoads = 3
	// restFactor is how many times as long as a read that ran out of memory a copy waits before the next.
	restFactor = 10
)

var errNoMemory = errors.New("it does not fit in memory")

// bucketCopy is one bucket in this process.
type bucketCopy struct {
	all      *Buckets
	name     string
	requests chan chan<- freshBucket
	stopped  <-chan struct{}
	stop     context.CancelFunc
	// keepers needs all.mu. The rest belongs to the goroutine of run.
	keepers int

	// watch and the builder are nil while there is no copy.
	watch *broker.BucketWatch
	*ops.BucketBuilder
	// bytes is its part of all.usedBytes.
	bytes int64
	// refusal is the answer until restUntil.
	refusal   error
	restUntil time.Time
}

type freshBucket struct {
	bucket *ops.Bucket
	err    error
}

func (c *bucketCopy) run(ctx context.Context) {
	defer c.drop()
	var tidy <-chan time.Time
	for {
		var changes <-chan *broker.Message
		if c.watch != nil {
			changes = c.watch.Changes()
		}
		select {
		case m := <-changes:
			// The next question reads the bucket again, and so finds any cause that lasts.
			if c.watch.Take(m) != nil {
				c.drop()
			}
			if tidy == nil {
				tidy = time.After(tidyAfter)
			}
		case <-tidy:
			tidy = nil
			if c.watch != nil {
				_ = c.catchUp(ctx) // nobody waits for it
			}
		case first := <-c.requests:
			c.answer(ctx, first)
		case <-ctx.Done():
			return
		}
	}
}

// answer takes only the requests that were made before it asks the server.
func (c *bucketCopy) answer(ctx context.Context, waiting ...chan<- freshBucket) {
	for more := true; more; {
		select {
		case next := <-c.requests:
			waiting = append(waiting, next)
		default:
			more = false
		}
	}
	fresh := freshBucket{err: c.refresh(ctx)}
	if fresh.err == nil {
		fresh.bucket = c.Snapshot()
	}
	for _, to := range waiting {
		to <- fresh
	}
}

func (c *bucketCopy) refresh(ctx context.Context) (err error) {
	if c.watch != nil {
		if err := c.catchUp(ctx); err == nil || c.watch != nil {
			return err
		}
	}
	if time.Now().Before(c.restUntil) {
		return c.refusal
	}
	began := time.Now()
	for range maxLoads {
		if err = c.load(ctx); !errors.Is(err, broker.ErrWatchAnew) {
			break
		}
	}
	if errors.Is(err, errNoMemory) {
		c.refusal, c.restUntil = err, time.Now().Add(restFactor*time.Since(began))
	}
	return err
}

func (c *bucketCopy) load(ctx context.Context) (err error) {
	if c.watch, err = c.all.conn.WatchBucket(ctx, c.name, c); err != nil {
		return err
	}
	c.BucketBuilder = new(ops.BucketBuilder)
	return c.catchUp(ctx)
}

// catchUp drops the copy after an error that waiting cannot mend.
func (c *bucketCopy) catchUp(ctx context.Context) error {
	err := c.watch.CatchUp(ctx)
	if err != nil && !broker.IsTransient(err) && !errors.Is(err, broker.ErrBehind) {
		c.drop()
	}
	return err
}

// Put implements broker.KeyValues.
func (c *bucketCopy) Put(key string, m *broker.Message) { c.BucketBuilder.Put(key, m.Data) }

// Fits implements broker.KeyValues.
func (c *bucketCopy) Fits(watchBytes int64) error {
	grown := watchBytes + c.Bytes() - c.bytes
	c.bytes += grown
	if used := c.all.usedBytes.Add(grown); used > c.all.limitBytes && grown > 0 {
		others := ""
		if used > c.bytes {
			others = ", of which others have " + humanize.IBytes(uint64(used-c.bytes))
		}
		return fmt.Errorf("%w: buckets may take a quarter of --memory, which is %s%s; raise --memory, or make the bucket smaller",
			errNoMemory, humanize.IBytes(uint64(c.all.limitBytes)), others)
	}
	return nil
}

func (c *bucketCopy) drop() {
	if c.watch != nil {
		c.watch.Close()
	}
	c.all.usedBytes.Add(-c.bytes)
	c.watch, c.BucketBuilder, c.bytes = nil, nil, 0
}
