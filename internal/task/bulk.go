package task

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
	"github.com/riffle/riffle/internal/vec"
)

// leastBulkBytes is the size of a chunk that has enough records to be read in bulk.
const leastBulkBytes = 256

// bulkReading is what a lane keeps to run the records of a batch many at a time.
type bulkReading struct {
	// single is how many records are yet to be run one by one. Each bulk that fails in a row doubles that,
	// so that input with many rejects is not all run twice.
	single, failures int
	// findings are as they were before the bulk at hand.
	findings []expr.Finding
	times    times.Sequence
}

// readInBulk runs the records that follow the one with the given number in m, until one must be run alone.
// It returns the number of the last that it has applied.
func (l *Lane) readInBulk(out *outbox, m *Message, input int, number uint32) uint32 {
	const mostDoublings = 6
	c, decoder := out.chains[input], l.decoders[input]
	if c.bulk.single > 0 {
		c.bulk.single--
		return number
	}
	rows := &c.env.Bulk
	if rows.Rows == nil {
		rows.Rows, rows.Kept, rows.FillWhole = vec.NewRows(c.Slots), make([]int, vec.MaxRows), decoder.FillWhole
	}
	own := c.env.Slots
	defer func() { c.env.Slots = own }()
	for {
		if out.due() {
			if l.halted = l.pause(out, m, int64(number), 0); l.halted != nil {
				return number
			}
		}
		if !c.hasSampled(out, input) {
			return number
		}
		decoder.Peek(rows.Rows)
		if rows.Len == 0 {
			return number
		}
		if !l.runBulk(out, m, input, number+1) {
			c.bulk.single = rows.Len<<min(c.bulk.failures, mostDoublings) - 1
			c.bulk.failures++
			return number
		}
		decoder.Pass()
		c.bulk.failures = 0
		number += uint32(rows.Len)
		out.tally.Read += int64(rows.Len)
		l.records += int64(rows.Len)
		binary.BigEndian.PutUint32(l.place[numberInPlace:placeBytes], number)
	}
}

// runBulk reports whether the rows have been applied. Otherwise they have left no trace.
func (l *Lane) runBulk(out *outbox, m *Message, input int, first uint32) bool {
	c := out.chains[input]
	c.bulk.findings = expr.CopyFindings(c.bulk.findings, c.env.Findings)
	c.env.BeginBulk(first)
	if source := &l.job.Graph.Inputs[input].Time; source.Slot != record.NoSlot {
		c.setTimes(source, m)
	}
	if !out.runWith(c, c.RunBulk) {
		c.env.Findings = expr.CopyFindings(c.env.Findings, c.bulk.findings)
		return false
	}
	c.noteFields(out, input, c.env.Bulk.Rows)
	return true
}

// setTimes gives each row of the bulk its event time.
func (c *runningChain) setTimes(source *dataflow.EventTime, m *Message) {
	rows := &c.env.Bulk
	for i := range rows.Len {
		if source.Value.Passes == expr.AllValues {
			if t, ok := c.bulk.times.Try(source.Parser, *rows.At(i, source.Value.Slot)); ok {
				*rows.At(i, source.Slot) = record.TimeOf(t)
				continue
			}
		}
		c.env.Seek(i, 0)
		*rows.At(i, source.Slot) = eventTime(source, c, m, false, rows.First+uint32(i))
	}
}
