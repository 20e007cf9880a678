package driver

import (
	"time"

	"github.com/riffle/riffle/internal/wire"
)

// shortage is a task's lack of room.
type shortage struct {
	since time.Time
	// takenBack is about the most bytes of each batch's frames that one try has stored and deleted.
	takenBack map[wire.BatchID]int64
}

// shortageOf needs d.mu.
func (d *Driver) shortageOf(t wire.Task) *shortage {
	if d.shortages[t] == nil {
		d.shortages[t] = &shortage{since: d.clock.Now(), takenBack: map[wire.BatchID]int64{}}
	}
	return d.shortages[t]
}

func (d *Driver) noteRefused(t wire.Task) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.shortageOf(t)
}

func (d *Driver) noteTakenBack(commit *wire.Commit) {
	stored := map[wire.BatchID]int64{}
	for _, send := range commit.Sends {
		for _, frame := range send.Frames {
			if frame != 0 && !send.Batch.Live() {
				stored[send.Batch] += send.Bytes / int64(len(send.Frames))
			}
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	keepLarger(d.shortageOf(commit.Task).takenBack, stored)
}

// noteProgress takes a task's new commit, and needs d.mu.
func (d *Driver) noteProgress(commit *wire.Commit) {
	delete(d.shortages, commit.Task)
	for _, send := range commit.Sends {
		if !send.Batch.Live() {
			d.sent[send.Batch] = true
		}
	}
}

// TakeSent returns the named batches of which commits have sent something since the last call.
func (d *Driver) TakeSent() map[wire.BatchID]bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	sent := d.sent
	d.sent = map[wire.BatchID]bool{}
	return sent
}

// RefusedSince returns since when some task has lacked room, or the zero time.
func (d *Driver) RefusedSince() (since time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, s := range d.shortages {
		if since.IsZero() || s.since.Before(since) {
			since = s.since
		}
	}
	return since
}

// TakenBack returns how much more each batch would hold if refused commits left their frames. The tasks have used the same room in turn.
func (d *Driver) TakenBack() map[wire.BatchID]int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	most := map[wire.BatchID]int64{}
	for _, s := range d.shortages {
		keepLarger(most, s.takenBack)
	}
	return most
}

func keepLarger(kept, other map[wire.BatchID]int64) {
	for batch, bytes := range other {
		kept[batch] = max(kept[batch], bytes)
	}
}
