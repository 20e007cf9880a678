package ops_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"pgregory.net/rapid"

	compiler "github.com/riffle/riffle/internal/compile"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/topology"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// fatal is what testing.T and rapid.T have in common.
type fatal interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t fatal, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// load leaves an aggregate in one stage, which is all that a cluster here has.
func load(t fatal, job string, own ...*extension.Extension) *dataflow.Graph {
	t.Helper()
	kinds := steps.All()
	c := compiler.Compiler{Steps: kinds, Extensions: own, Rewrites: []compiler.Rewrite{plan.UsePanes, plan.UseHashJoins, plan.ShortenLeads, plan.HashRecords, plan.Project, plan.AddSorts}}
	program, err := c.Compile(topology.Read("job.yaml", []byte(job), kinds.Signatures()))
	if err != nil {
		t.Fatalf("%s\n%v", job, err)
	}
	graph, err := dataflow.Open(program, kinds, nil, own)
	must(t, err)
	return graph
}

// spill is a state.Spill in memory, which panics on a block that is used after it was freed.
type spill struct {
	blocks map[uint32]state.Block
	next   uint32
	// broken is what every Write returns.
	broken error
	// The read with the number failingRead, from 1, fails.
	reads, failingRead int
}

func (s *spill) Write(b state.Block) (state.Extent, error) {
	s.next++
	s.blocks[s.next] = slices.Clone(b)
	return state.Extent{Pages: []uint32{s.next}, Bytes: len(b)}, s.broken
}

func (s *spill) Read(e state.Extent, buf []byte) (state.Block, error) {
	s.reads++
	if s.reads == s.failingRead {
		return nil, io.ErrUnexpectedEOF
	}
	return append(buf[:0], s.blocks[e.Pages[0]][e.From:][:e.Bytes]...), nil
}

func (s *spill) Free(e state.Extent) {
	if s.blocks[e.Pages[0]] == nil {
		panic("a block was freed twice")
	}
	delete(s.blocks, e.Pages[0])
}

// setup is all that must not matter to a job's rows.
type setup struct {
	senders, partitions, blockBytes int
	memoryBytes                     int64
	// After a record, each of these happens once in so many times, or never if it is 0.
	flushes, releases, saves, discards int
	seed                               uint64
}

func plainSetup() setup {
	return setup{senders: 1, partitions: 1, blockBytes: 64 << 10, memoryBytes: 1 << 30}
}

func drawSetup(t *rapid.T) setup {
	oneOf := func(name string, choices ...int) int { return rapid.SampledFrom(choices).Draw(t, name) }
	return setup{
		senders: oneOf("senders", 1, 2, 5), partitions: oneOf("partitions", 1, 1, 3),
		blockBytes: oneOf("blockBytes", 1, 100, 4096), memoryBytes: int64(oneOf("memoryBytes", 0, 2000, 1<<30)),
		flushes: oneOf("flushes", 1, 0, 10), releases: oneOf("releases", 0, 1, 10),
		saves: oneOf("saves", 0, 3, 40), discards: oneOf("discards", 0, 4),
		seed: rapid.Uint64().Draw(t, "seed"),
	}
}

// sender is a map task for one input.
type sender struct {
	input    *dataflow.Input
	decoder  *format.Decoder
	combiner ops.Combiner
	env      *ops.Env
}

// cluster runs a job with one reduce step, as tasks would but in one loop.
type cluster struct {
	// storedRuns are those of the operators' tables.
	storedRuns [][][]byte
	setup
	t         fatal
	graph     *dataflow.Graph
	stage     *dataflow.Stage
	random    *rand.Rand
	spill     *spill
	memory    *state.Memory
	tasks     []*sender
	operators []ops.Operator
	watermark record.Instant
	// place is that of the next line in its input.
	place uint32

	rows, rejects  []string
	flushedBytes   int
	flushedEntries int
	// twoSpellings has the key of each row that came with that finding, and the check's place.
	twoSpellings []string
}

func newCluster(t fatal, graph *dataflow.Graph, s setup) *cluster {
	c := &cluster{setup: s, t: t, graph: graph, stage: graph.Stages[0], random: rand.New(rand.NewPCG(s.seed, 0)),
		spill: &spill{blocks: map[uint32]state.Block{}}, watermark: record.Earliest}
	c.memory = state.NewMemory(s.memoryBytes, c.spill)
	for _, in := range graph.Inputs {
		for range s.senders {
			combiner := in.Chain.Exits[0].NewCombiner(nil)
			c.tasks = append(c.tasks, &sender{in, formats.NewDecoder(&in.Options), combiner, c.newEnv(in.Chain, combiner)})
		}
	}
	for partition := range s.partitions {
		c.operators = append(c.operators, c.newOperator(partition))
	}
	return c
}

func (c *cluster) newOperator(partition int) ops.Operator {
	return c.stage.Reducer.NewOperator(ops.Host{Memory: c.memory, BlockBytes: c.blockBytes, Partition: partition, Partitions: c.partitions})
}

func (c *cluster) newEnv(chain *dataflow.Chain, sink ops.Sink) *ops.Env {
	env := ops.NewEnv(chain.Slots, sink)
	env.Findings = make([]expr.Finding, len(c.graph.Program.Tables.Checks))
	return env
}

func (c *cluster) resultShape() *record.Shape {
	nodes := c.graph.Program.Stages[1].Chains[0].Nodes
	return nodes[len(nodes)-1].Args["row"].Shape
}

func (c *cluster) oneIn(n int) bool { return n > 0 && c.random.IntN(n) == 0 }

// add sends a line of JSON through one of an input's senders.
func (c *cluster) add(input int, line string) {
	index := input*c.senders + c.random.IntN(c.senders)
	task := c.tasks[index]
	if c.oneIn(c.discards) {
		c.stageLine(task, []byte(line))
		task.combiner.Discard()
	}
	data := []byte(line)
	c.stageLine(task, data)
	if task.env.Err() != nil {
		c.rejects = append(c.rejects, task.env.Err().Error())
		task.combiner.Discard()
	} else {
		task.combiner.Apply()
	}
	c.place++
	clear(data) // spoils whatever a combiner kept without copying it
	if c.oneIn(c.flushes) {
		c.flush(index)
	}
	if c.oneIn(c.saves) {
		c.restart(c.random.IntN(c.partitions))
	}
}

func (c *cluster) stageLine(task *sender, line []byte) {
	env, eventTime := task.env, task.input.Time
	env.Begin()
	env.Place = binary.BigEndian.AppendUint32(env.Place[:0], c.place)
	task.decoder.Reset(format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.JSONL}, Data: line})
	task.decoder.Next(env.Slots)
	must(c.t, task.decoder.Err())
	if eventTime.Slot != record.NoSlot {
		at, err := eventTime.Parser.Parse(eventTime.Value.Eval(&env.Env))
		must(c.t, err)
		env.Slots[eventTime.Slot] = record.TimeOf(at)
	}
	task.input.Chain.Run(env)
}

func (c *cluster) flush(task int) {
	route, combiner := ops.NewRouter(c.partitions, c.blockBytes), c.tasks[task].combiner
	combiner.Flush(route)
	if combiner.Bytes() != 0 {
		c.t.Fatalf("a flushed combiner has %d bytes", combiner.Bytes())
	}
	for p, run := range route.Runs() {
		c.flushedEntries += c.checkRun(run)
		for _, b := range run {
			c.flushedBytes += len(b)
		}
		must(c.t, c.operators[p].Add(task, run))
	}
}

// checkRun returns the number of entries in blocks, which must be in key order.
func (c *cluster) checkRun(blocks []state.Block) (entries int) {
	run := state.NewRun(state.NewMemory(1<<40, nil))
	for _, b := range blocks {
		must(c.t, run.Append(b))
	}
	var last []byte
	in := state.NewMerge([]*state.Run{run}, nil)
	for ; in.Valid(); in.Next() {
		if bytes.Compare(last, in.Key()) > 0 {
			c.t.Fatalf("the key %q follows %q", in.Key(), last)
		}
		last, entries = append(last[:0], in.Key()...), entries+1
	}
	must(c.t, in.Err())
	return entries
}

// restart replaces a partition's Operator by one rebuilt from what it saves.
func (c *cluster) restart(partition int) {
	var saved []state.Block
	out := state.NewWriter(c.blockBytes, func(b state.Block) { saved = append(saved, b) })
	must(c.t, c.operators[partition].Save(out))
	out.Flush()
	c.checkRun(saved)
	old := c.operators[partition]
	defer old.Close()
	c.operators[partition] = c.newOperator(partition)
	must(c.t, c.operators[partition].Add(-1, saved))
	if kept, ok := old.(ops.TableOperator); ok {
		c.copyTable(kept.Table(), c.operators[partition].(ops.TableOperator).Table())
	}
	must(c.t, c.operators[partition].Advance(ops.Frontier{Watermark: c.watermark}, nil, nil))
}

// copyTable takes a table through a snapshot. Its runs outlive the call, as a later snapshot names them again.
func (c *cluster) copyTable(from, to *state.Keyed) {
	must(c.t, from.Snapshot(func(fill func(func([]byte) error) error) (wire.Blob, error) {
		var blocks [][]byte
		err := fill(func(block []byte) error {
			blocks = append(blocks, bytes.Clone(block))
			return nil
		})
		c.storedRuns = append(c.storedRuns, blocks)
		return wire.Blob{First: wire.Sequence(len(c.storedRuns)), Frames: len(blocks)}, err
	}))
	must(c.t, to.Restore(from.Manifest(), func(blob wire.Blob) func() ([]byte, error) {
		blocks := c.storedRuns[blob.First-1]
		return func() (block []byte, _ error) {
			if len(blocks) == 0 {
				return nil, io.EOF
			}
			block, blocks = blocks[0], blocks[1:]
			return block, nil
		}
	}))
}

type keyed struct {
	key, text string
	rejected  bool
}

// results is the ops.Sink of the last chain.
type results struct {
	shape record.Shape
	key   string
	rows  []keyed
}

func (r *results) Push(env *expr.Env) {
	r.rows = append(r.rows, keyed{key: r.key, text: string(r.shape.AppendJSON(nil, env.Slots))})
}

// release moves the watermark. Exactly the windows that end since the last one may come out.
func (c *cluster) release(watermark record.Instant) {
	for task := range c.tasks {
		c.flush(task)
	}
	out := &results{shape: *c.resultShape()}
	env := c.newEnv(c.stage.Chain, out)
	for _, operator := range c.operators {
		must(c.t, operator.Advance(ops.Frontier{Watermark: watermark}, &env.Env, func(key []byte) bool {
			c.stage.Prefix.Restore(key, env.Slots)
			if c.stage.Prefix.Windowed() {
				if end := windows.FromKey(key).End; end <= c.watermark || end > watermark {
					c.t.Fatalf("a window that ends at %d came out between the watermarks %d and %d", end, c.watermark, watermark)
				}
			}
			out.key = string(key)
			c.takeFindings(key, env.Findings)
			if env.Err() == nil {
				c.stage.Chain.Run(env)
			}
			if env.Err() != nil {
				out.rows = append(out.rows, keyed{out.key, fmt.Sprintf("%s: %v", c.stage.Row.AppendJSON(nil, env.Slots), env.Err()), true})
			}
			env.Begin()
			return true
		}))
	}
	slices.SortStableFunc(out.rows, func(a, b keyed) int { return bytes.Compare([]byte(a.key), []byte(b.key)) })
	for _, row := range out.rows {
		if row.rejected {
			c.rejects = append(c.rejects, row.text)
		} else {
			c.rows = append(c.rows, row.text)
		}
	}
	c.watermark = watermark
}

func (c *cluster) takeFindings(key []byte, findings []expr.Finding) {
	for i, finding := range findings {
		if finding.Seen&expr.SawTwoSpellings != 0 {
			c.twoSpellings = append(c.twoSpellings, fmt.Sprintf("%q %s", key, c.graph.Program.Tables.Checks[i].Place))
		}
	}
	clear(findings)
}

// finish ends the batch and returns its rows. Nothing may stay held after that.
func (c *cluster) finish() []string {
	c.release(record.Latest)
	for _, operator := range c.operators {
		if operator.Bytes() != 0 {
			c.t.Fatalf("%d bytes are pending after the end", operator.Bytes())
		}
	}
	c.close()
	return c.rows
}

func (c *cluster) close() {
	for _, operator := range c.operators {
		operator.Close()
	}
	if c.memory.Used() != 0 || len(c.spill.blocks) != 0 {
		c.t.Fatalf("%d bytes of memory and %d spilled blocks were not freed", c.memory.Used(), len(c.spill.blocks))
	}
}

// run sends count lines through a job.
func run(t fatal, job string, s setup, count int, line func(i int) string) *cluster {
	c := newCluster(t, load(t, job), s)
	for i := range count {
		c.add(0, line(i))
	}
	c.finish()
	return c
}
