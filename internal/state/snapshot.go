package state

import (
	"errors"
	"io"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// PutRun stores the blocks that fill writes. It may call fill again, to start anew.
type PutRun func(fill func(write func([]byte) error) error) (wire.Blob, error)

// OpenRun returns a function that returns each block of a run that was stored, and then io.EOF.
type OpenRun func(wire.Blob) func() ([]byte, error)

func (t *Keyed) allRuns() []*tableRun {
	var all []*tableRun
	for _, run := range t.runs {
		all = append(all, &run.tableRun)
	}
	return append(all, t.timers.runs...)
}

// UnsavedBytes returns about how much Snapshot would store.
func (t *Keyed) UnsavedBytes() int64 {
	total := t.changedBytes + t.timers.freshBytes()
	for _, run := range t.allRuns() {
		if run.stored == nil {
			total += run.Bytes()
		}
	}
	return total
}

// Snapshot stores the runs that are new, so that Manifest has all of the table. Call it only after FinishTimers.
func (t *Keyed) Snapshot(put PutRun) error {
	return Guard(func() error {
		t.addRecent()
		t.timers.flush()
		// Runs that are stored before they are merged mostly need not be again.
		t.storeNew(put)
		t.mergeRuns()
		t.storeNew(put)
		return nil
	})
}

func (t *Keyed) storeNew(put PutRun) {
	for _, run := range t.allRuns() {
		if run.stored == nil {
			blob, err := put(run.eachBlock)
			AbortOn(err)
			run.stored = []wire.TableRun{{Blob: blob, Entries: run.entries}}
		}
	}
}

// mostStoredParts bounds the stored runs that stand for one, which a restore must merge again.
const mostStoredParts = 256

// keepStored lets the stored forms of the runs that r was merged of stand for it, unless over half of them is stale, or they
// are so many or so small that a restore would spend its time on asking for them.
func (r *indexedRun) keepStored(merged []*indexedRun, blockBytes int) {
	var parts []wire.TableRun
	var bytes int64
	for _, run := range merged {
		if run.stored == nil {
			return
		}
		parts, bytes = append(parts, run.stored...), bytes+run.bytes+run.staleBytes
	}
	if len(parts) <= mostStoredParts && bytes >= int64(len(parts)*blockBytes/4) && bytes <= 2*r.bytes {
		r.stored, r.staleBytes = parts, bytes-r.bytes
	}
}

// StoredBytes returns about how large the runs are that Manifest names. That is at most twice the Bytes.
func (t *Keyed) StoredBytes() int64 {
	total := t.Bytes()
	for _, run := range t.runs {
		total += run.staleBytes
	}
	return total
}

// Manifest returns what Restore takes. It lacks all that has changed since the last Snapshot.
func (t *Keyed) Manifest() *wire.Table {
	m := &wire.Table{Entries: t.entries, Counts: t.Counts, Fired: t.timers.fired}
	for _, run := range t.runs {
		m.Runs = append(m.Runs, run.stored...)
	}
	for _, run := range t.timers.runs {
		m.Timers = append(m.Timers, run.stored...)
	}
	return m
}

// Restore fills an empty table.
func (t *Keyed) Restore(m *wire.Table, open OpenRun) error {
	return Guard(func() error { return t.restore(m, open) })
}

func (t *Keyed) restore(m *wire.Table, open OpenRun) error {
	t.entries, t.Counts, t.timers.fired = m.Entries, m.Counts, m.Fired
	for _, stored := range m.Runs {
		// An entry takes some bytes of a frame.
		const mostPerFrame = 64 << 20
		if stored.Entries <= 0 || stored.Entries/mostPerFrame > int64(stored.Blob.Frames) || stored.Blob.Frames <= 0 {
			return ErrCorrupt
		}
		run := newIndexedRun(t.memory, stored.Entries)
		run.stored, t.runs = []wire.TableRun{stored}, append(t.runs, run)
		if err := readBlocks(open(stored.Blob), func(b Block) error { return run.add(b, &t.hasher) }); err != nil {
			return err
		}
		t.mergeRuns()
	}
	for _, stored := range m.Timers {
		run := &tableRun{Run: NewRun(t.memory), stored: []wire.TableRun{stored}}
		t.timers.runs = append(t.timers.runs, run)
		if err := readBlocks(open(stored.Blob), run.Append); err != nil {
			return err
		}
	}
	for in := t.timers.readRuns(); in.Valid() && record.ReadInstant(in.Key()) <= m.Fired; {
		in.Next()
	}
	t.timers.findNext()
	return nil
}

func readBlocks(next func() ([]byte, error), add func(Block) error) error {
	for {
		block, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = add(block)
		}
		if err != nil {
			return err
		}
	}
}

// eachBlock gives write the blocks that are left, the one that is being read included.
func (r *Run) eachBlock(write func([]byte) error) (err error) {
	var buffer Block
	for _, h := range r.blocks {
		block := h.data
		if block == nil {
			if buffer, err = r.memory.spill.Read(h.extent, buffer); err != nil {
				return err
			}
			block = buffer
		}
		if err := write(block); err != nil {
			return err
		}
	}
	return nil
}
