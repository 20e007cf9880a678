package state

import (
	"bytes"
	"slices"

	"github.com/riffle/riffle/internal/record"
)

// timers is a queue by time and key: a heap of the newest, and sorted runs of the others. An entry's key starts with its time.
type timers struct {
	memory     *Memory
	blockBytes int
	fresh      Entries
	heap       []timer
	runs       []*tableRun
	// merge reads the runs, and is nil if they have changed since.
	merge *Merge
	// If any are pending, next is the time of the first.
	pending bool
	next    record.Instant
	// All up to fired have been taken, though the runs that are stored still have them.
	fired      record.Instant
	key, value []byte
	scratch    []byte
}

type timer struct {
	due record.Instant
	ref Ref
}

func newTimers(memory *Memory, blockBytes int) timers {
	return timers{memory: memory, blockBytes: blockBytes, fired: record.Earliest}
}

func (q *timers) before(a, b timer) bool {
	return a.due < b.due || a.due == b.due && bytes.Compare(q.fresh.Key(a.ref), q.fresh.Key(b.ref)) < 0
}

func (q *timers) set(due record.Instant, key, value []byte) {
	due = max(due, q.fired+1)
	q.scratch = append(record.AppendInstant(q.scratch[:0], due), key...)
	i, added := len(q.heap), timer{due, q.fresh.Add(q.scratch, value)}
	q.heap = append(q.heap, added)
	for ; i > 0 && q.before(added, q.heap[(i-1)/2]); i = (i - 1) / 2 {
		q.heap[i] = q.heap[(i-1)/2]
	}
	q.heap[i] = added
	if !q.pending || due < q.next {
		q.pending, q.next = true, due
	}
	const mostBlocks = 8
	if q.fresh.Bytes() > mostBlocks*q.blockBytes {
		q.flush()
	}
}

// pop removes the first of the heap.
func (q *timers) pop() {
	n := len(q.heap) - 1
	i, last := 0, q.heap[n]
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && q.before(q.heap[child+1], q.heap[child]) {
			child++
		}
		if !q.before(q.heap[child], last) {
			break
		}
		q.heap[i] = q.heap[child]
	}
	q.heap[i], q.heap = last, q.heap[:n]
}

func (q *timers) readRuns() *Merge {
	if q.merge == nil {
		q.merge = NewMerge(plainRuns(q.runs), nil)
	}
	AbortOn(q.merge.Err())
	return q.merge
}

func plainRuns(runs []*tableRun) (plain []*Run) {
	for _, run := range runs {
		plain = append(plain, run.Run)
	}
	return plain
}

func (q *timers) take() (due record.Instant, key, value []byte) {
	if in := q.readRuns(); in.Valid() && (len(q.heap) == 0 || bytes.Compare(in.Key(), q.fresh.Key(q.heap[0].ref)) < 0) {
		q.key, q.value = append(q.key[:0], in.Key()...), append(q.value[:0], in.Value()...)
		in.Next()
	} else {
		key, value = q.fresh.At(q.heap[0].ref)
		q.key, q.value = append(q.key[:0], key...), append(q.value[:0], value...)
		q.pop()
		if len(q.heap) == 0 {
			q.fresh.Reset()
		}
	}
	q.findNext()
	return record.ReadInstant(q.key), q.key[record.InstantBytes:], q.value
}

func (q *timers) findNext() {
	q.pending, q.next = len(q.heap) > 0, record.Latest
	if q.pending {
		q.next = q.heap[0].due
	}
	if in := q.readRuns(); in.Valid() {
		q.pending, q.next = true, min(q.next, record.ReadInstant(in.Key()))
	}
}

// flush makes a run of the heap, and drops the runs that are used up.
func (q *timers) flush() {
	q.merge, q.runs = nil, slices.DeleteFunc(q.runs, func(r *tableRun) bool { return len(r.blocks) == 0 })
	if len(q.heap) == 0 {
		return
	}
	slices.SortFunc(q.heap, func(a, b timer) int {
		if q.before(a, b) {
			return -1
		}
		return 1
	})
	q.addRun(func(out *Writer) {
		for _, t := range q.heap {
			out.Add(q.fresh.At(t.ref))
		}
	})
	q.heap = q.heap[:0]
	q.fresh.Reset()

	for n := len(q.runs); n >= tableFanIn && levelOf(q.runs[n-tableFanIn].Bytes()) <= levelOf(q.runs[n-1].Bytes()); n = len(q.runs) {
		in := NewMerge(plainRuns(q.runs[n-tableFanIn:]), nil)
		q.addRun(func(out *Writer) { Copy(in, out) })
		AbortOn(in.Err())
		q.runs = slices.Delete(q.runs, n-tableFanIn, n)
	}
}

func (q *timers) addRun(fill func(*Writer)) {
	run := &tableRun{Run: NewRun(q.memory)}
	q.runs = append(q.runs, run)
	AbortOn(run.Write(q.blockBytes, fill))
}

func (q *timers) freshBytes() int64 {
	if len(q.heap) == 0 {
		return 0
	}
	return int64(q.fresh.Bytes() / q.fresh.Len() * len(q.heap))
}

func (q *timers) bytes() int64 {
	total := q.freshBytes()
	for _, run := range q.runs {
		total += run.Bytes()
	}
	return total
}

func (q *timers) close() {
	for _, run := range q.runs {
		run.Close()
	}
	*q = newTimers(q.memory, q.blockBytes)
}
