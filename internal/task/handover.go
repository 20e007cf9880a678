package task

import (
	"cmp"
	"slices"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Handover makes the tasks of a deployment as they are to begin, of those of one whose tasks are sealed.
// Both must have one Memory. The Next job's Arrivals must be what that method returns.
type Handover struct {
	Old, Next *Job
	// Succession needs no Old graph if it keeps no stage and no clocks.
	Succession *dataflow.Succession
	// Commits are the old tasks' last.
	Commits *LastCommits
	// Continues has, for each of the next job's lanes on a user's stream, those of the old job's Sources that it goes on from.
	Continues [][]int
	// Muted is set if the Old job's results went nowhere. Published is then the publisher whose table readers have, or nil.
	Muted     bool
	Published *Publisher
	// Now is the server's time.
	Now record.Instant
}

// Arrivals returns a place that is past all entries of the old logs.
func (h *Handover) Arrivals() wire.Sequence { return h.Old.Arrivals + h.Commits.Sequence }

func (h *Handover) lastOf(stage int) (commits []*wire.Commit) {
	for index := range h.Old.Width(stage) {
		commits = append(commits, h.Commits.Last(wire.Task{Stage: stage, Index: index}))
	}
	return commits
}

// epoch returns the first that some old lane has not ended. The next lanes read the markers that follow again.
func (h *Handover) epoch() wire.Epoch {
	first := slices.MinFunc(h.lastOf(0), func(a, b *wire.Commit) int { return cmp.Compare(a.Epoch, b.Epoch) })
	if first.Epoch == wire.LastEpoch {
		return 0
	}
	return first.Epoch
}

// isIn reports whether an old task's clock is that of an epoch. No marker restarts one where results update.
func (h *Handover) isIn(last *wire.Commit, epoch wire.Epoch) bool {
	return last.Epoch == epoch || h.Old.Updates() && epoch == h.epoch()
}

// ahead returns what a commit has under that name, over all of some stages.
func (h *Handover) ahead(stages ...int) (latest record.Instant) {
	epoch := h.epoch()
	for _, stage := range stages {
		for _, last := range h.lastOf(stage) {
			if last.Ahead != 0 && h.isIn(last, epoch) && (latest == 0 || last.Ahead > latest) {
				latest = last.Ahead
			}
		}
	}
	return latest
}

func (h *Handover) begin(s *senders) {
	s.epoch = h.epoch()
	for i := range s.all {
		s.all[i].Epoch = s.epoch
	}
}

// Heirs are the readers of the next deployment, which can only be stepped, saved and closed.
type Heirs struct {
	// Partitions are by stage, from 1, and then by index.
	Partitions [][]*Partition
	Publisher  *Publisher
	// Rejects has runs of those that new map steps have made of rows which were sent again.
	Rejects [][]state.Block
}

// Close frees their state.
func (h *Heirs) Close() {
	for _, p := range slices.Concat(h.Partitions...) {
		p.Close()
	}
	h.Publisher.Close()
}

// Predecessor has the readers of a sealed deployment, as their last commits left them. The caller closes what it returns.
type Predecessor interface {
	Partition(t wire.Task) (*Partition, error)
	// Publisher returns nil if there is none to be had.
	Publisher() (*Publisher, error)
}

// NewHeirs returns the next deployment's readers, with no state.
func (h *Handover) NewHeirs() *Heirs {
	heirs := &Heirs{Publisher: NewPublisher(h.Next, h.Next.Origin(h.Next.Publisher()))}
	h.begin(&heirs.Publisher.senders)
	for stage := 1; stage <= h.Next.Stages; stage++ {
		var partitions []*Partition
		for index := range h.Next.Partitions {
			partitions = append(partitions, NewPartition(h.Next, h.Next.Origin(wire.Task{Stage: stage, Index: index})))
			h.begin(&partitions[index].senders)
		}
		heirs.Partitions = append(heirs.Partitions, partitions)
	}
	return heirs
}

// Fill gives the heirs their state. It asks for each old reader once at most.
func (h *Handover) Fill(heirs *Heirs, from Predecessor) error {
	old, err := from.Publisher()
	if err != nil {
		return err
	} else if old != nil {
		defer old.Close()
	}
	for stage := 1; stage <= h.Next.Stages; stage++ {
		if err := h.fillStage(stage, heirs, from, old); err != nil {
			return err
		}
	}
	return h.fillPublisher(heirs.Publisher, old)
}

func (h *Handover) fillStage(stage int, heirs *Heirs, from Predecessor, publisher *Publisher) error {
	partitions := heirs.Partitions[stage-1]
	kept, keeps := h.Succession.Kept[stage]
	if !keeps {
		if !h.Next.Updates() {
			splits := h.splits(stage)
			for _, p := range partitions {
				p.marks.splits = splits
			}
		}
		return nil
	}
	dealers := map[wire.BatchID]*ops.Dealer{}
	for index := range h.Old.Partitions {
		old, err := from.Partition(wire.Task{Stage: kept.From, Index: index})
		if err != nil {
			return err
		}
		if kept.Remaps && h.Old.Graph.Lacking == nil {
			err = h.retractAll(old, heirs, publisher)
		}
		if err == nil {
			err = h.deal(old, kept, partitions, dealers)
		}
		old.Close()
		if err != nil {
			return err
		}
	}
	for _, dealer := range dealers {
		if err := dealer.Finish(); err != nil {
			return err
		}
	}
	for i := 0; i < len(partitions) && h.Succession.Resends(stage); i++ {
		if err := h.insertAll(partitions[i], kept.Remaps, heirs); err != nil {
			return err
		}
	}
	return nil
}

// newDealer returns one for a stage that is kept, with no operators to deal to.
func (h *Handover) newDealer(stage int) *ops.Dealer {
	kept := h.Succession.Kept[stage]
	return &ops.Dealer{From: h.Old.Graph.Stages[kept.From-1].Reducer, To: h.Next.Graph.Stages[stage-1].Reducer, Carried: kept.Carried, Converts: kept.Converts,
		Host: h.Next.host()}
}

func (h *Handover) deal(old *Partition, kept dataflow.KeptStage, partitions []*Partition, dealers map[wire.BatchID]*ops.Dealer) error {
	for _, p := range partitions {
		// All partitions of a stage have read the same entries, and so agree in these.
		if !h.Next.Updates() {
			p.marks.splits = old.marks.splits
		}
		if h.Succession.KeepsClocks {
			p.watermark, p.ahead = old.watermark, h.ahead(kept.From)
		}
		if h.Succession.KeepsClocks && h.Old.Updates() {
			p.held = old.held
		}
	}
	epochs := old.batches.epochs()
	if h.Next.Updates() && old.stage.HasTable && len(epochs) > 1 {
		// They become one, and the keys of an epoch that some lanes have ended are about to be forgotten.
		epochs = epochs[len(epochs)-1:]
	}
	for _, epoch := range epochs {
		id := h.Next.liveBatch(epoch.Epoch())
		if dealers[id] == nil {
			dealers[id] = h.newDealer(partitions[0].reader.Stage)
			for _, p := range partitions {
				dealers[id].Into = append(dealers[id].Into, p.batches.of(id, noSender, p.opener(id)).operator)
			}
		}
		if err := dealers[id].Deal(old.batches[epoch][0].operator); err != nil {
			return err
		}
	}
	return nil
}

func (h *Handover) fillPublisher(p, old *Publisher) error {
	if old != nil {
		if h.Muted {
			old.live.Results = 0
		}
		if err := p.live.inherit(&old.live, h.Old.Graph, h.Next.Graph); err != nil {
			return err
		}
	}
	if p.table != nil {
		return h.fillTable(p.table, old)
	}
	if old == nil || !h.Succession.KeepsResults {
		return nil
	}
	for _, epoch := range old.batches.epochs() {
		b, from := p.batches.add(epoch, p.newBatch()), old.batches[epoch][0]
		b.rows, from.rows = from.rows, b.rows
	}
	return nil
}

// Totals returns those that a task's first commit has, so that the job's go on.
func (h *Handover) Totals(t wire.Task) (totals wire.Totals) {
	for _, old := range h.Old.Tasks() {
		own := h.Commits.Last(old).Totals
		heir := h.heirOf(old)
		if heir == h.Next.Publisher() {
			// That counts the rows of a step that is gone.
			own.Read = 0
		}
		if h.Muted && h.Next.Updates() {
			// Those changes went nowhere, and the table's are yet to be published.
			own.Results = 0
		}
		if heir == t {
			totals.Add(own)
		}
	}
	return totals
}

func (h *Handover) heirOf(old wire.Task) wire.Task {
	if old.Stage == 0 {
		source := slices.IndexFunc(h.Continues, func(sources []int) bool { return slices.Contains(sources, old.Index-h.Old.Lanes) })
		if source >= 0 {
			return wire.Task{Index: h.Next.Lanes + source}
		}
		return wire.Task{Index: old.Index % h.Next.Lanes}
	}
	for stage, kept := range h.Succession.Kept {
		if kept.From == old.Stage {
			return wire.Task{Stage: stage, Index: old.Index % h.Next.Partitions}
		}
	}
	return h.Next.Publisher()
}

// livePart returns the part in a live record's place. Those of a backfill come first.
func (l *Lane) livePart() int {
	if l.job.Backfill != 0 && !l.clock.backfills {
		return 1
	}
	return 0
}
