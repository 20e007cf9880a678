package node

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/embedded"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const (
	localBatch wire.Batch = "run"
	// chunksAhead is how many chunks wait for each lane.
	chunksAhead = 4
)

// Batch is one batch to run in this process.
type Batch struct {
	Plan              *dataflow.Graph
	Lanes, Partitions int
	MemoryBytes       int64
	// Live sends the chunks as live messages, with watermarks, and then a marker. Lanes must be 1.
	Live bool
	// Tune, if it is set, may change the sizes on which no result depends.
	Tune func(*task.Limits)
	// Next returns the next chunk, built in buf, with the name of its input, or io.EOF. A call that
	// blocks is not waited for once the run has ended.
	Next func(buf []byte) (input string, c format.Chunk, err error)
	// EncodeRow, if it is set, writes the rows in place of JSON Lines.
	EncodeRow record.RowEncoder
	// Result takes the batch's rejects, its rows, and last its summary. It must not keep r.
	Result func(r *wire.Result) error
	// Progress, if it is set, is told of records as lanes read them.
	Progress func(records int64)
}

// local is what stands for the input and the results stream in a run.
type local struct {
	*Batch
	lanes   []chan *task.Message
	buffers chan []byte
	doomed  chan string
}

var errDone = errors.New("the batch is done")

// Run runs a batch on a server of its own, with the same tasks and protocol as a cluster's.
func (b *Batch) Run(ctx context.Context) (err error) {
	server, err := embedded.StartPrivate()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	conn, err := server.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	spill := new(spillFile)
	defer spill.close()
	job := b.job(spill)
	stored := *job.Deployment
	stored.MessageBytes = job.Limits.BlockBytes
	c := newCrew(job, broker.Store{Conn: conn, Deployment: &stored})
	if err := c.store.CreateInMemory(ctx); err != nil {
		return err
	}
	c.local = &local{Batch: b, buffers: make(chan []byte, (chunksAhead+2)*b.Lanes+2), doomed: make(chan string, 1)}
	for range b.Lanes {
		c.local.lanes = append(c.local.lanes, make(chan *task.Message, chunksAhead))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.local.deal(ctx) })
	for _, t := range job.Tasks() {
		group.Go(func() error { return c.work(ctx, t) })
	}
	if err := group.Wait(); !errors.Is(err, errDone) {
		return err
	}
	return nil
}

func (b *Batch) job(spill state.Spill) *task.Job {
	job := &task.Job{Plan: b.Plan, EncodeRow: b.EncodeRow, Memory: state.NewMemory(storeShare(b.MemoryBytes), spill), Limits: limits(b.Plan, b.MemoryBytes, wire.DefaultInputBytes, b.Lanes),
		Deployment: &wire.Deployment{Name: b.Plan.Name, ID: broker.NewID(), Lanes: b.Lanes, Stages: len(b.Plan.Stages), Edges: b.Plan.Edges(),
			Partitions: b.Partitions, Replicas: 1, FrameStreams: 1, MessageBytes: math.MaxInt32}}
	// Nothing recovers, and frames wait in this process's memory.
	job.Limits.InputBytes, job.Limits.CheckpointBytes, job.Limits.QuotaBytes = 0, 0, int64(job.Limits.CombineBytes/4)
	if b.Tune != nil {
		b.Tune(&job.Limits)
	}
	return job
}

// split sends the batch's chunks to out, and then why there are no more to ended.
func (l *local) split(ctx context.Context, out chan<- *task.Message, ended chan<- error) {
	for seq := uint64(0); ; seq++ {
		var buf []byte
		select {
		case buf = <-l.buffers:
		default:
		}
		input, chunk, err := l.Next(buf)
		if err != nil {
			ended <- err
			return
		}
		m := &task.Message{Header: wire.Header{Batch: localBatch, Input: input, Seq: seq, Numbered: true}, Chunk: &chunk}
		if l.Live {
			m.Header, m.Sequence, m.Stored = wire.Header{Input: input}, wire.Sequence(seq+1), l.storedAt(input, seq)
		}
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
func (l *local) storedAt(input string, seq uint64) record.Instant {
	year := 2000
	if i, _ := l.Plan.Input(input); l.Plan.Inputs[i].Time.Value != nil {
		year = 2261
	}
	at, _ := record.InstantOf(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(seq) * time.Microsecond))
	return at
}

// deal gives the lanes the batch's chunks in turn, and then its marker.
func (l *local) deal(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	chunks, ended := make(chan *task.Message), make(chan error, 1)
	go l.split(ctx, chunks, ended)
	send := func(lane chan<- *task.Message, m *task.Message) {
		select {
		case lane <- m:
		case <-ctx.Done():
		}
	}
	marker := wire.Header{Batch: localBatch}
	for dealing := true; dealing; {
		select {
		case m := <-chunks:
			send(l.lanes[marker.Count%uint64(len(l.lanes))], m)
			marker.Count++
		case marker.Abort = <-l.doomed:
			dealing = false
		case err := <-ended:
			dealing = false
			if !errors.Is(err, io.EOF) {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	if l.Live {
		marker = wire.Header{}
	}
	for _, lane := range l.lanes {
		send(lane, &task.Message{Header: marker, Marker: true})
	}
	return nil
}

func (l *laneWorker) runLocal(ctx context.Context) error {
	for {
		select {
		case m := <-l.local.lanes[l.task.Index]:
			before := l.lane.Records()
			if err := l.lane.Read(m); err != nil {
				return err
			}
			if l.local.Progress != nil {
				l.local.Progress(l.lane.Records() - before)
			}
			if m.Chunk != nil {
				select {
				case l.local.buffers <- m.Chunk.Data:
				default:
				}
			}
			if linger, wanted := l.lane.Linger(); l.lane.Full() || l.local.Live && wanted && linger == 0 {
				if err := l.commit(ctx); err != nil {
					return err
				}
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (l *local) publish(p *task.Publisher, e *task.Entry) error {
	err := p.Read(e, func(r *wire.Result) error {
		if err := l.Result(r); err != nil || r.Kind != wire.ResultDone {
			return err
		}
		return errDone
	})
	if l.Live && err == nil {
		return l.endLive(p)
	}
	if cause, doomed := p.Doomed()[localBatch]; doomed {
		select {
		case l.doomed <- cause:
		default:
		}
	}
	return err
}

// endLive gives a live run its summary, once the publisher has read all that came before the marker.
func (l *local) endLive(p *task.Publisher) error {
	if p.Epoch() == 0 {
		return nil
	}
	return cmp.Or(l.Result(&wire.Result{Kind: wire.ResultDone, Data: p.Step().Account.Live}), errDone)
}
