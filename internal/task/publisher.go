package task

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Publisher is the task that merges the last stage's runs into one order, and numbers the messages
// of the results stream. It reads the commits of every stage, for their rejects and tallies.
type Publisher struct {
	senders
	batches openBatches[*publisherBatch]
	// live is the tally of all epochs.
	live     tally
	rowCount liveRowCount
	// published counts the messages so far.
	published wire.Sequence
	last      *wire.Commit
	// news is set if the account has changed since the last commit.
	news bool
	// uncommitted counts the changes and the rejects of its own that no commit covers.
	uncommitted wire.Totals
	// table is nil unless results update. begun and began are as the next commit is to have them.
	table *resultTable
	begun uint64
	began record.Instant
	// isLast is set if that update covers all that the lanes will read.
	isLast bool
}

type publisherBatch struct {
	ended         senderSet
	rows, rejects *state.Store
	tally         tally
	// heard is when a lane last heard of the batch, and expires is as in its admissions.
	heard, expires record.Instant
	progress       wire.Progress
}

func (b *publisherBatch) endedBy() senderSet { return b.ended }

// NewPublisher returns a publisher that has read nothing. Give it its checkpoint, if it has one,
// and then the log from there on.
func NewPublisher(job *Job, last *wire.Commit) *Publisher {
	return &Publisher{senders: newSenders(job, last.Task, job.Graph.Output.ByArrival), batches: openBatches[*publisherBatch]{}, live: newTally(job.Graph),
		published: job.Published, last: last, table: newResultTable(job), begun: last.Update, began: last.Began, isLast: last.LastUpdate}
}

func (p *Publisher) newStore() *state.Store {
	return state.NewStore(p.job.Memory, p.job.Limits.BlockBytes, state.Copy)
}

func (p *Publisher) newBatch() *publisherBatch {
	return &publisherBatch{rows: p.newStore(), rejects: p.newStore(), tally: newTally(p.job.Graph)}
}

func (p *Publisher) batch(id wire.BatchID, from wire.Task) *publisherBatch {
	return p.batches.of(id, p.index(from), p.newBatch)
}

// Read takes the log's next entry, and calls publish with each message that it releases, in a
// replay too. A message is valid only during the call. After an error only Close is of use.
func (p *Publisher) Read(e *Entry, publish func(*wire.Result) error) error {
	// An owner that has been overtaken may find the log trimmed. No fence would stop what it then made.
	if e.Sequence != p.position+1 {
		return Faultf("the commit log has lost entries: it goes from %d to %d", p.position, e.Sequence)
	}
	out := &resultEmitter{Publisher: p, publish: publish}
	if e.Task == p.reader {
		if err := p.beginUpdate(e.Commit, p.cut); err != nil {
			return err
		}
		return p.conclude(e, out)
	}
	if e.Lane != nil && p.table != nil {
		p.noteLane(e.Commit, p.all[p.index(e.Task)])
	}
	if err := p.note(e); err != nil {
		return err
	}
	p.rowCount.receive(e.Commit)
	p.news = p.news || len(e.Sends)+len(e.Ended) > 0 || e.Lane != nil && len(e.Lane.Batches) > 0
	for i := range e.Sends {
		if p.Wants(e.Commit, &e.Sends[i]) {
			if err := p.receive(e.Task, &e.Sends[i], e.Blocks[i], out); err != nil {
				return err
			}
		}
	}
	if e.Lane != nil {
		for _, a := range e.Lane.Batches {
			if !isProducer(&a) {
				p.batch(a.Batch, e.Task).hear(&a)
			}
		}
	}
	return p.conclude(e, out)
}

// conclude publishes what an entry releases.
func (p *Publisher) conclude(e *Entry, out *resultEmitter) (err error) {
	before := p.published
	if p.table != nil {
		err = out.publishUpdate()
	} else if e.Task != p.reader {
		err = p.advance(e.Sequence, p.batches.epochs, out.releaseLive)
	}
	if err != nil {
		return err
	}
	p.news = p.news || p.published > before
	for _, end := range e.Ended {
		b := p.batch(end.Batch, e.Task)
		if b.ended = append(b.ended, p.index(e.Task)); len(b.ended) == p.ends {
			if err := out.releaseBatch(end.Batch); err != nil {
				return err
			}
		}
	}
	if p.noteSeal(e) || p.epoch == wire.LastEpoch {
		if err := out.obeySeal(); err != nil {
			return err
		}
	}
	p.position = e.Sequence
	return nil
}

func (b *publisherBatch) hear(a *wire.Admission) {
	b.heard, b.expires, b.progress.Of = max(b.heard, a.Heard), max(b.expires, a.Expires), max(b.progress.Of, a.Of)
	for _, part := range a.Parts {
		if i, found := slices.BinarySearch(b.progress.Marked, part.Number); part.Marked && !found {
			b.progress.Marked = slices.Insert(b.progress.Marked, i, part.Number)
		}
	}
}

// receive keeps what a task sent. Live rejects go out at once, as do the live rows of lanes.
func (p *Publisher) receive(from wire.Task, send *wire.Send, blocks []state.Block, out *resultEmitter) error {
	live := send.Batch.Live()
	switch {
	case send.Cargo == wire.Counts:
		return p.count(send.Batch, from, blocks)
	case live && send.Cargo == wire.Rows && p.table != nil:
		return p.table.rows.AddChanges(p.index(from), blocks, from.Stage == 0 || p.withholds(), send.Retracts)
	case live && (send.Cargo == wire.Rejects || from.Stage == 0):
		store := p.newStore()
		defer store.Close()
		if err := store.Add(0, blocks); err != nil {
			return err
		}
		if send.Cargo == wire.Rejects {
			return out.rejects("", store.Drain(nil))
		}
		return out.liveRows(store.Drain(nil))
	case send.Cargo == wire.Rejects:
		return p.batch(send.Batch, from).rejects.Add(p.index(from), blocks)
	case p.batch(send.Batch, from).tally.failure != "":
		return nil
	}
	return p.batch(send.Batch, from).rows.Add(p.index(from), blocks)
}

func (p *Publisher) count(id wire.BatchID, from wire.Task, blocks []state.Block) error {
	if len(blocks) != 1 {
		return wire.ErrDamaged
	}
	sent, err := wire.Decode[wire.Tally](blocks[0])
	if err != nil {
		return fmt.Errorf("cannot read a tally: %w", err)
	}
	if id.Live() {
		return p.live.merge(sent)
	}
	b := p.batch(id, from)
	err = b.tally.merge(sent)
	if b.tally.tooManyOutputs() {
		b.tally.fail(errTooManyOutputs.Error())
	}
	if b.tally.Rejected > 0 && p.job.Graph.OnError == plan.Fail {
		b.tally.fail(failedRecord)
	}
	if b.tally.failure != "" {
		b.rows.Close()
	}
	return err
}

// FailedBatches returns the open batches that cannot succeed, with the causes. Each needs a marker that
// aborts it, so that every lane ends it. A replay has none, since they may have ended long ago.
func (p *Publisher) FailedBatches() map[wire.BatchID]string {
	if !p.Current() {
		return nil
	}
	readUntil, now := record.Latest, record.Earliest
	for _, lane := range p.all[:p.job.Lanes] {
		readUntil, now = min(readUntil, lane.ReadUntil), max(now, lane.ReadUntil)
	}
	failed := map[wire.BatchID]string{}
	for id, b := range p.batches.all() {
		switch {
		// Lanes end such a batch by themselves, and a marker would abort the next of its ID.
		case b.expires != 0 && now > b.expires:
		case b.tally.failure != "":
			failed[id] = b.tally.failure
		case b.heard != 0 && readUntil > b.heard+record.Instant(MaxSilence):
			failed[id] = "it has heard nothing for 24 hours, and has not ended"
		}
	}
	return failed
}

// Published returns the number of messages so far.
func (p *Publisher) Published() wire.Sequence { return p.published }

// Step covers all entries so far, whose messages must be stored. Call it only once the task is Current.
func (p *Publisher) Step() *Entry {
	p.last = &wire.Commit{Task: p.reader, Position: p.position, Epoch: p.epoch, Watermark: p.watermark, Account: p.account(), Totals: p.uncommitted,
		Update: p.begun, Began: p.began, LastUpdate: p.isLast, Seal: p.seal, Held: p.Held(), Taken: p.Taken()}
	p.unreported, p.uncommitted, p.news = 0, wire.Totals{}, false
	return &Entry{Commit: p.last}
}

// account is cut short where it would not fit a commit.
func (p *Publisher) account() *wire.Account {
	const maxLiveBytes = 64 << 10
	account, live := &wire.Account{Rows: p.rowCount.published, Published: p.published}, p.live.summary(p.job.Graph)
	if len(live.Counters) > maxLiveBytes {
		live.Counters, live.Warnings = []byte("{}"), append(live.Warnings, "the counters are too large to show")
	}
	account.Live, _ = json.Marshal(live) // it has nothing that JSON cannot hold
	for id, b := range p.batches.all() {
		if !id.Live() && len(account.Open) < wire.MaxListedBatches {
			account.Open = append(account.Open, wire.Progress{Batch: id, Read: b.tally.Read, Of: b.progress.Of, Marked: slices.Clone(b.progress.Marked),
				Failure: b.tally.failure})
		}
	}
	return account
}

// Current reports whether the task has replayed all that its last commit covers.
func (p *Publisher) Current() bool { return p.position >= p.last.Position }

// MustCommit is also true once the last result is out, since a replace waits to hear of that.
func (p *Publisher) MustCommit() bool {
	return p.senders.MustCommit() || p.seal != nil && !p.last.Seal.Covers(*p.seal)
}

// HasNews reports whether the account has changed since the last commit.
func (p *Publisher) HasNews() bool { return p.news }

// Bytes returns about how large a checkpoint would be.
func (p *Publisher) Bytes() (total int64) {
	for _, b := range p.batches.all() {
		total += b.rows.Bytes() + b.rejects.Bytes()
	}
	if p.table != nil {
		total += p.table.rows.Bytes() + p.tables().unsavedBytes(&p.job.Limits)
	}
	return total
}

// Save writes a checkpoint, between entries.
func (p *Publisher) Save(number uint64, write func([]byte) error) error {
	head := p.save(number)
	head.Published, head.Live = p.published, p.live.stored()
	head.RowsReceived, head.RowsPublished = p.rowCount.received, p.rowCount.published
	var stores []*state.Store
	for id, b := range p.batches.all() {
		head.Batches = append(head.Batches, wire.OpenBatch{Batch: id, EndedBy: b.ended, Tally: b.tally.stored(), Heard: b.heard, Expires: b.expires, Progress: b.progress})
		stores = append(stores, b.rows, b.rejects)
	}
	if p.table != nil {
		head.Table = p.table.saved()
	}
	err := write(wire.EncodeIn(p.job.Format, head))
	if p.table != nil && err == nil {
		err = saveRun(p.job.Limits.BlockBytes, write, p.table.rows.Save)
	}
	for i := 0; i < len(stores) && err == nil; i++ {
		err = saveRun(p.job.Limits.BlockBytes, write, func(out *state.Writer) error {
			in := stores[i].Peek()
			state.Copy(in, out)
			return in.Err()
		})
	}
	return err
}

// Load restores a checkpoint.
func (p *Publisher) Load(blocks Blocks, openRun state.OpenRun) error {
	head, err := loadHead(blocks)
	if err != nil {
		return err
	}
	if err := p.load(head); err != nil {
		return err
	}
	p.published, p.rowCount = head.Published, liveRowCount{head.RowsReceived, head.RowsPublished}
	if p.table != nil {
		if err := p.table.load(head.Table, blocks, openRun); err != nil {
			return err
		}
	}
	for _, open := range head.Batches {
		b := p.batches.add(open.Batch, p.newBatch())
		b.ended, b.heard, b.expires, b.progress = open.EndedBy, open.Heard, open.Expires, open.Progress
		if err := b.tally.merge(open.Tally); err != nil {
			return err
		}
		for _, store := range []*state.Store{b.rows, b.rejects} {
			if err := loadRun(blocks, store.Add); err != nil {
				return err
			}
		}
	}
	return p.live.merge(head.Live)
}

func (b *publisherBatch) close() {
	b.rows.Close()
	b.rejects.Close()
}

// Close frees the task's state.
func (p *Publisher) Close() {
	for _, b := range p.batches.all() {
		b.close()
	}
	clear(p.batches)
	if p.table != nil {
		p.table.rows.Close()
	}
}
