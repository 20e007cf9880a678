package task

import (
	"cmp"
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// clocks returns the last commits of the old lanes, and one more for each clock that such a lane has for later.
func (h *Handover) clocks() []*wire.Commit {
	all := h.lastOf(0)
	for _, last := range h.lastOf(0) {
		for _, later := range last.Lane.Later {
			all = append(all, &wire.Commit{Task: last.Task, Epoch: later.Epoch, Watermark: later.Watermark, Lane: &wire.Lane{Clock: later.Clock}})
		}
	}
	return all
}

// lanesIn returns those of the clocks that are for an epoch.
func (h *Handover) lanesIn(epoch wire.Epoch) []*wire.Commit {
	return slices.DeleteFunc(h.clocks(), func(c *wire.Commit) bool { return !h.isIn(c, epoch) })
}

// laterClocks returns a lane's for the epochs that only some old lanes have begun.
func (h *Handover) laterClocks(lane int) (clocks []wire.LaterClock) {
	var epochs []wire.Epoch
	for _, old := range h.clocks() {
		if old.Epoch > h.epoch() && old.Epoch != wire.LastEpoch && !h.Old.Updates() && !h.Next.Updates() {
			epochs = append(epochs, old.Epoch)
		}
	}
	slices.Sort(epochs)
	for _, epoch := range slices.Compact(epochs) {
		c := h.Next.Origin(wire.Task{Index: lane})
		c.Epoch = epoch
		h.setClock(c, h.lanesIn(epoch))
		clocks = append(clocks, wire.LaterClock{Epoch: epoch, Watermark: c.Watermark, Clock: c.Lane.Clock})
	}
	return clocks
}

func isFed(c *wire.Commit) bool { return c.Lane.Clock.Fed }

// ancestors returns those of some old lanes whose subjects a lane takes over.
func (h *Handover) ancestors(lane int, among []*wire.Commit) []*wire.Commit {
	var indexes []int
	for inlet := lane; lane < h.Next.Lanes && inlet < max(h.Old.Lanes, h.Old.MostLanes); inlet += h.Next.Lanes {
		indexes = append(indexes, inlet%h.Old.Lanes)
	}
	if lane >= h.Next.Lanes {
		for _, source := range h.Continues[lane-h.Next.Lanes] {
			indexes = append(indexes, h.Old.Lanes+source)
		}
	}
	return slices.DeleteFunc(slices.Clone(among), func(c *wire.Commit) bool { return !slices.Contains(indexes, c.Task.Index) })
}

func lowestWatermark(lanes []*wire.Commit) record.Instant {
	return slices.MinFunc(lanes, func(a, b *wire.Commit) int { return cmp.Compare(a.Watermark, b.Watermark) }).Watermark
}

// Lane returns what stands for a lane's last commit before its first.
func (h *Handover) Lane(index int) *wire.Commit {
	c := h.Next.Origin(wire.Task{Index: index})
	c.Epoch = h.epoch()
	lanes := h.lanesIn(c.Epoch)
	h.setClock(c, lanes)
	c.Lane.Later = h.laterClocks(index)
	c.Lane.Clock.Unstreamed = slices.ContainsFunc(lanes, func(old *wire.Commit) bool { return old.Lane.Clock.Unstreamed })
	if index >= h.Next.Lanes && h.Next.Sources[index-h.Next.Lanes].Table {
		// So it reads all rows again, and no update begins before it has.
		c.Lane.Table = &wire.TableCursor{MidMessage: true}
	}
	return c
}

func (h *Handover) setClock(c *wire.Commit, lanes []*wire.Commit) {
	clock := &c.Lane.Clock
	// That also says whether the epoch has had records.
	for _, old := range lanes {
		clock.Heard = max(clock.Heard, old.Lane.Clock.Heard)
	}
	newest, strays := h.timesOf(lanes)
	if clock.Heard != 0 && newest == record.Earliest && strays == nil {
		clock.Cut = h.Now
	}
	if !h.Succession.KeepsClocks || len(lanes) == 0 {
		return
	}
	if c.Epoch == h.epoch() {
		// Readers have closed the windows up to there.
		c.Watermark, c.Ahead = lowestWatermark(lanes), h.ahead(0)
	}
	ancestors := h.ancestors(c.Task.Index, lanes)
	if fed := slices.DeleteFunc(slices.Clone(ancestors), func(c *wire.Commit) bool { return !isFed(c) }); len(fed) > 0 {
		c.Watermark, *clock = lowestWatermark(fed), mergedClock(fed)
	} else if len(ancestors) > 0 {
		c.Watermark = lowestWatermark(ancestors)
	}
	// The windows of records whose clock no lane goes on with must close too.
	if past := h.past(lanes); past != record.Earliest {
		clock.Past = past
		if !clock.Fed {
			clock.Heard = h.Now
		}
		if c.Ahead == 0 || past > c.Ahead {
			c.Ahead = past
		}
	}
}

// past returns the latest time of the records that no next lane has a clock for.
func (h *Handover) past(lanes []*wire.Commit) record.Instant {
	orphans, past := slices.Clone(lanes), record.Earliest
	for index := range h.Next.Width(0) {
		ancestors := h.ancestors(index, lanes)
		orphans = slices.DeleteFunc(orphans, func(c *wire.Commit) bool { return slices.Contains(ancestors, c) })
	}
	for _, old := range lanes {
		clock := &old.Lane.Clock
		if clock.Past != 0 {
			past = max(past, clock.Past)
		}
		if clock.Fed && slices.Contains(orphans, old) {
			past = max(past, horizon(clock, clock.Heard))
		}
	}
	return past
}

// mergedClock returns the clock of the lane that is furthest behind, which knows of the others' records too.
func mergedClock(fed []*wire.Commit) wire.Clock {
	rank := func(c *wire.Commit) int {
		switch clock := &c.Lane.Clock; {
		case clock.Newest == record.Earliest:
			return 2
		case clock.Idle:
			return 1
		}
		return 0
	}
	base := slices.MinFunc(fed, func(a, b *wire.Commit) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Watermark, b.Watermark))
	})
	merged := eventClock{Clock: base.Lane.Clock}
	merged.unshare()
	leaps := slices.Clone(merged.Leaps)
	merged.Leaps, merged.Senders, merged.Crowded, merged.Unreported = nil, nil, 0, 0
	for _, other := range fed {
		if other != base {
			clock := &other.Lane.Clock
			merged.Newest, merged.Idle = max(merged.Newest, clock.Newest), merged.Idle && clock.Idle
			merged.Leaps = slices.Concat(merged.Leaps, clock.Leaps, clock.Strays)
		}
	}
	merged.refute()
	merged.Leaps = leaps
	return merged.Clock
}

// timesOf returns the latest time of the records that some old lanes have read, and the times of single ones beyond that.
// It knows none if the next job goes by other times.
func (h *Handover) timesOf(lanes []*wire.Commit) (newest record.Instant, strays []record.Instant) {
	newest = record.Earliest
	if !h.Succession.KeepsClocks {
		return newest, nil
	}
	for _, old := range lanes {
		clock := &old.Lane.Clock
		if clock.Fed {
			newest, strays = max(newest, clock.Newest), slices.Concat(strays, clock.Leaps, clock.Strays)
		}
		for _, t := range []record.Instant{clock.Past, old.Ahead} {
			if t != 0 {
				newest = max(newest, t)
			}
		}
	}
	return newest, strays
}

// splits returns what a stage that starts empty has missed.
func (h *Handover) splits(stage int) (splits []wire.Split) {
	add := func(more ...wire.Split) {
		for _, split := range more {
			ensureSplit(&splits, split.Epoch).Add(&split)
		}
	}
	for _, sender := range h.Next.Graph.Senders(stage) {
		kept, keeps := h.Succession.Kept[sender.Stage]
		switch {
		case sender.Stage == 0:
			add(h.readByLanes()...)
		case !keeps:
			add(h.splits(sender.Stage)...)
		default:
			add(h.sentBy(kept.From, kept.Drains, sender.NewWindows || !h.Next.Graph.Stages[stage-1].Window().Windowed())...)
		}
	}
	return splits
}

// readByLanes returns the times of the records that the old lanes have read.
func (h *Handover) readByLanes() (splits []wire.Split) {
	for _, old := range h.clocks() {
		if old.Number > 0 && old.Epoch != h.epoch() && old.Epoch != wire.LastEpoch {
			// It has forgotten its times in the epoch that others have yet to end.
			ensureSplit(&splits, h.epoch()).Missed = record.Latest
		}
		if old.Lane.Clock.Heard == 0 {
			continue
		}
		read := wire.NewSplit(old.Epoch)
		read.Missed, read.Strays = h.timesOf(h.lanesIn(old.Epoch))
		read.Untimed = read.Missed == record.Earliest && read.Strays == nil
		ensureSplit(&splits, old.Epoch).Add(read)
	}
	return splits
}

// sentBy returns the times of the rows that an old stage has emitted. regrouped is set unless their reader works within their windows.
func (h *Handover) sentBy(stage int, drained, regrouped bool) []wire.Split {
	sender, last := h.Old.Graph.Stages[stage-1], h.lastOf(stage)
	read := splitOf(h.readByLanes(), h.epoch())
	if read == nil || sender.WaitsForMarker() || !slices.ContainsFunc(last, func(c *wire.Commit) bool { return c.Totals.Read > 0 }) {
		return nil
	}
	if read.Untimed || sender.ByArrival() {
		return []wire.Split{*read}
	}
	sent, window := wire.NewSplit(read.Epoch), sender.Window()
	newest := slices.Max(append(read.Strays, read.Missed))
	// The stage itself has come as far as its senders, though it may have passed on less.
	watermark := record.Latest
	for _, upstream := range h.Old.Upstream(wire.Task{Stage: stage}) {
		watermark = min(watermark, lowestWatermark(slices.DeleteFunc(h.lastOf(upstream), func(c *wire.Commit) bool { return c.Epoch != read.Epoch })))
	}
	switch {
	case drained:
		sent.Missed = newest
	case watermark == record.Earliest:
	case sender.Streams():
		sent.Missed = watermark - 1
	case !regrouped:
	case window.Scheme.Kind == windows.Sessions || !window.Scheme.Fits(watermark):
		sent.Missed = watermark - 1
	default:
		sent.Missed = window.Scheme.Pane(watermark).Start - 1
	}
	if sent.Missed == record.Earliest {
		return nil
	}
	if ahead := h.ahead(stage); ahead != 0 {
		sent.Missed = max(sent.Missed, ahead)
	}
	return []wire.Split{*sent}
}
