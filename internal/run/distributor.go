package run

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// distributor gives the lanes the batch's chunks in turn, and then its marker.
type distributor struct {
	batch   *Batch
	job     *wire.Deployment
	lanes   []*queue
	buffers chan []byte
	// failed gets the cause for which the batch cannot succeed.
	failed chan string
}

func newDistributor(b *Batch, job *wire.Deployment) *distributor {
	d := &distributor{batch: b, job: job, buffers: make(chan []byte, (chunksAhead+2)*b.Lanes+2), failed: make(chan string, 1)}
	for lane := range b.Lanes {
		d.lanes = append(d.lanes, &queue{subject: job.LaneSubject(lane), messages: make(chan *driver.Message, chunksAhead),
			ready: make(chan struct{}, 1), buffers: d.buffers})
	}
	return d
}

// queueOn returns the queue of the lane with the given filter.
func (d *distributor) queueOn(filter []string) *queue {
	return d.lanes[slices.IndexFunc(d.lanes, func(q *queue) bool { return slices.Contains(filter, q.subject) })]
}

// stopIfFailed spares a batch that cannot succeed the rest of its input.
func (d *distributor) stopIfFailed(p *task.Publisher) error {
	if cause, failed := p.FailedBatches()[batchID]; failed {
		offer(d.failed, cause)
	}
	return nil
}

func (d *distributor) distribute(ctx context.Context) error {
	marker := wire.Header{Batch: batchID}
	if err := d.sendChunks(ctx, &marker); err != nil {
		return err
	}
	if err := d.sendMessages(ctx, &marker); err != nil {
		return err
	}
	if d.batch.Live {
		marker = wire.Header{}
	}
	for _, lane := range d.lanes {
		lane.push(ctx, &driver.Message{Message: task.Message{Subject: d.job.EndSubject(), Header: marker}})
	}
	return nil
}

// send numbers a message, and counts it in the marker.
func (d *distributor) send(ctx context.Context, m *driver.Message, marker *wire.Header) {
	if d.batch.Live {
		m.Stored = d.storedAt(m.Header.Input, marker.Count)
	} else {
		m.Header.Batch, m.Header.Seq, m.Header.Numbered = batchID, marker.Count, true
	}
	if m.Original != nil && m.Original.Stored == 0 {
		m.Original.Stored = d.storedAt(m.Header.Input, marker.Count)
	}
	d.lanes[marker.Count%uint64(len(d.lanes))].push(ctx, m)
	marker.Count++
}

func (d *distributor) sendChunks(ctx context.Context, marker *wire.Header) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	chunks, ended := make(chan *driver.Message), make(chan error, 1)
	go d.split(ctx, chunks, ended)
	for {
		select {
		case m := <-chunks:
			d.send(ctx, m, marker)
		case marker.Abort = <-d.failed:
			return nil
		case err := <-ended:
			return unlessEOF(err)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (d *distributor) sendMessages(ctx context.Context, marker *wire.Header) error {
	for d.batch.NextMessage != nil && marker.Abort == "" {
		m, err := d.batch.NextMessage(ctx)
		if err != nil {
			return unlessEOF(err)
		}
		d.send(ctx, &driver.Message{Message: *m}, marker)
		select {
		case marker.Abort = <-d.failed:
		case <-ctx.Done():
			return context.Cause(ctx)
		default:
		}
	}
	return nil
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// split sends the batch's chunks to out, and then why there are no more to ended.
func (d *distributor) split(ctx context.Context, out chan<- *driver.Message, ended chan<- error) {
	for {
		var buf []byte
		select {
		case buf = <-d.buffers:
		default:
		}
		input, chunk, err := d.batch.Next(buf)
		if err != nil {
			ended <- err
			return
		}
		m := &driver.Message{Message: task.Message{Header: wire.Header{Input: input}, Chunk: &chunk}}
		select {
		case out <- m:
		case <-ctx.Done():
			return
		}
	}
}

// storedAt makes up when a server stored a live message, so that no result depends on the clock.
// Records with no time of their own come a microsecond apart from the year 2000. For the others it
// is so late that it holds no watermark back.
func (d *distributor) storedAt(input string, seq uint64) record.Instant {
	year, graph := 2000, d.batch.Graph
	if i, _ := graph.Input(input); graph.Inputs[i].Time.Value.Eval != nil {
		year = 2261
	}
	at, _ := record.InstantOf(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(seq) * time.Microsecond))
	return at
}
