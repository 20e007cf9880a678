package task

import (
	"fmt"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/reducers"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Partition is a reduce task.
type Partition struct {
	senders
	stage   *dataflow.Stage
	batches openBatches[*partitionBatch]

	// last is the last commit. What it covers is replayed without being sent again.
	last  *wire.Commit
	works []*work
	ended []wire.End
	// emitted counts the rows of the current entry.
	emitted int64
}

type partitionBatch struct {
	enders
	pending reducers.Pending
	failed  bool
}

// NewPartition returns a reduce task that has read nothing. Give it its checkpoint, if it has one,
// and then the log from there on.
func NewPartition(job *Job, last *wire.Commit) *Partition {
	return &Partition{senders: newSenders(job, last.Task), stage: job.Plan.Stages[last.Task.Stage-1],
		batches: openBatches[*partitionBatch]{}, last: last}
}

func (p *Partition) newPending() reducers.Pending {
	return reducers.NewPending(p.stage.Reducer, p.stage.In, p.job.Memory, p.job.Limits.BlockBytes)
}

func (p *Partition) newBatch() *partitionBatch { return &partitionBatch{pending: p.newPending()} }

// Read takes the log's next entry, and calls commit with each step that it causes. After an error
// only Close is of use.
func (p *Partition) Read(e *Entry, commit func(*Entry) error) error {
	if err := p.note(e); err != nil {
		return err
	}
	for i := range e.Sends {
		if send := &e.Sends[i]; p.Wants(e.Commit, send) {
			if b := p.batches.of(send.Batch, p.index(e.Task), p.newBatch); !b.failed {
				if err := b.pending.Add(p.index(e.Task), e.Blocks[i]); err != nil {
					return err
				}
			}
		}
	}
	replayed := e.Sequence <= p.last.Position
	release := func(id wire.Batch, watermark record.Instant) error { return p.release(id, watermark, replayed, commit) }
	p.emitted = 0
	if err := p.advance(p.batches.epochs, release); err != nil {
		return err
	}
	for _, end := range e.Ended {
		b := p.batches.of(end.Batch, p.index(e.Task), p.newBatch)
		b.enders = append(b.enders, p.index(e.Task))
		if end.Failed && !b.failed {
			b.pending.Close()
			b.pending, b.failed = p.newPending(), true
		}
		if len(b.enders) == p.ends {
			p.ended = append(p.ended, wire.End{Batch: end.Batch, Failed: b.failed})
			if err := release(end.Batch, record.Latest); err != nil {
				return err
			}
		}
	}
	p.position = e.Sequence
	if replayed {
		p.ended = nil
		return nil
	}
	if p.emitted > 0 || p.ended != nil || p.epoch > p.last.Epoch || p.job.closes(p.last.Watermark, p.passed()) {
		return commit(p.Step())
	}
	return nil
}

// passed returns the watermark of the task's own rows. With no window, they all wait for the marker.
func (p *Partition) passed() record.Instant {
	if !p.stage.In.Windowed() {
		return record.Earliest
	}
	return p.watermark
}

// release emits what a watermark closes of a batch, and at record.Latest forgets the batch.
func (p *Partition) release(id wire.Batch, watermark record.Instant, replayed bool, commit func(*Entry) error) (err error) {
	if watermark != record.Latest && (p.batches[id] == nil || !p.stage.In.Windowed()) {
		return nil
	}
	b := p.batches.of(id, noSender, p.newBatch)
	if watermark == record.Latest {
		defer p.batches.take(id).pending.Close()
		if replayed || b.failed {
			return nil
		}
		if err := p.seed(b); err != nil {
			return err
		}
	}
	if replayed {
		return b.pending.Release(watermark, nil, nil)
	}
	w := newWork(p.job, p.reader, id)
	p.works = append(p.works, w)
	line := w.line(0, p.stage.Chain)
	line.env.Begin()
	failure := b.pending.Release(watermark, &line.env.Env, func(key []byte) bool {
		p.emitted++
		if p.emitted > p.last.Emitted {
			err = p.emit(w, line, key, commit)
		} else {
			err = p.job.interrupted()
		}
		if err == nil && w.due() && p.full() {
			err = commit(p.partialStep(p.emitted, nil))
		}
		line.env.Begin()
		return err == nil
	})
	if p.emitted == 0 {
		p.works = nil
	}
	if err != nil {
		return err
	}
	return failure
}

// seed makes sure of the one row that an aggregate with no groups has even for no records.
func (p *Partition) seed(b *partitionBatch) (err error) {
	aggregate, ok := p.stage.Reducer.(*reducers.Aggregate)
	if !ok || partitionOf(nil, p.job.Partitions) != p.reader.Index {
		return nil
	}
	if value, wanted := aggregate.Seed(); wanted {
		out := state.NewWriter(p.job.Limits.BlockBytes, func(block state.Block) { err = b.pending.Add(noSender, []state.Block{block}) })
		out.Add(nil, value)
		out.Flush()
	}
	return err
}

func (p *Partition) full() bool {
	var bytes int
	for _, w := range p.works {
		bytes += w.bytes()
	}
	return bytes >= p.job.Limits.CombineBytes
}

func (p *Partition) emit(w *work, l *line, key []byte, commit func(*Entry) error) error {
	p.stage.Out.Restore(key, l.env.Slots)
	w.place, w.tally.rows = key, true
	var done int64
	if p.last.Partial != nil && p.emitted == p.last.Emitted+1 {
		done = p.last.Partial.Rows
	} else {
		w.emitted++
	}
	if done == 0 && w.run(l) {
		return nil
	}
	applied, err := w.runAgain(l, rerun{done: done, begin: l.env.Begin, pause: func(rows int64) error {
		if !p.full() {
			return nil
		}
		return commit(p.partialStep(p.emitted-1, &wire.Partial{Rows: rows}))
	}})
	if applied || err != nil {
		return err
	}
	r := &wire.Reject{Kind: wire.RejectRow, Cause: l.env.Err().Error(), Source: fmt.Sprintf("reduce %d", p.reader.Stage),
		Record: string(p.stage.Row.AppendJSON(nil, l.env.Slots))}
	w.reject(r)
	if w.batch.Live() && p.job.Plan.OnError == plan.Fail {
		return Faultf("%s (on_error is fail)", r)
	}
	return nil
}

func (p *Partition) flush(c *wire.Commit) *Entry {
	e := &Entry{Commit: c}
	for _, w := range p.works {
		w.flush(e)
	}
	p.last = c
	return e
}

// partialStep covers some rows of the current entry. The watermark and the ends wait for its last.
func (p *Partition) partialStep(emitted int64, next *wire.Partial) *Entry {
	return p.flush(&wire.Commit{Task: p.reader, Position: p.position, Emitted: emitted, Partial: next, Epoch: p.last.Epoch, Watermark: p.last.Watermark})
}

// Step covers all entries so far. Call it only between entries, and only once the task is Current.
func (p *Partition) Step() *Entry {
	e := p.flush(&wire.Commit{Task: p.reader, Position: p.position, Ended: p.ended, Epoch: p.epoch, Watermark: p.passed()})
	p.works, p.ended, p.unreported = nil, nil, 0
	return e
}

// Current reports whether the task has replayed all that its last commit covers.
func (p *Partition) Current() bool {
	return p.position >= p.last.Position && p.last.Emitted == 0 && p.last.Partial == nil
}

// Bytes returns about how large a checkpoint would be.
func (p *Partition) Bytes() (total int64) {
	for _, b := range p.batches.all() {
		total += b.pending.Bytes()
	}
	return total
}

// Save writes a checkpoint, between entries.
func (p *Partition) Save(number uint64, write func([]byte) error) error {
	head := p.save(number)
	for id, b := range p.batches.all() {
		head.Batches = append(head.Batches, wire.OpenBatch{Batch: id, Enders: b.enders, Failed: b.failed})
	}
	err := write(wire.Encode(head))
	for _, b := range p.batches.all() {
		if err == nil {
			err = saveRun(p.job.Limits.BlockBytes, write, b.pending.Save)
		}
	}
	return err
}

// Load restores a checkpoint.
func (p *Partition) Load(blocks Blocks) error {
	head, err := loadHead(blocks)
	if err != nil {
		return err
	}
	if err := p.load(head); err != nil {
		return err
	}
	for _, open := range head.Batches {
		b := p.batches.add(open.Batch, p.newBatch())
		b.enders, b.failed = open.Enders, open.Failed
		if err := loadRun(blocks, b.pending.Add); err != nil {
			return err
		}
	}
	if p.watermark == record.Earliest {
		return nil
	}
	return p.release(p.epoch.Batch(), p.watermark, true, nil)
}

// Close frees the task's state.
func (p *Partition) Close() {
	for _, b := range p.batches.all() {
		b.pending.Close()
	}
	clear(p.batches)
}
