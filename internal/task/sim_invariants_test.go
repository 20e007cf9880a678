package task_test

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/riffle/riffle/internal/wire"
)

// checkProgress checks a commit against its task's last: nothing retreats.
func (c *cluster) checkProgress(last, next *wire.Commit) {
	foreign := next.Lane != nil && next.Task.Index >= c.job.Lanes
	retreats := slices.Compare(progress(next, foreign), progress(last, foreign)) < 0 || next.Position < last.Position ||
		next.Epoch < last.Epoch || next.Epoch == last.Epoch && next.Watermark < last.Watermark ||
		next.Lane != nil && next.Lane.Source < last.Lane.Source || next.Recovery.Replay < last.Recovery.Replay
	for i := range next.Floor {
		retreats = retreats || next.Floor[i] < last.Floor[i]
	}
	if retreats {
		c.failf("%s went back from\n%s to\n%s", c.job.Describe(next.Task), brief{last}, brief{next})
	}
}

// progress says how far a commit has come, in the stream whose messages have records.
func progress(c *wire.Commit, foreign bool) []int64 {
	position, partial := c.Position, cmp.Or(c.Partial, &wire.Partial{})
	if foreign {
		position = c.Lane.Source
	}
	// A lane may pass over messages that are not for it while it waits for the one that it has begun.
	if partial.Sequence > 0 {
		position = partial.Sequence - 1
	}
	return []int64{int64(position), c.Emitted, partial.Records, partial.Rows}
}

// checkFrames checks that the frames of a commit are there.
func (c *cluster) checkFrames(commit *wire.Commit) {
	for i := range commit.Sends {
		c.checkSend(&commit.Sends[i])
	}
}

func (c *cluster) checkSend(send *wire.Send) {
	if len(send.Frames) > 0 && slices.Min(send.Frames) < c.frames[send.Stream].cut {
		c.failf("frames %v are needed: %w", send.Frames, errLost)
	}
}

func (c *cluster) checkRecoveries() {
	for _, t := range c.job.Tasks() {
		c.checkRecovery(t)
	}
	for _, m := range c.log.messages {
		for i := range m.commit.Sends {
			if send := &m.commit.Sends[i]; m.sequence >= c.last[c.job.Reader(m.commit.Task, send)].Recovery.Replay {
				c.checkSend(send)
			}
		}
	}
}

// checkRecovery checks that a new owner of a task would find its checkpoint, its log and its input.
func (c *cluster) checkRecovery(t wire.Task) {
	switch last := c.last[t]; {
	case len(c.blobs.on(last.Recovery.Checkpoint.Subject)) != last.Recovery.Checkpoint.Frames:
		c.failf("%s needs its checkpoint: %w", c.job.Describe(t), errLost)
	case c.log.cut > max(last.Recovery.Replay, 1):
		c.failf("%s needs the log from %d: %w", c.job.Describe(t), last.Recovery.Replay, errLost)
	case t.Stage == 0 && c.input.cut > last.Position+1:
		c.failf("%s needs the input from %d: %w", c.job.Describe(t), last.Position+1, errLost)
	}
}

// checkReplay checks that a result is the same whoever makes it. Any of them may be the one that is stored.
func (c *cluster) checkReplay(r wire.Result) {
	if first, made := c.numbered[r.Sequence]; !made {
		c.numbered[r.Sequence] = r
	} else if !reflect.DeepEqual(first, r) {
		c.failf("result %d was %q, and in a replay it is %q", r.Sequence, first.Data, r.Data)
	}
}

// checkStorage checks that a job at rest, with no state, keeps next to nothing.
func (c *cluster) checkStorage() {
	if n := len(c.input.messages); n > 0 {
		c.failf("the input still has %d messages", n)
	}
	// A frame that no commit has named goes only when a later one does.
	for i := range c.frames {
		for _, last := range c.last {
			if left := c.frames[i].messages; len(left) > 0 && left[0].sequence < last.Floor[i] {
				c.failf("stream %d still has %d frames, from %d on", i, len(left), left[0].sequence)
			}
		}
	}
	// Each stage may hold the log back by one round of checkpoints.
	const commitBytes, headBytes = 2 << 10, 4 << 10
	tasks := len(c.last)
	if most := (c.job.Stages + 2) * (int(c.job.Limits.CheckpointBytes)/commitBytes + 6*tasks); len(c.log.messages) > most {
		c.failf("the log still has %d commits, and may have %d", len(c.log.messages), most)
	}
	for t, last := range c.last {
		var size int
		for _, sequence := range c.blobs.on(last.Recovery.Checkpoint.Subject) {
			size += len(c.blobs.get(sequence).data)
		}
		if size > headBytes+int(c.job.Limits.CheckpointBytes) {
			c.failf("the checkpoint of %s still has %d bytes", c.job.Describe(t), size)
		}
	}
}

// checkFreed checks that owners who have stopped, for whatever cause, hold no memory and no disk.
func (c *cluster) checkFreed() {
	for _, n := range c.nodes {
		if used := n.job.Memory.Used(); used != 0 || len(c.disk.blocks) > 0 {
			c.failf("stopped owners still hold %d bytes, and %d blocks on disk", used, len(c.disk.blocks))
		}
	}
}
