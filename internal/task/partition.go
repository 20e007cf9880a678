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
	// held is the watermark that an ops.Updater has let pass at the last update.
	held record.Instant
	// owed counts the entries since one that called for a commit and got none.
	owed int
	// muted is where a TableOperator makes the rows of a replay, and an ops.Updater all of its rows.
	muted *expr.Env
	place []byte
	marks marks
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
	p := &Partition{senders: newSenders(job, last.Task, stage.ByArrival()), stage: stage, batches: openBatches[*partitionBatch]{}, last: last, ahead: last.Ahead,
		held: record.Earliest}
	if p.HasTables() {
		p.muted = &ops.NewEnv(stage.Chain.Slots, nil).Env
		p.muted.Findings = make([]expr.Finding, len(job.Graph.Program.Tables.Checks))
	}
	return p
}

func (p *Partition) newOperator(id wire.BatchID) ops.Operator {
	host := p.job.host()
	host.Partition, host.Partitions = p.reader.Index, p.job.Width(p.reader.Stage)
	if id.Live() && p.job.Updates() {
		return p.stage.Updates.NewOperator(host)
	}
	return p.stage.Reducer.NewOperator(host)
}

// opener returns what makes a batch of an ID.
func (p *Partition) opener(id wire.BatchID) func() *partitionBatch {
	return func() *partitionBatch { return &partitionBatch{operator: p.newOperator(id)} }
}

// Read takes the log's next entry, and calls commit with each step that it causes. After an error
// only Close is of use.
func (p *Partition) Read(e *Entry, commit func(*Entry) error) error {
	if err := p.receiveAll(e); err != nil {
		return err
	}
	replayed := e.Sequence <= p.last.Position
	release := func(id wire.BatchID, to ops.Frontier) error { return p.release(id, to, replayed, commit) }
	p.emitted = 0
	var err error
	if p.job.Updates() {
		err = p.emitUpdate(replayed, commit)
	} else {
		err = p.advance(e.Sequence, p.batches.epochs, release)
	}
	if err != nil {
		return err
	}
	for _, end := range e.Ended {
		b := p.batches.of(end.Batch, p.index(e.Task), p.opener(end.Batch))
		b.ended = append(b.ended, p.index(e.Task))
		if end.Failed && !b.failed {
			b.operator.Close()
			b.operator, b.failed = p.newOperator(end.Batch), true
		}
		if len(b.ended) == p.ends {
			p.ended = append(p.ended, wire.End{Batch: end.Batch, Failed: b.failed})
			if err := release(end.Batch, ops.End()); err != nil {
				return err
			}
		}
	}
	sealed := p.noteSeal(e)
	if sealed {
		if err := p.obeySeal(release); err != nil {
			return err
		}
	}
	p.position = e.Sequence
	if replayed {
		p.ended = nil
		return nil
	}
	if p.ended != nil || p.epoch > p.last.Epoch || p.update.Finished > p.last.Update || sealed {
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

func (p *Partition) receiveAll(e *Entry) error {
	if e.Task == p.job.Publisher() {
		return p.beginUpdate(e.Commit, func() bool { return p.updater().Cut() })
	}
	p.noteSplits(e)
	err := p.note(e)
	for i := 0; i < len(e.Sends) && err == nil; i++ {
		if send := &e.Sends[i]; p.Wants(e.Commit, send) {
			err = p.receive(e, send, e.Blocks[i])
		}
	}
	return err
}

func (p *Partition) receive(e *Entry, send *wire.Send, blocks []state.Block) (err error) {
	b := p.batches.of(send.Batch, p.index(e.Task), p.opener(send.Batch))
	if p.byArrival && send.Batch.Live() && e.Task.Stage == 0 {
		blocks, err = ops.Stamp(blocks, p.job.Arrivals+e.Sequence)
	}
	if b.failed || err != nil {
		return err
	}
	if u, updates := b.operator.(*ops.Updater); updates {
		return u.AddChanges(p.index(e.Task), blocks, e.Task.Stage == 0, send.Retracts)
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
	c.Held, c.Ahead, c.Splits = p.Held(), p.ahead, p.marks.flush()
	for _, out := range p.outboxes {
		out.flush(e)
	}
	p.last = c
	return e
}

// partialStep covers some rows of the current entry. The watermark and the ends wait for its last.
func (p *Partition) partialStep(emitted int64, next *wire.Partial) *Entry {
	return p.flush(&wire.Commit{Task: p.reader, Position: p.position, Emitted: emitted, Partial: next, Epoch: p.last.Epoch, Watermark: p.last.Watermark,
		Arrival: p.last.Arrival, Update: p.last.Update, Seal: p.last.Seal, Taken: max(p.Taken(), 1) - 1})
}

// Step covers all entries so far. Call it only between entries, and only once the task is Current.
func (p *Partition) Step() *Entry {
	e := p.flush(&wire.Commit{Task: p.reader, Position: p.position, Ended: p.ended, Epoch: p.epoch, Watermark: p.hold(), Arrival: p.arrival,
		Update: p.update.Finished, Seal: p.ownSeal(), Taken: p.Taken()})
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
	return total + p.tables().unsavedBytes(&p.job.Limits)
}

// Save writes a checkpoint, between entries.
func (p *Partition) Save(number uint64, write func([]byte) error) error {
	head := p.save(number)
	if p.job.Updates() {
		head.Held = p.held
	}
	head.Splits = p.marks.splits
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
	p.marks.splits = head.Splits
	for _, open := range head.Batches {
		b := p.batches.add(open.Batch, p.opener(open.Batch)())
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
	if p.job.Updates() {
		p.held = head.Held
	}
	if p.watermark == record.Earliest || p.job.Updates() {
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
