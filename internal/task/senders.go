package task

import (
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// senders is what a reader knows of the tasks whose commits it reads.
type senders struct {
	job    *Job
	reader wire.Task
	// all has the tasks of the upstream stages, and first where those of each stage begin.
	all   []wire.Sender
	first []int
	// direct are the places in all of those that send the reader rows.
	direct []int
	// ends is how many senders must end a named batch.
	ends int
	// fanOut is the most stages that any of its senders sends rows to, and at least 1.
	fanOut int
	// position is the last entry read.
	position wire.Sequence
	// epoch is the first that some sender has not ended, and watermark how far that has been emitted.
	epoch     wire.Epoch
	watermark record.Instant
	// arrival is that of the epoch's frontier. It stays 0 unless byArrival is set.
	arrival   wire.Sequence
	byArrival bool
	// update is in use only where results update. Nothing is then emitted but at an update, and watermark is that of the last.
	update wire.Update
	// seal is what all senders have been sealed with, or nil.
	seal *wire.Seal
	// unreported is how much was read since the reader's last commit.
	unreported int64
}

func newSenders(job *Job, reader wire.Task, byArrival bool) senders {
	s := senders{job: job, reader: reader, byArrival: byArrival, watermark: record.Earliest, first: make([]int, len(job.Edges)), fanOut: 1,
		update: wire.Update{Watermark: record.Earliest}}
	for _, stage := range job.Upstream(reader) {
		s.first[stage] = len(s.all)
		for range job.Width(stage) {
			if job.Edges.Has(stage, reader.Stage) {
				s.direct = append(s.direct, len(s.all))
			}
			s.all = append(s.all, wire.Sender{Watermark: record.Earliest, Floor: make([]wire.Sequence, job.FrameStreams)})
		}
		s.fanOut = max(s.fanOut, len(job.Edges[stage]))
		s.ends += job.Width(stage)
		if stage == 0 {
			// Lanes on users' streams have no part in a named batch.
			s.ends -= len(job.Sources)
		}
	}
	return s
}

// index returns a sender's place in all.
func (s *senders) index(t wire.Task) int { return s.first[t.Stage] + t.Index }

// Epoch returns the first epoch that some sender has not ended.
func (s *senders) Epoch() wire.Epoch { return s.epoch }

// Position returns the last entry read.
func (s *senders) Position() wire.Sequence { return s.position }

// Wants reports whether the reader needs the blocks of a send.
func (s *senders) Wants(c *wire.Commit, send *wire.Send) bool {
	return s.job.Reader(c.Task, send) == s.reader
}

func (s *senders) note(e *Entry) error {
	sender := &s.all[s.index(e.Task)]
	if e.Number != sender.Number+1 {
		return Faultf("the commit log has lost entries: %s went from commit %d to %d", s.job.Describe(e.Task), sender.Number, e.Number)
	}
	*sender = wire.Sender{Number: e.Number, Epoch: e.Epoch, Watermark: e.Watermark, Arrival: e.Arrival, Floor: e.Floor, Update: e.Update, Seal: e.Seal}
	if e.Lane != nil {
		sender.ReadUntil, sender.Unsettled, sender.Table = e.Lane.ReadUntil, e.Lane.Unsettled, e.Lane.Table
	}
	for i := range e.Sends {
		if s.Wants(e.Commit, &e.Sends[i]) {
			s.unreported += e.Sends[i].Bytes
		}
	}
	return nil
}

// advance calls release with each epoch that all senders have ended, at ops.End, and then with the current one if its
// frontier has moved by the given entry. Once the senders have sent their last, it releases the epochs that open returns.
func (s *senders) advance(entry wire.Sequence, open func() []wire.BatchID, release func(wire.BatchID, ops.Frontier) error) error {
	if !slices.ContainsFunc(s.direct, func(i int) bool { return s.all[i].Epoch != wire.LastEpoch }) {
		for _, epoch := range open() {
			if err := release(epoch, ops.End()); err != nil {
				return err
			}
		}
		s.epoch, s.watermark, s.arrival = wire.LastEpoch, record.Earliest, 0
		return nil
	}
	for {
		to := s.frontier(entry)
		if to.Watermark <= s.watermark && to.Arrival <= s.arrival {
			return nil
		}
		if err := release(s.epoch.Batch(), to); err != nil {
			return err
		}
		s.watermark, s.arrival = to.Watermark, to.Arrival
		if to.Ends() {
			s.epoch, s.watermark, s.arrival = s.epoch+1, record.Earliest, 0
		}
	}
}

// frontier returns that of the current epoch. A lane's rows come with its commit, so only partitions hold their arrival back.
func (s *senders) frontier(entry wire.Sequence) ops.Frontier {
	to, lanes := ops.End(), 0
	if s.byArrival {
		to.Arrival = s.job.Arrivals + entry
	}
	if s.job.Edges.Has(0, s.reader.Stage) || s.reader == s.job.Publisher() {
		lanes = s.job.Width(0)
	}
	for _, i := range s.direct {
		if sender := &s.all[i]; sender.Epoch == s.epoch {
			to.Watermark = min(to.Watermark, sender.Watermark)
			if i >= lanes {
				to.Arrival = min(to.Arrival, sender.Arrival)
			}
		}
	}
	// A state that was handed over has come further than senders that have yet to commit.
	to.Watermark = max(to.Watermark, s.watermark)
	return to
}

// MustCommit reports whether the reader has read so much that its senders may be waiting to hear of it.
// Once all readers have caught up, less than half of a sender's quota is unreported.
func (s *senders) MustCommit() bool {
	return s.unreported >= max(s.job.Limits.QuotaBytes/int64(4*s.fanOut*s.job.Width(s.reader.Stage)), 1)
}

// Needs returns for each stream of frames a sequence below which entries yet to be read name none.
func (s *senders) Needs() []wire.Sequence {
	needs := slices.Clone(s.all[0].Floor)
	for _, sender := range s.all {
		for i, floor := range sender.Floor {
			needs[i] = min(needs[i], floor)
		}
	}
	return needs
}

func (s *senders) save(number uint64) *wire.Checkpoint {
	head := &wire.Checkpoint{Number: number, Position: s.position, Senders: s.all, Epoch: s.epoch, Watermark: s.watermark, Arrival: s.arrival}
	if s.job.Updates() {
		head.Update = &s.update
	}
	return head
}

func (s *senders) load(head *wire.Checkpoint) error {
	if len(head.Senders) != len(s.all) || slices.ContainsFunc(head.Senders, func(sender wire.Sender) bool { return len(sender.Floor) != s.job.FrameStreams }) {
		return fmt.Errorf("a checkpoint does not fit its job: %w", wire.ErrDamaged)
	}
	s.position, s.all, s.epoch, s.watermark, s.arrival = head.Position, head.Senders, head.Epoch, head.Watermark, head.Arrival
	if head.Update != nil {
		s.update = *head.Update
	}
	s.seal = s.commonSeal()
	return nil
}
