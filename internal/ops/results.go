package ops

import (
	"bytes"
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// TaskContext is what a task shares with the combiners of one batch.
type TaskContext struct {
	// Place orders the record or row at hand among all of its batch. It is borrowed.
	Place      []byte
	BlockBytes int
	// EncodeRow writes results. If it is nil they are lines of JSON.
	EncodeRow record.RowEncoder
	// NoteOutput, if it is set, is told each result's output, where the job has several.
	NoteOutput func(name string)
	// Results counts those that have been flushed.
	Results int64
}

// Results turns rows into the entries that the publisher merges. An entry's key is the Order, the Rank
// and the row's place. Its value is the name of its output, after its length, and then the row.
type Results struct {
	Shape record.Shape
	Order KeyPrefix
	// Rank sets these results apart from the job's others, unless it is 0.
	Rank uint32
	// Output has the output's name, or is record.NoSlot.
	Output record.Slot
	// Identity is that of a table's rows. If KeyGiven is set, the value of a batch's entry starts with its key, after its size.
	Identity Identity
	KeyGiven bool
	// FromLane is set if no reduce step has made the rows.
	FromLane bool
}

func (r *Results) appendOrder(dst, place []byte, row []record.Value) []byte {
	dst = r.Order.AppendKey(dst, row)
	if r.Rank != 0 {
		dst = binary.BigEndian.AppendUint32(dst, r.Rank)
	}
	return append(dst, place...)
}

func (r *Results) output(row []record.Value) string {
	if r.Output == record.NoSlot {
		return ""
	}
	return row[r.Output].Str()
}

// CutResult returns the parts of an entry's value.
func CutResult(value []byte) (output, row []byte, ok bool) {
	size, n := binary.Uvarint(value)
	if n <= 0 || size >= uint64(len(value)-n) {
		return nil, nil, false
	}
	return value[n : n+int(size)], value[n+int(size):], true
}

// NoGroup is the Group of a SortBuffer whose rows all go to one task.
func NoGroup(_, _ []byte) []byte { return nil }

// resultsCombiner writes rows straight into blocks for as long as they come in order, as nearly all do.
type resultsCombiner struct {
	_ state.Padding
	*Results
	task *TaskContext
	// pushed has a key and a value for each row.
	pushed state.Strings
	// pushedSize is what those count for. It goes by their values, since their format must reject no record.
	pushedSize int

	rows    int64
	ordered *state.Writer
	blocks  []state.Block
	// orderedBytes is about the size of what ordered has taken.
	orderedBytes int
	// unordered has all rows once one has been out of order.
	unordered SortBuffer
	parts     []record.Value
	key       []byte
	_         state.Padding
}

// NewCombiner returns the combiner of one task.
func (r *Results) NewCombiner(task *TaskContext) Combiner {
	c := &resultsCombiner{Results: r, task: task, unordered: SortBuffer{Group: NoGroup}}
	c.ordered = state.NewWriter(task.BlockBytes, func(b state.Block) { c.blocks = append(c.blocks, b) })
	return c
}

func (c *resultsCombiner) Push(env *expr.Env) {
	c.pushed.End(c.appendOrder(c.pushed.Begin(), c.task.Place, env.Slots))
	value, output := c.pushed.Begin(), c.output(env.Slots)
	if c.KeyGiven {
		c.key = c.Identity.appendKey(c.key[:0], &c.parts, env)
		value = state.AppendSized(value, c.key)
	}
	value = append(binary.AppendUvarint(value, uint64(len(output))), output...)
	if c.task.EncodeRow != nil {
		c.pushed.End(c.task.EncodeRow(value, &c.Shape, env.Slots))
	} else {
		c.pushed.End(append(c.Shape.AppendJSON(value, env.Slots), '\n'))
	}
	c.pushedSize += len(c.task.Place) + state.SortingBytes + c.Shape.Size(env.Slots)
	env.NotePushed(c.pushedSize, c.pushed.Bytes())
}

func (c *resultsCombiner) Discard() {
	c.pushedSize = 0
	c.pushed.Truncate(0)
}

func (c *resultsCombiner) Apply() {
	for i := 0; i < c.pushed.Len(); i += 2 {
		key, value := c.pushed.At(i), c.pushed.At(i+1)
		if c.Output != record.NoSlot && c.task.NoteOutput != nil {
			result := value
			if c.KeyGiven {
				_, result = state.CutSized(value)
			}
			output, _, _ := CutResult(result)
			c.task.NoteOutput(record.Borrow(output))
		}
		c.add(key, value)
	}
	c.Discard()
}

func (c *resultsCombiner) add(key, value []byte) {
	c.rows++
	if c.unordered.Entries.Len() == 0 {
		if bytes.Compare(key, c.ordered.Last()) >= 0 {
			c.ordered.Add(key, value)
			c.orderedBytes += len(key) + len(value)
			return
		}
		for _, b := range c.takeBlocks() {
			b.Each(func(key, value []byte) { c.unordered.Entries.Add(key, value) })
		}
	}
	c.unordered.Entries.Add(key, value)
	c.unordered.Apply()
}

func (c *resultsCombiner) takeBlocks() []state.Block {
	c.ordered.Flush()
	blocks := c.blocks
	c.blocks, c.orderedBytes = nil, 0
	return blocks
}

// Bytes counts rows in order several times over. Nothing is gained by keeping many, and a block that is sent can spill.
func (c *resultsCombiner) Bytes() int {
	const orderedWeight = 4
	return orderedWeight*c.orderedBytes + c.unordered.Bytes()
}

func (c *resultsCombiner) Flush(route *Router) {
	c.task.Results += c.rows
	c.rows = 0
	route.Put(c.takeBlocks())
	c.unordered.Flush(route)
}
