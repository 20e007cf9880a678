package task

import (
	"maps"
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// A replace seals the lanes, and the seal passes through the log from stage to stage. A reader obeys it once all
// its senders have. So when the publisher has committed it, nothing is on its way between any two tasks.

// Sealed reports whether the lane has committed all that its deployment's replace asks for.
func (l *Lane) Sealed() bool {
	return l.seal != nil && !l.job.Ending || l.seal.Covers(l.job.WantedSeal())
}

// Seal returns a commit after which the lane reads no more.
func (l *Lane) Seal() *Entry {
	l.seal = l.seal.Join(l.job.WantedSeal())
	// A date that has yet to come, and that nothing has confirmed, says nothing of where event time is.
	l.seal.Newest = horizon(&l.clock.Clock, l.clock.Heard)
	for _, t := range []record.Instant{l.clock.Past, l.clock.ahead} {
		if t != 0 {
			l.seal.Newest = max(l.seal.Newest, t)
		}
	}
	return l.Step()
}

// Sealed reports whether the reader has obeyed a seal.
func (s *senders) Sealed() bool { return s.seal != nil }

func (s *senders) lanesAreSealed() bool {
	return !slices.ContainsFunc(s.lanes(), func(lane wire.Sender) bool { return lane.Seal == nil })
}

// commonSeal returns nil unless all senders are sealed. Where results update, the last update stands for that, and no stage ends.
func (s *senders) commonSeal() *wire.Seal {
	if s.job.Updates() {
		if !s.update.Last || s.update.Finished < s.update.Begun {
			return nil
		}
		return new(wire.Seal)
	}
	common := &wire.Seal{Ends: wire.AllStages, Drains: wire.AllStages, Newest: record.Earliest}
	for _, sender := range s.all {
		if sender.Seal == nil {
			return nil
		}
		common.Ends, common.Drains = common.Ends&sender.Seal.Ends, common.Drains&sender.Seal.Drains
		common.Newest = max(common.Newest, sender.Seal.Newest)
	}
	return common
}

// noteSeal reports whether an entry that has been noted gives the reader a seal to obey.
func (s *senders) noteSeal(e *Entry) bool {
	if e.Seal == nil && !s.update.Last {
		return false
	}
	seal := s.commonSeal()
	if seal == nil || s.seal.Covers(*seal) {
		return false
	}
	s.seal = seal
	return true
}

// ownSeal returns that of the partition's commits.
func (p *Partition) ownSeal() *wire.Seal {
	if p.seal == nil || p.ahead == 0 {
		return p.seal
	}
	seal := *p.seal
	seal.Newest = max(seal.Newest, p.ahead)
	return &seal
}

func (p *Partition) obeySeal(release func(wire.BatchID, ops.Frontier) error) (err error) {
	for _, epoch := range p.batches.epochs() {
		if p.seal.Ends.Has(p.reader.Stage) {
			err = p.cutShort(epoch, release)
		} else if p.seal.Drains.Has(p.reader.Stage) {
			err = p.drain(epoch, release)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cutShort emits all that is open of an epoch, and forgets it. A growing window stops at the step that event time is in.
func (p *Partition) cutShort(epoch wire.BatchID, release func(wire.BatchID, ops.Frontier) error) error {
	p.marks.cutting = true
	defer func() { p.marks.cutting = false }()
	window := p.stage.Window()
	if !window.Windowed() || window.Scheme.Kind != windows.Growing || p.stage.Streams() {
		return release(epoch, ops.End())
	}
	defer func() { p.batches.take(epoch).operator.Close() }()
	if !window.Scheme.Fits(p.seal.Newest) {
		return nil
	}
	last := window.Scheme.Pane(p.seal.Newest).End
	if epoch == p.epoch.Batch() {
		last = max(last, p.watermark)
	}
	return release(epoch, ops.Frontier{Watermark: last})
}

// drain emits the records that wait for the watermark, and keeps the keys.
func (p *Partition) drain(epoch wire.BatchID, release func(wire.BatchID, ops.Frontier) error) error {
	b := p.batches[epoch][0]
	operator := b.operator
	defer func() { b.operator = operator }()
	b.operator = draining{operator}
	return release(epoch, ops.Frontier{Watermark: ops.Shifted(p.seal.Newest, 1)})
}

// draining is an ops.Drainer that advances only its records.
type draining struct{ ops.Operator }

func (d draining) Advance(to ops.Frontier, env *expr.Env, emit ops.Emit) error {
	return d.Operator.(ops.Drainer).DrainRecords(to, env, emit)
}

// obeySeal also gives a summary to each batch that some lane was sealed in the middle of.
func (o *resultEmitter) obeySeal() error {
	for _, id := range o.batches.epochs() {
		if o.seal != nil && o.seal.Ends.Has(o.reader.Stage) {
			if err := o.releaseLive(id, ops.End()); err != nil {
				return err
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(o.batches)) {
		for !id.Live() && o.batches[id] != nil {
			o.batches[id][0].tally.fail(wire.Replaced)
			if err := o.releaseBatch(id); err != nil {
				return err
			}
		}
	}
	return nil
}
