package task

import (
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// outbox is what a task has made of one batch since its last commit.
type outbox struct {
	_     state.Padding
	job   *Job
	task  wire.Task
	batch wire.BatchID
	// updates is set for the live traffic of a job whose results update, and retracts if its rows are those that are taken back.
	updates, retracts bool
	// chains has one for each input in a lane, and one in all in a reduce task. They start out nil.
	chains  []*runningChain
	context ops.TaskContext
	rejects ops.SortBuffer
	tally   tally
	live    liveTally
	// emitted counts the rows that a reduce step has given it.
	emitted int64
	// leewayBytes is about how much it may grow until it is due to be weighed.
	leewayBytes int
	_           state.Padding
}

// runningChain is a chain with one task's working memory for it.
type runningChain struct {
	*dataflow.Chain
	env *ops.Env
	// combiners has one for each exit, and sink stands for all of them.
	combiners []ops.Combiner
	sink      ops.StagingSink
	// unmet are the needs of an input that no record has met since the last commit.
	unmet   []record.Need
	samples int
	bulk    bulkReading
	// applied counts the records that have come through since the last commit, and passed has the gates that they got past.
	applied int64
	passed  uint64
}

func newOutbox(job *Job, task wire.Task, batch wire.BatchID) *outbox {
	o := &outbox{job: job, task: task, batch: batch, chains: make([]*runningChain, len(job.Graph.Inputs)), tally: newTally(job.Graph)}
	o.rejects.Group, o.leewayBytes = ops.NoGroup, job.Limits.leewayBytes()
	o.context.BlockBytes, o.updates = job.Limits.BlockBytes, batch.Live() && job.Updates()
	if !batch.Live() {
		// Only a named batch fails for having too many outputs.
		o.context.EncodeRow, o.context.NoteOutput = job.EncodeRow, o.tally.noteOutput
	}
	return o
}

func (o *outbox) chain(i int, chain *dataflow.Chain) *runningChain {
	if o.chains[i] == nil {
		c := &runningChain{Chain: chain, env: ops.NewEnv(chain.Slots, nil)}
		for _, exit := range chain.Exits {
			if o.updates {
				c.combiners = append(c.combiners, exit.NewChangeCombiner(&o.context, o.retracts))
			} else {
				c.combiners = append(c.combiners, exit.NewCombiner(&o.context))
			}
		}
		c.sink = ops.AllExits(c.env, c.combiners)
		c.env.Sink, c.env.Findings = c.sink, state.Apart[expr.Finding](len(o.tally.findings))[:len(o.tally.findings)]
		c.env.Interrupt, c.env.Rows.MostBytes = o.job.interrupt, o.job.Limits.slackBytes()
		c.env.Buckets, c.env.Retracts = o.job.Buckets, o.retracts
		o.chains[i] = c
	}
	return o.chains[i]
}

// run passes the record in c's slots through its steps, which take effect wholly or not at all.
// If they do not, runAgain has the last word.
func (o *outbox) run(c *runningChain) bool { return o.runWith(c, c.Run, 1) }

func (o *outbox) runWith(c *runningChain, run ops.Run, records int) bool {
	if c.env.Poll() {
		run(c.env)
	}
	if c.env.Err() != nil || c.env.Late {
		c.sink.Discard()
		o.noteFailed(c)
		return false
	}
	c.noteApplied(records)
	o.apply(c)
	if len(o.tally.counters) > 0 {
		c.env.ApplyCounts(o.tally.counters)
	}
	return true
}

func (o *outbox) apply(c *runningChain) {
	// A row may take more once it is applied, as when it opens a group.
	const allowanceBytes = 1 << 10
	o.leewayBytes -= c.env.Rows.HeldBytes + allowanceBytes
	c.sink.Apply()
}

// due reports whether o may have grown enough to be weighed, which takes too long to do for each row.
func (o *outbox) due() bool {
	if o.leewayBytes > 0 {
		return false
	}
	o.leewayBytes = o.job.Limits.leewayBytes()
	return true
}

// reject keeps r at the current place. Rejects order by stage first.
func (o *outbox) reject(r *wire.Reject) {
	if r.Kind == wire.RejectLate {
		o.tally.Late++
	} else {
		o.tally.Rejected++
	}
	if o.batch.Live() {
		o.live.noteReject(r)
	}
	before := o.rejects.Bytes()
	o.rejects.Entries.Add(append([]byte{byte(o.task.Stage)}, o.context.Place...), r.AppendJSON(nil))
	o.rejects.Apply()
	o.leewayBytes -= o.rejects.Bytes() - before
}

func (o *outbox) bytes() int {
	total := o.rejects.Bytes()
	for _, c := range o.chains {
		if c == nil {
			continue
		}
		for _, combiner := range c.combiners {
			total += combiner.Bytes()
		}
	}
	return total
}

// flush adds all that o holds to e, and reports whether there was any.
func (o *outbox) flush(e *Entry) bool {
	before, sent := len(e.Sends), make([]bool, len(o.chains))
	for chain, c := range o.chains {
		if c == nil {
			continue
		}
		sends := len(e.Sends)
		for i, exit := range c.Exits {
			reader := o.job.Edges[o.task.Stage][exit.Edge]
			o.send(e, wire.Send{Cargo: wire.Rows, Edge: exit.Edge, Retracts: o.retracts}, o.job.Width(reader), c.combiners[i].Flush)
		}
		sent[chain] = len(e.Sends) > sends
		o.tally.takeFindings(c.env.Findings)
	}
	if o.batch.Live() && !o.retracts {
		o.flushLive(e, sent)
	}
	o.send(e, wire.Send{Cargo: wire.Rejects}, 1, o.rejects.Flush)
	e.Totals.Add(o.tally.Totals)
	if !o.retracts {
		e.Totals.Add(wire.Totals{Read: o.emitted, Results: o.context.Results})
	}
	o.emitted, o.context.Results = 0, 0
	if !o.tally.empty() {
		stored := o.tally.stored()
		if o.retracts {
			stored.NegateCounters()
		}
		e.Add(wire.Send{Cargo: wire.Counts, Batch: o.batch}, []state.Block{wire.EncodeIn(o.job.Format, stored)})
		o.tally = newTally(o.job.Graph)
	}
	return len(e.Sends) > before
}

// send adds to e a send like s for each partition that fill writes to.
func (o *outbox) send(e *Entry, s wire.Send, partitions int, fill func(*ops.Router)) {
	route := ops.NewRouter(partitions, o.job.Limits.BlockBytes)
	fill(route)
	for partition, run := range route.Runs() {
		if run != nil {
			s.Batch, s.Partition = o.batch, partition
			e.Add(s, run)
		}
	}
}

// Add gives the entry a send of some blocks.
func (e *Entry) Add(s wire.Send, blocks []state.Block) {
	for _, b := range blocks {
		s.Bytes += int64(len(b))
	}
	e.Sends, e.Blocks = append(e.Sends, s), append(e.Blocks, blocks)
}
