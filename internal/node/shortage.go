package node

import (
	"time"

	"github.com/riffle/riffle/internal/wire"
)

// shortage is a task's lack of room.
type shortage struct {
	since time.Time
	// takenBack is about the most bytes of each batch's frames that one try has stored and deleted.
	takenBack map[wire.Batch]int64
}

// shortageOf needs c.mu.
func (c *crew) shortageOf(t wire.Task) *shortage {
	if c.shortages[t] == nil {
		c.shortages[t] = &shortage{since: time.Now(), takenBack: map[wire.Batch]int64{}}
	}
	return c.shortages[t]
}

func (c *crew) noteRefused(t wire.Task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shortageOf(t)
}

func (c *crew) noteTakenBack(commit *wire.Commit) {
	stored := map[wire.Batch]int64{}
	for _, send := range commit.Sends {
		for _, frame := range send.Frames {
			if frame != 0 && !send.Batch.Live() {
				stored[send.Batch] += send.Bytes / int64(len(send.Frames))
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	keepLarger(c.shortageOf(commit.Task).takenBack, stored)
}

// noteProgress takes a task's new commit, and needs c.mu.
func (c *crew) noteProgress(commit *wire.Commit) {
	delete(c.shortages, commit.Task)
	for _, send := range commit.Sends {
		if !send.Batch.Live() {
			c.sent[send.Batch] = true
		}
	}
}

func (c *crew) takeSent() map[wire.Batch]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	sent := c.sent
	c.sent = map[wire.Batch]bool{}
	return sent
}

// refusedSince returns since when some task has lacked room, or the zero time.
func (c *crew) refusedSince() (since time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.shortages {
		if since.IsZero() || s.since.Before(since) {
			since = s.since
		}
	}
	return since
}

// takenBack returns how much more each batch would hold if refused commits left their frames. The tasks have used the same room in turn.
func (c *crew) takenBack() map[wire.Batch]int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	most := map[wire.Batch]int64{}
	for _, s := range c.shortages {
		keepLarger(most, s.takenBack)
	}
	return most
}

func keepLarger(kept, other map[wire.Batch]int64) {
	for batch, bytes := range other {
		kept[batch] = max(kept[batch], bytes)
	}
}
