package task

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/reducers"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/wire"
)

// work is what a task has made of one batch since its last commit.
type work struct {
	job   *Job
	task  wire.Task
	batch wire.Batch
	// lines has one for each input in a lane, and one in all in a reduce task. They start out nil.
	lines   []*line
	rejects reducers.Buffer
	tally   tally
	// emitted counts the rows that a reduce step has given it.
	emitted int64
	// leewayBytes is about how much it may grow until it is due to be weighed.
	leewayBytes int
	// place orders the record or row at hand among all of its batch. It is borrowed.
	place []byte
}

// line is one chain at work.
type line struct {
	chain *dataflow.Chain
	env   *steps.Env
	sink  reducers.Combiner
	// unmet are the needs of an input that no record has met since the last commit.
	unmet   []record.Need
	samples int
}

func newWork(job *Job, task wire.Task, batch wire.Batch) *work {
	w := &work{job: job, task: task, batch: batch, lines: make([]*line, len(job.Plan.Inputs)), tally: newTally(job.Plan)}
	w.rejects.Group, w.leewayBytes = noGroup, job.Limits.leewayBytes()
	return w
}

func noGroup(_, _ []byte) []byte { return nil }

func (w *work) line(i int, chain *dataflow.Chain) *line {
	if w.lines[i] == nil {
		var sink reducers.Combiner
		if chain.Feeds != nil {
			sink = chain.Feeds.NewCombiner()
		} else {
			sink = &resultSink{Buffer: reducers.Buffer{Group: noGroup}, work: w, result: &chain.Result}
		}
		env := steps.NewEnv(chain.Slots, sink)
		env.Interrupt, env.Rows.MostBytes = w.job.interrupt, w.job.Limits.slackBytes()
		w.lines[i] = &line{chain: chain, env: env, sink: sink}
	}
	return w.lines[i]
}

// run passes the record in l's slots through its steps, which take effect wholly or not at all.
// If they do not, runAgain has the last word.
func (w *work) run(l *line) bool {
	if l.env.Poll() {
		l.chain.Run(l.env)
	}
	if l.env.Err() != nil || l.env.Late {
		l.sink.Discard()
		return false
	}
	w.apply(l)
	if len(w.tally.counters) > 0 {
		l.env.ApplyCounts(w.tally.counters)
	}
	return true
}

func (w *work) apply(l *line) {
	// A row may take more once it is applied, as when it opens a group.
	const allowanceBytes = 1 << 10
	w.leewayBytes -= l.env.Rows.HeldBytes + allowanceBytes
	l.sink.Apply()
}

// due reports whether w may have grown enough to be weighed, which takes too long to do for each row.
func (w *work) due() bool {
	if w.leewayBytes > 0 {
		return false
	}
	w.leewayBytes = w.job.Limits.leewayBytes()
	return true
}

// reject keeps r at the current place. Rejects order by stage first.
func (w *work) reject(r *wire.Reject) {
	if r.Kind == wire.RejectLate {
		w.tally.Late++
	} else {
		w.tally.Rejected++
	}
	before := w.rejects.Bytes()
	w.rejects.Keys.Close(append(append(w.rejects.Keys.Open(), byte(w.task.Stage)), w.place...))
	w.rejects.Values.Close(r.AppendJSON(w.rejects.Values.Open()))
	w.rejects.Apply()
	w.leewayBytes -= w.rejects.Bytes() - before
}

func (w *work) bytes() int {
	total := w.rejects.Bytes()
	for _, l := range w.lines {
		if l != nil {
			total += l.sink.Bytes()
		}
	}
	return total
}

// flush adds all that w holds to e, and reports whether there was any.
func (w *work) flush(e *Entry) bool {
	before := len(e.Sends)
	e.Totals.Add(w.tally.Totals)
	e.Totals.Read, w.emitted = e.Totals.Read+w.emitted, 0
	for _, l := range w.lines {
		if l != nil {
			if results, ok := l.sink.(*resultSink); ok {
				e.Totals.Results += int64(results.Values.Len())
			}
			w.send(e, wire.Rows, w.job.Width(w.task.Stage+1), l.sink.Flush)
			w.tally.noteKinds(l.chain, l.env.Slots)
		}
	}
	w.send(e, wire.Rejects, 1, w.rejects.Flush)
	if !w.tally.empty() {
		e.add(wire.Send{Cargo: wire.Counts, Batch: w.batch}, []state.Block{wire.Encode(w.tally.stored())})
		w.tally = newTally(w.job.Plan)
	}
	return len(e.Sends) > before
}

// send adds to e a run for each partition that fill writes to.
func (w *work) send(e *Entry, cargo wire.Cargo, partitions int, fill func(reducers.Router)) {
	writers, runs := make([]*state.Writer, partitions), make([][]state.Block, partitions)
	fill(func(group []byte) *state.Writer {
		p := partitionOf(group, partitions)
		if writers[p] == nil {
			writers[p] = state.NewWriter(w.job.Limits.BlockBytes, func(b state.Block) { runs[p] = append(runs[p], b) })
		}
		return writers[p]
	})
	for p, writer := range writers {
		if writer != nil {
			writer.Flush()
			if runs[p] != nil {
				e.add(wire.Send{Cargo: cargo, Batch: w.batch, Partition: p}, runs[p])
			}
		}
	}
}

// partitionOf is part of the stored format.
func partitionOf(group []byte, partitions int) int {
	if partitions == 1 {
		return 0
	}
	return int(xxhash.Sum64(group) % uint64(partitions))
}

func (e *Entry) add(s wire.Send, blocks []state.Block) {
	for _, b := range blocks {
		s.Bytes += int64(len(b))
	}
	e.Sends, e.Blocks = append(e.Sends, s), append(e.Blocks, blocks)
}

// resultSink is the Combiner of a job's last chain. An entry's value is the name of its output,
// after its length, and then the row as a line of JSON.
type resultSink struct {
	reducers.Buffer
	work   *work
	result *dataflow.Result
	// noted counts the rows whose outputs the tally has.
	noted int
}

func (s *resultSink) Stage(env *expr.Env) {
	key := s.Keys.Open()
	if s.work.task.Stage > 0 {
		key = s.result.Order.AppendKey(key, env.Slots)
	}
	s.Keys.Close(append(key, s.work.place...))
	var output string
	if s.result.Output != record.NoSlot {
		output = env.Slots[s.result.Output].Str()
	}
	value := append(binary.AppendUvarint(s.Values.Open(), uint64(len(output))), output...)
	if encode := s.work.job.EncodeRow; encode != nil && !s.work.batch.Live() {
		s.Values.Close(encode(value, &s.result.Shape, env.Slots))
	} else {
		s.Values.Close(append(s.result.Shape.AppendJSON(value, env.Slots), '\n'))
	}
	s.Staged(env)
}

// Apply also notes the outputs. Only a named batch fails for having too many.
func (s *resultSink) Apply() {
	if s.result.Output != record.NoSlot && !s.work.batch.Live() {
		for ; s.noted < s.Values.Len(); s.noted++ {
			output, _, _ := cutOutput(s.Values.At(s.noted))
			s.work.tally.noteOutput(record.Borrow(output))
		}
	}
	s.Buffer.Apply()
}

func (s *resultSink) Flush(route reducers.Router) {
	s.noted = 0
	s.Buffer.Flush(route)
}

func cutOutput(value []byte) (output, row []byte, ok bool) {
	size, n := binary.Uvarint(value)
	if n <= 0 || size >= uint64(len(value)-n) {
		return nil, nil, false
	}
	return value[n : n+int(size)], value[n+int(size):], true
}
