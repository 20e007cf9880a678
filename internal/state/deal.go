package state

import (
	"github.com/riffle/riffle/internal/record"
)

// AllTables is where Deal puts an entry that every table is to have, and NoTable one that none is.
const (
	AllTables = -1
	NoTable   = -2
)

// Deal moves the entries and the timers of t into other tables, which must have none of its keys. entry returns the index of an
// entry's table, and the value that it has there. timer returns that of a timer's. Afterwards t can only be closed. Call it within Guard.
func (t *Keyed) Deal(into []*Keyed, entry func(key, value []byte) (table int, _ []byte), timer func(key []byte) int) {
	t.dealEntries(into, entry)
	t.dealTimers(into, timer)
}

func (t *Keyed) dealEntries(into []*Keyed, route func(key, value []byte) (int, []byte)) {
	runs, writers := make([]*indexedRun, len(into)), make([]*Writer, len(into))
	for i, table := range into {
		// A filter that is too small only costs time, until its run is merged or restored.
		runs[i] = newIndexedRun(table.memory, t.entries/int64(len(into))+1)
		table.runs = append(table.runs, runs[i])
		writers[i] = NewWriter(table.blockBytes, func(b Block) { AbortOn(runs[i].add(b, &table.hasher)) })
	}
	stored := []byte{hasValue}
	for key, value := range t.Scan(nil) {
		to, value := route(key, value)
		stored = append(stored[:1], value...)
		first, end := tableRange(to, len(into))
		for _, out := range writers[first:end] {
			out.Add(key, stored)
		}
	}
	for i, table := range into {
		writers[i].Flush()
		table.entries += runs[i].entries
		if runs[i].entries == 0 {
			runs[i].close()
			table.runs = table.runs[:len(table.runs)-1]
		}
		table.mergeRuns()
	}
}

func (t *Keyed) dealTimers(into []*Keyed, route func(key []byte) int) {
	writers := make([]*Writer, len(into))
	t.timers.flush()
	in := t.timers.readRuns()
	for ; in.Valid(); in.Next() {
		first, end := tableRange(route(in.Key()[record.InstantBytes:]), len(into))
		for to := first; to < end; to++ {
			if writers[to] == nil {
				writers[to] = into[to].timers.beginRun()
			}
			writers[to].Add(in.Key(), in.Value())
		}
	}
	AbortOn(in.Err())
	for i, table := range into {
		if writers[i] != nil {
			writers[i].Flush()
			table.timers.findNext()
		}
		table.timers.fired = max(table.timers.fired, t.timers.fired)
	}
}

// beginRun returns the writer of a new run, which must be flushed before the queue is used.
func (q *timers) beginRun() *Writer {
	run := &tableRun{Run: NewRun(q.memory)}
	q.runs, q.merge = append(q.runs, run), nil
	return NewWriter(q.blockBytes, func(b Block) { AbortOn(run.Append(b)) })
}

// tableRange returns the indexes that a table stands for, among so many.
func tableRange(table, tables int) (first, end int) {
	switch table {
	case AllTables:
		return 0, tables
	case NoTable:
		return 0, 0
	}
	return table, table + 1
}
