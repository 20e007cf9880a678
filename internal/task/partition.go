package task

import (
	"slices"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Partition is a reduce task.
type Partition struct {
	_ state.Padding
	// OnRow may be nil.
	OnRow RowHook
	// Backlogged may be set before a Read if another follows at once. Several may then share a commit.
	Backlogged bool

	senders
	stage   *dataflow.Stage
	batches openBatches[*partitionBatch]

	// last is the last commit. What it covers is replayed without being sent again.
	last     *wire.Commit
	outboxes []*outbox
	ended    []wire.End
	// emitted counts the rows of the current entry.
	emitted int64
	// ahead is as in a commit.
	ahead record.Instant
	// owed counts the entries since one that called for a commit and got none.
	owed int
	// muted is where a TableOperator makes the rows of a replay.
	muted *expr.Env
	place []byte
	_     state.Padding
}

// RowHook is given the slots of each row that an operator emits, before the steps that follow it, and may change them.
type RowHook func(batch wire.BatchID, row []record.Value)

type partitionBatch struct {
	ended    senderSet
	operator ops.Operator
	failed   bool
}

func (b *partitionBatch) endedBy() senderSet { return b.ended }

// NewPartition returns a reduce task that has read nothing. Give it its checkpoint, if it has one,
// and then the log from there on.
func NewPartition(job *Job, last *wire.Commit) *Partition {
	stage := job.Graph.Stages[last.Task.Stage-1]
	p := &Partition{senders: newSenders(job, last.Task, stage.ByArrival()), stage: stage, batches: openBatches[*partitionBatch]{}, last: last, ahead: last.Ahead}
	if stage.HasTable {
		p.muted = &ops.NewEnv(stage.Chain.Slots, nil).Env
		p.muted.Findings = make([]expr.Finding, len(job.Graph.Program.Tables.Checks))
	}
	return p
}

func (p *Partition) newOperator() ops.Operator {
	return p.stage.Reducer.NewOperator(ops.Host{Memory: p.job.Memory, BlockBytes: p.job.Limits.BlockBytes,
		Partition: p.reader.Index, Partitions: p.job.Width(p.reader.Stage)})
}

func (p *Partition) newBatch() *partitionBatch { return &partitionBatch{operator: p.newOperator()} }

// Read takes the log's next entry, and calls commit with each step that it causes. After an error
// only Close is of use.
func (p *Partition) Read(e *Entry, commit func(*Entry) error) error {
	if err := p.note(e); err != nil {
		return err
	}
	for i := range e.Sends {
		if send := &e.Sends[i]; p.Wants(e.Commit, send) {
			if err := p.receive(e, send.Batch, e.Blocks[i]); err != nil {
				return err
			}
		}
	}
	replayed := e.Sequence <= p.last.Position
	release := func(id wire.BatchID, to ops.Frontier) error { return p.release(id, to, replayed, commit) }
	p.emitted = 0
	if err := p.advance(e.Sequence, p.batches.epochs, release); err != nil {
		return err
	}
	for _, end := range e.Ended {
		b := p.batches.of(end.Batch, p.index(e.Task), p.newBatch)
		b.ended = append(b.ended, p.index(e.Task))
		if end.Failed && !b.failed {
			b.operator.Close()
			b.operator, b.failed = p.newOperator(), true
		}
		if len(b.ended) == p.ends {
			p.ended = append(p.ended, wire.End{Batch: end.Batch, Failed: b.failed})
			if err := release(end.Batch, ops.End()); err != nil {
				return err
			}
		}
	}
	p.position = e.Sequence
	if replayed {
		p.ended = nil
		return nil
	}
	if p.ended != nil || p.epoch > p.last.Epoch {
		return commit(p.Step())
	}
	if p.owed == 0 && len(p.outboxes) == 0 && !p.job.Graph.Matters(p.last.Watermark, p.hold()) && !p.holdsUpArrival(e) {
		return nil
	}
	// Nearly every entry calls for a commit where steps remember, and one for each could not keep up with the lanes.
	const mostOwed = 64
	if p.Backlogged && p.owed < mostOwed && p.Current() && p.job.Graph.Remembers() {
		p.owed++
		return nil
	}
	return commit(p.Step())
}

func (p *Partition) receive(e *Entry, id wire.BatchID, blocks []state.Block) (err error) {
	b := p.batches.of(id, p.index(e.Task), p.newBatch)
	if p.byArrival && id.Live() && e.Task.Stage == 0 {
		blocks, err = ops.Stamp(blocks, e.Sequence)
	}
	if b.failed || err != nil {
		return err
	}
	return b.operator.Add(p.index(e.Task), blocks)
}

// holdsUpArrival reports whether rows of other partitions may be waiting to hear that this one has none before them.
func (p *Partition) holdsUpArrival(e *Entry) bool {
	return p.arrival > p.last.Arrival &&
		(e.Task.Stage > 0 || slices.ContainsFunc(e.Sends, func(s wire.Send) bool { return s.Cargo == wire.Rows && s.Batch.Live() }))
}

func (p *Partition) flush(c *wire.Commit) *Entry {
	e := &Entry{Commit: c}
	c.Held, c.Ahead = p.Held(), p.ahead
	for _, out := range p.outboxes {
		out.flush(e)
	}
	p.last = c
	return e
}

// partialStep covers some rows of the current entry. The watermark and the ends wait for its last.
func (p *Partition) partialStep(emitted int64, next *wire.Partial) *Entry {
	return p.flush(&wire.Commit{Task: p.reader, Position: p.position, Emitted: emitted, Partial: next, Epoch: p.last.Epoch, Watermark: p.last.Watermark,
		Arrival: p.last.Arrival})
}

// Step covers all entries so far. Call it only between entries, and only once the task is Current.
func (p *Partition) Step() *Entry {
	e := p.flush(&wire.Commit{Task: p.reader, Position: p.position, Ended: p.ended, Epoch: p.epoch, Watermark: p.hold(), Arrival: p.arrival})
	p.outboxes, p.ended, p.unreported, p.owed = nil, nil, 0, 0
	return e
}

// Current reports whether the task has replayed all that its last commit covers.
func (p *Partition) Current() bool {
	return p.position >= p.last.Position && p.last.Emitted == 0 && p.last.Partial == nil
}

// Bytes returns about how large a checkpoint would be.
func (p *Partition) Bytes() (total int64) {
	for _, b := range p.batches.all() {
		total += b.operator.Bytes()
	}
	return total + p.unsavedBytes()
}

// Save writes a checkpoint, between entries.
func (p *Partition) Save(number uint64, write func([]byte) error) error {
	head := p.save(number)
	for id, b := range p.batches.all() {
		open := wire.OpenBatch{Batch: id, EndedBy: b.ended, Failed: b.failed}
		if table := b.table(); table != nil {
			open.Table = table.Manifest()
		}
		head.Batches = append(head.Batches, open)
	}
	err := write(wire.EncodeIn(p.job.Format, head))
	for _, b := range p.batches.all() {
		if err == nil {
			err = saveRun(p.job.Limits.BlockBytes, write, b.operator.Save)
		}
	}
	return err
}

// Load restores a checkpoint.
func (p *Partition) Load(blocks Blocks, openRun state.OpenRun) error {
	head, err := loadHead(blocks)
	if err != nil {
		return err
	}
	if err := p.load(head); err != nil {
		return err
	}
	for _, open := range head.Batches {
		b := p.batches.add(open.Batch, p.newBatch())
		b.ended, b.failed = open.EndedBy, open.Failed
		if err := loadRun(blocks, b.operator.Add); err != nil {
			return err
		}
		if table := b.table(); table != nil && open.Table != nil {
			if err := table.Restore(open.Table, openRun); err != nil {
				return err
			}
		}
	}
	if p.watermark == record.Earliest {
		return nil
	}
	return p.release(p.epoch.Batch(), ops.Frontier{Watermark: p.watermark, Arrival: p.arrival}, true, nil)
}

// Close frees the task's state.
func (p *Partition) Close() {
	for _, b := range p.batches.all() {
		b.operator.Close()
	}
	clear(p.batches)
}
