package task_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/wire"
)

var errLost = errors.New("the server has lost it")

// checkCommit checks one that has just been stored.
func (c *cluster) checkCommit(last, next *wire.Commit) {
	c.checkProgress(last, next)
	for i := range next.Sends {
		c.checkSend(&next.Sends[i])
	}
	if next.Recovery.Checkpoint != last.Recovery.Checkpoint {
		c.checkCheckpoint(next.Task)
		c.calmCheckpoint[next.Task] = c.faultRate == 0
	}
	if source := next.Task.Index - c.job.Lanes; next.Lane != nil && source >= 0 && c.broken == nil {
		c.checkSourceRead(source, last, next)
	}
	if next.Lane != nil {
		c.noteTurns(next)
	} else if next.Task == c.job.Publisher() {
		c.noteCut(last, next)
	}
}

// noteTurns gives the live records of a lane's commit their places in the order of a job with no time.
func (c *cluster) noteTurns(commit *wire.Commit) {
	lane := commit.Task.Index
	position, partial := commit.Position, cmp.Or(commit.Partial, &wire.Partial{})
	if lane >= c.job.Lanes {
		position = commit.Lane.Source
	}
	for ; len(c.uncommitted[lane]) > 0; c.uncommitted[lane] = c.uncommitted[lane][1:] {
		e := c.uncommitted[lane][0]
		begun := e.sequence == partial.Sequence && partial.Foreign == (lane >= c.job.Lanes)
		if begun && int64(e.index) >= partial.Records || !begun && e.sequence > position {
			return
		}
		c.turns++
		e.turn = c.turns
	}
}

// checkSourceRead gives the records of a user's stream the epochs in which a commit has counted them.
func (c *cluster) checkSourceRead(source int, last, next *wire.Commit) {
	read := map[wire.BatchID]int64{}
	for _, send := range where(next.Sends, func(s wire.Send) bool { return s.Cargo == wire.Counts }) {
		blocks := must(c.log.Blocks(context.Background(), &send))
		read[send.Batch] += must(wire.Decode[wire.Tally](blocks[0])).Totals.Read
	}
	first, final := last.Epoch, next.Epoch
	if c.job.Updates() {
		// No marker ends a table, so all its records have the first.
		first, final = 0, 0
	}
	for epoch := first; epoch <= final; epoch++ {
		for range read[epoch.Batch()] {
			unread := c.unread[source]
			if len(unread) == 0 || unread[0].sequence > next.Lane.Source && next.Partial == nil {
				c.failf("%s has read a record twice", c.job.Describe(next.Task))
				return
			}
			unread[0].settle(c.world, epoch)
			c.unread[source] = unread[1:]
		}
	}
	if unread := c.unread[source]; len(unread) > 0 && unread[0].sequence <= next.Lane.Source {
		c.failf("%s was passed over", unread[0].line())
	}
}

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

// checkSend checks that all of a send's blocks are there.
func (c *cluster) checkSend(send *wire.Send) {
	blocks, _ := c.log.Blocks(context.Background(), send) // with an error there are none
	left := send.Bytes
	for _, block := range blocks {
		left -= int64(len(block))
	}
	if left != 0 {
		c.failf("%d bytes in the frames %v are needed: %w", send.Bytes, send.Frames, errLost)
	}
}

// checkRecoveries checks that a new owner of any task would find its checkpoint, its log, its frames and its input.
func (c *cluster) checkRecoveries() {
	log, input := c.extent(c.job.LogStream()), c.extent(c.job.InputStream())
	for _, t := range c.job.Tasks() {
		c.checkCheckpoint(t)
		switch last := c.last[t]; {
		case last.Sequence > 0 && log.First > last.Sequence:
			c.failf("the last commit of %s was trimmed", c.job.Describe(t))
		case log.First > max(last.Recovery.Replay, 1):
			c.failf("%s needs the log from %d: %w", c.job.Describe(t), last.Recovery.Replay, errLost)
		case t.Stage == 0 && input.First > last.Position+1:
			c.failf("%s needs the input from %d: %w", c.job.Describe(t), last.Position+1, errLost)
		}
	}
	for _, m := range c.messages(c.job.LogStream()) {
		for i := range m.Commit.Sends {
			if send := &m.Commit.Sends[i]; send.Frames != nil && m.Sequence >= c.last[c.job.Reader(m.Commit.Task, send)].Recovery.Replay {
				c.checkSend(send)
			}
		}
	}
}

// runPrefix starts the subjects under which a memlog keeps the runs of keyed tables.
const runPrefix = "run."

// checkBlob checks that all of one is there, and returns its blocks.
func (c *cluster) checkBlob(t wire.Task, what string, blob wire.Blob) (blocks [][]byte) {
	for next := c.log.OpenBlob(context.Background(), blob); ; {
		block, err := next()
		if errors.Is(err, io.EOF) {
			return blocks
		}
		if err != nil {
			c.failf("%s needs its %s: %w", c.job.Describe(t), what, errLost)
			return nil
		}
		blocks = append(blocks, block)
	}
}

// checkCheckpoint checks that all of a task's last is there, with the runs that it names. It returns its size, and those.
func (c *cluster) checkCheckpoint(t wire.Task) (size int, runs []wire.Blob) {
	blocks := c.checkBlob(t, "checkpoint", c.last[t].Recovery.Checkpoint)
	if len(blocks) == 0 {
		return 0, nil
	}
	for _, block := range blocks {
		size += len(block)
	}
	head := must(wire.Decode[wire.Checkpoint](blocks[0]))
	if head.Table != nil {
		head.Batches = append(head.Batches, wire.OpenBatch{Table: head.Table.Table})
	}
	for _, open := range head.Batches {
		if open.Table != nil {
			runs = append(runs, each(slices.Concat(open.Table.Runs, open.Table.Timers), func(run wire.TableRun) wire.Blob { return run.Blob })...)
		}
	}
	for _, run := range runs {
		for _, block := range c.checkBlob(t, "run "+run.Subject, run) {
			size += len(block)
		}
	}
	return size, runs
}

// checkRunsSwept checks that a task has no runs but the named, and those that an owner has begun since its last checkpoint.
// Call it only if that was taken with no faults.
func (c *cluster) checkRunsSwept(t wire.Task, named []wire.Blob) {
	for _, m := range c.messages(c.job.BlobStream()) {
		isNamed := slices.ContainsFunc(named, func(run wire.Blob) bool { return run.Subject == m.Subject })
		if strings.HasPrefix(m.Subject, runPrefix+t.String()+".") && !isNamed && m.Sequence < c.last[t].Recovery.Checkpoint.First {
			c.failf("%s has left the run %s", c.job.Describe(t), m.Subject)
		}
	}
}

// checkReplay checks that a result is the same whoever makes it. Any of them may be the one that is stored.
func (c *cluster) checkReplay(made *wire.Result) {
	r := *made
	r.Data, r.Change.Order, r.Committed = bytes.Clone(r.Data), bytes.Clone(r.Change.Order), 0
	if first, made := c.numbered[r.Sequence]; !made {
		c.numbered[r.Sequence] = r
	} else if !reflect.DeepEqual(first, r) {
		c.failf("result %d was %q %+v, and in a replay it is %q %+v", r.Sequence, first.Data, first.Change, r.Data, r.Change)
	}
}

// checkStorage checks that a job at rest, with no state, keeps next to nothing.
func (c *cluster) checkStorage() {
	if n := c.extent(c.job.InputStream()).Messages; n > 0 {
		c.failf("the input still has %d messages", n)
	}
	tasks := c.job.Tasks()
	// A frame that no commit has named goes only when a later one does.
	for i := range c.job.FrameStreams {
		left := c.extent(c.job.FrameStream(i))
		if left.Messages > 0 && slices.ContainsFunc(tasks, func(t wire.Task) bool { return left.First < c.last[t].Floor[i] }) {
			c.failf("stream %d still has %d frames, from %d on", i, left.Messages, left.First)
		}
	}
	// Each stage may hold the log back by one round of checkpoints.
	const commitBytes, headBytes = 2 << 10, 4 << 10
	most := (c.job.Stages + 2) * (int(c.job.Limits.CheckpointBytes)/commitBytes + 6*len(tasks))
	if n := c.extent(c.job.LogStream()).Messages; n > uint64(most) {
		c.failf("the log still has %d commits, and may have %d", n, most)
	}
	for _, t := range tasks {
		size, runs := c.checkCheckpoint(t)
		if !c.job.Updates() && size > headBytes+int(c.job.Limits.CheckpointBytes) {
			c.failf("the checkpoint of %s still has %d bytes", c.job.Describe(t), size)
		}
		if c.calmCheckpoint[t] {
			c.happened["a check for runs that are left"]++
			c.checkRunsSwept(t, runs)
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
