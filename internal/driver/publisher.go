package driver

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

var errResultsMoved = errors.New("the stream of results does not end where the publisher had found")

// publisher is the reader that writes the results.
type publisher struct {
	*task.Publisher
	driver *Driver
	out    ResultWriter
	// known is the last result that was stored at the start, and opened the stream just after.
	known  wire.Sequence
	opened Extent
	// marked has the failed batches that have been sent a marker.
	marked map[wire.BatchID]string
}

func (a *attempt) runPublisher(ctx context.Context) (err error) {
	p := &publisher{Publisher: task.NewPublisher(a.job.Until(ctx.Err), a.journal.Last.Commit), driver: a.Driver}
	defer p.Close()
	if p.out, err = a.log.OpenResults(ctx); err != nil {
		return err
	}
	p.known = p.out.Last()
	if p.opened, err = a.log.Extent(ctx, a.job.ResultsStream()); err != nil {
		return err
	}
	if err := a.loadCheckpoint(ctx, p); err != nil {
		return err
	}
	if p.Published() > p.known {
		return cmp.Or(a.log.Verify(ctx, a.job.ResultsStream(), wire.Mark{Sequence: p.Published()}), errResultsMoved)
	}
	return a.runReader(ctx, p)
}

func (p *publisher) read(ctx context.Context, e *task.Entry, stored record.Instant, _ bool) error {
	err := p.Read(e, func(r *wire.Result) error { return p.publish(ctx, r, e.Sequence, stored) })
	if err != nil || p.driver.OnPublished == nil {
		return err
	}
	return p.driver.OnPublished(p.Publisher)
}

// publish takes a result, with the sequence and the time of the entry that has released it.
func (p *publisher) publish(ctx context.Context, r *wire.Result, entry wire.Sequence, stored record.Instant) error {
	if discarded, summary, err := p.out.Discard(ctx, r, entry); discarded {
		if r.EndsBatch() {
			p.Renumber(summary)
		}
		return err
	}
	// An entry that is younger than its result is from a log that fell back, unless clocks differ.
	if r.Sequence <= p.known && stored > p.opened.Mark.Stored {
		return p.driver.log.VerifyResult(ctx, r)
	}
	if stored <= p.opened.Now {
		r.Committed = stored
	}
	return p.out.Write(ctx, r)
}

func (p *publisher) send(ctx context.Context) error  { return p.out.Send(ctx) }
func (p *publisher) flush(ctx context.Context) error { return p.out.Flush(ctx) }

func (p *publisher) tidy(ctx context.Context, asleep bool) (bool, error) {
	p.markFailed(ctx)
	if !asleep {
		return p.HasNews(), nil
	}
	// No write would show that the stream has lost its last results.
	now, err := p.driver.log.Extent(ctx, p.driver.job.ResultsStream())
	if err == nil && now.Last < p.out.Last() {
		err = errResultsMoved
	}
	return p.HasNews(), err
}

// markFailed sends a marker for each failed batch that has had none.
func (p *publisher) markFailed(ctx context.Context) {
	failed := p.FailedBatches()
	for _, batch := range slices.Sorted(maps.Keys(failed)) {
		if _, sent := p.marked[batch]; !sent && p.driver.log.MarkAborted(ctx, batch, failed[batch]) != nil {
			delete(failed, batch)
		}
	}
	p.marked = failed
}
