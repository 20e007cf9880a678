package task

import (
	"errors"
	"slices"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Updates reports whether the job's live results are a table.
func (j *Job) Updates() bool { return j.Graph.Output.Updates() }

// liveBatch returns the batch of an epoch's live traffic. No marker ends a table.
func (j *Job) liveBatch(epoch wire.Epoch) wire.BatchID {
	if j.Updates() {
		epoch = 0
	}
	return epoch.Batch()
}

// lanes returns those that the reader reads the commits of.
func (s *senders) lanes() []wire.Sender {
	if s.reader != s.job.Publisher() && !s.job.Edges.Has(0, s.reader.Stage) {
		return nil
	}
	return s.all[:s.job.Width(0)]
}

// lanesAreSettled reports whether an update can cover the lanes' last commits: none is in the middle of a record or of a table.
// The last update covers them wherever they were sealed, since a handover takes no entries that wait in a partition.
func (s *senders) lanesAreSettled(last bool) bool {
	return last || s.tablesAreWhole() && !slices.ContainsFunc(s.lanes(), func(lane wire.Sender) bool { return lane.Unsettled })
}

// tablesAreWhole reports whether each lane that reads a table has committed all of its rows, as they were at some moment.
func (s *senders) tablesAreWhole() bool {
	for i, lane := range s.lanes() {
		if i >= s.job.Lanes && s.job.Sources[i-s.job.Lanes].Table && !lane.Table.IsWhole() {
			return false
		}
	}
	return true
}

// beginUpdate takes a commit of the publisher. If that begins an update, it calls cut. One that finds a lane unsettled covers nothing new.
func (s *senders) beginUpdate(c *wire.Commit, cut func() (ok bool)) error {
	u := &s.update
	if c.Update == u.Begun {
		return nil
	}
	if c.Update != u.Finished+1 {
		return Faultf("the commit log has lost entries: it goes from update %d to %d", u.Finished, c.Update)
	}
	u.Begun, u.Began, u.Last = c.Update, c.Began, c.LastUpdate
	if !s.lanesAreSettled(u.Last) {
		return nil
	}
	u.Epoch, u.Watermark, u.ReadUntil = wire.LastEpoch, record.Latest, record.Latest
	for _, lane := range s.lanes() {
		u.Epoch, u.Watermark, u.ReadUntil = min(u.Epoch, lane.Epoch), min(u.Watermark, lane.Watermark), min(u.ReadUntil, lane.ReadUntil)
	}
	if i := s.job.tableLane(s.reader.Stage); i >= 0 && s.all[i].Table != nil {
		u.Renews, u.Table = s.all[i].Table.Renewed != u.Table.Renewed, *s.all[i].Table
	}
	if !cut() {
		// An owner that has been overtaken may have missed the commit that began it.
		return Faultf("the commit log has lost entries: rows of update %d have come before its start", c.Update)
	}
	return nil
}

// finishUpdate calls apply once all that feed the reader have finished the update that is begun.
func (s *senders) finishUpdate(apply func(ops.Progress) error) error {
	u := &s.update
	if u.Finished == u.Begun {
		return nil
	}
	epoch, to := u.Epoch, ops.Progress{Watermark: u.Watermark, ReadUntil: u.ReadUntil, Table: u.Table, Renews: u.Renews}
	for _, i := range s.direct {
		switch sender := &s.all[i]; {
		case i < len(s.lanes()):
		case sender.Update != u.Begun:
			return nil
		default:
			epoch, to.Watermark = min(epoch, sender.Epoch), min(to.Watermark, sender.Watermark)
		}
	}
	to.Watermark = max(to.Watermark, s.watermark)
	err := apply(to)
	if errors.Is(err, state.ErrNeverAdded) {
		err = &Fault{Cause: err}
	}
	u.Finished, u.Renews, s.epoch, s.watermark = u.Begun, false, epoch, to.Watermark
	return err
}

// updater returns the operator of the live traffic.
func (p *Partition) updater() *ops.Updater {
	id := p.job.liveBatch(0)
	return p.batches.of(id, noSender, p.opener(id)).operator.(*ops.Updater)
}

// emitUpdate finishes one that is due.
func (p *Partition) emitUpdate(replayed bool, commit func(*Entry) error) error {
	return p.finishUpdate(func(to ops.Progress) (err error) {
		u := p.updater()
		if replayed {
			err = u.Update(p.watermark, to, p.muted, nil)
		} else {
			err = p.emitChanges(commit, func(emit ops.EmitChange) error { return u.Update(p.watermark, to, p.muted, emit) })
		}
		if err == nil {
			p.held, err = u.Hold(to.Watermark)
		}
		return err
	})
}

// emitChanges takes the rows that an operator makes in p.muted through the chain. Those that are retracted have an outbox of their own.
func (p *Partition) emitChanges(commit func(*Entry) error, run func(ops.EmitChange) error) (stop error) {
	var outboxes [2]*outbox
	var chains [2]*runningChain
	for i := range outboxes {
		outboxes[i] = newOutbox(p.job, p.reader, p.job.liveBatch(0))
		outboxes[i].retracts = i == 1
		chains[i] = outboxes[i].chain(0, p.stage.Chain)
		chains[i].env.Slots = p.muted.Slots
	}
	p.outboxes = append(p.outboxes, outboxes[:]...)
	findings := p.muted.Findings
	p.muted.Findings = chains[0].env.Findings
	defer func() { p.muted.Findings = findings }()
	err := run(func(key []byte, weight int64) bool {
		i := (1 - weight) / 2
		chains[i].env.Begin()
		if failure := p.muted.Err(); failure != nil {
			chains[i].env.Fail(failure)
		}
		stop = p.take(outboxes[i], chains[i], key, commit)
		p.muted.Reset()
		return stop == nil
	})
	if stop != nil {
		return stop
	}
	return err
}
