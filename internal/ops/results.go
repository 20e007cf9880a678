package ops

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// TaskContext is what a task shares with the combiners of one batch.
type TaskContext struct {
	// Place orders the record or row at hand among all of its batch. It is borrowed.
	Place []byte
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

type resultsCombiner struct {
	*Results
	SortBuffer
	task *TaskContext
	// noted counts the rows whose outputs the task has been told.
	noted int
	// pushedSize is what the pushed rows count for. It goes by their values, since their format must reject no record.
	pushedSize int
}

// NewCombiner returns the combiner of one task.
func (r *Results) NewCombiner(task *TaskContext) Combiner {
	return &resultsCombiner{Results: r, SortBuffer: SortBuffer{Group: NoGroup}, task: task}
}

func (c *resultsCombiner) Push(env *expr.Env) {
	key := c.Order.AppendKey(c.Keys.Begin(), env.Slots)
	if c.Rank != 0 {
		key = binary.BigEndian.AppendUint32(key, c.Rank)
	}
	c.Keys.End(append(key, c.task.Place...))
	var output string
	if c.Output != record.NoSlot {
		output = env.Slots[c.Output].Str()
	}
	value := state.AppendSized(c.Values.Begin(), []byte(output))
	if c.task.EncodeRow != nil {
		c.Values.End(c.task.EncodeRow(value, &c.Shape, env.Slots))
	} else {
		c.Values.End(append(c.Shape.AppendJSON(value, env.Slots), '\n'))
	}
	c.pushedSize += len(c.task.Place) + sortingBytes + c.Shape.Size(env.Slots)
	env.NotePushed(c.pushedSize, c.pushedBytes())
}

func (c *resultsCombiner) Discard() {
	c.pushedSize = 0
	c.SortBuffer.Discard()
}

func (c *resultsCombiner) Apply() {
	if c.Output != record.NoSlot && c.task.NoteOutput != nil {
		for ; c.noted < c.Values.Len(); c.noted++ {
			output, _, _ := CutResult(c.Values.At(c.noted))
			c.task.NoteOutput(record.Borrow(output))
		}
	}
	c.pushedSize = 0
	c.SortBuffer.Apply()
}

func (c *resultsCombiner) Flush(route *Router) {
	c.task.Results += int64(c.Values.Len())
	c.noted = 0
	c.SortBuffer.Flush(route)
}
