package task

import (
	"bytes"
	"cmp"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// Where results update, a stage holds rows that earlier stages will retract. So if the steps between them change, the
// old steps retract those rows, and the new ones insert them. All of that waits for the next deployment's first update.

// sendAll takes a partition's rows that may yet change through its chain, with a weight, and gives deliver each send.
func (p *Partition) sendAll(weight int64, deliver func(send *wire.Send, e *Entry, i int) error) error {
	take := func(e *Entry) (err error) {
		for i := 0; i < len(e.Sends) && err == nil; i++ {
			err = deliver(&e.Sends[i], e, i)
		}
		return err
	}
	// A join makes some rows that are final too, of the records that it keeps for others.
	var open []byte
	if sequence := p.stage.Sequence; p.stage.Streams() && sequence.Pace == windows.ByTime {
		open = windows.ClosedBelow(sequence.Hold(p.held))
	}
	p.emitted = 0
	err := p.emitChanges(take, func(emit ops.EmitChange) error {
		return p.updater().EmitAll(p.watermark, weight, p.muted, func(key []byte, weight int64) bool {
			if bytes.Compare(key, open) >= 0 {
				return emit(key, weight)
			}
			p.muted.Reset()
			return true
		})
	})
	if err != nil {
		return err
	}
	return take(p.Step())
}

// addChanges gives a reader the rows of a send.
func (h *Heirs) addChanges(stage int, send *wire.Send, e *Entry, i int) error {
	if stage > len(h.Partitions) {
		return h.Publisher.table.rows.AddChanges(e.Task.Index, e.Blocks[i], true, send.Retracts)
	}
	return h.Partitions[stage-1][send.Partition].updater().AddChanges(e.Task.Index, e.Blocks[i], true, send.Retracts)
}

// retractAll takes an old partition's rows out of the readers that have kept them. publisher is the old one, or nil.
func (h *Handover) retractAll(old *Partition, heirs *Heirs, publisher *Publisher) error {
	job, deployment := *old.job, *old.job.Deployment
	deployment.Partitions, job.Deployment, job.Buckets = h.Next.Partitions, &deployment, h.Old.Buckets
	old.job = &job
	return old.sendAll(-1, func(send *wire.Send, e *Entry, i int) error {
		reader := job.Reader(e.Task, send)
		heir := h.heirOf(reader)
		switch {
		case send.Cargo == wire.Counts && publisher != nil:
			return publisher.count(send.Batch, e.Task, e.Blocks[i])
		case send.Cargo != wire.Rows || (reader == job.Publisher()) != (heir == h.Next.Publisher()) || h.Succession.StartsEmpty(heir.Stage):
			return nil
		case h.Succession.Kept[heir.Stage].Converts:
			converted, err := h.newDealer(heir.Stage).ConvertEntries(e.Blocks[i])
			if err != nil {
				return err
			}
			e.Blocks[i] = converted
		}
		return heirs.addChanges(heir.Stage, send, e, i)
	})
}

// insertAll gives a new partition's rows to the readers that lack them, which are all if they have been retracted.
func (h *Handover) insertAll(p *Partition, retracted bool, heirs *Heirs) error {
	return p.sendAll(1, func(send *wire.Send, e *Entry, i int) error {
		switch reader := h.Next.Reader(e.Task, send); {
		case send.Cargo == wire.Rows && (retracted || h.Succession.StartsEmpty(reader.Stage)):
			return heirs.addChanges(reader.Stage, send, e, i)
		case send.Cargo == wire.Counts && retracted:
			return heirs.Publisher.count(send.Batch, e.Task, e.Blocks[i])
		case send.Cargo == wire.Rejects && retracted:
			heirs.Rejects = append(heirs.Rejects, e.Blocks[i])
		}
		return nil
	})
}

// fillTable gives the next publisher the table that readers have, and the changes that make it the next job's.
func (h *Handover) fillTable(t *resultTable, old *Publisher) error {
	published, keeps := old, h.Succession.KeepsResults
	if h.Muted {
		published, keeps = h.Published, false
		if err := t.rows.ChangeAll(old.table.rows, false); err != nil {
			return err
		}
	}
	if (h.Muted || keeps) && old != nil && old.table != nil {
		if err := t.takeWithheld(old.table, h.Next.Limits.BlockBytes); err != nil {
			return err
		}
	}
	if published == nil || published.table == nil {
		return nil
	}
	t.ResultTable = published.table.ResultTable
	t.Wanted = true
	if !published.Sealed() {
		// It may have published an update that it has not committed.
		t.Updates++
	}
	if !published.Sealed() || published.job.Graph.Output.KeyGiven != h.Next.Graph.Output.KeyGiven {
		// Readers may have rows that its last commit does not cover, or a snapshot of keys that are now in another order.
		t.Snapshot, t.SnapshotAfter = 0, ""
	}
	if err := t.rows.TakeRows(published.table.rows); err != nil || keeps {
		return err
	}
	// No row may be forgotten before it is retracted.
	t.rows.Table.DropTimers()
	return t.rows.ChangeAll(t.rows, true)
}

// takeWithheld has the first update make the changes that a sealed publisher has withheld.
func (t *resultTable) takeWithheld(from *resultTable, blockBytes int) (failure error) {
	out := state.NewWriter(blockBytes, func(b state.Block) { failure = cmp.Or(failure, t.rows.Add(0, []state.Block{b})) })
	err := from.rows.Save(out)
	out.Flush()
	return cmp.Or(err, failure)
}
